// Which runs a name on the command line stands for.

import { resolve } from 'node:path';
import { openRun } from '../formats/open.ts';
import { InputError } from '../lib/errors.ts';
import { isFolder } from '../lib/paths.ts';
import { readExperiment } from './experiment.ts';
import { transcriptsUnder } from './log-files.ts';
import type { Store } from './store.ts';

export const namesFolder = (name: string): boolean => isFolder(name) && name !== 'latest';

/** The transcripts that a name stands for: a run's, an experiment's, or all that lie under a folder. */
export function transcriptsOf(name: string, store: Store): string[] {
  if (store.namesExperiment(name))
    return readExperiment(store.findExperiment(name))
      .runs.filter(({ id, outcome }) => outcome || store.has(id))
      .map(({ id }) => store.transcript(id));
  return namesFolder(name) ? transcriptsUnder(resolve(name)) : [store.find(name)];
}

/** After `--repeat`, `latest` is one run of several, and a user may take it for all of them. */
export async function latestAmongOthers(store: Store): Promise<PartOf | undefined> {
  const { header } = (await openRun(store.find('latest')).catch(() => undefined)) ?? {};
  const experiment = header?.experiment?.id;
  if (!experiment || !store.experimentIds().includes(experiment)) return undefined;
  try {
    const runs = transcriptsOf(experiment, store).length;
    return runs > 1 ? { experiment, runs } : undefined;
  } catch (error) {
    // A damaged list must not keep a sound run from being read.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The experiment that a run is one of. */
export interface PartOf {
  experiment: string;
  runs: number;
}
