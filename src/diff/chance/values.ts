// Whether one value of the recording could have come from the same chance as those of the replays.

import type { Token } from './lines.ts';
import type { Sample, Why } from './sample.ts';
import { followClock, isCoarse } from './times.ts';

export type Reading = [Token, Sample];

const NOTHING = /^(null|nil|none|undefined|nan|true|false|0{8}[-0]+)$/i;

const MAX_JITTER = 2;
const FAR = 500;

const isNumber = (text: string): boolean => /^[-+]?[\d.,]+(e[-+]?\d+)?$/.test(text);
const partsOf = ({ text, kind }: Token): string[] =>
  (kind === 'word' && !isNumber(text) && text.match(/\d+\.\d+(?![\d.])\w*|[\p{L}\p{N}]+/gu)) || [];

/** A large whole number that is off by one now and then, as a lifetime in milliseconds is, has no chance to be far off. */
function isPastJitter({ text }: Token, others: Token[]): boolean {
  const numbers = others.map((other) => Number(other.text));
  const [least, most] = [Math.min(...numbers), Math.max(...numbers)];
  const isJitter = numbers.every(Number.isSafeInteger) && most - least <= MAX_JITTER && least >= FAR;
  return isJitter && Math.abs(Number(text) - least) >= FAR;
}

/** A value that varies can still have changed: in a part that is steady, or into another kind of value. */
function isOfKind(token: Token, others: Token[]): boolean {
  const [first = [], ...rest] = others.map(partsOf);
  const own = partsOf(token);
  if (first.some((part) => rest.every((parts) => parts.includes(part)) && !own.includes(part))) return false;
  if (others.every(({ text }) => isNumber(text))) return /\d/.test(token.text) && !isPastJitter(token, others);
  if (NOTHING.test(token.text)) return others.some(({ text }) => !/\d/.test(text));
  if (own.some((part) => NOTHING.test(part) && ![first, ...rest].some((parts) => parts.includes(part)))) return false;
  if (others.every(({ text }) => /^[\da-f]{6,}$/.test(text)) && !/^[\da-f]+$/.test(token.text)) return false;
  const lengths = others.map(({ text }) => text.length);
  const [shortest, longest] = [Math.min(...lengths), Math.max(...lengths)];
  // An id of a fixed length may lose a leading zero or two, but not a quarter of itself.
  const full = Math.max(longest, token.text.length);
  if (shortest === longest && shortest >= 12 && Math.abs(token.text.length - longest) >= full / 4) return false;
  return shortest < 8 || (token.text.length > shortest / 2 && token.text.length < longest * 2);
}

/** Why a value that differs from the first replay's is chance, if it is. With one replay alone, `guess` decides. */
export function whyChance(recorded: Reading, replays: Reading[], guess: boolean): Why | undefined {
  const tokens = replays.map(([token]) => token);
  const varies = tokens.some(({ text }) => text !== tokens[0]?.text);
  const follow = (readings: Reading[]): boolean =>
    followClock(
      readings.map(([{ moment }, sample]) => [moment, sample]),
      guess,
    );
  const { moment } = recorded[0];
  // A date or a minute is the same in replays that follow one another, though it follows the clock.
  const canTell = guess || varies || (replays.length > 1 && moment !== undefined && isCoarse(moment));
  if (moment && canTell && follow([recorded, ...replays])) return 'time';
  if (!varies) return undefined;
  const areOfRun = tokens.every(({ why }) => why === 'time');
  if (tokens.every((token) => token.moment) && (areOfRun || follow(replays))) return undefined;
  return isOfKind(recorded[0], tokens) ? 'varies' : undefined;
}
