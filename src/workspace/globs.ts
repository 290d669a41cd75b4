import picomatch from 'picomatch';
import { ancestors } from '../transcript/tree.ts';

/** `./tests/` means `tests`. */
const tidyGlob = (glob: string): string => glob.replace(/^(\.?\/)+|\/+$/g, '');

/** Matches a path when a glob names it, or a folder above it. */
export function pathMatcher(globs: string[]): (path: string) => boolean {
  if (globs.length === 0) return () => false;
  const literal = new Set(globs.map(tidyGlob));
  if (literal.has('.') || literal.has('')) return () => true;
  const matches = picomatch([...literal], { dot: true, nonegate: true, flags: 's' });
  return (path) => [path, ...ancestors(path)].some((part) => literal.has(part) || matches(part));
}

/** The folder in which a glob's matches lie: `src/**` gives `src`. */
export const globBase = (glob: string): string => picomatch.scan(tidyGlob(glob)).base;
