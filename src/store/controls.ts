// A control is one more replay, made to see what varies by chance. It lies in the folder of its replay.

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { readHeader } from '../transcript/reader.ts';
import { type Run, readRun, requireIntact } from '../transcript/run.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { CONTROLS } from './store.ts';

const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder).sort() : []);

/** A control that broke down says nothing about what varies. */
export const servesAsControl = (control: Run, replay: Run): boolean =>
  control.ended &&
  (!['error', 'interrupted'].includes(control.outcome) ||
    (control.outcome === replay.outcome && control.steps.length === replay.steps.length));

async function controlsOf(replay: Run): Promise<Run[]> {
  const folder = join(dirname(replay.file), CONTROLS);
  const files = namesIn(folder).map((id) => join(folder, id, TRANSCRIPT));
  const controls = await Promise.all(files.filter((file) => existsSync(file)).map(readRun));
  return controls.filter((control) => servesAsControl(control, replay)).map(requireIntact);
}

/** Of the runs in a folder, the latest replay with controls, by the id of what it replayed. */
async function replaysIn(runs: string): Promise<Map<string, string>> {
  const replays = new Map<string, string>();
  for (const id of namesIn(runs).filter((each) => existsSync(join(runs, each, CONTROLS)))) {
    const file = join(runs, id, TRANSCRIPT);
    const parent = existsSync(file) && (await readHeader(file))?.parent;
    if (parent) replays.set(parent.id, file);
  }
  return replays;
}

/** Gives each replay its controls, and each recording its latest replay that has any. */
export async function findControls(runs: Run[]): Promise<void> {
  const ours = runs.filter(({ header, file }) => !header.imported && basename(file) === TRANSCRIPT);
  for (const [folder, neighbours] of Map.groupBy(ours, ({ file }) => dirname(dirname(file)))) {
    const replays = basename(folder) === 'runs' ? await replaysIn(folder) : undefined;
    for (const run of neighbours) {
      const [controls, file] = [await controlsOf(run), replays?.get(run.header.id)];
      if (controls.length > 0) run.controls = controls;
      const replay = controls.length === 0 && file ? await readRun(file) : undefined;
      if (replay?.problems.length === 0) run.replays = [replay, ...(await controlsOf(replay))];
    }
  }
}
