// mini-swe-agent without tools: a reply holds the command as text, and the next message of the user holds its result.

import { isRecord, tryParse } from '../lib/json.ts';

/** Those of version 2 come first, since its replies may show `bash` blocks that are not run. */
const FORMATS = [
  { opens: /```mswea_bash_command\s*\n/g, closes: '\n```', mark: '```mswea_bash_command' },
  { opens: /<mswea_bash_command>/g, closes: '</mswea_bash_command>', mark: '<mswea_bash_command>' },
  { opens: /<bash_code>/g, closes: '</bash_code>', mark: '<bash_code>' },
  { opens: /```bash\s*\n/g, closes: '\n```', mark: '```bash' },
];

/** A command whose output starts with this line ends the work. The rest of that output is the submission. */
export const SUBMITS = /COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT/;

/** One pattern for a whole block would take quadratic time on blocks that never close. */
function blocksIn(text: string, { opens, closes }: (typeof FORMATS)[number]): string[] {
  const blocks: string[] = [];
  let from = 0;
  for (const { index, 0: opening } of text.matchAll(opens)) {
    if (index < from) continue;
    const end = text.indexOf(closes, index + opening.length);
    if (end < 0) break;
    blocks.push(text.slice(index + opening.length, end).trim());
    from = end + closes.length;
  }
  return blocks;
}

export const namesFormat = (instructions: string): boolean => FORMATS.some(({ mark }) => instructions.includes(mark));

/**
 * What mini-swe-agent runs for a reply: its one block. Of a reply with several, it runs none.
 * `instructions`, the agent's prompt or `action_regex`, tells which kind of block counts. Without it, any kind does.
 */
export function commandsInText(text: string, instructions = ''): string[] {
  const asked = FORMATS.find(({ mark }) => instructions.includes(mark));
  const blocks = (asked ? [asked] : FORMATS).map((format) => blocksIn(text, format)).find(({ length }) => length > 0);
  return blocks?.length === 1 ? blocks : [];
}

export interface TextResult {
  output: string;
  /** Absent when the command was killed for taking too long, or did not start. */
  exitCode?: number;
}

function between(text: string, tag: string): string | undefined {
  const [start, end] = [text.indexOf(`<${tag}>`), text.lastIndexOf(`</${tag}>`)];
  return start < 0 || end < start ? undefined : text.slice(start + tag.length + 2, end).replace(/^\n/, '');
}

const shortened = (head: unknown, count: unknown, tail: unknown): string =>
  `${head}\n[${count} characters elided]\n${tail}`;

/** With an exception, the status is the agent's own -1 and not the command's. */
export const resultWith = (output: string, exitCode: number, exception: unknown): TextResult =>
  exception ? { output: [output, exception].filter(Boolean).join('\n') } : { output, exitCode };

function fromTags(text: string): TextResult | undefined {
  const [opening, exception, status] =
    text.match(/^(?:<exception>(.*?)<\/exception>\s*)?<returncode>(-?\d+)<\/returncode>\s*/s) ?? [];
  if (opening === undefined) return undefined;
  const rest = text.slice(opening.length);
  const [head, tail] = rest.startsWith('<output>') ? [] : [between(rest, 'output_head'), between(rest, 'output_tail')];
  const count = rest.match(/<elided_chars>\s*(\d+)/)?.[1] ?? 'some';
  const output =
    head !== undefined && tail !== undefined
      ? shortened(head.replace(/\n$/, ''), count, tail.replace(/\n$/, ''))
      : (between(rest, 'output') ?? rest);
  return resultWith(output, Number(status), exception);
}

function fromJson(text: string): TextResult | undefined {
  const value = text.startsWith('{') ? tryParse(text) : undefined;
  if (!isRecord(value) || typeof value.returncode !== 'number') return undefined;
  const { output, output_head, elided_chars, output_tail, returncode, exception_info } = value;
  const whole = output_head === undefined ? String(output ?? '') : shortened(output_head, elided_chars, output_tail);
  return resultWith(whole, returncode, exception_info);
}

const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };

/** With no configuration, version 1 prints a Python dictionary. */
function fromPython(text: string): TextResult | undefined {
  const [, , quoted, status] = text.match(/^Observation: \{'output': (['"])(.*)\1, 'returncode': (-?\d+)[,}]/s) ?? [];
  const output = quoted?.replace(/\\(x[\da-f]{2}|u[\da-f]{4}|[nrt\\'"])/g, (_, code: string) =>
    code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? code),
  );
  return output === undefined ? undefined : { output, exitCode: Number(status) };
}

const fromTimeout = (text: string): TextResult | undefined =>
  /^The last command <command>.*<\/command> timed out/s.test(text) ? { output: text } : undefined;

/** The result that a message reports, also as the answer to a tool call. Nothing for any other, such as a format error. */
export function textResult(text: string): TextResult | undefined {
  const message = text.trimStart();
  return fromTags(message) ?? fromJson(message) ?? fromPython(message) ?? fromTimeout(message);
}
