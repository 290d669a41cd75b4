// Which runs are under way. The mark lies beside the runs, not in one: a copy of a run's folder is not running, and
// must not name the machine.

import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { fromProc, ownerIsAlive, ownerIsDead, ownLabel } from '../lib/process-owner.ts';

const markOf = (runFolder: string): string => join(dirname(dirname(runFolder)), 'running', basename(runFolder));
const ownerOf = (mark: string): string => fromProc(() => readFileSync(mark, 'utf8'));

/** Marks a run as this process's until it is disposed of, and removes the marks of killed runs. */
export function markRunning(runFolder: string): Disposable {
  const mark = markOf(runFolder);
  mkdirSync(dirname(mark), { recursive: true });
  for (const other of readdirSync(dirname(mark)).map((name) => join(dirname(mark), name)))
    if (ownerIsDead(ownerOf(other))) rmSync(other, { force: true });
  writeFileSync(mark, ownLabel());
  return { [Symbol.dispose]: () => rmSync(mark, { force: true }) };
}

/** The label of the process that has marked this run, if one has. */
export const runnerOf = (runFolder: string): string | undefined => ownerOf(markOf(runFolder)) || undefined;

/** True only when the process that writes this transcript is known to be alive. */
export function isRunning(transcript: string): boolean {
  const mark = markOf(dirname(resolve(transcript)));
  return existsSync(mark) && ownerIsAlive(ownerOf(mark));
}
