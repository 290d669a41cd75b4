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

/** A pass rate with its 95% Wilson score interval. */
export function wilson({ passed, runs }: Tally): Interval {
  const value = passed / runs;
  const centre = (passed + Z ** 2 / 2) / (runs + Z ** 2);
  const reach = (Z * Math.sqrt(passed * (1 - value) + Z ** 2 / 4)) / (runs + Z ** 2);
  return { value, low: passed === 0 ? 0 : centre - reach, high: passed === runs ? 1 : centre + reach };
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
 * The mean of B's pass rate less A's over some tasks, with a 95% interval. Each rate's Wilson distances are squared
 * and added, which for one task is Newcombe's hybrid score interval. It speaks of these tasks, not of others like them.
 */
export function difference(tasks: [a: Tally, b: Tally][]): Interval {
  let [sum, below, above] = [0, 0, 0];
  for (const [a, b] of tasks.map((pair) => pair.map(wilson) as [Interval, Interval])) {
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
