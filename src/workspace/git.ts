import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { type Finished, runProgram } from '../secrets/host-program.ts';

/** What decides, beside its .gitignore files, which files of a repository git ignores. */
export interface Repository {
  /** The user's and the repository's own patterns, the weaker first. */
  excludes: string[];
  ignoresCase: boolean;
  /** The tracked files under the folder that was asked about, by their paths in it. */
  tracked: string[];
  /** Why git could not list them. */
  problem?: string;
}

export const patternsIn = (file: string): string =>
  existsSync(file) && statSync(file).isFile() ? readFileSync(file, 'utf8') : '';

/** In a worktree or a submodule, `.git` is a file that points to the folder. A worktree shares most of that with others. */
export function commonFolder(root: string): string {
  const own = resolve(root, patternsIn(join(root, '.git')).match(/^gitdir: (.*)/)?.[1] ?? '.git');
  return resolve(own, patternsIn(join(own, 'commondir')).trim());
}

/**
 * Git does not look for another user's repository, whose settings could name programs. So it is told where that is,
 * and kept from the two things that would have it start one: watching files, and fetching.
 */
export const gitArguments = (root: string): string[] => [
  '--git-dir',
  join(root, '.git'),
  '--work-tree',
  root,
  '-c',
  'core.fsmonitor=false',
];

/** A hook sets the first two for its own repository. */
export const GIT_VARIABLES = {
  GIT_INDEX_FILE: undefined,
  GIT_COMMON_DIR: undefined,
  GIT_NO_LAZY_FETCH: '1',
  GIT_ALLOW_PROTOCOL: '',
};

/** Runs git on the user's repository at `root`. */
export function gitIn(root: string, cwd = root): (...args: string[]) => Promise<Finished> {
  return (...args) => runProgram(['git', ...gitArguments(root), ...args], { cwd, env: GIT_VARIABLES });
}

export async function readRepository(root: string, folder: string): Promise<Repository> {
  const git = gitIn(root, folder);
  const [listed, configured, ignoreCase] = await Promise.all([
    git('ls-files', '-z', '--cached'),
    git('config', '--path', 'core.excludesFile'),
    git('config', '--bool', 'core.ignoreCase'),
  ]);
  const usual = join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore');
  const global = configured.status === 0 ? resolve(root, configured.stdout.trim()) : usual;
  const failure = listed.status === null ? 'it is not installed' : listed.stderr.trim().split('\n')[0];
  return {
    excludes: [global, join(commonFolder(root), 'info', 'exclude')].map(patternsIn).filter(Boolean),
    ignoresCase: ignoreCase.stdout.trim() === 'true',
    tracked: listed.stdout.split('\0').filter(Boolean),
    problem: listed.status === 0 ? undefined : failure,
  };
}
