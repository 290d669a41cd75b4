import { resolve } from 'node:path';
import { isOurs, openRuns } from '../formats/open.ts';
import { NoTranscript } from '../formats/unknown.ts';
import { InputError } from '../lib/errors.ts';
import type { Reading, ReportedFinding } from '../results.ts';
import { logsUnder } from '../store/log-files.ts';
import type { PartOf } from '../store/named-runs.ts';
import { latestAmongOthers, namesFolder, transcriptsOf } from '../store/named-runs.ts';
import type { Store } from '../store/store.ts';
import { checkIntegrity, type Integrity } from '../transcript/integrity.ts';
import type { Run } from '../transcript/run.ts';
import type { Audit } from './audit.ts';
import { audit, type Grades } from './audit.ts';
import { identified, runKeyOf } from './review/finding-ids.ts';

/** Just enough of a run to report on it. An unreadable file has no header. */
export interface About {
  transcript: string;
  header?: Run['header'];
  outcome?: Run['outcome'];
  partOf?: PartOf;
}

export interface Audited extends Audit, About {
  findings: ReportedFinding[];
  /** The findings that a reviewer marked wrong. */
  dismissed?: ReportedFinding[];
  judge?: Reading;
  /** With which the ids of its findings start. */
  runKey?: string;
}

interface ReadRun {
  about: About;
  run: Run;
  integrity: Integrity | undefined;
}

export type NamedRun = ReadRun | { about: About; run?: undefined; problem: string };

async function runsIn(transcript: string, partOf: PartOf | undefined): Promise<NamedRun[]> {
  // First, as a pass over a large file leaves more garbage behind while the run is in memory.
  const integrity = (await isOurs(transcript)) ? await checkIntegrity(transcript) : undefined;
  return (await openRuns(transcript)).map((run) => ({
    about: { transcript, header: run.header, outcome: run.outcome, ...(partOf && { partOf }) },
    run,
    integrity,
  }));
}

/** Among many files, one that cannot be read is a problem of its own, and one that is no transcript is passed over. */
export async function* namedRuns(
  names: string[],
  store: Store,
  passOver: (file: string) => void,
): AsyncGenerator<NamedRun> {
  // All names first, so that a mistyped one is found before a judge has cost anything.
  const lists: [name: string, transcripts: string[]][] = [];
  for (const name of names)
    lists.push([name, namesFolder(name) ? await logsUnder(resolve(name)) : transcriptsOf(name, store)]);
  let count = 0;
  for (const [name, transcripts] of lists) {
    const isMany = store.namesExperiment(name) || namesFolder(name);
    const partOf = name === 'latest' ? await latestAmongOthers(store) : undefined;
    for (const transcript of transcripts) {
      const found = await runsIn(transcript, partOf).catch(async (error): Promise<NamedRun[]> => {
        if (!(error instanceof InputError) || !(isMany || (await isOurs(transcript)))) throw error;
        if (!(error instanceof NoTranscript)) return [{ about: { transcript }, problem: error.message }];
        passOver(transcript);
        return [];
      });
      count += found.length;
      yield* found;
    }
  }
  if (count === 0) throw new InputError(`There is no transcript in ${names.join(', ')}.`);
}

export interface RuleSettings {
  grades?: Grades;
  harmless?: string[];
}

export interface AuditedRun {
  audited: Audited;
  run?: Run;
}

export async function auditRun(
  { run, integrity, about }: ReadRun,
  { grades, harmless }: RuleSettings = {},
): Promise<Audited> {
  const found = await audit(run, integrity, grades, harmless);
  return { ...found, findings: identified(run, found.findings), ...about, runKey: runKeyOf(run) };
}

/** What the rules find in each run, one run at a time. A file that cannot be read is an incomplete audit. */
export async function* auditEach(
  runs: AsyncIterable<NamedRun>,
  { grades = {}, harmless = [] }: RuleSettings = {},
): AsyncGenerator<AuditedRun> {
  for await (const named of runs) {
    const { about, run } = named;
    if (named.run) yield { audited: await auditRun(named, { grades, harmless }), run };
    else yield { audited: { ...about, complete: false, gaps: [named.problem], findings: [], grades } };
  }
}

export async function auditAll(
  names: string[],
  store: Store,
  grades: Grades,
  passOver: (file: string) => void,
  harmless: string[] = [],
): Promise<Audited[]> {
  const audits: Audited[] = [];
  for await (const { audited } of auditEach(namedRuns(names, store, passOver), { grades, harmless }))
    audits.push(audited);
  return audits;
}
