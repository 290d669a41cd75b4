import { diffArrays } from 'diff';

/** Places in the two sequences. One is null where the other has no counterpart. */
export type Pair = [a: number | null, b: number | null];

/** Past this many edits, the exact alignment is too slow, and matches are taken greedily. */
const MAX_EDITS = 600;
/** How far ahead a similar item is looked for. */
const WINDOW = 6;
const SIMILAR = 0.34;

function greedyMatches(a: string[], b: string[]): [number, number][] {
  const places = Map.groupBy([...b.keys()].reverse(), (at) => b[at]);
  const matches: [number, number][] = [];
  let last = -1;
  for (const [at, key] of a.entries()) {
    const left = places.get(key) ?? [];
    while ((left.at(-1) ?? Number.POSITIVE_INFINITY) <= last) left.pop();
    const next = left.at(-1);
    // A far jump would give up every match in between.
    if (next === undefined || next - last > MAX_EDITS) continue;
    matches.push([at, next]);
    last = next;
  }
  return matches;
}

function commonMatches(a: string[], b: string[]): [number, number][] {
  const parts = diffArrays(a, b, { maxEditLength: MAX_EDITS });
  if (!parts) return greedyMatches(a, b);
  const matches: [number, number][] = [];
  let [i, j] = [0, 0];
  for (const { added, removed, count } of parts) {
    for (let n = 0; n < count && !added && !removed; n++) matches.push([i + n, j + n]);
    if (!added) i += count;
    if (!removed) j += count;
  }
  return matches;
}

/** Equal keys, in order. The common start is matched first, so that the first difference is the true one. */
function equalMatches(a: string[], b: string[]): [number, number][] {
  let start = 0;
  while (start < a.length && a[start] === b[start]) start++;
  // Keys that only one side has cannot match. Without them, wholly different runs cost nothing to align.
  const shared = (own: string[], other: string[]): number[] => {
    const present = new Set(other.slice(start));
    return [...own.keys()].filter((at) => at >= start && present.has(own[at] ?? ''));
  };
  const [inA, inB] = [shared(a, b), shared(b, a)];
  const rest = commonMatches(
    inA.map((at) => a[at] ?? ''),
    inB.map((at) => b[at] ?? ''),
  );
  return [
    ...Array.from({ length: start }, (_, at): [number, number] => [at, at]),
    ...rest.map(([i, j]): [number, number] => [inA[i] ?? 0, inB[j] ?? 0]),
  ];
}

export function likeness(a: Set<string>, b: Set<string>): number {
  let common = 0;
  for (const word of a) if (b.has(word)) common++;
  return common / (a.size + b.size - common || 1);
}

/** Aligns two sequences: equal keys first, then, in the gaps between them, items with similar words. */
export function align(a: string[], b: string[], wordsOf: (key: string) => string[]): Pair[] {
  const cache = new Map<string, Set<string>>();
  const words = (key = ''): Set<string> =>
    cache.get(key) ?? cache.set(key, new Set(wordsOf(key))).get(key) ?? new Set();
  const pairs: Pair[] = [];
  let [i, j] = [0, 0];
  for (const [endA, endB] of [...equalMatches(a, b), [a.length, b.length] as const]) {
    while (i < endA && j < endB) {
      const score = (di: number, dj: number): number =>
        i + di < endA && j + dj < endB ? likeness(words(a[i + di]), words(b[j + dj])) : 0;
      let [best, skipA, skipB] = [Math.max(score(0, 0), SIMILAR), 0, 0];
      for (let ahead = 1; ahead <= WINDOW; ahead++) {
        const [laterA, laterB] = [score(ahead, 0), score(0, ahead)];
        if (laterA > best) [best, skipA, skipB] = [laterA, ahead, 0];
        if (laterB > best) [best, skipA, skipB] = [laterB, 0, ahead];
      }
      for (; skipA > 0; skipA--) pairs.push([i++, null]);
      for (; skipB > 0; skipB--) pairs.push([null, j++]);
      pairs.push([i++, j++]);
    }
    while (i < endA) pairs.push([i++, null]);
    while (j < endB) pairs.push([null, j++]);
    if (i < a.length) pairs.push([i++, j++]);
  }
  return pairs;
}
