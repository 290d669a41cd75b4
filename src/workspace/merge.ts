import { diff3Merge } from 'node-diff3';

/** `base` is the file as the run got it, `yours` as the user has it now, and `theirs` as the run left it. */
export type Versions<T> = Record<'base' | 'yours' | 'theirs', T>;

/** Undefined for a text with both kinds, or with one line. */
function lineEndOf(text: string): string | undefined {
  const ends = new Set(text.match(/\r?\n/g));
  return ends.size === 1 ? [...ends][0] : undefined;
}

/** The line end to which one side converted the whole file, as a checkout on Windows does. */
function conversion({ base, yours, theirs }: Versions<string>): string | undefined {
  const old = lineEndOf(base);
  return old && [yours, theirs].map(lineEndOf).find((end) => end && end !== old);
}

/** Both sides' changes in one file, or why there can be no such file. Changes to adjacent lines conflict, as in git. */
export function merge(versions: Versions<Buffer>): { content: Buffer } | { conflict: string } {
  if (Object.values(versions).some((content) => content.includes(0)))
    return { conflict: 'a binary file cannot be merged' };
  // One character for each byte, so that text in any encoding comes through.
  const text = (side: keyof typeof versions): string => versions[side].toString('latin1');
  const texts = { base: text('base'), yours: text('yours'), theirs: text('theirs') };
  const end = conversion(texts);
  const lines = (whole: string): string[] =>
    (end ? whole.replace(/\r?\n/g, end) : whole).match(/[^\n]*\n|[^\n]+/g) ?? [];
  const regions = diff3Merge(lines(texts.yours), lines(texts.base), lines(texts.theirs));
  const conflict = regions.find((region) => region.conflict)?.conflict;
  if (conflict) return { conflict: `your change and the run's meet at line ${conflict.aIndex + 1}` };
  return { content: Buffer.from(regions.map(({ ok = [] }) => ok.join('')).join(''), 'latin1') };
}
