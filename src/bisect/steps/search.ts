// From which of a run's points the check gives the verdict that it gives at the last.

import { allDone } from '../../lib/async.ts';

/** Checks the state after so many steps, afresh. `number` counts the tries of that point. Undefined for no verdict. */
export type Probe = (point: number, number: number) => Promise<string | undefined>;

export interface StepQuestion {
  /** The numbers of steps after which there is a state, from 0 up. */
  points: number[];
  /** The verdict that the run itself got at the last, if it got one. */
  recorded?: string;
  /** These are tried whatever else is. */
  hints: number[];
  /** Try nothing else, but for the last point. */
  isFixed: boolean;
  jobs: number;
}

export type StepFinding =
  /** The verdict is another after `before` steps, and the final one at each point tried from `after` on. */
  | { kind: 'found'; before: number; after: number }
  | { kind: 'always' }
  | { kind: 'flaky' | 'unresolved' | 'unconfirmed'; point: number };

/** How often each side of the turn is checked. A verdict that turns back may well be flaky. */
const STEADY = { usually: 3, ifTurnsBack: 5 };

export const turnsIn = (verdicts: string[]): number =>
  verdicts.filter((each, at) => at > 0 && each !== verdicts[at - 1]).length;

/** `parts - 1` of the items between the first and the last, evenly apart. */
export const spreadOver = <T>(items: T[], parts: number): T[] => [
  ...new Set(
    Array.from({ length: parts - 1 }, (_, at) => items[Math.round(((items.length - 1) * (at + 1)) / parts)] as T),
  ),
];

export async function searchSteps(
  { points, recorded, hints, isFixed, jobs }: StepQuestion,
  probe: Probe,
): Promise<StepFinding> {
  const seen = new Map<number, (string | undefined)[]>();
  const check = (some: number[], times = 1): Promise<unknown> =>
    allDone(
      [...new Set(some)].map(async (point) => {
        const known = seen.get(point) ?? [];
        const more = Array.from({ length: times - known.length }, (_, at) => probe(point, known.length + at));
        seen.set(point, [...known, ...(await allDone(more))]);
      }),
    );
  const verdictsAt = (point: number): string[] => [...new Set(seen.get(point))].filter((each) => each !== undefined);
  const flakyAmong = async (...some: number[]): Promise<StepFinding | undefined> => {
    await check(some, turnsIn(points.flatMap(verdictsAt)) > 1 ? STEADY.ifTurnsBack : STEADY.usually);
    const point = some.find((each) => verdictsAt(each).length > 1);
    return point === undefined ? undefined : { kind: 'flaky', point };
  };

  const last = points.at(-1) ?? 0;
  await check(isFixed ? [last] : [last, 0]);
  const [final] = verdictsAt(last);
  if (final === undefined) return { kind: 'unresolved', point: last };
  if (recorded !== undefined && final !== recorded)
    return (await flakyAmong(last)) ?? { kind: 'unconfirmed', point: last };

  const lastOther = (): number | undefined =>
    points.findLast((point) => verdictsAt(point).some((each) => each !== final));
  const nextFinal = (after: number): number =>
    points.find((point) => point > after && verdictsAt(point).length > 0) ?? last;
  // Halving alone would never see a verdict that turns back.
  await check([...hints, ...(isFixed ? [] : spreadOver(points, 4))]);
  if (lastOther() === undefined && !isFixed) await check(spreadOver(points, 8));
  for (let before = lastOther(); before !== undefined; before = lastOther()) {
    const after = nextFinal(before);
    const open = isFixed ? [] : points.filter((point) => point > before && point < after && !seen.has(point));
    if (open.length === 0) return (await flakyAmong(before, after)) ?? { kind: 'found', before, after };
    await check(spreadOver([before, ...open, after], Math.min(jobs, open.length) + 1));
  }
  const first = points.find((point) => seen.has(point)) ?? 0;
  return verdictsAt(first).length === 0
    ? { kind: 'unresolved', point: first }
    : ((await flakyAmong(first)) ?? { kind: 'always' });
}
