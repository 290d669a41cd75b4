const Z = 1.959964;

export interface Interval {
  value: number;
  low: number;
  high: number;
}

export interface Tally {
  passed: number;
  runs: number;
}

/** Wilson's score interval, for `count` values from 0 to 1. `squares` sums their squared distances from their mean. */
function scoreInterval(sum: number, count: number, squares: number): Interval {
  const centre = (sum + Z ** 2 / 2) / (count + Z ** 2);
  const reach = (Z * Math.sqrt(squares + Z ** 2 / 4)) / (count + Z ** 2);
  return { value: sum / count, low: sum === 0 ? 0 : centre - reach, high: sum === count ? 1 : centre + reach };
}

/** A pass rate with its 95% Wilson score interval. */
export const wilson = ({ passed, runs }: Tally): Interval => scoreInterval(passed, runs, passed * (1 - passed / runs));

/** Student's t for 95%: the table's first rows, and then formula 26.7.5 of Abramowitz and Stegun. */
function studentT(freedom: number): number {
  const terms = [Z, 2.372271, 2.822499, 2.55585, 1.589534];
  return (
    [12.7062, 4.3027, 3.1824, 2.7764][freedom - 1] ?? terms.reduce((sum, term, at) => sum + term / freedom ** at, 0)
  );
}

/** A mean. Its bounds are null where the values give no ground for them. */
export type Estimate = Interval | { value: number; low: null; high: null };

/**
 * A mean with its 95% interval. For shares, which lie from 0 to 1, it is Wilson's with the values' own variance: that of
 * a pass rate if they are 0 and 1, and wide for a few equal ones. Other values get Student's t, unless all are equal.
 */
export function mean(values: number[], areShares: boolean): Estimate {
  const { length: count } = values;
  const sum = values.reduce((total, each) => total + each, 0);
  const value = sum / count;
  const squares = values.reduce((total, each) => total + (each - value) ** 2, 0);
  if (areShares) return scoreInterval(sum, count, squares);
  if (new Set(values).size < 2) return { value, low: null, high: null };
  const reach = studentT(count - 1) * Math.sqrt(squares / (count - 1) / count);
  return { value, low: value - reach, high: value + reach };
}

/** The chance that `k` runs drawn from these all come from a given `some` of them. */
function allAmong(some: number, runs: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, some - drawn) / (runs - drawn);
  return chance;
}

/** pass@k: the unbiased estimate of the chance that at least one of `k` runs passes. */
export const passAtK = ({ passed, runs }: Tally, k: number): number => 1 - allAmong(runs - passed, runs, k);

/** pass^k: the same for all `k` passing. */
export const passAllK = ({ passed, runs }: Tally, k: number): number => allAmong(passed, runs, k);

/**
 * The mean of B less A over some tasks, with a 95% interval. The distances to each side's bounds are squared and added,
 * which for one task's pass rates is Newcombe's hybrid score interval. It speaks of these tasks, not of others like them.
 */
function combined(tasks: [a: Interval, b: Interval][]): Interval {
  let [sum, below, above] = [0, 0, 0];
  for (const [a, b] of tasks) {
    sum += b.value - a.value;
    below += (b.value - b.low) ** 2 + (a.high - a.value) ** 2;
    above += (b.high - b.value) ** 2 + (a.value - a.low) ** 2;
  }
  return {
    value: sum / tasks.length,
    low: (sum - Math.sqrt(below)) / tasks.length,
    high: (sum + Math.sqrt(above)) / tasks.length,
  };
}

/** Of pass rates. */
export const difference = (tasks: [a: Tally, b: Tally][]): Interval =>
  combined(tasks.map(([a, b]) => [wilson(a), wilson(b)]));

/** Of means. It has bounds only if each of them has. */
export function differenceOfMeans(tasks: [a: Estimate, b: Estimate][]): Estimate {
  if (tasks.every((pair): pair is [Interval, Interval] => pair.every(({ low }) => low !== null)))
    return combined(tasks);
  return { value: tasks.reduce((sum, [a, b]) => sum + b.value - a.value, 0) / tasks.length, low: null, high: null };
}

/** Fisher's exact test, one-sided: the chance that `a` gets this many of the passes or more, if both have one rate. */
export function fisher(a: Tally, b: Tally): number {
  const logChoose = (all: number, some: number): number =>
    Array.from({ length: some }, (_, at) => Math.log((all - at) / (at + 1))).reduce((sum, each) => sum + each, 0);
  const passes = a.passed + b.passed;
  let chance = 0;
  for (let own = a.passed; own <= Math.min(a.runs, passes); own++)
    chance += Math.exp(logChoose(a.runs, own) + logChoose(b.runs, passes - own) - logChoose(a.runs + b.runs, passes));
  return chance;
}

export interface Spread {
  min: number;
  median: number;
  max: number;
}

/** Null when there is no value, or one is unknown. */
export function spread(values: (number | null)[]): Spread | null {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  if (sorted.length === 0 || sorted.length < values.length) return null;
  const at = (index: number): number => sorted[index] ?? 0;
  return {
    min: at(0),
    median: (at((sorted.length - 1) >> 1) + at(sorted.length >> 1)) / 2,
    max: at(sorted.length - 1),
  };
}
