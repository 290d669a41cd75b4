// Lines that come and go between replays, such as those of a loop that waits for a server.

import { isFigure, type Line } from './lines.ts';
import { STATUS } from './outcomes.ts';

/** A line may come this many times as often as in any replay, or as seldom, by chance. */
const MAX_FACTOR = 10;

/** Says whether a line that has no counterpart is one of those. */
export type Passing = (line: Line) => boolean;

/** `forms` are those of the lines that some of the `replays` have and others lack. */
export function passingLines(forms: Set<string>, replays: Line[][], recorded: Line[]): Passing {
  if (forms.size === 0) return () => false;
  const byForm = (lines: Line[]): Map<string, Line[]> => Map.groupBy(lines, ({ form }) => form);
  const [inRecording, inReplays] = [byForm(recorded), replays.map(byForm)];
  const testFor = (form: string): Passing => {
    const seen = inReplays.map((lines) => lines.get(form) ?? []);
    const [count, counts] = [(inRecording.get(form)?.length ?? 0) + 1, seen.map(({ length }) => length + 1)];
    if (count > Math.max(...counts) * MAX_FACTOR || count < Math.min(...counts) / MAX_FACTOR) return () => false;
    const lines = seen.flat();
    // A figure that all of them share must match, and so must a status.
    const fixed = (lines[0]?.tokens ?? []).map((token, column) => {
      const values = new Set(isFigure(token) ? lines.map(({ tokens }) => tokens[column]?.key ?? '') : []);
      return values.size === 1 || (values.size > 1 && [...values].every((key) => STATUS.test(key)))
        ? values
        : undefined;
    });
    return ({ tokens }) => tokens.every(({ key }, column) => fixed[column]?.has(key) ?? true);
  };
  const tests = new Map<string, Passing>();
  return (line) => {
    const { form } = line;
    if (forms.has(form) && !tests.has(form)) tests.set(form, testFor(form));
    return tests.get(form)?.(line) ?? false;
  };
}
