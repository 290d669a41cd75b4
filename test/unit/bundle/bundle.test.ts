import { expect, test } from 'bun:test';
import { generateKeyPairSync } from 'node:crypto';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { BadBundle, readBundle } from '../../../src/bundle/read.ts';
import { writeBundle } from '../../../src/bundle/write.ts';
import { ownLabel } from '../../../src/lib/process-owner.ts';
import { expectFailure, Project } from '../../support/belljar.ts';
import { folder, ROOT } from '../../support/files.ts';

const quiet = { signal: new AbortController().signal, advance() {} };
const ABOUT = {
  format: 1,
  belljar: '0',
  time: '',
  tasks: [],
  runs: [],
  images: [],
  withheld: [],
  environment: [],
};
const file = (name) => ({ header: { name }, content: Buffer.from(`content of ${name}`) });
const link = (name, linkname, type = 'symlink') => ({ header: { name, linkname, type } });

async function bundleOf(entries, key, about = {}) {
  const path = join(folder(), 'bundle.tar');
  await writeBundle(path, entries, { ...ABOUT, ...about }, key, quiet);
  return path;
}

test('any changed byte, and any cut, is refused', async () => {
  const path = await bundleOf([file('files/a'), file(`files/${'long'.repeat(40)}`), link('files/b', 'a')]);
  const sound = readFileSync(path);
  expect(await readBundle(path, undefined, quiet)).toMatchObject({ bytes: sound.length, signature: 'none' });
  const damage = fc.asyncProperty(fc.nat(sound.length - 1), fc.nat(255), async (at, mask) => {
    writeFileSync(
      path,
      mask === 0 ? sound.subarray(0, at) : sound.map((byte, place) => (place === at ? byte ^ mask : byte)),
    );
    expect(await readBundle(path, undefined, quiet).catch((error) => error)).toBeInstanceOf(BadBundle);
  });
  await fc.assert(damage, { seed: 8, numRuns: 1500 });
});

test.each([
  [[file('files/../escaped')], 'points outside'],
  [[file('/absolute')], 'points outside'],
  [[file('files/a\\..\\..\\b')], 'points outside'],
  [[file('files/.GIT/hooks/pre-commit')], 'points outside'],
  [[file('files/.belljar/key')], 'points outside'],
  [[file('store/key')], 'has no place'],
  [[link('files/a', '/etc')], 'is a link that points outside'],
  [[link('files/a', '../b')], 'is a link that points outside'],
  [[link('files/a', '.'), link('files/b', 'a/..')], 'is a link that points outside'],
  [[link('files/a', 'b'), file('files/a/c')], 'lies under a link'],
  [[link('files/a', '/etc/passwd', 'link')], 'is a link'],
  [[file('files/a'), file('files/a')], 'occurs twice'],
])('a well-made bundle with a harmful entry loads nothing (%#)', async (entries, problem) => {
  const room = new Project();
  expectFailure(await room.belljar(['bundle', 'load', await bundleOf([file('files/first'), ...entries])]), 2, problem);
  expect(readdirSync(room.folder)).toEqual([]);
});

test('links that stay inside are loaded', async () => {
  const room = new Project();
  await room.belljar(['bundle', 'load', await bundleOf([file('files/a/b'), link('files/c/d', '../a/b')])]);
  expect(room.read('c/d')).toBe('content of files/a/b');
});

test('values for secret files arrive as Compose would read them, and a missing file is named', async () => {
  const withheld = [
    { path: '.env', names: ['A', 'B', 'C'], variables: ['A', 'B', 'C'] },
    { path: 'token', variables: ['TOKEN'] },
  ];
  const load = ['bundle', 'load', await bundleOf([], undefined, { withheld }), '--env-file', 'room.env'];
  const given = '\uFEFFexport A=pa#ss # note\r\nB="say \\"hi\\"\r\nagain"\r\nC_FILE=c\r\nTOKEN="a\\n\\$b"\r\n';
  const room = new Project({ 'room.env': given });
  expectFailure(await room.belljar(load), 2, 'C_FILE', 'Nothing was loaded');
  room.write({ c: '$5 #1' });
  await room.belljar(load);
  expect([room.read('.env'), room.read('token')]).toEqual([
    `A=pa#ss # note\nB="say \\"hi\\"\nagain"\nC='$5 #1'\n`,
    'a\n$b',
  ]);
});

test("a load removes what a killed one left, and leaves a live one's", async () => {
  const dead = { ...JSON.parse(ownLabel()), pid: Bun.spawnSync(['true']).pid };
  const room = new Project({
    '.belljar-load-dead/owner': JSON.stringify(dead),
    '.belljar-load-live/owner': ownLabel(),
  });
  await room.belljar(['bundle', 'load', await bundleOf([])]);
  expect(readdirSync(room.folder).sort()).toEqual(['.belljar', '.belljar-load-live']);
});

test('a key demands its own signature', async () => {
  const [ours, theirs] = [1, 2].map(() => generateKeyPairSync('ed25519'));
  const read = async (key) => readBundle(await bundleOf([], key), ours.publicKey, quiet);
  expect((await read(ours.privateKey)).signature).toBe('verified');
  await expect(read(theirs.privateKey)).rejects.toThrow('another key');
  await expect(read(undefined)).rejects.toThrow('there is no signature');
});

test('a later format is refused with the way out, and a stored bundle of format 1 loads', async () => {
  await expect(readBundle(await bundleOf([], undefined, { format: 2 }), undefined, quiet)).rejects.toThrow(
    'a later belljar',
  );
  const room = new Project();
  const { runs } = await room.json(['bundle', 'load', join(ROOT, 'test/fixtures/bundle-1.tar')]);
  expect((await room.json(['integrity', '.belljar'])).lines).toMatchObject([
    { ok: true },
    ...runs.map(() => ({ ok: true })),
  ]);
  expect(await room.json(['diff', 'latest'])).toMatchObject({ same: true, groups: [{ passed: 2 }] });
});
