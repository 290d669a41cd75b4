// The shapes of assertion that several languages share.

import {
  afterGroup,
  afterStatement,
  inside,
  isConstant,
  isOpening,
  spell,
  splitAt,
  type Token,
} from '../code/tokens.ts';

export interface Parts {
  subject: Token[];
  matcher: string;
  expected: Token[];
  negated?: boolean;
  /** How far off the value may be. */
  tolerance?: number;
}

export interface FoundAssertion {
  parts: Parts | undefined;
  /** Its first token, where the subject stands before the word that marks it. */
  start?: number;
  /** The index after it. */
  end: number;
}

/** In which order a framework's `assertEqual` takes its arguments. */
type Order = 'subject-first' | 'expected-first';

export const argumentsAt = (tokens: Token[], open: number): Token[][] => splitAt(inside(tokens, open), ',');

const bare = (tokens: Token[]): Token[] =>
  tokens[0]?.text === '(' && afterGroup(tokens, 0) === tokens.length ? bare(tokens.slice(1, -1)) : tokens;
export const numberIn = (tokens: Token[] | undefined): number =>
  Number(tokens?.findLast(({ kind }) => kind === 'number')?.text);

/** The brackets of `Read<bool>(x)` compare nothing. */
const GENERIC_CALL = /\w < [\w ,.?[\]<>]{1,200} > \(/;
const FLIPPED: Record<string, string> = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' };

/** `list.contains(item)` says what the matcher of that name says. */
function fromMembership(tokens: Token[], negated: boolean): Parts | undefined {
  const at = tokens.findLastIndex(
    ({ text }, index) => /^(contains|includes|(start|end)s_?with)$/i.test(text) && tokens[index - 1]?.text === '.',
  );
  if (at < 0 || tokens[at + 1]?.text !== '(' || afterGroup(tokens, at + 1) < tokens.length) return undefined;
  return {
    subject: tokens.slice(0, at - 1),
    matcher: tokens[at]?.text ?? '',
    expected: inside(tokens, at + 1),
    negated,
  };
}

/** A plain condition that must hold or, with `fails`, one under which the test fails. */
export function fromCondition(condition: Token[], fails = false): Parts {
  const tokens = bare(condition);
  const isCompound = splitAt(tokens, 'or', 'and', '||', '&&').length > 1;
  for (const operator of isCompound ? [] : ['===', '!==', '==', '!=', '>=', '<=', '>', '<', 'in', 'is']) {
    const sides = splitAt(tokens, operator);
    // In `a == b == 5`, the last pair says what is expected.
    const [left, right, more] = operator === '==' ? sides.slice(-2) : sides;
    if (!left || !right || more || (/^[<>]$/.test(operator) && GENERIC_CALL.test(spell(tokens)))) continue;
    const hasNot = left.at(-1)?.text === 'not' || right[0]?.text === 'not';
    const [a, b] = [left, right].map((side) => side.filter(({ text }) => text !== 'not')) as [Token[], Token[]];
    if (FLIPPED[operator]) return { subject: a, matcher: fails ? (FLIPPED[operator] ?? '') : operator, expected: b };
    const negated = (hasNot || operator.startsWith('!')) !== fails;
    const [subject, expected] = operator === 'in' || (isConstant(a) && !isConstant(b)) ? [b, a] : [a, b];
    const approx = expected.findIndex(({ text }) => text === 'approx');
    if (approx < 0) return { subject, matcher: operator === 'in' ? 'in' : '==', expected, negated };
    const [value = [], slack] = splitAt(inside(expected, approx + 1), ',');
    return { subject, matcher: 'approx', expected: value, negated, tolerance: slack ? numberIn(slack) : 1e-6 };
  }
  const hasNot = !isCompound && (tokens[0]?.text === '!' || tokens[0]?.text === 'not');
  const subject = tokens.slice(hasNot ? 1 : 0);
  const call = subject.findIndex(({ text }) => text === '(');
  const [first, second] = splitAt(inside(subject, call), ',');
  const name = subject[call - 1]?.text ?? '';
  if (first && second && /^(isinstance|DeepEqual|Equal|Contains|Is)$/.test(name))
    return { subject: first, matcher: name, expected: second, negated: hasNot !== fails };
  const asked = isCompound ? undefined : fromMembership(subject, hasNot !== fails);
  return asked ?? { subject, matcher: hasNot === fails ? 'truthy' : 'falsy', expected: [] };
}

/** `expect(subject).not.toBe(expected)`, `expect(subject).to eq expected` and `assertThat(subject).isEqualTo(expected)`. */
export function fromChain(subject: Token[], chain: Token[]): Parts | undefined {
  const words: string[] = [];
  let at = 0;
  for (; chain[at]?.kind === 'word' || chain[at]?.text === '.'; at++) {
    const isArgument =
      chain[at - 1]?.kind === 'word' &&
      chain[at]?.kind === 'word' &&
      !/^(to|not_to|to_not|should|should_not)$/.test(words.at(-1) ?? '');
    if (isArgument) break;
    if (chain[at]?.kind === 'word') words.push(chain[at]?.text ?? '');
  }
  const matcher = words.at(-1);
  if (!matcher) return undefined;
  const negated = words.some((word) => /^not$|not_to|to_not|should_not/.test(word));
  const [rest = []] = splitAt(chain.slice(at), 'if', 'unless', 'catch');
  const operator = rest[0]?.text ?? '';
  if (FLIPPED[operator] || operator === '==') return { subject, matcher: operator, expected: rest.slice(1), negated };
  const given = splitAt(operator === '(' ? inside(rest, 0) : rest, ',').filter(
    (argument) => !/^\{ timeout : \S+ \}$/.test(spell(argument)),
  );
  const answer = `${matcher} ${spell(given.flat())}`.match(
    /^(?:is|toBe|toEqual|isEqualTo) ?(true|truthy|false|falsy) ?$/i,
  )?.[1];
  const asked = answer && fromMembership(subject, /^f/i.test(answer) !== negated);
  if (asked) return asked;
  if (matcher === 'be_within')
    return {
      subject,
      matcher,
      negated,
      expected: bare(rest.slice(afterGroup(rest, 0) + 2)),
      tolerance: numberIn(given[0]),
    };
  if (matcher === 'toBeCloseTo')
    return {
      subject,
      matcher,
      negated,
      expected: given[0] ?? [],
      tolerance: 10 ** -(given[1] ? numberIn(given[1]) : 2),
    };
  return {
    subject,
    matcher,
    negated,
    expected: [
      ...given.flat(),
      ...(operator === '(' ? rest.slice(afterGroup(rest, 0)).filter(({ text }) => text !== '.') : []),
    ],
  };
}

/** `assertEqual(a, b)`, `assert.ok(a)`, `require.Equal(t, a, b)` and `assertEquals(expected, actual)`. */
export function fromCall(matcher: string, args: Token[][], order: Order): Parts {
  const [first = [], second = [], third] = args;
  if (/^(assert_?)?(|ok|true|false)$/i.test(matcher)) return fromCondition(first, /false/i.test(matcher));
  if (/(null|nil|none|empty|noerror|^error)$/i.test(matcher)) return { subject: first, matcher, expected: [] };
  if (/raise|warns/i.test(matcher)) return { subject: [], matcher, expected: args.flat() };
  const isExpectedFirst =
    /In$/.test(matcher) || (order === 'expected-first' && /equal|same|throws|delta/i.test(matcher));
  const isSwapped =
    isConstant(first) !== isConstant(second) && /equal|same/i.test(matcher) ? isConstant(first) : isExpectedFirst;
  const [subject, expected] = isSwapped ? [second, first] : [first, second];
  if (/almost/i.test(matcher))
    return {
      subject,
      matcher,
      expected,
      tolerance: third?.[0]?.text === 'delta' ? numberIn(third) : 10 ** -(third ? numberIn(third) : 7),
    };
  const isDelta = third?.[0]?.kind === 'number';
  return { subject, matcher: isDelta ? 'close' : matcher, expected, ...(isDelta && { tolerance: numberIn(third) }) };
}

/** A row of a table of cases, whose last cell is taken for the answer. */
export function fromRow(tokens: Token[], open: number): FoundAssertion {
  const cells = argumentsAt(tokens, open).filter(([, second]) => second?.text !== '=');
  const parts = {
    subject: [...tokens.slice(open - 1, open), ...cells.slice(0, -1).flat()],
    matcher: 'equal',
    expected: cells.at(-1) ?? [],
  };
  return { parts, end: afterGroup(tokens, open) };
}

/** The statement `assert condition`, with a message after `separator`. */
export function keywordAssertion(tokens: Token[], at: number, separator: string): FoundAssertion {
  const end = afterStatement(tokens, at);
  return { parts: fromCondition(splitAt(tokens.slice(at + 1, end), separator)[0] ?? []), end };
}

/** A call whose name says that it asserts. */
export function namedAssertion(tokens: Token[], at: number, order: Order): FoundAssertion | undefined {
  const text = (offset: number): string => tokens[at + offset]?.text ?? '';
  const word = text(0);
  if (!/^(assert|expect$|refute|raises$|warns$|verify$)/.test(word) || /^assert(ions?|All|Softly)$/.test(word))
    return undefined;
  const open = text(1) === '.' ? 3 : 1;
  if (!isOpening(text(open))) return undefined;
  const statement = tokens.slice(at, afterStatement(tokens, at));
  const afterCall = afterGroup(statement, open);
  if (/^(expect|assertThat\w*|verify)$/.test(word) && statement[afterCall]?.text === '.')
    return { parts: fromChain(inside(statement, open), statement.slice(afterCall)), end: at + statement.length };
  if (word === 'expect' || word === 'verify') return undefined;
  const end = at + afterCall;
  // A mock's own assertion, such as `send.assert_called_once_with(1)`.
  if (word.startsWith('assert_') && text(-1) === '.')
    return { parts: { subject: tokens.slice(at - 2, at - 1), matcher: word, expected: inside(statement, open) }, end };
  return { parts: fromCall(open === 3 ? text(2) : word, argumentsAt(statement, open), order), end };
}
