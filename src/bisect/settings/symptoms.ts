// A symptom is the one result in which BAD differs from GOOD that a bisection sets out to explain.

import type { Ruling } from '../../diff/chance/sample.ts';
import type { Comparison } from '../../diff/compare.ts';
import { inReadingOrder } from '../../diff/divergence.ts';
import { Judge } from '../../diff/judge.ts';
import { normaliser } from '../../diff/noise.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { keyOf, type Result, resultOf, troubleOf, wordsFor } from '../verdicts.ts';
import { sharedSteps } from './parting.ts';

export interface Symptom {
  at: 'start' | 'verdict' | 'setup' | 'step' | 'check' | 'turn' | 'files';
  step?: number;
  /** As it follows "which": "the check fails". */
  words: string;
  /** A replay need go no further than this step to show it. */
  lastStep?: number;
  /** Whether a replay got far enough to show it, or to show that it is absent. */
  isDecidedIn(run: Run): boolean;
  /** Whether `run` has there what these replays of one mix have, apart from what varies between them. */
  judge(run: Run, replays: Run[]): Pick<Ruling, 'same' | 'flaky'>;
  /** Of a verdict: the same with the check's output, for where there are several ways to fail. */
  stricter?: Symptom;
  /** GOOD's text there, and BAD's. */
  shown?(replays: Run[]): [string, string];
}

type Rule = (judge: Judge, a: Run, b: Run) => Ruling;

/** The replays after the first are its controls. */
const ruling =
  (rule: Rule, noise: string[]) =>
  (run: Run, [first, ...controls]: Run[]): Ruling => {
    const replay = { ...(first as Run), controls };
    return rule(new Judge([run, replay], { noise, measure: true }), run, replay);
  };

function byKey(about: Omit<Symptom, 'isDecidedIn' | 'judge'>, keyIn: (run: Run) => string | undefined): Symptom {
  return {
    ...about,
    isDecidedIn: (run) => keyIn(run) !== undefined,
    judge: (run, replays) => ({
      same: replays.every((each) => keyIn(each) === keyIn(run)),
      flaky: new Set(replays.map(keyIn)).size > 1,
    }),
  };
}

const neverStarted = ({ outcome, opening, steps, verdicts }: Run): boolean =>
  outcome === 'error' && !opening && steps.length + verdicts.length === 0;

/** Where BAD broke down before its first step. A mix that breaks down in another way shows nothing. */
export function startSymptom(good: Run, bad: Run): Symptom | undefined {
  if (!neverStarted(bad) || neverStarted(good)) return undefined;
  const why = (run: Run): string => normaliser([run], [])(troubleOf(run));
  const words = `the run does not start (${troubleOf(bad).replace(/\.$/, '')})`;
  return byKey({ at: 'start', words, lastStep: 0 }, (run) =>
    neverStarted(run) ? (why(run) === why(bad) ? 'fails' : undefined) : 'starts',
  );
}

/** Where only one of the runs had a check. */
export function uncheckedSymptom(good: Run, bad: Run): Symptom | undefined {
  const keyIn = (run: Run): string | undefined =>
    run.outcome === 'unverified' ? 'unchecked' : run.verdictBy ? 'checked' : undefined;
  const [a, b] = [keyIn(good), keyIn(bad)];
  return a && b && a !== b ? byKey({ at: 'verdict', words: `the work is ${b}` }, keyIn) : undefined;
}

const distance = ({ rewards: a = {} }: Result, { rewards: b = {} }: Result): number =>
  Math.max(0, ...Object.keys({ ...a, ...b }).map((name) => Math.abs((a[name] ?? 0) - (b[name] ?? 0))));

/** Rewards count only where both passed or both failed, as they may vary by chance besides. */
export function verdictSymptom(good: Run, bad: Run, noise: string[]): Symptom | undefined {
  const [a, b] = [resultOf(good), resultOf(bad)];
  if (!a || !b || keyOf(a) === keyOf(b)) return undefined;
  const isByPass = a.passed !== b.passed;
  const words = `the check ${wordsFor(isByPass ? { passed: b.passed } : b)}`;
  // A reward may vary a little by chance, as a measured time does.
  const isNear = (result: Result, end: Result): boolean =>
    result.passed === end.passed && distance(result, end) < distance(a, b) / 4;
  const symptom = byKey({ at: 'verdict', words }, (run) => {
    const result = resultOf(run);
    return result && (isByPass ? String(result.passed) : keyOf([a, b].find((end) => isNear(result, end)) ?? result));
  });
  const judge = ruling((judge, a, b) => judge.verdict(a, a.verdicts.at(-1), b, b.verdicts.at(-1)), noise);
  return { ...symptom, stricter: { ...symptom, words: `${words} as it does in BAD`, judge } };
}

interface Part extends Pick<Symptom, 'at' | 'step' | 'words' | 'lastStep' | 'isDecidedIn'> {
  /** Its place in the order of events. */
  order: number;
  rule: Rule;
}

/** The parts of both runs that follow from the same actions. */
function sharedParts(comparison: Comparison): Part[] {
  const { a: good, b: bad, pairs } = comparison;
  const shared = pairs.slice(0, sharedSteps(comparison));
  // A subagent's steps are numbered otherwise in every run.
  const canStop = good.steps.every(({ parentStep }) => parentStep === null);
  const stop = (step: number): number | undefined => (canStop ? step : undefined);
  const cameToEnd = (run: Run): boolean => run.outcome !== 'error' && run.steps.length === good.steps.length;
  const ordered = new WeakMap<Step[], Step[]>();
  const inOrder = ({ steps }: Run): Step[] =>
    ordered.get(steps) ?? (ordered.set(steps, inReadingOrder(steps)).get(steps) as Step[]);

  const ofSteps = shared.flatMap(({ a: { n } = { n: 0 } }, at): Part[] => {
    const stepIn = (run: Run): Step => inOrder(run)[at] as Step;
    const step = {
      at: 'step',
      step: n,
      order: at + 1,
      lastStep: stop(n),
      isDecidedIn: (run: Run) => Boolean(stepIn(run)?.result),
    } as const;
    return [
      {
        ...step,
        words: `step ${n} gives BAD's result`,
        rule: (judge, a, b) => judge.result(a, stepIn(a), b, stepIn(b)),
      },
      {
        ...step,
        words: `step ${n} changes files as in BAD`,
        rule: (judge, a, b) => judge.files(a, stepIn(a), b, stepIn(b)),
      },
    ];
  });
  const ofTurns = good.turns.flatMap(({ n, key, follows, afterStep }): Part[] => {
    const turnIn = (run: Run): Run['turns'][number] | undefined => run.turns.find((turn) => turn.key === key);
    if (follows === 'start' || afterStep > shared.length) return [];
    const words = `the agent sends in turn ${n} what it sent in BAD`;
    const rule: Rule = (judge, a, b) => judge.turn(a, turnIn(a), b, turnIn(b));
    return [{ at: 'turn', words, order: afterStep + 0.25, isDecidedIn: (run) => Boolean(turnIn(run)), rule }];
  });
  const ofChecks = good.verdicts.flatMap(({ afterStep }, at): Part[] => {
    if (afterStep > shared.length) return [];
    const words = `the check after step ${afterStep} gives BAD's output`;
    const isDecidedIn = ({ verdicts }: Run): boolean => verdicts[at]?.afterStep === afterStep;
    const rule: Rule = (judge, a, b) => judge.verdict(a, a.verdicts[at], b, b.verdicts[at]);
    return [{ at: 'check', words, order: afterStep + 0.5, lastStep: stop(afterStep + 1), isDecidedIn, rule }];
  });
  const setup: Part = {
    at: 'setup',
    words:
      good.setup?.passed === bad.setup?.passed
        ? '"setup" changes files as in BAD'
        : `"setup" ${bad.setup?.passed ? 'succeeds' : 'fails'}`,
    order: -1,
    lastStep: 0,
    isDecidedIn: (run) => Boolean(run.setup),
    rule: (judge, a, b) => judge.setupPart('result of "setup"', a, b),
  };
  const end = { at: 'files', order: shared.length + 1, isDecidedIn: cameToEnd } as const;
  const ofEnd: Part[] = [
    { ...end, words: 'the files end as in BAD', rule: (judge, a, b) => judge.patch(a, b) },
    { ...end, words: 'the container is changed as in BAD', rule: (judge, a, b) => judge.elsewhere(a, b) },
  ];
  return [setup, ...ofSteps, ...ofTurns, ...ofChecks, ...(shared.length === pairs.length ? ofEnd : [])]
    .filter(({ isDecidedIn }) => isDecidedIn(good) && isDecidedIn(bad))
    .sort((a, b) => a.order - b.order);
}

export interface Suspect extends Symptom {
  /** It differs in more than what looks like chance. */
  isLikely: boolean;
}

/** Where the environment answered the same actions differently, in order. Only replays can tell which of it is chance. */
export function environmentSymptoms(comparison: Comparison, noise: string[]): Suspect[] {
  const { a: good, b: bad } = comparison;
  const strict = new Judge([good, bad], { noise, measure: true });
  return sharedParts(comparison)
    .filter(({ rule }) => !rule(strict, good, bad).same)
    .map(({ rule, ...part }): Suspect => {
      const judge = ruling(rule, noise);
      const isLikely = !rule(comparison.judge, good, bad).same;
      return { ...part, isLikely, judge, shown: (replays) => judge(good, replays).shown() };
    });
}
