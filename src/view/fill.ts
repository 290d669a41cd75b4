// From the runs that were named to the page that shows them.

import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { withMarks } from '../audit/review/marks.ts';
import type { Mark } from '../audit/review/marks-file.ts';
import { compare } from '../diff/compare.ts';
import { Marker } from '../diff/marks.ts';
import { openRuns } from '../formats/open.ts';
import { InputError, unlessBadInput } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import { readBatches } from '../store/batches.ts';
import { type Bisection, readBisections } from '../store/bisection.ts';
import { findControls } from '../store/controls.ts';
import type { Store } from '../store/store.ts';
import { type Batch, type Run, requireIntact } from '../transcript/run.ts';
import { bisectionView, subjectsOf, trialFile } from './bisection.ts';
import { chanceOf, replayViews } from './chance.ts';
import { Contents } from './contents.ts';
import { experimentView } from './experiment.ts';
import { type Reviewed, review } from './findings.ts';
import type { Key, Page, RunView } from './page.ts';
import { auditCells, rowOf, servedRow } from './row.ts';
import { runView } from './run.ts';
import { settingsByPair } from './settings.ts';
import { Workspaces } from './workspace.ts';

export interface Source {
  store: Store;
  marks?: Mark[];
  /** A server's. It can open any run, by the name that `openRun` takes. */
  keyOf?(name: string): Key;
}

/** The name by which a run of a file that holds several opens alone. */
export function nameOf({ file, header }: Run): string {
  const [sample = ''] = (header.imported && header.id.match(/#\d+$/)) || [];
  return file.endsWith(sample) ? file : file + sample;
}

async function reviewAll(runs: Run[], { store, marks = [] }: Source): Promise<Reviewed[]> {
  const reviewed: Reviewed[] = [];
  for (const run of runs) reviewed.push(await review(run, store));
  return withMarks(reviewed, marks).audits;
}

/** Only a run by itself may be damaged: a comparison with one would be wrong. */
async function filled(batches: Batch[], home: Page['home'], source: Source, bisection?: Bisection): Promise<Page> {
  const { store, keyOf } = source;
  const runs = batches.flatMap((batch) => batch.runs);
  if (runs.length > 1) await findControls(runs);
  const marker = runs.length > 1 ? new Marker(runs.map(requireIntact)) : undefined;
  const { kindOf, settings } = settingsByPair(marker ? runs : []);
  const [contents, workspaces] = [new Contents(), new Workspaces()];
  const reviewed = await reviewAll(runs, source);
  const audits = auditCells(reviewed);
  // A trial is a replay that was cut short or changed on purpose.
  const replays = await replayViews(
    runs.filter(({ file }) => !file.startsWith(store.bisectionFolder(''))),
    store,
  );
  const views = runs.map((run, at): RunView => {
    const own = reviewed[at] as Reviewed;
    const row = {
      ...(keyOf ? servedRow(run, keyOf(nameOf(run))) : rowOf(run, String(at + 1))),
      audit: audits.get(own),
    };
    return {
      ...runView(run, row, own, contents, marker),
      workspace: run.header.imported ? undefined : workspaces.of(run),
      replay: replays.get(run),
      marks: marker && { ...marker.run(run), settings: kindOf.get(run) ?? 0 },
    };
  });
  const keys = new Map(runs.map((run, at) => [run.file, views[at]?.row.key]));
  const isAboutThese = (each: Bisection): boolean =>
    Boolean(each.answer) && subjectsOf(each, store).some((file) => keys.has(file));
  const named = batches.flatMap(({ name }) => name || []);
  const tasks = [...new Set(runs.map(({ header }) => header.task.name))];
  return {
    title: oneLine(bisection ? `bisection ${bisection.id}` : (named.length > 0 ? named : tasks).join(', '), 100),
    home,
    runs: views,
    leftOut: [],
    experiment: home === 'experiment' ? experimentView(batches) : undefined,
    chance: home === 'diff' ? chanceOf(compare(...(runs as [Run, Run]))) : undefined,
    bisections: (bisection ? [bisection] : readBisections(store).filter(isAboutThese)).map((each) =>
      bisectionView(each, store, (file) => keys.get(file) ?? (existsSync(file) ? keyOf?.(file) : undefined)),
    ),
    settings,
    ...contents.finish(),
    ...workspaces.finish(keyOf !== undefined),
  };
}

/** One run, two, or a summary of many. */
export function pageOf(batches: Batch[], source: Source): Promise<Page> {
  const { length } = batches.flatMap((batch) => batch.runs);
  if (length === 0) throw new InputError('The experiment has no run yet, so there is nothing to show.');
  const isList = length > 2 || batches.some(({ name }) => name);
  return filled(batches, isList ? 'experiment' : length === 2 ? 'diff' : 'run', source);
}

/** A file holds the runs that it is about, and its trials. A server sends each when it is opened. */
async function pageOfBisection(bisection: Bisection, source: Source): Promise<Page> {
  const { store, keyOf } = source;
  const trials = (bisection.answer?.trials ?? []).map(({ id }) => trialFile(bisection, id, store));
  const runs: Run[] = [];
  for (const file of keyOf ? [] : [...subjectsOf(bisection, store), ...trials].filter((each) => existsSync(each)))
    runs.push(...((await openRuns(file).catch(unlessBadInput)) ?? []).filter(({ problems }) => problems.length === 0));
  return filled([{ name: '', runs }], 'bisection', source, bisection);
}

/** For what the command line can name. */
export async function pageNamed(names: string[], source: Source): Promise<Page> {
  const [name = ''] = names;
  const isAlone = names.length === 1;
  const bisection = isAlone && readBisections(source.store).find(({ id }) => id === basename(name));
  if (bisection) return pageOfBisection(bisection, source);
  const batches = await readBatches(names, source.store);
  // The samples or sessions of one file are a list, and not two sides of a comparison.
  const listed = batches.map((batch) =>
    !batch.name && batch.runs.length > names.length
      ? { ...batch, name: names.map((each) => basename(each)).join(', ') }
      : batch,
  );
  const { keyOf } = source;
  const damaged = listed.flatMap(({ runs }) => runs).filter(({ problems }) => problems.length > 0);
  const sound = listed.map((batch) => ({ ...batch, runs: batch.runs.filter((run) => !damaged.includes(run)) }));
  if (!keyOf || sound.every(({ runs }) => runs.length === 0)) return pageOf(listed, source);
  // A server can still open each by itself.
  return { ...(await pageOf(sound, source)), leftOut: damaged.map((run) => servedRow(run, keyOf(nameOf(run)))) };
}
