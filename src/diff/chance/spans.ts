// The stretches of a line that are more than words: times, durations, the sandbox's own names, the machine's figures.

import { CURL_PROGRESS, EPHEMERAL_PORT, PID, POINTER, RUN_ID, TEMPORARY, UUID } from '../noise.ts';
import { DURATION, isMeasured } from './durations.ts';
import type { Rules, Sample, Why } from './sample.ts';
import { isInRun, type Moment, momentOf, TIME } from './times.ts';

export interface Span {
  start: number;
  end: number;
  /** Set when the span is chance with no control. Spans of one key are then alike, and an empty key is like nothing. */
  chance?: { why: Why; key: string };
  moment?: Moment;
}

/** The tables whose rows are read in a way of their own. A table lasts for as long as its lines are rows. */
export const TABLES = {
  ps: { heading: /^.{0,24}\bPID\b.{0,80}\bTIME\b/, row: / \d+:\d\d(?::\d\d)? / },
  df: { heading: /^Filesystem /, row: / \d+% |^\S+$| - / },
  slowest: { heading: /^(?:=+ s|S)lowest .*durations/, row: /^\d+\.\d+s |^\(\d+ durations|^-*$/ },
};
export type Heading = keyof typeof TABLES;

/** The key of a line that is printed only because its test was among the slowest. */
export const SLOW = '<slow>';

export interface Place {
  sample: Sample;
  rules: Rules;
  /** That of the table in which the line stands. */
  heading?: Heading;
}

interface Finder {
  pattern: RegExp | ((place: Place) => RegExp | undefined | false);
  /** The pattern is tried only on a text, and then a line of it, that matches this cheaper one. So ^ and $ need a \n beside them. */
  hint?: RegExp;
  /** Nothing, if the match is no span after all. */
  read(match: RegExpExecArray, place: Place): Omit<Span, 'start' | 'end'> | undefined;
}

const always =
  (why: Why, key = `<${why}>`): Finder['read'] =>
  () => ({ chance: { why, key } });

/** A value with no parts of its own, which only looks like chance. */
const guessed =
  (key: string): Finder['read'] =>
  (_, { rules }) =>
    rules.guess ? { chance: { why: 'pattern', key } } : {};

/** A container counts its processes from 1, so small ids repeat by luck. Larger ones vary, unless they are data. */
const SMALL_PID = 1000;

function readPid([text]: RegExpExecArray, { rules }: Place): ReturnType<Finder['read']> {
  const isSmall = Number(text.match(/\d+/)?.[0]) < SMALL_PID;
  return isSmall || rules.guess ? { chance: { why: isSmall ? 'sandbox' : 'pattern', key: '<pid>' } } : {};
}

function readTime(match: RegExpExecArray, { sample, rules }: Place): ReturnType<Finder['read']> {
  const moment = momentOf(match, sample.time);
  const { clock } = sample;
  if (!clock && rules.guess && /\d:\d\d:|\D.*\d:\d\d/.test(match[0]))
    return { chance: { why: 'pattern', key: '<time>' } };
  if (clock && (moment.elapsedMs ?? Number.NaN) <= clock.ms) return { chance: { why: 'duration', key: '<duration>' } };
  return { moment, ...(isInRun(moment, sample) && { chance: { why: 'time', key: `<time ${moment.format}>` } }) };
}

function readDuration(
  { 0: text, input, index }: RegExpExecArray,
  { sample, rules }: Place,
): Omit<Span, 'start' | 'end'> {
  if (!isMeasured(text, input.slice(Math.max(0, index - 30), index), sample, rules)) return {};
  return { chance: { why: sample.clock ? 'duration' : 'pattern', key: '<duration>' } };
}

/** The size of a file follows from its content. Controls cannot tell, as a size has few values and so repeats by luck. */
function readSize({ 0: text, input }: RegExpExecArray, { sample }: Place): ReturnType<Finder['read']> {
  const isNamed = (name: string): boolean => input.endsWith(name) || sample.command.includes(name);
  return sample.filesOfSize?.(Number(text)).some(isNamed) ? { chance: { why: 'size', key: '<size>' } } : undefined;
}

const ownPids = ({ sample: { pids = [], command } }: Place): RegExp | false =>
  pids.length > 0 && /\$\{?[$!]|jobs|pid/i.test(command) && new RegExp(`\\b(?:${pids.join('|')})\\b`, 'g');

/** Up to the processor time. The command that follows it is data. */
const PS_FIGURE = /\b(?=\d)(?<!\d:\d\d +(?!pts|tty)[^\s\d?].{0,500})\d[\d.:]*/g;

/** Where two overlap, the first wins. */
const FINDERS: Finder[] = [
  { pattern: /<noise>/g, hint: /</, read: always('noise') },
  { pattern: CURL_PROGRESS, hint: /\r/, read: always('duration', '') },
  // curl -v tells how much each packet held.
  { pattern: /(?<=^[{}] \[)\d+(?= bytes data\])/g, hint: /(?:^|\n)[{}] /, read: always('size') },
  {
    pattern: ({ heading }) => heading === 'ps' && PS_FIGURE,
    read: always('machine'),
  },
  { pattern: ({ heading }) => heading === 'df' && /(?<= )\d\S* +\d\S* +\d+%/g, read: always('machine') },
  { pattern: ({ heading }) => heading === 'slowest' && /^\(?\d.*/g, read: always('duration', SLOW) },
  { pattern: /(?<=^(?:Mem|Swap): +\S+ +)\d.*/g, hint: /(?:^|\n)(Mem|Swap):/, read: always('machine') },
  { pattern: /(?<=\b(?:Inode|Device): )\d[\w,/]*/g, hint: /Inode: /, read: always('machine') },
  {
    pattern: ({ sample }) => /\bls (?:-\w+ )*-[a-zA-Z1]*i|\bstat .*%i/.test(sample.command) && /(?<=^ *)\d{4,}\b/g,
    read: always('machine'),
  },
  { pattern: RUN_ID, hint: /\d-\d{6}-/, read: always('sandbox', '<run>') },
  { pattern: ({ rules }) => rules.names, read: always('sandbox', '<address>') },
  { pattern: UUID, hint: /-[47]/, read: guessed('<uuid>') },
  { pattern: /\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b/gi, hint: /-/, read: () => ({}) },
  // A fingerprint or a hardware address is one value, though some of its bytes read as numbers.
  { pattern: /\b[0-9a-f]{2}(?::[0-9a-f]{2}){5,}\b/gi, hint: /:..:..:..:/, read: () => ({}) },
  { pattern: /(?<=^(?:< )?etag: )\S+/gi, hint: /tag: /i, read: () => ({}) },
  { pattern: TIME, hint: /\d:\d|\d{4}|[a-z] +\d\d?(?:[,\n]|$)/, read: readTime },
  { pattern: DURATION, read: readDuration },
  { pattern: PID, hint: /pid|PID|rocess|\(node:|\/proc\/|(?:^|\n)\[|sh: /, read: readPid },
  { pattern: ownPids, read: always('sandbox', '<pid>') },
  { pattern: ({ sample }) => /\b(pgrep|pidof)\b/.test(sample.command) && /^\d+(?= \D|$)/g, read: readPid },
  { pattern: ({ sample }) => /\b(ls|wc|du|stat)\b/.test(sample.command) && /(?<!\S)\d+(?!\S)/g, read: readSize },
  { pattern: ({ rules }) => rules.guess && TEMPORARY, hint: /tmp|pytest-of-/, read: guessed('<temp>') },
  { pattern: ({ rules }) => rules.guess && POINTER, hint: /0x/, read: guessed('<pointer>') },
  { pattern: ({ rules }) => rules.guess && EPHEMERAL_PORT, hint: /\d{5}/, read: guessed('<port>') },
];

/** Returns the function that finds the spans of a line in this place, in order. */
export function spanFinder(place: Place): (line: string) => Span[] {
  const finders: (Finder & { pattern: RegExp })[] = [];
  for (const { pattern, hint, read } of FINDERS) {
    if (hint && !hint.test(place.sample.text)) continue;
    const own = typeof pattern === 'function' ? pattern(place) : pattern;
    if (own) finders.push({ pattern: own, hint, read });
  }
  return (line) => {
    const spans: Span[] = [];
    // The places of the first `marked` spans. One pattern's matches never overlap, so most lines need none of this.
    let taken: Uint8Array | undefined;
    let marked = 0;
    for (const { pattern, hint, read } of finders) {
      if (hint && !hint.test(line)) continue;
      pattern.lastIndex = 0;
      let match = pattern.exec(line);
      if (match && marked < spans.length) {
        taken ??= new Uint8Array(line.length);
        for (const { start, end } of spans.slice(marked)) taken.fill(1, start, end);
        marked = spans.length;
      }
      for (; match; match = pattern.exec(line)) {
        const [start, end] = [match.index, match.index + match[0].length];
        if (taken?.subarray(start, end).includes(1)) continue;
        const span = read(match, place);
        if (!span) continue;
        spans.push({ start, end, chance: span.chance, moment: span.moment });
      }
    }
    return spans.length > 1 ? spans.sort((a, b) => a.start - b.start) : spans;
  };
}
