import type { Rules, Sample } from './sample.ts';

const NUMBER = String.raw`\d{1,12}(?:\.\d+)?(?:e-\d+)?`;

export const DURATION = new RegExp(
  [
    // "404s" and "500s" are status codes in the plural.
    String.raw`(?<![\w.])(?![45]\d\ds\b)(?:\d+h ?)?(?:\d+m ?)?${NUMBER} ?(?:[nuµμm]?s|secs?|(?:milli)?seconds?|mins?|minutes?)\b(?![-'])`,
    String.raw`(?<=\()${NUMBER}m(?=\))`,
    String.raw`(?<=\b(?:[dD]uration|[eE]lapsed|took|latency|uptime)(?:_?(?:[mM]s|s|[sS]econds|[tT]ime))?"?[:= ] ?"?)${NUMBER}(?![\w.]| [a-z])`,
    String.raw`(?<=\b(?:[tT]ime(?:_\w{1,20})?|real|user|sys)"?[:= ] ?"?(?:\d+\.\d+\.\.)?)(?:\d+\.\d+|0(?![\w.:]))`,
  ].join('|'),
  'g',
);

/** What comes before a duration that somebody chose. */
const SETTING =
  /(?:timeout|ttl|lifetime|expir|retry|interval|delay|max-?age|limit|valid|every|after)\w*["']?(?:\s*[:=|]\s*["']?| (?:of |in |after |for |is )?)$/i;

function unitMs(unit: string): number {
  if (/^(ms|milli)/i.test(unit)) return 1;
  return { n: 1e-6, u: 1e-3, µ: 1e-3, μ: 1e-3, s: 1000, m: 60_000, h: 3_600_000 }[unit[0] ?? ''] ?? Number.NaN;
}

function lengthOf(text: string, before: string): number {
  // Of a bare number, only the label or a fraction says that it was measured. Zero is zero in any unit.
  const bare = /ms\W*$/i.test(before) || /\.\d\d|^0$/.test(text) ? 1 : Number.NaN;
  let ms = 0;
  for (const [, number, unit] of text.matchAll(/([\d.]+(?:e-\d+)?) ?([a-zµμ]*)/g))
    ms += Number(number) * (unit ? unitMs(unit) : bare);
  return ms;
}

/** Whether a duration can be the measure of something that happened in its own step. `before` leads up to it. */
export function isMeasured(text: string, before: string, { clock }: Sample, { guess }: Rules): boolean {
  if (!clock) return guess;
  if (SETTING.test(before) && !(guess && /\.\d\d/.test(text))) return false;
  const ms = lengthOf(text, before);
  // Sums over parallel workers exceed the step, and a log tells of earlier steps. Only a control can be sure of those.
  return ms <= clock.ms + 1 || (guess && (text.includes('.') || !(ms > clock.run[1] - clock.run[0])));
}
