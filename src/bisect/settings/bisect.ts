// `bisect GOOD BAD`: replays GOOD's recording in mixes of the two runs' settings.

import { type Comparison, compare } from '../../diff/compare.ts';
import { normaliser } from '../../diff/noise.ts';
import { InputError, unlessBadInput } from '../../lib/errors.ts';
import { sha256 } from '../../lib/hash.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { allowingAs } from '../../replay/original.ts';
import { planFromRecording } from '../../replay/recorded-plan.ts';
import { replaySource } from '../../replay/stand-ins.ts';
import type { Session } from '../../run/session.ts';
import { taskOf } from '../../task/origin.ts';
import { readRecording } from '../../transcript/recording.ts';
import type { Run } from '../../transcript/run.ts';
import { endingAfter } from '../cut.ts';
import { type TrialLog, Trials } from '../trials.ts';
import { resultOf, troubleOf, wordsFor } from '../verdicts.ts';
import { type Change, type Differences, differencesOf, nameOf } from './changes.ts';
import { Evidence, type Replayer } from './evidence.ts';
import { mixOf } from './mix.ts';
import { type Parting, partingOf } from './parting.ts';
import { type Finding, search } from './search.ts';
import { type Supplies, secretsAtHand, sortBySupply } from './supplies.ts';
import { environmentSymptoms, type Symptom, startSymptom, uncheckedSymptom, verdictSymptom } from './symptoms.ts';

export interface SettingsOptions {
  /** Try only the changes of these names. The others stay as in GOOD. */
  only?: string[];
  secrets?: string;
  noise?: string[];
  jobs?: number;
}

export interface SettingsBisection extends Omit<Differences, 'changes'>, Omit<Supplies, 'forced'>, TrialLog {
  comparison: Comparison;
  finding: Finding<Change>;
  parting?: Parting;
  /** The verdicts differ, but not because of a setting alone. */
  leavesVerdict: boolean;
  isPartial: boolean;
}

function requireAlike({ header: a }: Run, { header: b }: Run): void {
  if (Boolean(a.task.benchmark) !== Boolean(b.task.benchmark))
    throw new InputError(`Of ${a.id} and ${b.id}, only one is of a benchmark's task. Name two runs of one task.`);
  if (a.environment.agent !== b.environment.agent)
    throw new InputError(
      `The agent's service is "${a.environment.agent}" in ${a.id} and "${b.environment.agent}" in ${b.id}, so their settings cannot be mixed. Run both with one "service".`,
    );
}

function chosen(changes: Change[], names: string[]): Change[] {
  const known = changes.flatMap(({ deltas }) => deltas.map(({ name }) => name));
  const stray = names.find((name) => !known.includes(name));
  if (stray)
    throw new InputError(
      `--only ${stray} is no setting of the sandbox in which the runs differ. ${didYouMean(stray, known)}`,
    );
  return names.length > 0 ? changes.filter(({ deltas }) => deltas.some(({ name }) => names.includes(name))) : changes;
}

export function mixLabel(set: Change[], all: Change[]): string {
  if (set.length === 0) return "GOOD's settings";
  if (set.length <= 2) return `with ${set.map((change) => oneLine(nameOf(change), 80)).join(' and ')}`;
  return set.length === all.length
    ? `with all ${plural(all.length, 'change')}`
    : `with ${set.length} of ${all.length} changes`;
}

/** The task's patterns as they are now count too, as in a replay. */
function currentNoise(run: Run): string[] {
  try {
    return taskOf(run)?.spec.noise ?? [];
  } catch (error) {
    return unlessBadInput(error) ?? [];
  }
}

function outcomeOf(run: Run, symptom: Symptom): string {
  if (!symptom.isDecidedIn(run)) return `unresolved. ${troubleOf(run)}`;
  const result = symptom.at === 'verdict' && resultOf(run);
  if (result) return `the check ${wordsFor(result)}`;
  return run.outcome === 'error' ? troubleOf(run) : `took ${plural(run.steps.length, 'step')}`;
}

export async function bisectSettings(
  good: Run,
  bad: Run,
  given: Session,
  { only = [], secrets, jobs, ...options }: SettingsOptions,
): Promise<SettingsBisection> {
  requireAlike(good, bad);
  const session = allowingAs(good, given);
  const noise = [...currentNoise(good), ...(options.noise ?? [])];
  normaliser([good], noise);
  const comparison = compare(good, bad, { noise });
  const { changes, ...differences } = differencesOf(good, bad);
  const atHand = await secretsAtHand([good, bad], session, secrets);
  const supplies = await sortBySupply(changes, [good, bad], atHand, session);
  const wanted = new Set(chosen(changes, only));
  const { forced, missing, unrecorded } = supplies;
  const open = supplies.open.filter((change) => wanted.has(change));
  session.progress.say(`${plural(open.length, 'change')} to try`);

  const recording = await readRecording(good.file);
  await using trials = new Trials(
    [good, bad],
    [[open, forced].map((some) => some.map(nameOf)), missing, noise],
    session,
    jobs,
  );
  const replay: Replayer<Change> = async (set, symptom, lastStep, number) =>
    (await trials.run({
      name: `${sha256(JSON.stringify(set.map(nameOf).sort())).slice(0, 16)} ${lastStep ?? 'end'} ${number}`,
      label: mixLabel(set, open),
      outcome: (run) => outcomeOf(run, symptom),
      async prepare() {
        const places = [...forced, ...set].flatMap((change) => change.places);
        const plan = await planFromRecording(mixOf(good, bad, places, session.store.pool), session, secrets, atHand);
        const source = replaySource(good, recording, noise);
        return { plan, source: lastStep === undefined ? source : endingAfter(source, lastStep) };
      },
    })) as Run;

  const outcome = startSymptom(good, bad) ?? verdictSymptom(good, bad, noise) ?? uncheckedSymptom(good, bad);
  const parting = partingOf(comparison);
  const question = {
    changes: open,
    outcome,
    suspects: environmentSymptoms(comparison, noise),
    actsOtherwise: Boolean(parting),
  };
  const finding = await search(question, new Evidence(open, good, bad, replay));
  if (finding.kind !== 'unresolved') trials.finish();
  const leavesVerdict = outcome !== undefined && (finding.kind === 'none' || finding.symptom.at !== outcome.at);
  const isPartial = open.length < supplies.open.length;
  return {
    ...differences,
    ...trials.log,
    comparison,
    open,
    missing,
    unrecorded,
    finding,
    parting,
    leavesVerdict,
    isPartial,
  };
}
