import { randomBytes, randomUUID } from 'node:crypto';
import { escapeHtml, slug } from '@desk/core';
import express from 'express';
import session from 'express-session';
import pg from 'pg';
import config from './config.js';

const db = new pg.Pool();
const app = express();

app.use(express.json(), express.urlencoded());
app.use(
  session({
    secret: randomUUID(),
    resave: false,
    saveUninitialized: false,
    cookie: { maxAge: config.sessionMinutes * 60_000 },
  }),
);
app.use((_request, response, next) => {
  response.set('X-Request-Id', randomUUID());
  next();
});

const signedIn = (request, response, next) =>
  request.session.user ? next() : response.status(401).json({ error: 'Sign in first.' });

app.get('/health', async (_request, response) => {
  const began = performance.now();
  await db.query('select 1');
  response.json({ ok: true, uptime: process.uptime(), tookMs: performance.now() - began });
});

app.get('/', async (request, response) => {
  if (!request.session.user)
    return response.send('<form method="post" action="/login"><input name="user"><button>Sign in</button></form>');
  const { rows } = await db.query('select title from tickets order by number');
  response.send(`<ul>${rows.map(({ title }) => `<li>${escapeHtml(title)}</li>`).join('')}</ul>`);
});

app.post('/login', (request, response) => {
  request.session.user = request.body.user;
  response.redirect('/');
});

app.post('/tickets', signedIn, async (request, response) => {
  const { rows } = await db.query('insert into tickets (title) values ($1) returning *', [request.body.title]);
  response.status(201).json({ ...rows[0], slug: slug(rows[0].title) });
});

app.post('/invites', signedIn, (_request, response) =>
  response.status(201).json({ link: `/join?code=${randomBytes(18).toString('base64url')}&role=${config.inviteRole}` }),
);

app.post('/reset', (_request, response) =>
  response.send(`Your code is ${randomBytes(4).toString('hex')}. It expires in ${config.resetSeconds} seconds.\n`),
);

app.get('/clock', (_request, response) => response.send(`Desk time: ${new Date().toLocaleString('sv')}\n`));

app.get('/settings/:name', (request, response) => response.json({ value: config[request.params.name] }));

app.get('/export.csv', (_request, response) => {
  const row = (at) => `${at},${randomUUID()},archived after ${at === 600 ? config.archiveAfter : 'a year'}\n`;
  response.type('csv').send(Array.from({ length: 1200 }, (_, at) => row(at)).join(''));
});

app.listen(3000);
