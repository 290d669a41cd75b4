import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { checkWholeCopies, dockerIgnoreOf } from '../../../src/compose/contexts.ts';
import { folder } from '../../support/files.ts';

test.each([
  ['.env', '.env', 'app/.env'],
  ['.env', '.env', '.ENV'],
  ['**/.env', 'app/.env', 'app/.env.example'],
  ['./secrets/', 'secrets/a', 'secrets.txt'],
  ['*\n!app', '.env', 'app/a'],
  ['\uFEFF.env\r\n# app\r\n', '.env', 'app'],
  ['app/(shop)/.env', 'app/(shop)/.env', 'app/shop/.env'],
  ['a^b', 'a^b', 'ab'],
  ['[^a]', 'b', 'a'],
  ['*.c++', 'a.c++', 'a.c'],
  ['a|.env', 'a|.env', '.env'],
  ['.env.{a,b}', '.env.{a,b}', '.env.a'],
])('a .dockerignore of %j leaves out %s, and not %s', (patterns, leftOut, kept) => {
  expect([leftOut, kept].map(dockerIgnoreOf(folder({ '.dockerignore': patterns })))).toEqual([true, false]);
});

test('a pattern that cannot be read names its file', () => {
  expect(() => dockerIgnoreOf(folder({ '.dockerignore': 'a[' }))('a')).toThrow('.dockerignore has a pattern');
});

test.each([
  ['.belljar\n.git', undefined],
  ['.belljar/**\n.git/**', undefined],
  ['.*', undefined],
  ['.belljar/blobs\n.git', 'Add .belljar to'],
  ['.belljar/\n**/HEAD', 'Add .git to'],
])("with a .dockerignore of %j, the agent's image may copy its context, or else: %s", (patterns, wayOut) => {
  const root = folder({ '.dockerignore': patterns, Dockerfile: 'COPY . .\n', '.git/HEAD': '' });
  const sealed = { agent: 'agent', compose: { services: { agent: { build: { context: '.' } } } } };
  const check = () => checkWholeCopies({ folder: root }, sealed, [], join(root, '.belljar'));
  if (wayOut) expect(check).toThrow(wayOut);
  else expect(check()).toEqual([]);
});
