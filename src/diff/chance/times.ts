// Dates and times in a text, and how they stand to the clock of their run.

import type { Sample, Window } from './sample.ts';

const MONTHS = 'Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec'.split(' ');
const MONTH = `(?:${MONTHS.join('|')})[a-z]{0,6}`;
const WEEKDAY = '(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]{0,6},? )?';
const DATE = [
  String.raw`\d{4}[-/]\d\d[-/]\d\d`,
  String.raw`\d\d?[/.]\d\d?[/.]\d{4}`,
  String.raw`${WEEKDAY}\d\d?[-/ ]${MONTH}[-/ ]\d{4}`,
  String.raw`${WEEKDAY}${MONTH} +\d\d?(?:,? \d{4})?(?!\d)`,
].join('|');
const CLOCK = String.raw`\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s[AP]M)?`;
const NAME_CLOCK = String.raw`\d\d[-_]\d\d[-_]\d\d(?:[-_.]\d{3})?`;
const ZONE = String.raw`Z| ?(?:GMT|UTC)?[+-](?:0\d|1[0-4])(?::?[0134][05])?(?![:\d])| (?:UTC|[A-Z]{2,3}T)`;

export const TIME = new RegExp(
  String.raw`(?<![A-Za-z\d])(?:(?<date>${DATE})(?:(?:,? +|[-T_:]| at )(?<clock>${CLOCK}|${NAME_CLOCK})(?<zone>${ZONE})?(?<year> 20\d\d)?)?` +
    String.raw`|(?<![:.])(?<bare>${CLOCK})(?!:\d)(?<bareZone> (?:UTC|[A-Z]{2,3}T))?` +
    String.raw`|(?<!\.)(?<compact>20\d\d[01]\d[0-3]\d(?:[-T_]?[0-2]\d[0-5]\d[0-5]\d)?)Z?` +
    String.raw`|(?<=datetime\()(?<tuple>\d{4}(?:, \d\d?){4,5})(?:, \d{1,6})?` +
    String.raw`|(?<!\d\.)(?<epoch>[12]\d{9})(?:\d{3}){0,3}(?:\.\d+)?)(?![A-Za-z\d])`,
  'g',
);

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
/** How far a container's clock may be from the host's. */
const SLACK_MS = 1000;

export interface Moment {
  ms: number;
  /** A day for a date, a minute or a second for a time. */
  resolution: number;
  /** Its way of writing, with its time zone. */
  format: string;
  /** What it is as a stopwatch's reading, such as 0:01:05. */
  elapsedMs?: number;
}

const nearest = (candidates: number[], time: number): number =>
  candidates.filter(Number.isFinite).sort((a, b) => Math.abs(a - time) - Math.abs(b - time))[0] ?? Number.NaN;

/** The days that a date can mean: it may lack its year, or have day and month in either order. */
function daysOf(date: string, time: number): number[] {
  const numbers = date.match(/\d+/g)?.map(Number) ?? [];
  const year = numbers.find((number) => number > 999);
  const [first = 1, second = 1] = numbers.filter((number) => number !== year);
  const month = MONTHS.findIndex((name) => date.includes(name));
  const own = new Date(time).getUTCFullYear();
  return (year ? [year] : [own - 1, own, own + 1]).flatMap((each) =>
    month >= 0
      ? [Date.UTC(each, month, first)]
      : [Date.UTC(each, first - 1, second), ...(numbers[0] === year ? [] : [Date.UTC(each, second - 1, first)])],
  );
}

function offsetOf(zone: string): number {
  const [, sign, hours = 0, minutes = 0] = zone.match(/([+-])(\d\d):?(\d\d)?/) ?? [];
  return (sign === '-' ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE);
}

/** Reads a match of TIME. Without an offset, a time is taken for UTC; what it leaves open is taken near `time`. */
export function momentOf({ 0: text, groups = {} }: RegExpExecArray, time: number): Moment {
  const { epoch, tuple, compact, bare, year = '', bareZone = '', zone = bareZone } = groups;
  if (epoch) return { ms: Number(epoch) * SECOND, resolution: SECOND, format: `epoch ${text.search(/\.|$/)}` };
  if (tuple) {
    const [own = 0, month = 1, ...rest] = tuple.split(', ').map(Number);
    return { ms: Date.UTC(own, month - 1, ...rest), resolution: SECOND, format: 'tuple' };
  }
  const date = compact?.replace(/(....)(..)(..).*/, '$1-$2-$3') ?? groups.date;
  const clock = compact?.slice(8).match(/\d\d/g)?.join(':') ?? groups.clock ?? bare ?? '';
  const [hours = 0, minutes = 0, seconds] = clock.match(/\d+/g)?.map(Number) ?? [];
  const hour = /[AP]M/.test(clock) ? (hours % 12) + (clock.endsWith('PM') ? 12 : 0) : hours;
  const inDay = hour * HOUR + minutes * MINUTE + (seconds ?? 0) * SECOND;
  const today = time - (time % DAY);
  const days = date ? daysOf(date + year, time) : [today - DAY, today, today + DAY];
  const shape = text.replace(zone, '').replace(/(?<=:\d\d)[.,]\d+/, '');
  return {
    ms: nearest(
      days.map((day) => day + inDay - offsetOf(zone)),
      time,
    ),
    resolution: !clock ? DAY : seconds === undefined ? MINUTE : SECOND,
    format: shape.replace(/[A-Za-z]+/g, 'a').replace(/ *\d+/g, '0') + zone,
    elapsedMs: bare ? (seconds === undefined ? inDay / 60 : inDay) : undefined,
  };
}

/** How far a moment can be ahead of a clock that was read within the window. */
function leadOver({ ms, resolution }: Moment, [from, to]: Window): Window {
  const shown = (time: number): number => Math.floor(time / resolution) * resolution;
  return [ms - shown(to + SLACK_MS), ms - shown(from - SLACK_MS)];
}

export function isInRun(moment: Moment, { clock, time }: Sample): boolean {
  const [least, most] = leadOver(moment, clock?.run ?? [time - 2 * DAY, time + 2 * DAY]);
  return least <= 0 && most >= 0;
}

export const isCoarse = ({ resolution }: Moment): boolean => resolution > SECOND;

/**
 * Whether the moments are all "now, plus one fixed span", as an expiry is. "Now" is in the same step of each run or,
 * `loosely`, anywhere in it.
 */
export function followClock(readings: [Moment | undefined, Sample][], loosely = false): boolean {
  const leads = readings.map(([moment, { clock }]) =>
    moment && clock && moment.format === readings[0]?.[0]?.format
      ? (loosely ? [clock.run] : clock.windows()).map((window) => leadOver(moment, window))
      : [],
  );
  const meetAt = (at: number): boolean => {
    const ranges = leads.map((each) => each.at(at) ?? ([1, -1] as Window));
    return (
      ranges.every(([least, most]) => least <= most) &&
      Math.max(...ranges.map(([least]) => least)) <= Math.min(...ranges.map(([, most]) => most))
    );
  };
  return meetAt(-1) || (leads[0] ?? []).some((_, at) => meetAt(at));
}
