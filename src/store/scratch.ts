// Folders for work that is no run, such as rebuilding a state for `shell`.

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { isRunning, markRunning } from '../transcript/running.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import type { Store } from './store.ts';

const scratchIn = (store: Store): string => join(store.folder, 'scratch');

/** It is removed when it is disposed of. */
export function scratchFolder(store: Store, id: string): { path: string } & Disposable {
  const path = join(scratchIn(store), id);
  const running = markRunning(path);
  return {
    path,
    [Symbol.dispose]() {
      rmSync(path, { recursive: true, force: true });
      running[Symbol.dispose]();
    },
  };
}

/** Removes those that a killed process left. */
export function removeDeadScratch(store: Store): void {
  const names = existsSync(scratchIn(store)) ? readdirSync(scratchIn(store)) : [];
  for (const path of names.map((name) => join(scratchIn(store), name)))
    if (!isRunning(join(path, TRANSCRIPT))) rmSync(path, { recursive: true, force: true });
}
