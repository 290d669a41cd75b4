import { expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { Blobs } from '../../../src/transcript/blobs.ts';
import { applyChanges } from '../../../src/workspace/apply.ts';
import { filesUnder, folder } from '../../support/files.ts';

const blobs = new Blobs(folder());
const state = (text, mode = 'file') => (text === null ? null : { mode, size: text.length, digest: blobs.put(text) });
const change = (path, before, after, mode) => ({ path, before: state(before), after: state(after, mode) });
const contents = (root) =>
  Object.fromEntries(filesUnder(root).map((file) => [file.slice(root.length + 1), fs.readFileSync(file, 'utf8')]));

test('files are added, changed, deleted and swapped with folders, and keep their permissions', () => {
  const root = folder({ a: '1', 'gone/b': '2', file: '3', 'folder/c': '4', run: '' });
  fs.chmodSync(join(root, 'a'), 0o600);
  const changes = [
    change('a', '1', 'one'),
    change('gone/b', '2', null),
    change('file', '3', null),
    change('file/d', null, '5'),
    change('folder', null, '6'),
    change('folder/c', '4', null),
    change('run', '', '', 'executable'),
  ];
  applyChanges(changes, root, blobs);
  expect(contents(root)).toEqual({ a: 'one', 'file/d': '5', folder: '6', run: '' });
  expect(fs.readdirSync(root).sort()).toEqual(['a', 'file', 'folder', 'run']);
  expect(['a', 'run'].map((name) => fs.statSync(join(root, name)).mode & 0o700)).toEqual([0o600, 0o700]);
});

test.each([
  ['a file that changed since', [change('b', 'other', 'x')], 'changed since the run'],
  ['a file that the run did not have', [change('b', null, 'x')], 'exists now'],
  ['a path above the workspace', [change('../x', null, 'x')], 'outside the workspace'],
  ['a path in .git', [change('sub/.GIT/hooks/pre-commit', null, 'x')], 'in .git'],
  ["a path through the user's link", [change('out/x', null, 'x')], 'through out'],
  ["a path through the patch's own link", [change('l', null, '..', 'link'), change('l/x', null, 'x')], 'through l'],
  ['a name that cannot be written', [change('n'.repeat(300), null, 'x')], 'ENAMETOOLONG'],
  ['a failure after some files were written', [change(`new/${'n'.repeat(300)}`, null, 'x')], 'Nothing was applied'],
])('%s is refused, and nothing is written', (_name, changes, message) => {
  const above = folder({ 'w/a': '1', 'w/b': '2', 'outside/f': '' });
  fs.symlinkSync('../outside', join(above, 'w/out'));
  const before = contents(above);
  expect(() => applyChanges([change('a', '1', 'one'), ...changes], join(above, 'w'), blobs)).toThrow(message);
  expect(contents(above)).toEqual(before);
  expect(fs.readdirSync(join(above, 'w')).sort()).toEqual(['a', 'b', 'out']);
});
