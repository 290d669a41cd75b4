create table teams (
  id uuid primary key,
  name text not null,
  answer_within text not null
);

create table tickets (
  number serial primary key,
  token uuid not null default gen_random_uuid(),
  title text not null,
  due timestamptz,
  opened timestamptz not null default now()
);

insert into teams values ('6f1c2a9e-3b4d-4c5e-8f60-71829a3b4c5d', 'Support', '15 minutes');

insert into tickets (title, due) values
  ('The printer is on fire', '2031-03-14 09:30:00+00'),
  ('Reset my password', null);
