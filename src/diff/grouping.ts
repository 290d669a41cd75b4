import { sha256 } from '../lib/hash.ts';

/** Comparisons until an item is no longer held against every group. The least is enough for all pairs of 100 items. */
const BUDGET = { least: 5000, perItem: 20 };
/** Past that, it is held against so many of the largest groups, and as many for each of its looks. */
const MAX_TRIED = 12;

type Group<T> = [T, ...T[]];

export interface Likeness<T> {
  alike(a: T, b: T): boolean;
  /** Costs next to nothing, and is false only of items that are not alike. */
  mayBeAlike?(a: T, b: T): boolean;
  /** What alike items most often have in common, the surest first. */
  looks(item: T): string[];
}

export const largestFirst = <T>(groups: Iterable<T[]>): T[][] => [...groups].sort((a, b) => b.length - a.length);

/** Sorts items into groups. Many items that all differ must not cost each one's comparison with each. */
export class Grouper {
  /** Some item began a group without being held against all the others. */
  isApproximate = false;

  groups<T>(items: T[], { alike, mayBeAlike = () => true, looks }: Likeness<T>): T[][] {
    const groups: Group<T>[] = [];
    const keysOf = new Map<T, string[]>();
    const keys = (item: T): string[] =>
      keysOf.get(item) ?? (keysOf.set(item, looks(item).map(sha256)).get(item) as string[]);
    const likeliest = (item: T, among: Group<T>[]): Group<T>[] => {
      const similar = keys(item).map((key, at) => among.filter(([first]) => keys(first)[at] === key));
      return [...new Set([...similar, among].flatMap((some) => largestFirst(some).slice(0, MAX_TRIED)))] as Group<T>[];
    };
    let budget = Math.max(BUDGET.least, BUDGET.perItem * items.length);
    for (const item of items) {
      const possible = groups.filter(([first]) => mayBeAlike(first, item));
      const tried = budget > 0 || possible.length <= MAX_TRIED ? possible : likeliest(item, possible);
      const at = tried.findIndex(([first]) => alike(first, item));
      budget -= at < 0 ? tried.length : at + 1;
      if (at < 0) groups.push([item]);
      else tried[at]?.push(item);
      if (at < 0 && tried.length < possible.length) this.isApproximate = true;
    }
    return largestFirst(groups);
  }
}
