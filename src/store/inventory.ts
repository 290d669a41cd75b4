// What a store holds, as far as removal must know it.

import { existsSync, readdirSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { unlessBadInput } from '../lib/errors.ts';
import { ownerIsAlive, ownerIsDead } from '../lib/process-owner.ts';
import type { Body, Outcome } from '../transcript/events.ts';
import { readRun } from '../transcript/run.ts';
import { runnerOf } from '../transcript/running.ts';
import { readClaims } from './claims.ts';
import { type Experiment, readExperiment } from './experiment.ts';
import { CONTROLS, type Store, timeOfId } from './store.ts';

/** A process of another machine or container is `unseen`: it may be at work, or long gone. */
export type Activity = 'running' | 'unseen' | 'over';

export interface StoredRun {
  /** Its folder's name. */
  id: string;
  activity: Activity;
  /** A command is replaying or forking it. */
  isClaimed: boolean;
  hasControls: boolean;
  /** Absent when its transcript cannot be read. */
  record?: Pick<Body<'run'>, 'id' | 'parent'> & { task: string; outcome: Outcome; time: number; experiment?: string };
}

export interface StoredExperiment {
  id: string;
  activity: Activity;
  /** Those of its runs that are in the store. */
  members: string[];
  /** The run that it forks, which a resume reads again. */
  forkOf?: string;
}

export interface Inventory {
  /** Oldest first. */
  runs: StoredRun[];
  experiments: StoredExperiment[];
  /** The runs that hold a browser test's saved Playwright test, each with that test's file. */
  savedTests: Map<string, string>;
}

function activityOf(owners: (string | undefined)[]): Activity {
  if (owners.some(ownerIsAlive)) return 'running';
  return owners.some((owner) => owner && !ownerIsDead(owner)) ? 'unseen' : 'over';
}

/** Of the process that writes to this folder. A control is marked as if it lay beside its replay. */
export function activityIn(runFolder: string): Activity {
  const above = dirname(runFolder);
  const marked = basename(above) === CONTROLS ? join(dirname(dirname(above)), basename(runFolder)) : runFolder;
  return activityOf([runnerOf(marked)]);
}

async function storedRun(id: string, store: Store, claims: Set<string>): Promise<StoredRun> {
  const folder = join(store.runFolder(id), CONTROLS);
  const controls = existsSync(folder) ? readdirSync(folder) : [];
  const activity = activityOf([id, ...controls].map((each) => runnerOf(store.runFolder(each))));
  const run = await readRun(store.transcript(id)).catch(unlessBadInput);
  const known = { id, activity, isClaimed: claims.has(id), hasControls: controls.length > 0 };
  if (!run) return known;
  const { header, outcome } = run;
  // An imported run keeps the time of its log, and its id tells when it came here.
  const time = timeOfId(header.id) ?? Date.parse(header.time);
  const record = { id: header.id, parent: header.parent, task: header.task.name, outcome, time };
  return { ...known, record: { ...record, experiment: header.experiment?.id } };
}

function storedExperiment(id: string, store: Store, runs: StoredRun[]): StoredExperiment {
  let experiment: Experiment | undefined;
  try {
    experiment = readExperiment(store.experimentFile(id));
  } catch (error) {
    unlessBadInput(error);
  }
  // A run's own word counts, so that a damaged or altered list takes no other run with it.
  const listed = new Set(experiment?.runs.map((member) => member.id));
  const members = runs.filter((run) => (run.record ? run.record.experiment === id : listed.has(run.id)));
  const forked = experiment?.design.fork?.run;
  return {
    id,
    activity: activityOf([experiment?.owner]),
    members: members.map((run) => run.id),
    forkOf: forked && basename(dirname(resolve(store.base, forked))),
  };
}

export async function takeInventory(store: Store, savedTests: Map<string, string>): Promise<Inventory> {
  const claims = readClaims(store.folder);
  const runs: StoredRun[] = [];
  for (const id of store.ids()) runs.push(await storedRun(id, store, claims));
  runs.sort((a, b) => (a.record?.time ?? 0) - (b.record?.time ?? 0));
  return { runs, experiments: store.experimentIds().map((id) => storedExperiment(id, store, runs)), savedTests };
}
