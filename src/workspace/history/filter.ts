// Decides which past versions of files the agent may not get.

import { objectId, type PastCommit, type Version } from './commits.ts';

/** What the agent gets of the workspace as it is now. */
export interface CopyRules {
  /** Whether the copy leaves out a file of this path, or would. */
  isLeftOut(path: string): boolean;
  isCopied(path: string): boolean;
  /** The content of the copy's file, unless it is very large. */
  contentOf(path: string): string | undefined;
}

/**
 * Takes out each file that the copy leaves out, or that was moved out of the workspace. That goes for its earlier
 * names too, and for its very content under any name.
 */
export function withoutLeftOut(commits: PastCommit[], { isCopied, isLeftOut, contentOf }: CopyRules): PastCommit[] {
  const all = commits.flatMap(({ versions }) => versions);
  /** A path is left out up to the commit at this index. */
  const until = new Map<string, number>();
  for (const path of new Set(all.map((version) => version.path))) if (isLeftOut(path)) until.set(path, Infinity);
  const isOut = (path: string, at: number): boolean => at <= (until.get(path) ?? -1);

  const blobsOut = new Set(all.flatMap(({ path, blob }) => (until.has(path) && blob) || []));
  const isDuplicate = ({ path, blob }: Version): boolean =>
    blob !== undefined &&
    blobsOut.has(blob) &&
    ['', contentOf(path) ?? ''].every((harmless) => objectId('blob', harmless, blob) !== blob);
  for (const version of all) if (!isCopied(version.path) && isDuplicate(version)) until.set(version.path, Infinity);

  for (const [at, { moves }] of [...commits.entries()].reverse())
    for (const { from, to } of moves)
      if ((to === undefined || isOut(to, at)) && !isOut(from, at)) until.set(from, isCopied(from) ? at : Infinity);

  return without(commits, (version, at) => isOut(version.path, at) || isDuplicate(version));
}

/** The same commits, with no file wherever one of these versions was. */
export function without(commits: PastCommit[], isOut: (version: Version, at: number) => boolean): PastCommit[] {
  return commits.map((commit, at) => ({
    ...commit,
    versions: commit.versions.map((version) => (isOut(version, at) ? { ...version, blob: undefined } : version)),
  }));
}
