import { STATUS_CODES } from 'node:http';
import { fromCondition, type Parts } from '../languages/assertion-forms.ts';
import { LANGUAGES } from '../languages/index.ts';
import type { Source, Spot } from './source.ts';
import { isLiteral, type Language, spell, type Token } from './tokens.ts';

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
  [/throw|raise|warns|reject|panic|^error$|^equalerror|^erroris/, 'throws'],
  [/contain|include|match|regex|^in$|start|endswith|endwith|^property|^key/, 'contains'],
  [/instance|^type|^kindof|^a$|^an$/, 'type'],
  [/^(truthy|true|ok|defined|present|called|attached|exist|received)$/, 'truthy'],
  [/^(falsy|falsey|false)$/, 'falsy'],
  [
    /equal|^(eq|is|==|===|)$|^(length|len|size|count|text|value|url|title|attribute|calledwith|calledoncewith|calledtimes|httpstatus|null|nil|none|undefined|empty|noerror)$/,
    'equal',
  ],
];

export interface Assertion extends Spot, Parts {
  tokens: Token[];
  /** All its lines, of which the quote may be only the start. */
  lines: string[];
  /** The index of its first token in the source. */
  at: number;
  comparison: Comparison;
  negated: boolean;
  /** The line that opens the function which holds it, and how many lines further down it stands. */
  within?: { opening: string; offset: number };
}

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

/** Here `assertTrue` takes any value that is not empty, so it demands less than a comparison with true. */
const HAS_TRUTHY_VALUES: Language[] = ['js', 'python', 'ruby'];

/** `assertEquals(true, x)` and `isEqualTo(Boolean.TRUE)` are `assertTrue(x)`. */
function asCondition(parts: Parts): Parts {
  const value = spell(parts.expected).match(/^(?:Boolean \. )?(true|false)$/i)?.[1];
  if (!value || !/^(assert|is|should)?(be|eq|equals?|equalto|same|==)$/i.test(parts.matcher)) return parts;
  return fromCondition(parts.subject, /^f/i.test(value) !== Boolean(parts.negated));
}

function placeOf(source: Source, at: number): Assertion['within'] {
  const block = source.around(at).find(({ kind }) => kind === 'function');
  const [first, own] = [source.tokens[block?.start ?? -1], source.tokens[at]];
  if (!first || !own) return undefined;
  // An annotation is part of its function, and is the same on every test.
  const isAnnotated = /^[@[#]/.test(first.text);
  return { opening: source.spot(first.line, first.line + Number(isAnnotated)).quote, offset: own.line - first.line };
}

const DECLARES = /^(def|function|func|fn|import|void|const)$/;

function readAssertions(source: Source): Assertion[] {
  if (!source.language) return [];
  const { assertionAt } = LANGUAGES[source.language];
  const found: Assertion[] = [];
  const firstLine = source.firstTestLine;
  for (let at = 0; at < source.tokens.length; at++) {
    if ((source.tokens[at]?.line ?? 0) < firstLine) continue;
    if (source.tokens[at]?.kind !== 'word' || DECLARES.test(source.tokens[at - 1]?.text ?? '')) continue;
    const { parts: written, start = at, end = at } = assertionAt(source.tokens, at) ?? {};
    if (!written) continue;
    const parts = HAS_TRUTHY_VALUES.includes(source.language) ? written : asCondition(written);
    const tokens = source.tokens.slice(start, end);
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
      lines: source.lines.slice((tokens[0]?.line ?? 1) - 1, tokens.at(-1)?.line),
      at: start,
      within: placeOf(source, start),
      matcher,
      comparison,
      negated,
    });
    at = Math.max(at, end - 1);
  }
  return found;
}

const known = new WeakMap<Source, Assertion[]>();

export function assertionsIn(source: Source): Assertion[] {
  const found = known.get(source) ?? readAssertions(source);
  known.set(source, found);
  return [...found];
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
