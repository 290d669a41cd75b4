import type { KeyObject } from 'node:crypto';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { audit, type Grades } from '../audit/audit.ts';
import { InputError } from '../errors.ts';
import { isOurs, openRun, openRuns, UnknownFormat } from '../formats/open.ts';
import type { Audited } from '../report/audit.ts';
import { isSignedBy, readExperiment } from '../transcript/experiment.ts';
import { bySignature, checkIntegrity, fault, type Integrity } from '../transcript/integrity.ts';
import { Store } from '../transcript/store.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';

/** A subagent's file is read with its session. */
function transcriptsUnder(folder: string): string[] {
  if (existsSync(join(folder, TRANSCRIPT))) return [join(folder, TRANSCRIPT)];
  const store = new Store(folder);
  if (existsSync(join(folder, 'key')) && store.ids().length > 0) return store.ids().map((id) => store.transcript(id));
  return readdirSync(folder, { withFileTypes: true })
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      if (entry.isDirectory())
        return ['.git', 'node_modules', 'blobs', 'subagents'].includes(entry.name)
          ? []
          : transcriptsUnder(join(folder, entry.name));
      return /\.(jsonl?|ndjson|traj|eval)(\.gz)?$/.test(entry.name) ? [join(folder, entry.name)] : [];
    });
}

const isFolder = (name: string): boolean => statSync(name, { throwIfNoEntry: false })?.isDirectory() ?? false;

/** The transcripts that a name stands for: a run's, an experiment's, or all that lie under a folder. */
export function transcriptsOf(name: string, store: Store): string[] {
  if (store.namesExperiment(name))
    return readExperiment(store.findExperiment(name))
      .runs.filter(({ id, outcome }) => outcome || store.has(id))
      .map(({ id }) => store.transcript(id));
  return isFolder(name) && name !== 'latest' ? transcriptsUnder(resolve(name)) : [store.find(name)];
}

async function auditFile(transcript: string, grades: Grades): Promise<Audited[]> {
  const runs = await openRuns(transcript);
  const integrity = (await isOurs(transcript)) ? await checkIntegrity(transcript) : undefined;
  return runs.map((run) => ({
    ...audit(run, integrity, grades),
    transcript,
    header: run.header,
    outcome: run.outcome,
  }));
}

/** Among many files, one that cannot be read is an incomplete audit, and one that is no transcript is passed over. */
export async function auditAll(
  names: string[],
  store: Store,
  grades: Grades,
  passOver: (file: string) => void,
): Promise<Audited[]> {
  const audits: Audited[] = [];
  for (const name of names) {
    const isMany = store.namesExperiment(name) || isFolder(name);
    for (const transcript of transcriptsOf(name, store)) {
      try {
        audits.push(...(await auditFile(transcript, grades)));
      } catch (error) {
        if (!(error instanceof InputError) || !(isMany || (await isOurs(transcript)))) throw error;
        if (error instanceof UnknownFormat) passOver(transcript);
        else audits.push({ transcript, complete: false, gaps: [error.message], findings: [], grades });
      }
    }
  }
  if (audits.length === 0) throw new InputError(`There is no transcript in ${names.join(', ')}.`);
  return audits;
}

export type Checked = Integrity & { transcript: string };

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
      for (const file of files.length > 0 ? files : [store.find(name)]) yield await checkFile(file, key);
    }
  }
}
