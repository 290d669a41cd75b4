import { must } from './belljar.ts';
import { writeFiles } from './files.ts';

const SETTINGS = ['user.name=t', 'user.email=t@example.test', 'protocol.file.allow=always', 'init.defaultBranch=main'];

export const git = (cwd, ...args) => must(['git', ...SETTINGS.flatMap((each) => ['-c', each]), ...args], { cwd });

/** Writes the files, and commits all that is in the folder, ignored or not. */
export async function commit(root, message, files = {}) {
  writeFiles(root, files);
  await git(root, 'add', '--all', '--force');
  await git(root, 'commit', '--allow-empty', '-m', message);
}
