import { expect, test } from 'bun:test';
import { chownSync, lchownSync, symlinkSync } from 'node:fs';
import { join, relative } from 'node:path';
import { findStore } from '../../../src/store/location.ts';
import { folder } from '../../support/files.ts';

const project = (files = {}) => folder({ '.belljar/key': 'k', 'a/b/file': '', ...files });
const foundIn = (root) => relative(root, findStore(join(root, 'a/b')));
const NEW = 'a/b/.belljar';

test.each([
  ['the store above', {}, '.belljar'],
  ['the nearest of two', { 'a/.belljar/key': 'k' }, 'a/.belljar'],
  ['its own, even one with no key', { 'a/b/.belljar/runs/x': '' }, 'a/b/.belljar'],
  ['the store at the root of its repository', { '.git/HEAD': '' }, '.belljar'],
  ['none beyond its repository', { 'a/.git/HEAD': '' }, NEW],
  ['none beyond its submodule or worktree', { 'a/.git': 'gitdir: elsewhere' }, NEW],
  ['no folder above that only has the name', { 'a/.belljar/notes': '' }, NEW],
])('a subfolder gets %s', (_name, files, expected) => expect(foundIn(project(files))).toBe(expected));

test('a folder that everyone shares, as /tmp, is no project', () => {
  const root = project();
  expect(foundIn(root)).toBe('.belljar');
  Bun.spawnSync(['chmod', '1777', root]);
  expect(foundIn(root)).toBe(NEW);
});

test.skipIf(process.geteuid() !== 0)("another user's store, key or link is not taken", () => {
  for (const path of ['.belljar', '.belljar/key']) {
    const root = project();
    chownSync(join(root, path), 1234, 1234);
    expect(foundIn(root)).toBe(NEW);
  }
  const root = project();
  symlinkSync(join(project(), '.belljar'), join(root, 'a/.belljar'));
  expect(foundIn(root)).toBe('a/.belljar');
  lchownSync(join(root, 'a/.belljar'), 1234, 1234);
  expect(foundIn(root)).toBe(NEW);
});
