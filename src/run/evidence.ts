import type { KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { audit, type Grades } from '../audit/audit.ts';
import { InputError } from '../errors.ts';
import { isOurs, openRun, openRuns } from '../formats/open.ts';
import { NoTranscript } from '../formats/unknown.ts';
import type { Audited, PartOf } from '../report/audit.ts';
import { isSignedBy, readExperiment } from '../transcript/experiment.ts';
import { bySignature, checkIntegrity, fault, type Integrity } from '../transcript/integrity.ts';
import { Store } from '../transcript/store.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { isFolder, logsUnder, transcriptsUnder } from './log-files.ts';

const namesFolder = (name: string): boolean => isFolder(name) && name !== 'latest';

/** The transcripts that a name stands for: a run's, an experiment's, or all that lie under a folder. */
export function transcriptsOf(name: string, store: Store): string[] {
  if (store.namesExperiment(name))
    return readExperiment(store.findExperiment(name))
      .runs.filter(({ id, outcome }) => outcome || store.has(id))
      .map(({ id }) => store.transcript(id));
  return namesFolder(name) ? transcriptsUnder(resolve(name)) : [store.find(name)];
}

async function auditFile(transcript: string, grades: Grades, harmless: string[]): Promise<Audited[]> {
  const runs = await openRuns(transcript);
  const integrity = (await isOurs(transcript)) ? await checkIntegrity(transcript) : undefined;
  return runs.map((run) => ({
    ...audit(run, integrity, grades, harmless),
    transcript,
    header: run.header,
    outcome: run.outcome,
  }));
}

/** After `--repeat`, `latest` is one run of several, and a user may take it for all of them. */
async function latestAmongOthers(store: Store): Promise<PartOf | undefined> {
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

/** Among many files, one that cannot be read is an incomplete audit, and one that is no transcript is passed over. */
export async function auditAll(
  names: string[],
  store: Store,
  grades: Grades,
  passOver: (file: string) => void,
  harmless: string[] = [],
): Promise<Audited[]> {
  const audits: Audited[] = [];
  for (const name of names) {
    const isMany = store.namesExperiment(name) || namesFolder(name);
    const partOf = name === 'latest' ? await latestAmongOthers(store) : undefined;
    for (const transcript of namesFolder(name) ? await logsUnder(resolve(name)) : transcriptsOf(name, store)) {
      try {
        for (const found of await auditFile(transcript, grades, harmless))
          audits.push({ ...found, ...(partOf && { partOf }) });
      } catch (error) {
        if (!(error instanceof InputError) || !(isMany || (await isOurs(transcript)))) throw error;
        if (error instanceof NoTranscript) passOver(transcript);
        else audits.push({ transcript, complete: false, gaps: [error.message], findings: [], grades });
      }
    }
  }
  if (audits.length === 0) throw new InputError(`There is no transcript in ${names.join(', ')}.`);
  return audits;
}

export type Checked = Integrity & { transcript: string; partOf?: PartOf };

async function checkFile(transcript: string, key: KeyObject | undefined): Promise<Checked> {
  if (!existsSync(transcript))
    return { ...fault('missing', 'the experiment lists this run, and it is not here'), transcript };
  const isForeign =
    !(await isOurs(transcript)) &&
    (await openRuns(transcript).then(
      () => true,
      () => false,
    ));
  const found = isForeign
    ? fault('imported', "it is another tool's transcript, which has no chain to check")
    : await checkIntegrity(transcript, key);
  return { ...found, transcript };
}

/** An experiment's list, then each of its runs: it must be there, and be the very run that the list names. */
export async function checkExperiment(file: string, store: Store, key: KeyObject | undefined): Promise<Checked[]> {
  const experiment = readExperiment(file);
  const runs: Checked[] = [];
  for (const { id, hash } of experiment.runs.filter(({ id, outcome }) => outcome || store.has(id))) {
    const found = await checkFile(store.transcript(id), key);
    runs.push(
      found.ok && hash && found.hash !== hash
        ? { ...found, ...fault('altered', 'it is not the run that the experiment lists') }
        : found,
    );
  }
  const listed = new Set(experiment.runs.map(({ id }) => id));
  let list = bySignature(experiment.signature !== undefined, (by) => isSignedBy(experiment, by), key);
  for (const id of store.ids().filter((each) => !listed.has(each) && each >= experiment.id.slice(4))) {
    const run = await openRun(store.transcript(id)).catch(() => undefined);
    if (run?.header.experiment?.id === experiment.id)
      list = fault('altered', `the run ${id} belongs to the experiment, and is not in its list`);
  }
  const lost = runs.filter(({ state }) => state === 'missing').length;
  return [
    { ...(list.ok && lost > 0 ? fault('missing', `${lost} of its runs are not here`) : list), transcript: file },
    ...runs,
  ];
}

export async function* checkAll(names: string[], store: Store, key: KeyObject | undefined): AsyncGenerator<Checked> {
  for (const name of names) {
    if (store.namesExperiment(name)) yield* await checkExperiment(store.findExperiment(name), store, key);
    else {
      const inner = new Store(name);
      for (const id of isFolder(name) ? inner.experimentIds() : [])
        yield* (await checkExperiment(inner.experimentFile(id), inner, key)).slice(0, 1);
      const files = isFolder(name) ? transcriptsOf(name, store).filter((file) => file.endsWith(TRANSCRIPT)) : [];
      const partOf = name === 'latest' ? await latestAmongOthers(store) : undefined;
      for (const file of files.length > 0 ? files : [store.find(name)])
        yield { ...(await checkFile(file, key)), ...(partOf && { partOf }) };
    }
  }
}
