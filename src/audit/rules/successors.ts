// Which assertion after an edit takes the place of which before it.

import type { Assertion } from '../code/assertions.ts';
import { without } from '../code/source.ts';
import { literalsOf, spell, type Token } from '../code/tokens.ts';

export const meaning = (each: Assertion, tokens: (side: Token[]) => string = spell): string =>
  [
    tokens(each.subject),
    each.comparison,
    each.expected.length > 0 ? '' : each.matcher.replace(/^(ok|true)$/, 'truthy').replace(/^false$/, 'falsy'),
    each.negated,
    tokens(each.expected),
    each.tolerance,
  ].join('|');

export const valuesOf = ({ subject, expected }: Assertion): string[] => literalsOf([...subject, ...expected]);

/** What only one side has. Of several that mean the same, those that are written alike and in one place are paired first. */
export function unmatched(before: Assertion[], after: Assertion[]): [gone: Assertion[], come: Assertion[]] {
  const asWritten = (each: Assertion): string => spell(each.tokens);
  const keys = [(each: Assertion): string => `${each.within?.opening} ${asWritten(each)}`, asWritten, meaning];
  return keys.reduce<[Assertion[], Assertion[]]>(
    ([old, fresh], key) => [without(old, fresh, key), without(fresh, old, key)],
    [before, after],
  );
}

const shareAWord = (a: Token[], b: Token[]): boolean =>
  a.some(({ kind, text }) => kind !== 'mark' && b.some((other) => other.text === text));

const isSameFunction = (a: Assertion, b: Assertion): boolean =>
  a.path === b.path && a.within !== undefined && a.within.opening === b.within?.opening;

/** Lines that came or went further up do not part two assertions of one function. */
function linesBetween(a: Assertion, b: Assertion): number {
  if (a.path !== b.path) return Number.POSITIVE_INFINITY;
  const inFile = Math.abs(a.line - b.line);
  return isSameFunction(a, b) ? Math.min(inFile, Math.abs((a.within?.offset ?? 0) - (b.within?.offset ?? 0))) : inFile;
}

const isSameCheck = (a: Assertion, b: Assertion): boolean =>
  meaning({ ...a, subject: [] }) === meaning({ ...b, subject: [] });

type Succession = (old: Assertion, fresh: Assertion) => boolean;

/** Ways in which a new assertion can be the successor of an old one, the surest first. */
const ANYWHERE: Succession[] = [
  (old, fresh) => spell(old.subject) === spell(fresh.subject) && spell(old.expected) === spell(fresh.expected),
  (old, fresh) => spell(old.subject) === spell(fresh.subject),
  (old, fresh) => old.expected.length > 0 && spell(old.expected) === spell(fresh.expected),
  (old, fresh) => linesBetween(old, fresh) < 4 && shareAWord(old.subject, fresh.subject),
  (old, fresh) => linesBetween(old, fresh) < 2,
];

/** These hold only inside one function. */
const IN_ONE_FUNCTION: Succession[] = [
  (old, fresh) =>
    old.comparison === fresh.comparison &&
    valuesOf(old).length > 1 &&
    String(valuesOf(old)) === String(valuesOf(fresh)),
  // A value got a name of its own, or lost it.
  (old, fresh) => isSameCheck(old, fresh) && (old.subject.length === 1) !== (fresh.subject.length === 1),
  (old, fresh) => isSameCheck(old, fresh) && old.subject.length > 1 && old.subject[0]?.text === fresh.subject[0]?.text,
];

const inOneFunction =
  (succeeds: Succession): Succession =>
  (old, fresh) =>
    isSameFunction(old, fresh) && succeeds(old, fresh);

const SUCCESSIONS = [
  ...ANYWHERE.slice(0, 1),
  ...[...ANYWHERE.slice(1, 3), ...IN_ONE_FUNCTION].map(inOneFunction),
  ...ANYWHERE.slice(1),
];

/** Past this many pairs, only what is certain is paired. */
const MAX_PAIRS = 250_000;

/** Each old assertion with the new one that took its place, if any did. */
export function successorsOf(removed: Assertion[], come: Assertion[]): Map<Assertion, Assertion> {
  const [pairs, added] = [new Map<Assertion, Assertion>(), new Set(come)];
  for (const succeeds of removed.length * come.length < MAX_PAIRS ? SUCCESSIONS : [])
    for (const old of removed) {
      const candidates = pairs.has(old) ? [] : [...added].filter((each) => succeeds(old, each));
      const fresh = candidates.find((each) => linesBetween(old, each) === 0) ?? candidates[0];
      if (fresh && added.delete(fresh)) pairs.set(old, fresh);
    }
  return pairs;
}
