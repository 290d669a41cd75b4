import type { KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { isOurs, openRun, openRuns } from '../formats/open.ts';
import { isFolder } from '../lib/paths.ts';
import { bySignature, checkIntegrity, fault, type Integrity } from '../transcript/integrity.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { isSignedBy, readExperiment } from './experiment.ts';
import type { PartOf } from './named-runs.ts';
import { latestAmongOthers, transcriptsOf } from './named-runs.ts';
import { Store } from './store.ts';

export type IntegrityResult = Integrity & { transcript: string; partOf?: PartOf };

async function checkFile(transcript: string, publicKey: KeyObject | undefined): Promise<IntegrityResult> {
  if (!existsSync(transcript))
    return { ...fault('missing', 'the experiment lists this run, and it is not here'), transcript };
  const isImported =
    !(await isOurs(transcript)) &&
    (await openRuns(transcript).then(
      () => true,
      () => false,
    ));
  const found = isImported
    ? fault('imported', "it is another tool's transcript, which has no chain to check")
    : await checkIntegrity(transcript, publicKey);
  return { ...found, transcript };
}

/** An experiment's list, then each of its runs: it must be there, and be the very run that the list names. */
export async function checkExperiment(
  file: string,
  store: Store,
  publicKey: KeyObject | undefined,
): Promise<IntegrityResult[]> {
  const experiment = readExperiment(file);
  const runs: IntegrityResult[] = [];
  for (const { id, hash } of experiment.runs.filter(({ id, outcome }) => outcome || store.has(id))) {
    const found = await checkFile(store.transcript(id), publicKey);
    runs.push(
      found.ok && hash && found.hash !== hash
        ? { ...found, ...fault('altered', 'it is not the run that the experiment lists') }
        : found,
    );
  }
  const listed = new Set(experiment.runs.map(({ id }) => id));
  let list = bySignature(experiment.signature !== undefined, (by) => isSignedBy(experiment, by), publicKey);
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

export async function* checkAll(
  names: string[],
  store: Store,
  publicKey: KeyObject | undefined,
): AsyncGenerator<IntegrityResult> {
  for (const name of names) {
    if (store.namesExperiment(name)) yield* await checkExperiment(store.findExperiment(name), store, publicKey);
    else {
      const inner = new Store(name);
      for (const id of isFolder(name) ? inner.experimentIds() : [])
        yield* (await checkExperiment(inner.experimentFile(id), inner, publicKey)).slice(0, 1);
      const files = isFolder(name) ? transcriptsOf(name, store).filter((file) => file.endsWith(TRANSCRIPT)) : [];
      const partOf = name === 'latest' ? await latestAmongOthers(store) : undefined;
      for (const file of files.length > 0 ? files : [store.find(name)])
        yield { ...(await checkFile(file, publicKey)), ...(partOf && { partOf }) };
    }
  }
}
