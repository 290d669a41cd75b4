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

const [BASE, THEIRS, YOURS, BOTH] = ['a\nb\nc\nd\n', 'A\nb\nc\nd\n', 'a\nb\nc\nD\ne', 'A\nb\nc\nD\ne'];
const crlf = (text) => text.replaceAll('\n', '\r\n');
const latin1 = (text) => Buffer.from(text.replace('b', '\xe9'), 'latin1');

test.each([
  ['LF', BASE, THEIRS, YOURS, BOTH],
  ['CRLF', ...[BASE, THEIRS, YOURS, BOTH].map(crlf)],
  ['a checkout that has become CRLF', BASE, THEIRS, crlf(YOURS), crlf(BOTH)],
  ['a checkout that has become LF', crlf(BASE), crlf(THEIRS), YOURS, BOTH],
  ['a run that converted the file', crlf(BASE), THEIRS, crlf(YOURS), BOTH],
  ['mixed line ends', ...[BASE, THEIRS, YOURS, BOTH].map((text) => text.replace('b\n', 'b\r\n'))],
  ['text that is not UTF-8', ...[BASE, THEIRS, YOURS, BOTH].map(latin1)],
  ['a change that both made', BASE, 'A\nb\nc\nd\n', 'A\nb\nc\nD\n', 'A\nb\nc\nD\n'],
])("a file that changed elsewhere gets both sides' changes: %s", (_name, base, theirs, yours, both) => {
  const root = folder({ other: '1' });
  fs.writeFileSync(join(root, 'f'), yours, { mode: 0o600 });
  expect(applyChanges([change('f', base, theirs), change('other', '1', '2')], root, blobs)).toEqual(['f']);
  expect(fs.readFileSync(join(root, 'f'))).toEqual(Buffer.from(both));
  expect(fs.statSync(join(root, 'f')).mode & 0o777).toBe(0o600);
});

test.each([
  ['the same line', 'new\n\nz\nb\nc\nd\n', change('f', `\n${BASE}`, `\n${THEIRS}`), 'meet at line'],
  ['adjacent lines', 'a\nB\nc\nd\n', change('f', BASE, THEIRS), 'meet at line 1'],
  ['a binary file', `\0\n${YOURS}`, change('f', `\0\n${BASE}`, `\0\n${THEIRS}`), 'binary'],
  ['a file that the run deletes', YOURS, change('f', BASE, null), 'which deletes it'],
  ['a file that the run makes a link', YOURS, change('f', BASE, THEIRS, 'link'), 'changed since'],
  ['a file that is gone', YOURS, change('gone', BASE, THEIRS), 'changed since'],
  ['a file that has become a link', YOURS, change('link', BASE, THEIRS), 'changed since'],
  ['a later failure to write', YOURS, change(`new/${'n'.repeat(300)}`, null, 'x'), 'Nothing was applied'],
])('no file is merged when one cannot be: %s', (_name, yours, second, message) => {
  const root = folder({ merges: YOURS, f: yours });
  fs.symlinkSync('f', join(root, 'link'));
  const before = contents(root);
  expect(() => applyChanges([change('merges', BASE, THEIRS), second], root, blobs)).toThrow(message);
  expect(contents(root)).toEqual(before);
});

test('a run is not merged in twice', () => {
  const root = folder({ f: YOURS });
  const changes = [change('f', BASE, `new\n${BASE}`)];
  applyChanges(changes, root, blobs);
  expect(() => applyChanges(changes, root, blobs)).toThrow("has the run's changes already");
  expect(contents(root)).toEqual({ f: `new\n${YOURS}` });
});
