import { spawnSync } from 'node:child_process';
import { dirname } from 'node:path';
import { portable, realPath, repositoryRoot } from '../lib/paths.ts';
import { ApiKeys } from '../secrets/api-keys.ts';
import { GIT_VARIABLES, gitArguments } from './git.ts';

/** Which files git's index calls executable, for a system whose files have no such bit. */
export class IndexedExecutables {
  /** By the root of their repository. */
  readonly #paths = new Map<string, Set<string>>();
  readonly #roots = new Map<string, string | undefined>();

  has(file: string): boolean {
    const real = realPath(file);
    const folder = dirname(real);
    if (!this.#roots.has(folder)) this.#roots.set(folder, repositoryRoot(folder));
    const root = this.#roots.get(folder);
    if (!root) return false;
    const paths = this.#paths.get(root) ?? executablesOf(root);
    this.#paths.set(root, paths);
    return paths.has(portable(root, real));
  }
}

/** Empty where git cannot tell, which the listing of the workspace reports. */
function executablesOf(root: string): Set<string> {
  const { stdout } = spawnSync('git', [...gitArguments(root), 'ls-files', '-z', '--stage'], {
    cwd: root,
    env: { ...new ApiKeys().childEnvironment(), ...GIT_VARIABLES },
    encoding: 'utf8',
    maxBuffer: 2 ** 29,
  });
  return new Set((stdout ?? '').split('\0').flatMap((entry) => entry.match(/^100755 \w+ \d\t(.*)/s)?.[1] ?? []));
}
