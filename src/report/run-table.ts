// A table with a row for each run.

import { dirname } from 'node:path';
import process from 'node:process';
import type { About } from '../audit/named-runs.ts';
import { isWithin } from '../lib/paths.ts';
import { oneLine, table } from '../lib/text.ts';
import { nameOf } from './audits/findings.ts';
import type { Style } from './style.ts';

/** A longer cell pushes its own row aside, and not every row. */
const WIDEST_COLUMN = 44;

/** Logs elsewhere than here are named from the folder that holds them all, which the heading gives. */
function folderOf(runs: About[]): string {
  const paths = runs.filter(({ header }) => !header || header.imported).map(({ transcript }) => dirname(transcript));
  const holdsAll = (folder: string): boolean => paths.every((path) => isWithin(folder, path));
  let folder = holdsAll(process.cwd()) ? process.cwd() : (paths[0] ?? '');
  while (!holdsAll(folder) && dirname(folder) !== folder) folder = dirname(folder);
  return folder;
}

export function runRows<T extends About>(runs: T[], headings: string[], cellsOf: (run: T) => string[]): string[][] {
  const folder = folderOf(runs);
  return [
    [folder === process.cwd() ? 'run' : `run, in ${oneLine(folder, 300)}`, ...headings],
    ...runs.map((run) => [nameOf(run, folder), ...cellsOf(run)]),
  ];
}

export const runTable = (rows: string[][], style: Style): string =>
  table(rows, (cell, row) => (row === 0 ? style.dim(cell) : cell), WIDEST_COLUMN);
