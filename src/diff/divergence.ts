// Where two runs first part, and why. It needs no file, so the viewer runs it in the browser too.

import type { Body, Outcome } from '../transcript/events.ts';
import { align } from './align.ts';

export const RECORDING_ENDS = 'The recording ends here, and so does its replay.';

export type Cause = 'model' | 'environment' | 'setup' | 'person' | 'unknown';
export type Aspect = 'action' | 'decision' | 'result' | 'files';

export interface Divergence {
  at: 'setup' | 'step' | 'verdict';
  a: number | null;
  b: number | null;
  cause: Cause;
  /** The difference, in a few words. */
  what: string;
}

/** As much of a run as an alignment looks at. */
export interface Story {
  header: { imported?: unknown };
  steps: { n: number; parentStep: number | null; result?: unknown }[];
  verdicts: Pick<Body<'verdict'>, 'passed' | 'afterStep'>[];
  decisions: Body<'decision'>[];
  outcome: Outcome;
  reason?: string;
}

type StepOf<R extends Story> = R['steps'][number];
type VerdictOf<R extends Story> = R['verdicts'][number] | undefined;

/** Says which parts of runs are alike. */
export interface Referee<R extends Story> {
  action(step: StepOf<R>): string;
  effects(a: R, stepA: StepOf<R>, b: R, stepB: StepOf<R>): Aspect[];
  sameVerdict(a: VerdictOf<R>, b: VerdictOf<R>): boolean;
  samePatch(a: R, b: R): boolean;
  setup(a: R, b: R): string | undefined;
}

/** Two steps that correspond, or one that has no counterpart. */
export interface StepPair<R extends Story> {
  a?: StepOf<R>;
  b?: StepOf<R>;
  differs: Aspect[];
}

export interface Alignment<R extends Story> {
  a: R;
  b: R;
  same: boolean;
  firstDivergence: Divergence | null;
  /** Null when a run is imported, and so holds no files. */
  samePatch: boolean | null;
  pairs: StepPair<R>[];
  /** The first verdicts that differ. */
  verdicts?: [VerdictOf<R>, VerdictOf<R>];
}

export const sawFiles = (...runs: Story[]): boolean => runs.every(({ header }) => !header.imported);

/** The goal, the system prompt and the tools, each absent where it is unknown. */
export type Setup = Record<string, string | undefined>;

export const otherSetup = (a: Setup, b: Setup): string | undefined =>
  Object.keys(a).find((part) => a[part] !== undefined && b[part] !== undefined && a[part] !== b[part]);

/** Each step, then those of the subagents that it started: parallel threads interleave differently in every run. */
export function inStoryOrder<S extends Story['steps'][number]>(steps: S[]): S[] {
  const numbers = new Set(steps.map(({ n }) => n));
  const children = Map.groupBy(steps, ({ parentStep, n }) =>
    parentStep !== null && parentStep < n && numbers.has(parentStep) ? parentStep : null,
  );
  const ordered: S[] = [];
  const pending = (children.get(null) ?? []).toReversed();
  for (let step = pending.pop(); step; step = pending.pop()) {
    ordered.push(step);
    for (const child of (children.get(step.n) ?? []).toReversed()) pending.push(child);
    children.delete(step.n);
  }
  return ordered;
}

/** What a person told the agent. A plain approval tells it nothing. */
export function wordOf(decision: Body<'decision'> | undefined): string {
  return decision && decision.choice !== 'approve'
    ? `${decision.about} ${decision.choice} ${decision.message ?? ''}`
    : '';
}

/** The step after which a person first said something to only one of the runs, outside any step. */
function firstOtherWord(a: Story, b: Story): number | undefined {
  const words = ({ decisions }: Story): Body<'decision'>[] =>
    decisions.filter((each) => ['done', 'fork'].includes(each.about) && wordOf(each));
  const [wordsA, wordsB] = [words(a), words(b)];
  const [first] = [
    wordsA.find((word, at) => wordOf(word) !== wordOf(wordsB[at])),
    wordsB.find((word, at) => wordOf(word) !== wordOf(wordsA[at])),
  ]
    .flatMap((word) => word?.step ?? [])
    .sort((x, y) => x - y);
  return first;
}

function pairSteps<R extends Story>(a: R, b: R, judge: Referee<R>): StepPair<R>[] {
  const [stepsA, stepsB] = [inStoryOrder(a.steps), inStoryOrder(b.steps)];
  const [keysA, keysB] = [stepsA, stepsB].map((steps) => steps.map((step) => judge.action(step))) as [
    string[],
    string[],
  ];
  // The tool's name and the input's keys are in every step, and say nothing about likeness.
  const words = (key: string): string[] =>
    key
      .slice(key.indexOf(' '), 2000)
      .replace(/"\w+":/g, '')
      .match(/\w+/g) ?? [];
  return align(keysA, keysB, words).map(([i, j]): StepPair<R> => {
    const [stepA, stepB] = [stepsA[i ?? -1], stepsB[j ?? -1]];
    if (!stepA || !stepB) return { a: stepA, b: stepB, differs: ['action'] };
    const action: Aspect[] = keysA[i ?? -1] === keysB[j ?? -1] ? [] : ['action'];
    return { a: stepA, b: stepB, differs: [...action, ...judge.effects(a, stepA, b, stepB)] };
  });
}

const wasCutShort = ({ outcome }: Story): boolean => ['limit', 'interrupted', 'error'].includes(outcome);

function stepDivergence(a: Story, b: Story, pairs: StepPair<Story>[], at: number): Divergence {
  const { a: stepA, b: stepB, differs } = pairs[at] as StepPair<Story>;
  const place = { at: 'step', a: stepA?.n ?? null, b: stepB?.n ?? null } as const;
  if (!stepA || !stepB) {
    const [lacking, side] = stepA ? ([b, 'b'] as const) : ([a, 'a'] as const);
    const hasEnded = pairs.slice(at).every((pair) => !pair[side]);
    if (hasEnded && wasCutShort(lacking))
      return { ...place, cause: 'unknown', what: `${side.toUpperCase()} ended early (${lacking.outcome})` };
    return { ...place, cause: 'model', what: `after the same history, only ${stepA ? 'A' : 'B'} took this step` };
  }
  if (differs.includes('action')) return { ...place, cause: 'model', what: 'the same history, another action' };
  if (differs.includes('decision'))
    return { ...place, cause: 'person', what: 'the same action, another approval or answer' };
  if (!stepA.result || !stepB.result) return { ...place, cause: 'unknown', what: 'one run ended before the result' };
  return {
    ...place,
    cause: 'environment',
    what: `the same action, ${differs.includes('result') ? 'another result' : 'other file changes'}`,
  };
}

function firstDivergence<R extends Story>(
  a: R,
  b: R,
  parts: Pick<Alignment<R>, 'pairs' | 'verdicts' | 'samePatch'>,
  judge: Referee<R>,
): Divergence | null {
  const whole = (at: Divergence['at'], cause: Cause, what: string): Divergence => ({
    at,
    a: null,
    b: null,
    cause,
    what,
  });
  const setup = judge.setup(a, b);
  if (setup) return whole('setup', 'setup', `another ${setup}`);

  const at = parts.pairs.findIndex(({ differs }) => differs.length > 0);
  const [verdictA, verdictB] = parts.verdicts ?? [];
  // A verdict that differs comes first when both runs reached it before their steps part.
  if (verdictA && verdictB && (at < 0 || Math.max(verdictA.afterStep, verdictB.afterStep) <= at)) {
    return whole(
      'verdict',
      'environment',
      `the same steps, ${verdictA.passed === verdictB.passed ? 'another output of the check' : 'another verdict'}`,
    );
  }
  const word = firstOtherWord(a, b);
  if (word !== undefined && (at < 0 || word <= at)) {
    const place = at < 0 ? whole('verdict', 'person', '') : stepDivergence(a, b, parts.pairs, at);
    return { ...place, cause: 'person', what: `a person said something else after step ${word}` };
  }
  if (at >= 0) return stepDivergence(a, b, parts.pairs, at);
  // A replay stops where its recording does, whatever stopped that.
  const endsAlike =
    a.outcome === b.outcome || [a, b].some((run) => run.reason === RECORDING_ENDS && wasCutShort(run === a ? b : a));
  if (parts.verdicts || !endsAlike) {
    const what = a.outcome === b.outcome ? 'another number of verdicts' : `${a.outcome} against ${b.outcome}`;
    return whole('verdict', 'unknown', `the same steps, but ${what}`);
  }
  return parts.samePatch !== false
    ? null
    : whole('verdict', 'environment', 'the same steps, but other files in the end');
}

export function alignRuns<R extends Story>(a: R, b: R, judge: Referee<R>): Alignment<R> {
  const count = sawFiles(a, b) ? Math.max(a.verdicts.length, b.verdicts.length) : 0;
  const verdicts = Array.from({ length: count }, (_, at): Alignment<R>['verdicts'] => [
    a.verdicts[at],
    b.verdicts[at],
  ]).find((pair) => !judge.sameVerdict(pair?.[0], pair?.[1]));
  const parts = { pairs: pairSteps(a, b, judge), verdicts, samePatch: sawFiles(a, b) ? judge.samePatch(a, b) : null };
  const divergence = firstDivergence(a, b, parts, judge);
  return { a, b, same: divergence === null, firstDivergence: divergence, ...parts };
}
