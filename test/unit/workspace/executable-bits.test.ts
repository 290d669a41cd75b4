import { expect, test } from 'bun:test';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { ApiKeys } from '../../../src/secrets/api-keys.ts';
import { Blobs } from '../../../src/transcript/blobs.ts';
import { Snapshotter } from '../../../src/workspace/snapshot.ts';
import { folder } from '../../support/files.ts';
import { git } from '../../support/git.ts';

test("told that it is on Windows, a copy takes the executable bit from git's index", async () => {
  const root = folder({ 'w/rün me': '', 'w/plain': '', 'w/inner/tool': '', 'entry.sh': '' });
  for (const [repository, ...scripts] of [
    [join(root, 'w/inner'), 'tool'],
    [root, 'w/rün me', 'entry.sh'],
  ]) {
    await git(repository, 'init');
    await git(repository, 'add', '--chmod=+x', ...scripts);
  }
  await git(root, 'add', 'w/plain');
  chmodSync(join(root, 'w/plain'), 0o755);
  const executables = (platform) => {
    const snapshot = new Snapshotter(new Blobs(folder()), new ApiKeys([]), [], folder(), platform);
    const mounted = { path: 'entry.sh', ...snapshot.file(join(root, 'entry.sh')) };
    const files = [...snapshot.folder(join(root, 'w'), () => true).files, mounted];
    return files.flatMap(({ path, mode }) => (mode === 'executable' ? [path] : []));
  };
  expect(executables('win32')).toEqual(['inner/tool', 'rün me', 'entry.sh']);
  expect(executables('linux')).toEqual(['plain']);
});
