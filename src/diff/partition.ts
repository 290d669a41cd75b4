import { sha256 } from '../lib/hash.ts';

/** Up to so many items, each is held against every group. */
const FEW = 100;
/** Past that, against so many groups for each of its looks. */
const MAX_TRIED = 12;

type Group<T> = [T, ...T[]];

const bySize = <T>(a: T[], b: T[]): number => b.length - a.length;

/**
 * Sorts items into groups of those that are alike, the largest first. Many items that all differ must not cost each one's
 * comparison with each. So one of many is held only against the largest groups, and the largest that share one of its
 * `looks`, the surest of which comes first.
 */
export function partition<T>(items: T[], alike: (a: T, b: T) => boolean, looks: (item: T) => string[]): T[][] {
  const groups: Group<T>[] = [];
  const byLook = new Map<string, Set<Group<T>>>();
  const largest = (among: Iterable<Group<T>>): Group<T>[] => [...among].sort(bySize).slice(0, MAX_TRIED);
  for (const item of items) {
    const similar = (items.length > FEW ? looks(item) : []).map((look, at) => {
      const key = `${at} ${sha256(look)}`;
      return byLook.get(key) ?? (byLook.set(key, new Set()).get(key) as Set<Group<T>>);
    });
    const tried = items.length > FEW ? new Set([...similar, groups].flatMap(largest)) : groups;
    const found = [...tried].find(([first]) => alike(first, item));
    const group = found ?? [item];
    if (found) found.push(item);
    else groups.push(group);
    for (const among of similar) among.add(group);
  }
  return groups.sort(bySize);
}
