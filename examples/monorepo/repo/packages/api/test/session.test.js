import { expect, test } from 'vitest';

const post = (path, body, headers) =>
  fetch(`http://localhost:3000${path}`, {
    method: 'POST',
    body: new URLSearchParams(body),
    headers,
    redirect: 'manual',
  });

test('a stranger cannot invite', async () => expect((await post('/invites')).status).toBe(401));

test('signing in opens a session', async () => {
  const [cookie] = (await post('/login', { user: 'tester' })).headers.getSetCookie();
  expect((await post('/invites', {}, { cookie })).status).toBe(201);
});
