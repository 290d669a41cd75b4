// Delta debugging: from a set that brings about a result to the smallest part of it that does.

/** What a set gives: the first run's result, the second's, a third one, or none at all. */
export type Gives = 'good' | 'bad' | 'other' | 'unresolved';

const MAX_CAUSES = 4;
/** Each item that is needed costs a whole search. A set of more is enough, but may not be the smallest. */
export const MAX_TOGETHER = 6;

const without = <T>(all: T[], some: T[]): T[] => all.filter((each) => !some.includes(each));

/**
 * `all` brings the result about, and the empty set does not. Each round finds by halving the last item that is needed
 * beside those found so far, so one cause among n takes about log2(n) tries, and k that act together k times that.
 */
async function sufficientSet<T>(all: T[], isEnough: (set: T[]) => Promise<boolean>): Promise<T[]> {
  let [found, rest]: [T[], T[]] = [[], all];
  do {
    if (found.length === MAX_TOGETHER) return [...rest, ...found];
    let [low, high] = [0, rest.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (await isEnough([...rest.slice(0, middle), ...found])) high = middle;
      else low = middle;
    }
    [found, rest] = [[rest[high - 1] as T, ...found], rest.slice(0, high - 1)];
  } while (rest.length > 0 && !(await isEnough(found)));
  return found;
}

/** Drops what was needed only to let another item start. Such items may have to go together. */
async function trimmed<T>(set: T[], gives: (set: T[]) => Promise<Gives>): Promise<T[]> {
  const bound: T[] = [];
  for (const item of set.length > 1 && set.length <= MAX_TOGETHER ? set : []) {
    const result = await gives(without(set, [item]));
    if (result === 'bad') return trimmed(without(set, [item]), gives);
    if (result === 'unresolved') bound.push(item);
  }
  const pairs = bound.flatMap((a, at) => bound.slice(at + 1).map((b) => [a, b]));
  for (const some of [bound, ...pairs].filter(({ length }) => length > 1 && length < set.length))
    if ((await gives(without(set, some))) === 'bad') return trimmed(without(set, some), gives);
  return set;
}

export interface Causes<T> {
  /** Each brings the result about by itself. The smallest is first. */
  causes: T[][];
  /** There is one cause, and all the other items together give the first run's result. */
  isNeeded: boolean;
}

/**
 * Half of a change can break what the whole of it does not, as a new password that only the database gets. So the search
 * goes on until a cause is also needed: taking it alone out of `all` mends the result.
 */
export async function findCauses<T>(all: T[], gives: (set: T[]) => Promise<Gives>): Promise<Causes<T>> {
  const causes: T[][] = [];
  let rest = all;
  do {
    const cause = await trimmed(await sufficientSet(rest, async (set) => (await gives(set)) === 'bad'), gives);
    if ((await gives(without(all, cause))) === 'good') return { causes: [cause], isNeeded: true };
    causes.push(cause);
    rest = without(rest, cause);
  } while (causes.length < MAX_CAUSES && rest.length > 0 && (await gives(rest)) === 'bad');
  return { causes: causes.sort((a, b) => a.length - b.length), isNeeded: false };
}
