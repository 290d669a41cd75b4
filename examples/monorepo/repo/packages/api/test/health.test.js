import { expect, test } from 'vitest';

test('the API reaches its database', async () => {
  const response = await fetch('http://localhost:3000/health');
  expect(await response.json()).toMatchObject({ ok: true });
});
