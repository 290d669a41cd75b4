/** How often the text occurs, and the new content if that is once. */
export interface Replacement {
  occurrences: number;
  content?: string;
}

const withLf = (text: string): string => text.replaceAll('\r\n', '\n');
const lineEndsOf = (text: string): string[] => text.match(/\r?\n/g) ?? [];

export function replaceExactly(content: string, old: string, replacement: string): Replacement {
  const parts = content.split(old);
  return { occurrences: parts.length - 1, ...(parts.length === 2 && { content: parts.join(replacement) }) };
}

/** In a file with CRLF, either line end matches the other, and new lines end as those that they replace. */
export function replaceKeepingLineEnds(content: string, old: string, replacement: string): Replacement {
  const exact = replaceExactly(content, old, replacement);
  const changesOnlyLineEnds = withLf(old) === withLf(replacement) && exact.occurrences === 1;
  if (!content.includes('\r\n') || changesOnlyLineEnds) return exact;
  const parts = withLf(content).split(withLf(old));
  if (parts.length !== 2) return exact.occurrences === 1 ? exact : { occurrences: parts.length - 1 };

  const ends = lineEndsOf(content);
  const [first, count] = [lineEndsOf(parts[0] ?? '').length, lineEndsOf(old).length];
  const last = Math.min(first + Math.max(0, count - 1), ends.length - 1);
  const newEnds = lineEndsOf(replacement).map((_, at) => ends[Math.min(first + at, last)] ?? '\n');
  const all = ends.slice(0, first).concat(newEnds, ends.slice(first + count));
  let next = 0;
  return { occurrences: 1, content: parts.join(withLf(replacement)).replace(/\n/g, () => all[next++] ?? '\n') };
}
