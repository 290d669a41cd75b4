// A run's files at a point: 0 is before step 1, and the end is one past the last step.

import type { File, Page, WorkspaceChange } from '../../src/view/page.ts';

export function filesAt(changes: WorkspaceChange[], point: number, trees: Page['trees']): Map<string, File> {
  let files = new Map<string, File>();
  for (const change of changes.filter((each) => each.point <= point)) {
    if (change.tree !== undefined) files = new Map(trees[change.tree]?.files);
    for (const [path, file] of change.files ?? [])
      if (file === null) files.delete(path);
      else files.set(path, file);
  }
  return files;
}

export interface Changed {
  path: string;
  before?: File;
  after?: File;
}

export const changesBetween = (before: Map<string, File>, after: Map<string, File>): Changed[] =>
  [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .sort()
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }));
