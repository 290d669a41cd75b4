// Tells the tests that the agent wrote from those that were there before it.

import { gather, isTestEdit, type Source, without } from '../code/source.ts';
import type { Knowledge, Revision } from '../rule.ts';
import { testAround } from '../rules/tests.ts';

const withoutLayout = (line: string): string => line.replace(/[\s'";,]/g, '');

/** Whether a line is one that some step added to a test file. A line that a step only moved or reformatted is not. */
export function writtenIn(revisions: Revision[]): (line: string) => boolean {
  const added = ({ edits }: Revision): string[] => {
    const linesOf = (side: 'before' | 'after'): string[] =>
      gather(edits.filter(isTestEdit), side, ({ lines }) => lines.map(withoutLayout));
    return without(linesOf('after'), linesOf('before'), String);
  };
  let written: Set<string> | undefined;
  return (line) => {
    written ??= new Set(revisions.flatMap(added));
    return written.has(withoutLayout(line));
  };
}

/** How many lines to each side stand in for the function, where a fragment does not show it. */
const CONTEXT = 8;

/** Whether the agent wrote all of the test, or else of the function, that holds a token. */
export function isOwnCode(source: Source, at: number, { wrote }: Knowledge): boolean {
  const block = testAround(source, at) ?? source.around(at).findLast(({ kind }) => kind === 'function');
  const lineOf = (index: number): number => source.tokens[index]?.line ?? 1;
  const [first, last] = block
    ? [lineOf(block.start), lineOf(block.end - 1)]
    : [lineOf(at) - CONTEXT, lineOf(at) + CONTEXT];
  const lines = source.lines.slice(Math.max(0, first - 1), last).filter((line) => /\w\W+\w/.test(line));
  // One line alone is new whenever it is changed.
  return lines.length > 1 && lines.every(wrote);
}
