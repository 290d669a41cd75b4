import { isUtf8 } from 'node:buffer';
import { gitFolderOf } from '../lib/git-folder.ts';
import type { Body, FileChange, FileState } from '../transcript/events.ts';
import type { Run } from '../transcript/run.ts';

const MAX_COMPARED_BYTES = 2 ** 20;

/** What a series of changes amounts to, by path. A change that was undone is not in it. */
export function netChanges(changes: FileChange[]): FileChange[] {
  const net = new Map<string, FileChange>();
  for (const change of changes) {
    const { before } = net.get(change.path) ?? change;
    net.set(change.path, { ...change, before, change: before ? (change.after ? 'modified' : 'deleted') : 'added' });
  }
  return [...net.values()]
    .filter(({ before, after }) => before?.digest !== after?.digest || before?.mode !== after?.mode)
    .sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** Equal for changes that leave the very same files. */
export const filesLeft = (changes: FileChange[]): string =>
  JSON.stringify(changes.map(({ path, change, after }) => [path, change, after?.mode, after?.digest]));

/** The run's final patch: its net changes outside what git ignores, what is protected, and any `.git`. */
export function patchOf(run: { changes: Body<'files'>[] }): FileChange[] {
  // What only the services wrote, while they started, is not the agent's work.
  const touched = new Set(
    run.changes.flatMap(({ to, final, changes }) => (to > 0 || final ? changes.map(({ path }) => path) : [])),
  );
  return netChanges(run.changes.flatMap(({ changes }) => changes)).filter(
    (change) => touched.has(change.path) && !change.ignored && !change.protected && !gitFolderOf(change.path),
  );
}

/** A file's text, unless it is binary, large or was not kept. */
export function textOfFile(state: FileState | null, run: Pick<Run, 'blobs'>): string | undefined {
  if (!state) return '';
  if (state.omitted || state.size > MAX_COMPARED_BYTES || !run.blobs.has(state.digest)) return undefined;
  const content = run.blobs.read(state.digest);
  return isUtf8(content) && !content.includes(0) ? content.toString() : undefined;
}

const CACHES =
  /(^|\/)(__pycache__|\.pytest_cache|\.cache|node_modules\/\.\w+|coverage|test-results|playwright-report)\/|\.(pyc|log)$/;

/** Changes that the patch does not hold, although the work may depend on them. A `.git` counts as one. */
export function leftOutOf(run: { changes: Body<'files'>[] }): FileChange[] {
  const leftOut = netChanges(run.changes.flatMap(({ to, final, changes }) => (to > 0 || final ? changes : [])))
    .map((change): FileChange => {
      const path = gitFolderOf(change.path);
      return path ? { path, change: 'added', before: null, after: null, ignored: true } : change;
    })
    .filter((change) => (change.ignored || change.protected) && !CACHES.test(change.path));
  return [...new Map(leftOut.map((change) => [change.path, change])).values()];
}

/** Every run leaves other files in these. */
const SCRATCH = /^\/(tmp|run|logs\/agent|var\/(tmp|log|cache))\/|\/(\.cache|__pycache__)\//;

/** A line for each path that a benchmark's agent changed outside its working directory. Their content is not known. */
export const changedElsewhere = ({ elsewhere }: { elsewhere: Body<'elsewhere'>[] }): string[] =>
  elsewhere.flatMap(({ changes }) =>
    changes.flatMap(({ change, path }) => (SCRATCH.test(path) ? [] : `${change} ${path}`)),
  );
