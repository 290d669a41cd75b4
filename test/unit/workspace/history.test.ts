import { expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { ApiKeys } from '../../../src/secrets/api-keys.ts';
import { Store } from '../../../src/store/store.ts';
import { recordHistory } from '../../../src/workspace/history/history.ts';
import { listWorkspace } from '../../../src/workspace/listing.ts';
import { Snapshotter } from '../../../src/workspace/snapshot.ts';
import { must } from '../../support/belljar.ts';
import { filesUnder, folder, writeFiles } from '../../support/files.ts';
import { commit, git } from '../../support/git.ts';

async function repository(...options) {
  const root = folder();
  await git(root, 'init', ...options);
  return root;
}

/** Records the history, and unpacks it into an empty repository. `objects` is the content of all that it holds. */
async function historyOf(root, { only, hidden = [], keys = [] } = {}) {
  const store = new Store(folder());
  const [blobs, apiKeys] = [store.pool, new ApiKeys(keys)];
  const listing = await listWorkspace(
    root,
    only,
    hidden.map((path) => join(root, path)),
  );
  const tree = new Snapshotter(blobs, apiKeys, [], folder()).listed(root, listing);
  const { history, notes } = await recordHistory({ root, listing, tree, store }, apiKeys);
  expect(fs.readdirSync(join(store.folder, 'scratch'))).toEqual([]);
  const copy = await repository(`--object-format=${history.head.length === 64 ? 'sha256' : 'sha1'}`);
  await must(['git', 'index-pack', '--stdin', '--strict'], { cwd: copy, input: blobs.read(history.pack) });
  await git(copy, 'update-ref', 'HEAD', history.head);
  expect(await git(copy, 'fsck', '--unreachable', '--no-reflogs')).toBe('');
  const objects = await git(copy, 'cat-file', '--batch-all-objects', '--batch');
  const log = (await git(copy, 'log', '--topo-order', '--format=%s')).split('\n');
  return { ...history, notes, copy, objects, log };
}

const leaks = ({ objects }) => [...new Set(objects.match(/LEAK-[a-z]+/g))].sort();
const long = (word) => `${word}\n${Array.from({ length: 20 }, (_, at) => `${word.slice(5)} ${at}\n`).join('')}`;

test('it holds nothing that the copy may not hold, and nothing of the repository is changed', async () => {
  const root = await repository();
  const workspace = join(root, 'w');
  await commit(root, 'first', {
    'w/src/a': '1',
    'w/src/deleted': 'once here',
    'w/src/empty': '',
    'w/src/draft.md': long('LEAK-renamed'),
    'w/src/solution': long('LEAK-moved'),
    'w/src/twin': 'LEAK-twin',
    'w/src/reused': long('LEAK-reused'),
    'w/src/old.log': 'LEAK-ignored',
    'w/src/belljar.yml': 'LEAK-defaults',
    'w/src/.belljar/runs/x': 'LEAK-store',
    'w/docs/gone': 'LEAK-unnamed',
    'w/docs/empty': '',
    'wide/b': 'LEAK-outside',
    '.gitignore': '*.log',
  });
  await commit(root, 'LEAK-message', { 'wide/b': 'LEAK-outside again' });
  await git(workspace, 'rm', '-r', 'src/deleted', 'src/old.log', 'src/belljar.yml', 'src/.belljar', 'docs');
  await git(workspace, 'mv', 'src/draft.md', 'src/task.md');
  await git(workspace, 'mv', 'src/solution', '../wide/solution');
  await git(workspace, 'mv', 'src/reused', 'src/answers');
  for (const moved of ['src/task.md', 'src/answers']) fs.appendFileSync(join(workspace, moved), 'more\n');
  await commit(root, 'second', { 'w/src/a': '2' });
  await commit(root, 'LEAK-about', { 'w/src/task.md': 'LEAK-twin' });
  await commit(root, 'third', { 'w/src/twin': 'its own', 'w/src/reused': 'new', 'w/src/task.md': 'LEAK-hidden' });
  await git(root, 'notes', 'add', '-m', 'LEAK-note');
  await git(root, 'tag', '-a', 'v1', '-m', 'LEAK-tag');
  await commit(root, 'LEAK-later', { 'w/src/a': 'LEAK-future' });
  await git(root, 'checkout', 'HEAD~');
  await git(root, 'replace', 'HEAD', 'main');
  await git(root, 'gc');
  const stamps = () => filesUnder(root).map((file) => `${file} ${fs.statSync(file).ctimeMs}`);
  const before = stamps();

  const history = await historyOf(workspace, { only: ['src'], hidden: ['src/task.md', 'src/answers'] });
  expect(leaks(history)).toEqual([]);
  expect(history.log).toEqual(['third', 'second', 'first']);
  expect(await git(history.copy, 'ls-tree', '-r', '--name-only', 'HEAD~2')).toBe('src/a\nsrc/deleted\nsrc/empty');
  expect(await git(history.copy, 'ls-tree', '-r', '--name-only', 'HEAD')).toBe(
    'src/a\nsrc/empty\nsrc/reused\nsrc/twin',
  );
  expect(stamps()).toEqual(before);
  expect((await historyOf(workspace, { only: ['src'], hidden: ['src/task.md', 'src/answers'] })).pack).toBe(
    history.pack,
  );

  expect(
    leaks(await historyOf(root))
      .join()
      .replaceAll('LEAK-', ''),
  ).toBe('about,hidden,message,moved,outside,renamed,reused,twin,unnamed');
});

test('a secret of the past is left out, with a note, and one that the copy holds anyway is not', async () => {
  const [key, token, fixture] = [
    'key-LEAK-own-0123456789',
    `ghp_LEAK-token0${'0'.repeat(20)}`,
    `ghp_${'1'.repeat(30)}`,
  ];
  const root = await repository();
  await commit(root, 'first', {
    config: key,
    deploy: token,
    '.env': 'A=LEAK-env',
    '.npmrc': '_authToken=LEAK-npm',
    test: `${fixture} old`,
  });
  await git(root, 'rm', 'deploy', '.env');
  await commit(root, `Merge of https://me:LEAK-url@git.test/x with ${key}`, { config: 'clean', test: fixture });
  const history = await historyOf(root, { keys: [key] });
  expect(leaks(history)).toEqual([]);
  expect(history.objects).toContain(`${fixture} old`);
  expect(history.log[0]).toStartWith('Merge of https://git.test/x with');
  expect(history.notes).toEqual([expect.stringMatching(/secret.*: \.env, \.npmrc, config, deploy$/)]);
  expect(leaks(await historyOf(root))).toEqual(['LEAK-own']);
});

test.each(['sha1', 'sha256'])('with nothing to leave out, the commits are the same ones (%s)', async (format) => {
  const root = await repository(`--object-format=${format}`);
  await commit(root, 'Zoë\n\nA body.', { swap: '1', 'qu"o\\te\nß': '2', run: '' });
  await git(root, 'checkout', '-b', 'side');
  fs.rmSync(join(root, 'swap'));
  fs.symlinkSync('run', join(root, 'link'));
  fs.chmodSync(join(root, 'run'), 0o755);
  await commit(root, 'side', { 'swap/inner': '3' });
  await git(root, 'checkout', 'main');
  fs.writeFileSync(join(root, 'binary'), Buffer.from([0, 255, 10, 200]));
  await commit(root, 'main');
  await git(root, 'merge', 'side');
  expect(await historyOf(root)).toMatchObject({ head: await git(root, 'rev-parse', 'HEAD'), commits: 4, notes: [] });
});

test('a merge stays only where both of its sides changed what the agent gets', async () => {
  const root = await repository();
  await commit(root, 'first', { 'wö */a': '1' });
  for (const [name, files] of [
    ['hidden', { 'wö */task.md': 'x' }],
    ['real', { 'wö */b': '1' }],
  ]) {
    await git(root, 'checkout', '-b', name);
    await commit(root, name, files);
    await git(root, 'checkout', 'main');
    await commit(root, `beside ${name}`, { 'wö */a': name });
    await git(root, 'merge', name, '-m', `merge ${name}`);
  }
  const { log } = await historyOf(join(root, 'wö *'), { hidden: ['task.md'] });
  expect(log).toEqual(['merge real', 'real', 'beside real', 'beside hidden', 'first']);
});

test('a shallow clone, a worktree and a submodule give what they have, and a partial clone is refused', async () => {
  const [root, outer, clones] = [await repository(), await repository(), folder()];
  for (const n of '123') await commit(root, n, { a: n });
  await git(root, 'config', 'uploadpack.allowFilter', 'true');
  await git(clones, 'clone', '--depth=2', `file://${root}`, 'shallow');
  await git(clones, 'clone', '--filter=blob:none', `file://${root}`, 'partial');
  await git(root, 'worktree', 'add', join(clones, 'tree'), 'HEAD~');
  await git(outer, 'submodule', 'add', root, 'sub');
  await commit(outer, 'outer');
  expect((await historyOf(join(clones, 'shallow'))).log).toEqual(['3', '2']);
  expect((await historyOf(join(clones, 'tree'))).log).toEqual(['2', '1']);
  expect((await historyOf(join(outer, 'sub'))).log).toEqual(['3', '2', '1']);
  expect(await git((await historyOf(outer)).copy, 'ls-tree', '--name-only', 'HEAD')).toBe('.gitmodules');
  await expect(historyOf(join(clones, 'partial'))).rejects.toThrow(/lacks a version of a.*partial clone/);
});

test('where there is no history, the error says why', async () => {
  await expect(historyOf(folder({ a: '' }))).rejects.toThrow('is not in a git repository');
  const root = await repository();
  await expect(historyOf(root)).rejects.toThrow('finds no commit');
  await commit(root, 'first', { 'v/task.md': 'x' });
  writeFiles(root, { 'w/new': '' });
  await expect(historyOf(join(root, 'w'))).rejects.toThrow('no commit holds a file');
  await expect(historyOf(join(root, 'v'), { hidden: ['task.md'] })).rejects.toThrow('no commit holds a file');
});
