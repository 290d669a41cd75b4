// Replays the runs that some names stand for: one run, an experiment, or a folder of runs as a gate in CI.

import { existsSync, readdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { trialAt } from '../formats/harbor/folders.ts';
import { conversationAt } from '../formats/importers/openhands/folder.ts';
import { isOurs, openRun } from '../formats/open.ts';
import { InputError } from '../lib/errors.ts';
import { isFolder } from '../lib/paths.ts';
import { plural } from '../lib/text.ts';
import type { ReplayResult } from '../report/comparisons/replays.ts';
import type { Session, SessionOptions } from '../run/session.ts';
import { makeBaseline } from '../store/baseline.ts';
import { currentMembers, readExperiment } from '../store/experiment.ts';
import { KEY } from '../store/location.ts';
import { namesFolder, transcriptsOf } from '../store/named-runs.ts';
import type { Store } from '../store/store.ts';
import { loadTask } from '../task/loaders/index.ts';
import { taskOf, taskWithin } from '../task/origin.ts';
import type { Task } from '../task/task.ts';
import { readHeader } from '../transcript/reader.ts';
import type { Run } from '../transcript/run.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { type LogOptions, replayLog } from './log/replay.ts';
import { readOriginal } from './original.ts';
import { type ReplayOptions, replay } from './replay.ts';

export interface GateOptions extends ReplayOptions, Partial<LogOptions> {
  /** Make each replay that differs the baseline of its run. */
  update?: boolean;
}

const holdsRuns = (name: string, store: Store): boolean =>
  namesFolder(name) &&
  !store.ids().includes(name) &&
  !(existsSync(join(name, TRANSCRIPT)) || conversationAt(name) || trialAt(name));

export const namesMany = (names: string[], store: Store): boolean =>
  names.length > 1 || names.some((name) => store.namesExperiment(name) || holdsRuns(name, store));

/** A store's folder also holds the replays of its runs, and would grow with every use. */
async function recordingsIn(
  folder: string,
  { store, progress }: SessionOptions,
  takesLogs: boolean,
): Promise<string[]> {
  const found: { file: string; header?: Run['header'] }[] = [];
  let others = 0;
  // A run's folder that has lost its transcript must not drop out in silence.
  const lost = readdirSync(folder)
    .map((name) => resolve(folder, name, TRANSCRIPT))
    .filter((file) => isFolder(join(file, '../blobs')) && ![file, join(file, '..', KEY)].some(existsSync));
  for (const file of [...transcriptsOf(folder, store), ...lost]) {
    if (await isOurs(file)) found.push({ file, header: await readHeader(file) });
    else if (takesLogs || file.endsWith(TRANSCRIPT)) found.push({ file });
    else others++;
  }
  if (others > 0)
    progress.say(`left out ${plural(others, 'file')} that belljar did not write. Another tool's log needs --task`);
  const ids = new Set(found.map(({ header }) => header?.id));
  const files = found.flatMap(({ file, header }) =>
    header?.parent?.relation === 'replay' && ids.has(header.parent.id) ? [] : file,
  );
  if (files.length === 0)
    throw new InputError(`The folder ${folder} holds no run. Copy the folders of some runs into it.`);
  return files;
}

export async function transcriptsToReplay(
  names: string[],
  session: SessionOptions,
  { task }: GateOptions,
): Promise<string[]> {
  const { store } = session;
  const files: string[] = [];
  for (const name of names) {
    if (store.namesExperiment(name))
      files.push(...currentMembers(readExperiment(store.findExperiment(name))).map(({ id }) => store.transcript(id)));
    else
      files.push(
        ...(holdsRuns(name, store) ? await recordingsIn(name, session, task !== undefined) : [store.find(name)]),
      );
  }
  if (files.length === 0) throw new InputError(`${names.join(', ')} has no run to replay.`);
  return [...new Set(files)];
}

/** Reads a run or a log, so that what is wrong with it shows before the engine is asked for. */
export async function readReplayed(file: string, { task, update, workdir }: GateOptions): Promise<Run> {
  if (!existsSync(file.replace(/#\d+$/, ''))) throw new InputError(`${file} is missing. Restore it from a copy.`);
  const log = task === undefined ? undefined : await openRun(file);
  if (log?.header.imported && update)
    throw new InputError("Another tool's log has no baseline. Keep the run that its replay makes, and replay that.");
  if (log?.header.imported) return log;
  if (workdir !== undefined) throw new InputError("--workdir is for another tool's log, with --task. Leave it out.");
  return readOriginal(file);
}

/** A gate tests the project, so it also finds the task of a run outside its store, and does not go on without it. */
function taskToUse(original: Run, { store }: Session, { task }: GateOptions, isGate: boolean): Task | undefined {
  if (task !== undefined) return loadTask(task, {}, { lenient: true });
  const found = taskOf(original) ?? (isGate ? taskWithin(store.base, original) : undefined);
  if (found || !isGate) return found;
  throw new InputError(
    `The task of ${store.nameOf(original.file)}, ${original.header.origin.file || 'which it does not name'}, is not in ${store.base}. Name it with --task, or leave the project aside with --recorded.`,
  );
}

export async function replayOne(
  original: Run,
  session: Session,
  options: GateOptions,
  isGate: boolean,
): Promise<ReplayResult> {
  const { task, update } = options;
  const { store } = session;
  if (task !== undefined && original.header.imported) {
    const found = await replayLog(original, session, { ...options, task });
    const state = found.broken ? 'error' : found.log.gaps.length > 0 ? 'incomplete' : stateOf(found.comparison);
    return { original, name: store.nameOf(original.file), state, ...found };
  }
  let isAsRecorded = true;
  const findTask = (): Task | undefined => {
    const found = taskToUse(original, session, options, isGate);
    isAsRecorded = !found;
    return found;
  };
  const found = await replay(original, session, { ...options, findTask });
  const state = found.broken ? 'error' : stateOf(found.comparison);
  const isUpdated = update && state === 'different';
  if (isUpdated) makeBaseline(original, found.comparison.b);
  const name = store.nameOf(isUpdated ? original.file : found.comparison.a.file);
  return { original, name, state: isUpdated ? 'updated' : state, ...found, isAsRecorded };
}

function stateOf({ same, isEmpty, flaky }: ReplayResult['comparison']): ReplayResult['state'] {
  if (same) return 'same';
  if (isEmpty) return 'incomplete';
  return flaky.length > 0 ? 'flaky' : 'different';
}
