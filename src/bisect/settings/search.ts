// The experiment: choose the symptom, confirm both ends, narrow the changes down, and confirm what was found.

import { allDone } from '../../lib/async.ts';
import type { Run } from '../../transcript/run.ts';
import { type Agreement, type Evidence, STEADY } from './evidence.ts';
import { type Causes, findCauses } from './narrow.ts';
import type { Suspect, Symptom } from './symptoms.ts';

export type Finding<T> =
  /** `replays` are those of the first cause alone. */
  | ({ kind: 'found'; symptom: Symptom; replays: Run[] } & Causes<T>)
  /** The same mix gave several results. With `isStatus`, they differ in more than their text. */
  | { kind: 'flaky'; symptom: Symptom; set: T[]; isStatus: boolean }
  /** This run's own settings do not give its result. */
  | { kind: 'unexplained'; symptom: Symptom; end: 'good' | 'bad' }
  | { kind: 'unresolved'; symptom: Symptom; set: T[]; trial: Run }
  /** The environment answered the same actions alike, but for chance. */
  | { kind: 'none' };

export interface Question<T> {
  changes: T[];
  /** BAD's failure to start, or its verdict. */
  outcome?: Symptom;
  suspects: Suspect[];
  /** Whether BAD's agent did other things, which may be why it has another verdict. */
  actsOtherwise: boolean;
}

/** One more than at an end, as the search chose this mix for giving BAD's result once. */
const OF_CAUSE = STEADY + 1;

async function setback<T>(
  agreement: Exclude<Agreement, 'yes'>,
  [set, end]: [T[], 'good' | 'bad'],
  symptom: Symptom,
  evidence: Evidence<T>,
): Promise<Finding<T>> {
  const replays = await evidence.replays(set, symptom);
  const trial = replays.find((run) => !symptom.isDecidedIn(run));
  if (trial) return { kind: 'unresolved', symptom, set, trial };
  if (agreement === 'no') return { kind: 'unexplained', symptom, end };
  return { kind: 'flaky', symptom, set, isStatus: symptom.judge(replays[0] as Run, replays).flaky };
}

async function explain<T>(changes: T[], symptom: Symptom, evidence: Evidence<T>): Promise<Finding<T>> {
  const ends: [T[], 'good' | 'bad'][] = [
    [[], 'good'],
    [changes, 'bad'],
  ];
  const firstSetback = async (least: number): Promise<Finding<T> | undefined> => {
    await allDone(ends.map(([set]) => evidence.replays(set, symptom, least)));
    const found: Finding<T>[] = [];
    for (const each of ends) {
      const agreement = await evidence.agrees(...each, symptom);
      if (agreement !== 'yes') found.push(await setback(agreement, each, symptom, evidence));
    }
    return found.find(({ kind }) => kind !== 'unexplained') ?? found[0];
  };
  const early = await firstSetback(1);
  // Before no setting is blamed, both ends get their chance to show that they are flaky.
  if (early)
    return (early.kind === 'unexplained' && (await firstSetback(changes.length > 0 ? STEADY : 2 * STEADY))) || early;

  const found = await findCauses(changes, (set) => evidence.gives(set, symptom));
  // All that was found may be halves of changes, which fail in ways of their own.
  const strict = !found.isNeeded && symptom.stricter && (await explain(changes, symptom.stricter, evidence));
  if (strict && strict.kind === 'found') {
    const isPart = (cause: T[]): boolean => cause.every((each) => strict.causes[0]?.includes(each));
    if (!found.causes.some(isPart)) return strict;
    found.causes.sort((a, b) => Number(isPart(b)) - Number(isPart(a)));
  }
  const ofBad = (await evidence.replays(changes, symptom)).length;
  const confirmations = [
    ...found.causes.map((set) => ({
      set,
      end: 'bad' as const,
      least: set.length === changes.length ? OF_CAUSE : Math.max(2, OF_CAUSE - ofBad),
    })),
    { set: [], end: 'good' as const, least: STEADY },
  ];
  await allDone(confirmations.map(({ set, least }) => evidence.replays(set, symptom, least)));
  for (const { set, end, least } of confirmations) {
    const agreement = await evidence.agrees(set, end, symptom, least);
    // Each of these mixes gave that result before.
    if (agreement !== 'yes') return setback('flaky', [set, end], symptom, evidence);
  }
  return { kind: 'found', symptom, ...found, replays: await evidence.replays(found.causes[0] ?? [], symptom) };
}

/** The first difference in the environment's answers that is no chance. */
async function firstSuspect<T>(suspects: Suspect[], evidence: Evidence<T>): Promise<Suspect | undefined> {
  for (const [at, suspect] of suspects.entries()) {
    // One replay serves all the suspects up to the next that does not look like chance.
    const { lastStep } = suspects.slice(at).find(({ isLikely }) => isLikely) ?? (suspects.at(-1) as Suspect);
    const reach =
      suspect.lastStep === undefined || lastStep === undefined ? undefined : Math.max(lastStep, suspect.lastStep);
    let agreement: Agreement = 'no';
    for (let count = 1; count <= STEADY && agreement === 'no'; count++) {
      await evidence.replays([], suspect, count, { lastStep: reach });
      agreement = await evidence.agrees([], 'good', suspect, count, count);
    }
    if (agreement !== 'chance') return suspect;
  }
  return undefined;
}

export async function search<T>(
  { changes, outcome, suspects, actsOtherwise }: Question<T>,
  evidence: Evidence<T>,
): Promise<Finding<T>> {
  if (outcome && !(actsOtherwise && outcome.at === 'verdict')) return explain(changes, outcome, evidence);
  // Where GOOD's steps keep their verdict in BAD's settings, the verdict is the agent's doing. What led it astray may not be.
  if (outcome && changes.length > 0 && (await evidence.agrees(changes, 'bad', outcome, 1, 2)) !== 'no')
    return explain(changes, outcome, evidence);
  for (let rest = suspects; ; ) {
    const suspect = await firstSuspect(rest, evidence);
    if (!suspect) return { kind: 'none' };
    const finding = await explain(changes, suspect, evidence);
    // A text with few values can look steady at first.
    if (finding.kind !== 'flaky' || finding.isStatus) return finding;
    rest = rest.slice(rest.indexOf(suspect) + 1);
  }
}
