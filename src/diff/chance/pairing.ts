// Which line of one text is which line of another, in whatever order they come, and which token is which.

import { diffArrays } from 'diff';
import { align, likeness } from '../align.ts';
import { isFigure, type Line, type Token } from './lines.ts';

/** Past this many pairs of unplaced lines, only those at the same place are tried. */
const MAX_TRIED = 40_000;
const SIMILAR = 0.6;
const MAX_TOKEN_EDITS = 1000;

const wordsOf = (key: string): string[] => key.split(' ');

/** A blank for each token that may hold another value in the other text. */
function shapeOf(tokens: Token[], known: Set<string>): string[] {
  return tokens.map((token) => (token.kind !== 'mark' && (isFigure(token) || !known.has(token.key)) ? '#' : token.key));
}

const vocabularyOf = (tokens: Token[]): Set<string> => new Set(tokens.map(({ key }) => key));

/** Whether a column tells the rows apart: both texts have its values, if in another order. */
function namesRows(base: string[], other: string[]): boolean {
  const left = new Map<string, number>();
  for (const value of base) left.set(value, (left.get(value) ?? 0) + 1);
  const isDistinct = left.size >= base.length / 2;
  const shared = other.filter((value) => Number(left.set(value, (left.get(value) ?? 0) - 1).get(value)) >= 0).length;
  return shared >= Math.max(base.length, other.length) * (isDistinct ? 0.8 : 1);
}

/** For each line of `base`, its place in `other`, where it has one. */
export function pairLines(base: Line[], other: Line[]): (number | undefined)[] {
  const partners: (number | undefined)[] = base.map(() => undefined);
  const taken = new Set<number>();
  const pair = (i: number | undefined, j: number | undefined): void => {
    if (i === undefined || j === undefined) return;
    partners[i] = j;
    taken.add(j);
  };
  const shorter = Math.min(base.length, other.length);
  let head = 0;
  for (; head < shorter && base[head]?.text === other[head]?.text; head++) pair(head, head);
  for (let back = 1; head + back <= shorter && base.at(-back)?.text === other.at(-back)?.text; back++)
    pair(base.length - back, other.length - back);

  type Rows = [base: number[], other: number[]];
  const open = ([inBase, inOther]: Rows): Rows => [
    inBase.filter((i) => partners[i] === undefined),
    inOther.filter((j) => !taken.has(j)),
  ];
  const lineAt = (side: number, at: number): Line => (side === 0 ? base : other)[at] as Line;
  const groups = (rows: Rows, nameOf: (side: number, at: number) => unknown): Rows[] => {
    const others = Map.groupBy(rows[1], (j) => nameOf(1, j));
    return [...Map.groupBy(rows[0], (i) => nameOf(0, i))].map(([name, own]) => [own, others.get(name) ?? []]);
  };
  const inOrder = ([inBase, inOther]: Rows): void => {
    const keys = (side: number, rows: number[]): string[] => rows.map((at) => lineAt(side, at).key);
    if (inBase.length === inOther.length) for (const [at, i] of inBase.entries()) pair(i, inOther[at]);
    else
      for (const [i, j] of align(keys(0, inBase), keys(1, inOther), wordsOf)) pair(inBase[i ?? -1], inOther[j ?? -1]);
  };

  // Test runners print a test's time only from some threshold on.
  const untimed = (side: number, at: number): string => lineAt(side, at).masked.replace(/ \(?<duration>\)?\r?$/, '');
  for (const [[i, ...own], [j, ...others]] of groups(open([[...base.keys()], [...other.keys()]]), untimed))
    if (own.length + others.length === 0 && base[i ?? -1]?.isTimed !== other[j ?? -1]?.isTimed) pair(i, j);

  // Lines of one shape are the rows of a table. They are paired by the columns that name them, and else in order.
  const middle = open([[...base.keys()], [...other.keys()]]);
  const known = middle.map((rows, side) => vocabularyOf(rows.flatMap((at) => lineAt(side, at).tokens)));
  const shapeAt = (side: number, at: number): string =>
    shapeOf(lineAt(side, at).tokens, known[1 - side] as Set<string>).join(' ');
  for (const rows of groups(middle, shapeAt)) {
    const cell = (side: number, at: number, column: number): string => lineAt(side, at).tokens[column]?.key ?? '';
    const cells = (side: 0 | 1, column: number): string[] => rows[side].map((at) => cell(side, at, column));
    const columns = rows[0].length + rows[1].length > 2 ? [...lineAt(0, rows[0][0] as number).tokens.keys()] : [];
    const naming = columns.filter((column) => namesRows(cells(0, column), cells(1, column)));
    groups(rows, (side, at) => naming.map((column) => cell(side, at, column)).join(' ')).forEach(inOrder);
    inOrder(open(rows));
  }

  const [restBase, restOther] = open(middle);
  if (restBase.length * restOther.length <= MAX_TRIED) {
    const vocabularies = restOther.map((j) => vocabularyOf(lineAt(1, j).tokens));
    const scored = restBase.flatMap((i) => {
      const own = vocabularyOf(lineAt(0, i).tokens);
      return restOther.map((j, at) => ({ i, j, score: likeness(own, vocabularies[at] as Set<string>) }));
    });
    for (const { i, j } of scored.filter(({ score }) => score >= SIMILAR).sort((x, y) => y.score - x.score))
      if (partners[i] === undefined && !taken.has(j)) pair(i, j);
  }

  // What is left is paired only where it follows the same line in both.
  let [lastOfBase, lastOfOther] = [-1, -1];
  const follows = [
    partners.map((j) => {
      lastOfBase = j ?? lastOfBase;
      return lastOfBase;
    }),
    other.map((_, j) => {
      if (taken.has(j)) lastOfOther = j;
      return lastOfOther;
    }),
  ];
  groups(open(middle), (side, at) => follows[side]?.[at]).forEach(inOrder);
  return partners;
}

/** The stretches of `base`, as lists of its lines, that `other` has in another order. */
export function shuffles(base: Line[], partners: (number | undefined)[], counts: (at: number) => boolean): number[][] {
  // Of equal lines, such as empty ones, nobody can say which is which.
  const copies = Map.groupBy(base, ({ text }) => text);
  const isTold = (at: number): boolean => (copies.get(base[at]?.text ?? '')?.length ?? 0) === 1;
  const paired = [...base.keys()].filter((at) => partners[at] !== undefined && counts(at));
  const isComplete = paired.length === base.length && paired.every((at) => Number(partners[at]) < base.length);
  const rows = isComplete ? paired : paired.filter(isTold);
  const sorted = rows.map((at) => Number(partners[at])).sort((x, y) => x - y);
  const stretches: number[][] = [];
  let [start, highest] = [0, -1];
  for (const [index, at] of rows.entries()) {
    highest = Math.max(highest, Number(partners[at]));
    if (highest !== sorted[index]) continue;
    if (index > start) stretches.push(rows.slice(start, index + 1));
    start = index + 1;
  }
  return stretches;
}

/** Tokens `from` to `to` of a line, and what the other line has in their place. Mostly, that is one for one. */
export interface Match {
  from: number;
  to: number;
  tokens: Token[];
}

export const isOneForOne = ({ from, to, tokens }: Match): boolean => to - from === 1 && tokens.length === 1;

export function matchTokens(base: Token[], other: Token[]): Match[] {
  const fits = (token: Token, at: number): boolean =>
    token.key === other[at]?.key || (token.kind !== 'mark' && other[at]?.kind !== 'mark');
  const oneForOne = (from: number, tokens: Token[]): Match[] =>
    tokens.map((token, at) => ({ from: from + at, to: from + at + 1, tokens: [token] }));
  if (base.length === other.length && base.every(fits)) return oneForOne(0, other);
  const parts = diffArrays(shapeOf(base, vocabularyOf(other)), shapeOf(other, vocabularyOf(base)), {
    maxEditLength: MAX_TOKEN_EDITS,
  });
  if (!parts) return [{ from: 0, to: base.length, tokens: other }];
  const matches: Match[] = [];
  let [i, j] = [0, 0];
  let open: Match | undefined;
  for (const { added, removed, count } of parts) {
    const tokens = removed ? [] : other.slice(j, j + count);
    const to = added ? i : i + count;
    if (!added && !removed) {
      for (const match of oneForOne(i, tokens)) matches.push(match);
      open = undefined;
    } else if (open) Object.assign(open, { to, tokens: open.tokens.concat(tokens) });
    else {
      open = { from: i, to, tokens };
      matches.push(open);
    }
    [i, j] = [to, j + tokens.length];
  }
  return matches;
}
