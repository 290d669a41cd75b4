// A baseline is a replay that later replays are compared with, in place of the recording. A copy of it lies in the
// folder of its run, so that it goes wherever the run goes.

import { cpSync, existsSync, renameSync, rmSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { InputError } from '../lib/errors.ts';
import { requireUnaltered } from '../transcript/integrity.ts';
import { type Run, readRun, requireIntact } from '../transcript/run.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { CONTROLS } from './store.ts';

const BASELINE = 'baseline';

const folderOf = ({ file }: Run): string | undefined =>
  basename(file) === TRANSCRIPT ? join(dirname(file), BASELINE) : undefined;

export function hasBaseline(original: Run): boolean {
  const folder = folderOf(original);
  return folder !== undefined && existsSync(join(folder, TRANSCRIPT));
}

export async function baselineOf(original: Run): Promise<Run | undefined> {
  const folder = folderOf(original);
  if (!folder || !hasBaseline(original)) return undefined;
  const baseline = requireIntact(await readRun(join(folder, TRANSCRIPT)));
  await requireUnaltered(baseline);
  if (baseline.header.parent?.id !== original.header.id)
    throw new InputError(`${folder} holds no replay of ${original.header.id}. Move it away, and replay with --update.`);
  return baseline;
}

export function makeBaseline(original: Run, replay: Run): void {
  const [folder, source] = [folderOf(original), dirname(replay.file)];
  if (!folder)
    throw new InputError(`A baseline is kept in its run's folder. Put ${original.file} into one, as ${TRANSCRIPT}.`);
  const draft = `${folder}.new`;
  rmSync(draft, { recursive: true, force: true });
  cpSync(source, draft, { recursive: true, filter: (path) => path !== join(source, CONTROLS) });
  rmSync(folder, { recursive: true, force: true });
  renameSync(draft, folder);
}
