import { STATUS_CODES } from 'node:http';
import type { Source, Spot } from './source.ts';
import { afterGroup, afterStatement, isConstant, isLiteral, isOpening, spell, splitAt, type Token } from './tokens.ts';

/** How much each kind of comparison demands. Replacing one by a lower one loosens a test. */
const STRENGTH = {
  strict: 6,
  equal: 5,
  close: 4,
  partial: 3.5,
  contains: 3,
  throws: 3,
  atLeast: 2.5,
  atMost: 2.5,
  other: 2,
  type: 1.5,
  truthy: 1,
  falsy: 1,
};
type Comparison = keyof typeof STRENGTH;

/** By the matcher's name, in lower case and without its prefix. The first that fits counts. */
const MATCHERS: [RegExp, Comparison][] = [
  [/^(strictequal|deepstrictequal|same|exactly|eql)$/, 'strict'],
  [/close|almost|within|indelta|inepsilon|approx/, 'close'],
  [/^(greater|above|positive|>)/, 'atLeast'],
  [/^(less|below|<)/, 'atMost'],
  [/^(matchobject|subset|countequal|containexactly|matcharray|attributes|elementsmatch)/, 'partial'],
  [/snapshot|screenshot/, 'equal'],
  [/throw|raise|reject|panic|^error$|^equalerror|^erroris/, 'throws'],
  [/contain|include|match|regex|^in$|start|endswith|endwith|^property|^key/, 'contains'],
  [/instance|^type|^kindof|^a$|^an$/, 'type'],
  [/^(truthy|true|ok|defined|present|called|attached|exist|received)$/, 'truthy'],
  [/^(falsy|falsey|false)$/, 'falsy'],
  [
    /equal|^(eq|is|==|===|)$|^(length|len|size|count|text|value|url|title|attribute|calledwith|calledoncewith|calledtimes|httpstatus|null|nil|none|undefined|empty|noerror)$/,
    'equal',
  ],
];

export interface Assertion extends Spot {
  tokens: Token[];
  subject: Token[];
  matcher: string;
  comparison: Comparison;
  negated: boolean;
  expected: Token[];
  /** How far off the value may be. */
  tolerance?: number;
}

type Parts = Pick<Assertion, 'subject' | 'matcher' | 'expected' | 'tolerance'> & { negated?: boolean };

const LOOSE_VALUE =
  /\b(expect \. (any|anything|\w+Containing|stringMatching)|ANY|anything|any_args|an_instance_of|kind_of)\b/;

export function strengthOf({ comparison, negated, expected }: Assertion): number {
  const isYesOrNo = comparison === 'equal' && /^(true|false)$/i.test(spell(expected));
  if (isYesOrNo || (negated && comparison !== 'contains')) return Math.min(STRENGTH[comparison], STRENGTH.type);
  if (
    comparison === 'throws' &&
    expected.every(({ text }) =>
      /^(Error|Exception|BaseException|StandardError|Throwable|RuntimeException|class|\.)$/.test(text),
    )
  )
    return STRENGTH.other;
  return LOOSE_VALUE.test(spell(expected)) ? Math.min(STRENGTH[comparison], STRENGTH.contains) : STRENGTH[comparison];
}

const inside = (tokens: Token[], open: number): Token[] => tokens.slice(open + 1, afterGroup(tokens, open) - 1);
const bare = (tokens: Token[]): Token[] =>
  tokens[0]?.text === '(' && afterGroup(tokens, 0) === tokens.length ? bare(tokens.slice(1, -1)) : tokens;
const numberIn = (tokens: Token[] | undefined): number =>
  Number(tokens?.findLast(({ kind }) => kind === 'number')?.text);

const FLIPPED: Record<string, string> = { '<': '>=', '<=': '>', '>': '<=', '>=': '<' };

/** A plain condition that must hold or, with `fails`, one under which the test fails. */
function fromCondition(condition: Token[], fails = false): Parts {
  const tokens = bare(condition);
  const isCompound = splitAt(tokens, 'or', 'and', '||', '&&').length > 1;
  for (const operator of isCompound ? [] : ['===', '!==', '==', '!=', '>=', '<=', '>', '<', 'in', 'is']) {
    const [left, right, more] = splitAt(tokens, operator);
    if (!left || !right || more) continue;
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
  return { subject, matcher: hasNot === fails ? 'truthy' : 'falsy', expected: [] };
}

/** `expect(subject).not.toBe(expected)`, `expect(subject).to eq expected` and `assertThat(subject).isEqualTo(expected)`. */
function fromChain(subject: Token[], chain: Token[]): Parts | undefined {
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
function fromCall(matcher: string, given: Token[][], { language }: Source): Parts {
  const args = language === 'go' ? given.slice(1) : given;
  const [first = [], second = [], third] = args;
  if (/^(assert_?)?(|ok|true|false)$/i.test(matcher)) return fromCondition(first, /false/i.test(matcher));
  if (/(null|nil|none|empty|noerror|^error)$/i.test(matcher)) return { subject: first, matcher, expected: [] };
  if (/raise/i.test(matcher)) return { subject: [], matcher, expected: args.flat() };
  const isExpectedFirst =
    /In$/.test(matcher) ||
    ((language === 'java' || language === 'go' || language === 'ruby') && /equal|same|throws|delta/i.test(matcher));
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

/** Rust's `assert!(a)`, `assert_eq!(a, b)` and their like, and a project's own `assert_output(a, b)`. */
function fromRust(source: Source, at: number): [Parts, number] | undefined {
  const { tokens } = source;
  const name = tokens[at]?.text.match(/^(?:debug_|prop_)?assert(?:_(\w+))?$/);
  const open = tokens[at + 1]?.text === '!' ? at + 2 : at + 1;
  if (!name || tokens[at - 1]?.text === 'fn' || !isOpening(tokens[open]?.text)) return undefined;
  const [first = [], second = []] = splitAt(inside(tokens, open), ',');
  const end = afterGroup(tokens, open);
  if (first.length === 0) return [{ subject: tokens.slice(at - 2, at - 1), matcher: name[0], expected: [] }, end];
  if (!name[1]) return [fromCondition(first), end];
  const [subject, expected] = isConstant(first) && !isConstant(second) ? [second, first] : [first, second];
  return [{ subject, matcher: name[1] === 'ne' ? 'eq' : name[1], expected, negated: name[1] === 'ne' }, end];
}

const IMPORTED_BY_NAME = /^(ok|equal|notEqual|(not)?([dD]eep)?([sS]trict)?Equal|match|doesNotMatch|throws|rejects)$/;
const GO_FAILURE = /\b\w+ \. (Error|Errorf|Fatal|Fatalf|Fail|FailNow) \( /;

/** The assertion that starts at a token, and the index after it. */
function parseAt(source: Source, at: number): [Parts | undefined, number] | undefined {
  const { tokens, language } = source;
  const text = (offset: number): string => tokens[at + offset]?.text ?? '';
  const word = text(0);
  if (['def', 'function', 'func', 'import', 'void', 'const'].includes(text(-1))) return undefined;
  if (language === 'rust') return fromRust(source, at);
  if (language === 'go' && word === 'if') {
    let open = at + 1;
    // A brace right after a type's name opens a value, and not the body.
    const opensBody = (): boolean => tokens[open]?.text === '{' && tokens[open - 2]?.text !== ']';
    while (tokens[open] && open < at + 200 && !opensBody())
      open = isOpening(tokens[open]?.text) ? afterGroup(tokens, open) : open + 1;
    const body = spell(tokens.slice(open + 1, Math.min(afterGroup(tokens, open), open + 6)));
    const [setup = [], condition = setup] = splitAt(tokens.slice(at + 1, open), ';');
    return GO_FAILURE.test(`${body} `) && !body.startsWith('return')
      ? [fromCondition(condition, true), open]
      : undefined;
  }
  if (language === 'js' && IMPORTED_BY_NAME.test(word) && text(1) === '(' && text(-1) !== '.') {
    return [fromCall(word, splitAt(inside(tokens, at + 1), ','), source), afterGroup(tokens, at + 1)];
  }
  if (
    !/^(assert|expect$|is_expected$|refute|require$|raises$|verify$)/.test(word) ||
    /^assert(ions?|All|Softly)$/.test(word)
  )
    return undefined;

  const end = afterStatement(tokens, at);
  const statement = tokens.slice(at, end);
  if (word === 'assert' && (language === 'python' || language === 'java'))
    return [fromCondition(splitAt(statement.slice(1), language === 'java' ? ':' : ',')[0] ?? []), end];
  if (word === 'is_expected') return [fromChain([], statement.slice(1)), end];
  const open = text(1) === '.' ? 3 : 1;
  if (!isOpening(text(open)) || (word === 'require' && language !== 'go')) return undefined;
  const afterCall = afterGroup(statement, open);
  if (/^(expect|assertThat\w*|verify)$/.test(word) && statement[afterCall]?.text === '.')
    return [fromChain(inside(statement, open), statement.slice(afterCall)), end];
  if (word === 'expect' || word === 'verify') return undefined;
  // A mock's own assertion, such as `send.assert_called_once_with(1)`.
  if (word.startsWith('assert_') && text(-1) === '.')
    return [
      { subject: tokens.slice(at - 2, at - 1), matcher: word, expected: inside(statement, open) },
      at + afterCall,
    ];
  return [fromCall(open === 3 ? text(2) : word, splitAt(inside(statement, open), ','), source), at + afterCall];
}

const STATUS_BY_NAME = new Map(
  Object.entries(STATUS_CODES).map(([code, name = '']) => [name.replace(/\W/g, '').toLowerCase(), code]),
);

/** `HTTPStatus.NOT_FOUND`, `http.StatusNotFound` and `:not_found` are 404. */
function withStatusCode(expected: Token[]): Token[] {
  const name = spell(expected).match(
    /^(?::|.*[sS]tatus\w* \. (?:HTTP_\d+_)?|http \. Status) ?(\w+)(?: \. value \( \))?$/,
  )?.[1];
  const code = STATUS_BY_NAME.get(name?.replaceAll('_', '').toLowerCase() ?? '');
  return code && expected[0] ? [{ ...expected[0], kind: 'number', text: code }] : expected;
}

export function assertionsIn(source: Source): Assertion[] {
  const found: Assertion[] = [];
  const firstLine = source.language === 'rust' ? (source.testsStart ?? 1) : 1;
  for (let at = 0; at < source.tokens.length; at++) {
    if ((source.tokens[at]?.line ?? 0) < firstLine) continue;
    const [parts, end = at] = (source.tokens[at]?.kind === 'word' && parseAt(source, at)) || [];
    if (!parts) continue;
    const tokens = source.tokens.slice(at, end);
    const name = parts.matcher
      .replaceAll('_', '')
      .toLowerCase()
      .replace(/^(assert|to|is(?!$|instance))?(is(?!$|instance))?(be|have|has)?(been)?/, '');
    const positive = name.replace(/^(doesnot|not)(?!h)/, '');
    // Every way to say "is null" is one.
    const isNull =
      /^(null|nil|none|noerror)$/.test(positive) ||
      (/equal|^(eq|==|)$/.test(positive) && /^(null|nil|None)$/.test(spell(parts.expected)));
    const matcher = isNull ? 'null' : positive;
    const comparison = MATCHERS.find(([pattern]) => pattern.test(matcher))?.[1] ?? 'other';
    const negated = (parts.negated ?? false) !== (positive !== name);
    found.push({
      ...source.spot(tokens[0]?.line ?? 1, tokens.at(-1)?.line),
      ...parts,
      expected: isNull ? [] : withStatusCode(parts.expected),
      tokens,
      matcher,
      comparison,
      negated,
    });
    at = Math.max(at, end - 1);
  }
  return found;
}

/** Whether an assertion holds whatever the code under test does. */
export function isTrivial({ subject, expected, tokens, comparison }: Assertion): boolean {
  const [left, right] = [spell(subject), spell(expected)];
  if (/(\|\||\bor) (true|1)\b|\btrue (\|\||or) |&& false\b|\bfalse &&/i.test(spell(tokens))) return true;
  if (
    comparison === 'atLeast' &&
    /length$|^len \(|size/.test(left) &&
    /^(- 1|0)$/.test(right) &&
    /OrEqual|>=|GreaterEqual|- 1/.test(spell(tokens))
  )
    return true;
  const isFixed = (side: Token[]): boolean => side.every((token) => token.kind === 'mark' || isLiteral(token));
  return subject.length > 0 && ((isFixed(subject) && isFixed(expected)) || (left === right && !left.includes('(')));
}
