// Where the pass rate of forks turns, and where to fork next.

import { difference, fisher, type Interval, type Tally } from '../../diff/statistics.ts';

/** The forks that took this step anew, and all after it. */
export interface Point extends Tally {
  step: number;
}

export interface Turn {
  /** The rate changes somewhere from the step of `before` to the one before that of `after`. */
  before: Point;
  after: Point;
  change: Interval;
  isNoise: boolean;
}

/** 5%, shared by two tests of each gap: of the forks beside it, and of all before and after it. */
const LEVEL = 0.025;

const sum = (points: Point[]): Tally => ({
  passed: points.reduce((total, { passed }) => total + passed, 0),
  runs: points.reduce((total, { runs }) => total + runs, 0),
});

/** The gap across which the rate most surely falls, or with `rises` rises. `chance` allows for the gaps that there were to choose from. */
function surestGap(points: Point[], rises: boolean): { at: number; chance: number } | undefined {
  const chanceOf = (earlier: Tally, later: Tally): number => (rises ? fisher(later, earlier) : fisher(earlier, later));
  const rate = ({ passed, runs }: Tally): number => (rises ? -passed : passed) / runs;
  const [best] = points
    .slice(1)
    .flatMap((after, at) => {
      const before = points[at] as Point;
      if (rate(after) >= rate(before)) return [];
      const pooled = chanceOf(sum(points.slice(0, at + 1)), sum(points.slice(at + 1)));
      return [{ at, chance: Math.min(pooled, chanceOf(before, after)) * (points.length - 1) }];
    })
    .sort((a, b) => a.chance - b.chance);
  return best;
}

/** `points` are in order, and each has a run. Undefined where the rate never moves that way. */
export function turnOf(points: Point[], rises: boolean): Turn | undefined {
  const gap = surestGap(points, rises);
  if (!gap) return undefined;
  const between = (from: number, to: number): Turn => {
    const [before, after] = [points[from], points[to]] as [Point, Point];
    const change = difference([[before, after]]);
    return { before, after, change, isNoise: gap.chance > LEVEL || (rises ? change.low <= 0 : change.high >= 0) };
  };
  // That the rate turns may be sure while the very step is not.
  const spans = points.flatMap((_, from) =>
    points.flatMap((_, to) => (from <= gap.at && to > gap.at ? [between(from, to)] : [])),
  );
  const width = ({ before, after }: Turn): number => after.step - before.step;
  return spans.filter(({ isNoise }) => !isNoise).sort((a, b) => width(a) - width(b))[0] ?? between(gap.at, gap.at + 1);
}

/** The middle one of the `steps` that lie in the surest gap. Undefined when there is none. */
export function nextStep(points: Point[], steps: number[], rises: boolean): number | undefined {
  const { at = -1 } = surestGap(points, rises) ?? {};
  const [before, after] = [points[at], points[at + 1]];
  const open = before && after ? steps.filter((step) => step > before.step && step < after.step) : [];
  return open[open.length >> 1];
}

/** The first, the middle and the last, and then as many as it takes to halve what lies between two of them. */
export const mostSteps = ({ length }: number[]): number => Math.min(length, 3 + Math.ceil(Math.log2(length)));
