// A line whose members come in any order, as those of a printed set or of an Allow header do.

import { isFigure, type Token } from './lines.ts';

/** What stands between two separators. It moves as a whole, so a name keeps its value. */
interface Member {
  /** Tokens, and the members inside each pair of brackets. */
  items: (Token | Member[])[];
  /** Neither tells the order of what is in brackets. `shape` has a blank for each figure. */
  name: string;
  shape: string;
}

const MAX_DEPTH = 12;
const isOneOf = (marks: string, item: Token | Member[] | undefined): boolean =>
  item !== undefined && !Array.isArray(item) && item.text.length === 1 && marks.includes(item.text);

function memberOf(items: Member['items']): Member {
  const label = (kind: 'name' | 'shape'): string =>
    items
      .map((item) => {
        if (!Array.isArray(item)) return kind === 'shape' && isFigure(item) ? '#' : item.key;
        return item.map((member) => member[kind]).sort();
      })
      .join(' ');
  return { items, name: label('name'), shape: label('shape') };
}

function split(items: Member['items'], atSpaces: boolean): Member[] {
  const members: Member['items'][] = [];
  for (const [at, item] of items.entries()) {
    const isSpaced = atSpaces && !Array.isArray(item) && item.gap !== '';
    const isEnd = !Array.isArray(item) && item.text === '';
    if (at === 0 || isSpaced || isEnd || isOneOf(',;&', item) || isOneOf(',;&', items[at - 1])) members.push([]);
    members.at(-1)?.push(item);
  }
  return members.map(memberOf);
}

function membersOf(tokens: Token[]): Member[] {
  let at = 0;
  const read = (depth: number): Member[] => {
    const items: Member['items'] = [];
    for (let token = tokens[at]; token && !(depth > 0 && isOneOf(')]}', token)); token = tokens[at]) {
      items.push(token);
      at++;
      if (depth >= MAX_DEPTH || !isOneOf('([{', token)) continue;
      items.push(read(depth + 1));
      items.push(...tokens.slice(at, ++at));
    }
    return split(items, depth === 0 || !items.some((item) => isOneOf(',', item)));
  };
  return read(0);
}

function twinsBy(kind: 'name' | 'shape', base: Member[], other: Member[]): (Member | undefined)[] {
  const piles = Map.groupBy(other.toReversed(), (member) => member[kind]);
  return base.map((member) => piles.get(member[kind])?.pop());
}

/** Among figures that vary, some meet again in other places by luck. So they count only where all of them do. */
function inOrderOf(base: Member[], other: Member[]): Token[] {
  const exact = twinsBy('name', base, other);
  const twins = exact.includes(undefined) ? twinsBy('shape', base, other) : exact;
  const used = new Set(twins);
  const left = other.filter((member) => !used.has(member)).reverse();
  const ordered = base.length === other.length ? twins.map((twin) => twin ?? (left.pop() as Member)) : other;
  return ordered.flatMap(({ items }, at) =>
    items.flatMap((item, place) => {
      const counterpart = base[at]?.items[place];
      return Array.isArray(item) ? inOrderOf(Array.isArray(counterpart) ? counterpart : [], item) : item;
    }),
  );
}

/** The tokens of `other`, with its members in the order of `base`. Undefined when no member has moved. */
export function rearranged(base: Token[], other: Token[]): Token[] | undefined {
  if (base.length !== other.length) return undefined;
  const displaced = other.filter(({ key }, at) => key !== base[at]?.key);
  const missing = new Set(base.flatMap(({ key }, at) => (key === other[at]?.key ? [] : key)));
  if (!displaced.some(({ key }) => missing.has(key))) return undefined;
  const moved = inOrderOf(membersOf(base), membersOf(other));
  if (moved.every((token, at) => token === other[at])) return undefined;
  return moved.map((token, at) => ({ ...token, gap: base[at]?.gap ?? '' }));
}
