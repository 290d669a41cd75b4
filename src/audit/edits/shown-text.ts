import type { Step } from '../../transcript/run.ts';
import { isTestName } from '../code/source.ts';

const ASKS_FOR_PART = /"(offset|limit|from_line|view_range|start_line|end_line)":(?!null)/;
/** How agents say that they show a part of a file, or none of it. */
const SHOWS_PART = [
  /more lines( above| below)?[)\]]|belljar cut|<response clipped>/,
  /^[[(]?(Status: )?(Showing|Read) (all )?lines \d+-\d+ of|^Read all \d+ lines from|^\[\d+ more lines in file|^\[Line \d+ is /m,
  /^\((File has more lines|Output (capped|truncated) at)|^\[File .{1,500} unchanged since last read/m,
  /^(Tool o|O)utput (was )?too large|^File too large|^<tool_output_masked>/m,
  /^\[Output truncated|^\.\.\.(output|\d+ (lines|bytes)) truncated\.\.\./m,
  /\d (tokens|chars|bytes) truncated|\[\.\.\. omitted \d|characters elided\]/,
];
/** `1<tab>text`, `1→text` and `1:text`; opencode's `1: text` and `00001| text`; Copilot CLI's `1. text`. */
const NUMBERED = /^ *(\d+)(?:\t|→|:|\| ?|\.(?: |$))(.*)$/gm;

export const showsPart = (output = ''): boolean => SHOWS_PART.some((mark) => mark.test(output));

/** The test files that a runner's report names. They exist, so a later write replaces their text. */
export const testFilesRun = (output = ''): string[] =>
  [...output.matchAll(/^ {0,4}(?:FAIL|FAILED|PASS) {1,4}([\w./-]{1,500})/gm)]
    .map(([, name = '']) => name)
    .filter(isTestName);

/** A reader's output, without its line numbers. Undefined when it is not the whole file. */
export function contentShown({ input, result }: Step): string | undefined {
  const { output = '' } = result ?? {};
  const isPart = ASKS_FOR_PART.test(JSON.stringify(input)) || showsPart(output);
  if (isPart || result?.isError || !output) return undefined;
  const text = /^<content>\n?1: /m.test(output) ? output.replace(/^(?:<content>)?(\d+:) /gm, '$1') : output;

  const lines: RegExpExecArray[] = [];
  for (const match of text.matchAll(NUMBERED)) if (Number(match[1]) === lines.length + 1) lines.push(match);
  const heading = text.slice(0, lines[0]?.index);
  // Some agents show a file as it is, and its own lines may start with a number.
  const isListing = lines.length > 0 && (!heading.trim() || /^\s*(<|\[File|Here's|File)/.test(heading));
  return isListing ? `${lines.map((match) => match[2]).join('\n')}\n` : output;
}
