import { diffChars } from 'diff';

function distance(a: string, b: string): number {
  const changes = diffChars(a.toLowerCase(), b.toLowerCase());
  return changes.reduce((sum, part) => sum + (part.added || part.removed ? part.count : 0), 0);
}

/** Suggests the known word nearest to a mistyped one, or lists them all when none is near. */
export function didYouMean(word: string, known: string[]): string {
  const typed = word.slice(0, 100);
  const [nearest] = known.toSorted((a, b) => distance(typed, a) - distance(typed, b));
  if (nearest && distance(typed, nearest) <= (typed.length + nearest.length) / 2.5) return `Did you mean "${nearest}"?`;
  return known.length > 0 ? `Use one of: ${known.join(', ')}.` : 'There is none to choose from.';
}
