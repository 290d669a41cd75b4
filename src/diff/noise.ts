import { InputError } from '../errors.ts';

export type Normalise = (text: string) => string;

const MONTH = '(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)';
const DAY = '(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)';
const CLOCK = String.raw`\d\d?:\d\d:\d\d(?:[.,]\d+)?`;
const NUMBER = String.raw`\d{1,12}(?:\.\d+)?(?:e-\d+)?`;
const NEAR_MS = 2 * 24 * 3600 * 1000;

const either = (...sources: string[]): RegExp => new RegExp(sources.join('|'), 'gm');

/**
 * Each pattern needs a unit, a label or a shape around its digits, so a bare count or status code never matches.
 * One that has words is tried only on a text that holds one of them.
 */
const NOISE: [pattern: RegExp, name: string, words?: string[]][] = [
  [/\b\d{8}-\d{6}-[0-9a-f]{8}\b(?:-[0-9a-f]{32})?/g, '<run>', ['-']],
  [/\b[0-9a-f]{8}-[0-9a-f]{4}-[47][0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\b/gi, '<uuid>', ['-4', '-7']],
  [/\r[ \d][ \d]\d(?: +[\d.]+[kMG]?){7}(?: +(?:--:--:--|\d+:\d\d:\d\d)){3} +[\d.]+[kMG]?/g, '', ['\r']],
  [
    either(
      String.raw`\b\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:-]\d\d(?:[:-]\d\d(?:[.,]\d+)?)?(?:Z| ?[+-]\d\d:?\d\d\b)?`,
      String.raw`\b${DAY},? \d\d? ${MONTH} \d{4} ${CLOCK}`,
      String.raw`\b${DAY} ${MONTH} +\d\d? (?:\d{4} ${CLOCK}|${CLOCK}(?: [A-Z]{2,5}){0,2} \d{4})`,
      String.raw`\b\d\d/${MONTH}/\d{4}[: ]${CLOCK}`,
      String.raw`\b${MONTH} +\d\d? \d\d:\d\d(?::\d\d)?\b`,
      String.raw`(?<![\w:.])${CLOCK}(?: [AP]M)?(?![\w:])`,
    ),
    '<time>',
    [':', '-0', '-1', '/0', '/1'],
  ],
  [
    either(
      // "404s" and "500s" are status codes in the plural.
      String.raw`(?<![\w.])(?![45]\d\ds\b)(?:\d+h ?)?(?:\d+m ?)?${NUMBER} ?(?:[nuµμm]?s|secs?|(?:milli)?seconds?|mins?|minutes?)\b(?![-'])`,
      String.raw`(?<=\()${NUMBER}m(?=\))`,
      String.raw`(?<=\b(?:[dD]uration|[eE]lapsed|took|latency|uptime)(?:_?(?:[mM]s|s|[sS]econds|[tT]ime))?"?[:= ] ?"?)${NUMBER}(?![\w.]| [a-z])`,
      String.raw`(?<=\b(?:[tT]ime(?:_\w{1,20})?|real|user|sys)"?[:= ] ?"?)\d+\.\d+`,
    ),
    '<duration>',
  ],
  [
    either(
      String.raw`\btmp\.[A-Za-z\d]{6,10}\b`,
      String.raw`(?<=/tmp/(?:[\w.-]{1,40}/){0,3})tmp[a-z\d_]{8}`,
      String.raw`(?<=/pytest-of-\w{1,40}/pytest-)\d+`,
      String.raw`(?<=/tmp/[\w.-]{0,40}[-._])(?!(?:[A-Za-z]?[a-z]*\d*|[A-Z]+)(?!\w))[A-Za-z\d]{6,10}\b`,
    ),
    '<temp>',
    ['tmp', 'pytest-of-'],
  ],
  [
    either(
      String.raw`(?<=\b(?:p?pid|P?PID|[pP]rocess [iI][dD]|[sS]erver process|[pP]arent process)"?(?:[:=#] ?| \[?| is ))\d+\b`,
      String.raw`(?<=\(node:|/proc/|^\[\d\d?\][+-]? )\d+`,
      String.raw`(?<=^\w{0,2}sh: (?:eval: )?)(?:line )?\d+:(?: +\d+(?= (?:Killed|Terminated|Aborted|Segmentation)))?`,
    ),
    '<pid>',
    ['pid', 'PID', 'rocess', '(node:', '/proc/', '[', 'sh: '],
  ],
  [/\b0x[0-9a-f]{9,16}\b/g, '<pointer>', ['0x']],
  [
    /(?<=(?:<address>|127\.0\.0\.1|localhost)(?::| port |', ))(?:3[3-9]|[45]\d|60|32(?=[7-9]))\d{3}\b/g,
    '<port>',
    ['<address>', '127.0.0.1', 'localhost'],
  ],
];

const PADDING = /(?<! ) +(?=<(?:address|duration|pid|time)>)|(?<=<(?:address|duration|pid|time)>) +/g;

function hasAny(text: string, words: string[]): boolean {
  for (const word of words) if (text.includes(word)) return true;
  return false;
}

/** In the output of `ps`, the rows under the heading that have a CPU time. */
function withoutProcessNumbers(text: string): string {
  const heading = text.includes('PID') ? text.search(/^.{0,24}\bPID\b.{0,80}\bTIME\b/m) : -1;
  if (heading < 0) return text;
  const rows = text
    .slice(heading)
    .replace(/^.{0,100} \d+:\d\d(?::\d\d)? /gm, (columns) => columns.replace(/ *\d[\d.:]*/g, ' <n>'));
  return text.slice(0, heading) + rows;
}

/** How often Playwright had tried again when its time ran out is chance. What it ran into is not. */
function withoutRetries(text: string): string {
  if (!text.includes('Call log:')) return text;
  return text.replace(/Call log:\n((?:.*(?:- |\d × ).*\n?)+)/g, (_, log: string) => {
    const lines = log.split('\n').map((line) => line.replace(/^[^<]*?(- |\d+ × )/, '').trim());
    const findings = lines.filter((line) =>
      /^waiting for (locator|getBy)|intercepts|resolved to|is not |unexpected/.test(line),
    );
    return `Call log:\n${[...new Set(findings)].join('\n')}\n`;
  });
}

function compile(source: string): RegExp {
  try {
    return new RegExp(source, 'gm');
  } catch {
    throw new InputError(
      `The noise pattern ${source} is not a regular expression. Mend it, or escape its special characters.`,
    );
  }
}

/** Replaces what differs between honest repeats of these runs. `patterns` are the user's own. */
export function normaliser(
  runs: { header: { time: string; task: { noise: string[] } }; sandbox?: { names: string[] } }[],
  patterns: string[] = [],
  moments: number[] = [],
): Normalise {
  const own = [...new Set([...patterns, ...runs.flatMap(({ header }) => header.task.noise)])].map(compile);
  const names = runs
    .flatMap(({ sandbox }) => sandbox?.names ?? [])
    .filter(Boolean)
    .map((name) => name.replace(/\W/g, '\\$&'));
  const addresses = new RegExp(`\\b(?:${names.join('|') || '(?!)'})\\b`, 'g');
  const times = [...moments, ...runs.map(({ header }) => Date.parse(header.time))];
  // A bare date or a large number is a timestamp only when it is close to the time of a run.
  const ifNear = (text: string, ms: number): string =>
    times.some((time) => Math.abs(time - ms) < NEAR_MS) ? '<time>' : text;
  return (text) => {
    let rest = withoutRetries(text);
    for (const pattern of own) rest = rest.replace(pattern, '<noise>');
    rest = withoutProcessNumbers(rest);
    if (names.length > 0) rest = rest.replace(addresses, '<address>');
    for (const [pattern, name, words] of NOISE) if (!words || hasAny(rest, words)) rest = rest.replace(pattern, name);
    if (/\d{4}[-/\d]/.test(rest))
      rest = rest
        .replace(/\b\d{4}[-/]\d\d[-/]\d\d\b/g, (date) => ifNear(date, Date.parse(date.replaceAll('/', '-'))))
        .replace(/\b(\d{10})(?:\d{3}|\d{6}|\d{9})?(?:\.\d+)?\b/g, (epoch, seconds) => ifNear(epoch, seconds * 1000));
    // Columns are padded to the width of what stood in them.
    return rest.includes(' <') || rest.includes('> ') ? rest.replace(PADDING, ' ') : rest;
  };
}

/** Of two outputs that were cut at other places, the whole lines that both kept. */
export function linesInCommon(a: string, b: string): [string, string] {
  const halves = (text: string): string[][] =>
    text.split(/.*\n\[belljar cut \d+ bytes here\]\n.*/).map((half) => half.split('\n'));
  const [[headA = [], tailA = []], [headB = [], tailB = []]] = [halves(a), halves(b)];
  const [head, tail] = [Math.min(headA.length, headB.length) - 1, Math.min(tailA.length, tailB.length) - 1];
  if (head < 1 || tail < 1) return [a, b];
  return [
    [...headA.slice(0, head), ...tailA.slice(-tail)].join('\n'),
    [...headB.slice(0, head), ...tailB.slice(-tail)].join('\n'),
  ];
}

/** Whether two texts are equal but for bare process ids, each of which the run recorded as such. */
export function sameButForPids(a: string, b: string, pidsA: number[] = [], pidsB: number[] = []): boolean {
  if (a === b) return true;
  const [partsA, partsB] = [a.split(/(\d+)/), b.split(/(\d+)/)];
  const isPid = (part: string, at: number): boolean =>
    pidsA.some((pid, which) => part === String(pid) && partsB[at] === String(pidsB[which]));
  return partsA.length === partsB.length && partsA.every((part, at) => part === partsB[at] || isPid(part, at));
}
