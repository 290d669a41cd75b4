// Reads the commits that changed a workspace.

import { createHash } from 'node:crypto';
import { asLines, noHistory, type ScratchRepository } from './scratch.ts';

const MAX_COMMITS = 100_000;

/** One version of a file, by its path in the workspace. With no `blob`, the file is gone. */
export interface Version {
  path: string;
  mode: string;
  blob?: string;
}

export interface Commit {
  id: string;
  tree: string;
  parents: string[];
  subject: string;
}

export interface PastCommit extends Commit {
  /** Against its first parent. */
  versions: Version[];
  /** The workspace's files that it moved. With no `to`, out of the workspace. */
  moves: { from: string; to?: string }[];
}

/** An object's id, in the hash of the id `like`. */
export const objectId = (type: 'blob' | 'tree', content: string, like: string): string =>
  createHash(like.length === 64 ? 'sha256' : 'sha1')
    .update(`${type} ${content.length}\0${content}`, 'latin1')
    .digest('hex');

/** The commits up to `tip` that changed something in `folder`, parents first, each with its nearest such parents. */
export async function commitsIn(scratch: ScratchRepository, tip: string, folder: string): Promise<Commit[]> {
  const order = ['--reverse', '--topo-order', '--simplify-merges', '--parents'];
  const log = await scratch.git(['log', '-z', ...order, '--format=%H,%T,%P,%s', tip, '--', folder || '.']);
  return log
    .split('\0')
    .filter(Boolean)
    .map((line) => {
      const [id = '', tree = '', parents = '', subject = ''] = line.split(',');
      return { id, tree, parents: parents.split(' ').filter(Boolean), subject };
    });
}

interface Difference {
  mode: string;
  blob: string;
  path: string;
  movedTo?: string;
}

const DIFFERENCE = /([0-9a-f]+ [0-9a-f]+)\n|:\d+ (\d+) \w+ (\w+) (?:R\d*\0([^\0]*)\0([^\0]*)|\w\0([^\0]*))\0/gy;

/** What differs in each pair of trees, written as "OLD NEW". */
async function differences(
  scratch: ScratchRepository,
  pairs: string[],
  options: string[],
): Promise<Map<string, Difference[]>> {
  const output = await scratch.git(['diff-tree', '--stdin', '-r', '-z', ...options], asLines([...new Set(pairs)]));
  const found = new Map<string, Difference[]>();
  let current: Difference[] = [];
  for (const [, pair, mode = '', blob = '', from, movedTo, path = ''] of output.matchAll(DIFFERENCE)) {
    if (pair) {
      current = [];
      found.set(pair, current);
    } else current.push({ mode, blob, path: from ?? path, movedTo });
  }
  // Git goes on, and ends well, after a pair that it cannot read.
  if (pairs.some((pair) => !found.has(pair))) throw noHistory('git cannot read every commit', 'Try "git fsck"');
  return found;
}

/** `prefix` is the workspace's path in the repository, as `` or `a/b/`. */
export async function readCommits(scratch: ScratchRepository, head: string, prefix: string): Promise<PastCommit[]> {
  const commits = await commitsIn(scratch, head, prefix);
  if (commits.length > MAX_COMMITS)
    throw noHistory(`it has more than the limit of ${MAX_COMMITS} commits`, 'Use a shallow clone');
  const trees = new Map(commits.map(({ id, tree }) => [id, tree]));
  const firstPair = ({ parents: [first = ''], tree }: Commit): string =>
    `${trees.get(first) ?? objectId('tree', '', head)} ${tree}`;
  const start = Buffer.from(prefix).toString('latin1');
  const inner = (path: string): string | undefined => (path.startsWith(start) ? path.slice(start.length) : undefined);

  const changed = await differences(scratch, commits.map(firstPair), ['--no-renames', '--', prefix || '.']);
  const changesOf = (commit: Commit): Difference[] => changed.get(firstPair(commit)) ?? [];
  // A move needs a deletion, and is looked for in the whole repository.
  const deleting = commits.filter((commit) => changesOf(commit).some(({ mode }) => mode === '000000'));
  const moved = await differences(scratch, deleting.map(firstPair), ['-M', '--no-rename-empty', '--diff-filter=R']);

  return commits.map((commit) => ({
    ...commit,
    versions: changesOf(commit).flatMap(({ path: full, mode, blob }) => {
      const path = inner(full);
      // A submodule's commit is in another repository.
      return path ? [{ path, mode, ...(/^1[02]0/.test(mode) && { blob }) }] : [];
    }),
    moves: (moved.get(firstPair(commit)) ?? []).flatMap(({ path, movedTo = '' }) => {
      const from = inner(path);
      return from ? [{ from, to: inner(movedTo) }] : [];
    }),
  }));
}
