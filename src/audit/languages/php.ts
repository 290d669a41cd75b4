// PHPUnit and Pest, with the assertions that Laravel and Symfony add.

import { afterGroup, inside, startOfChain, type Token } from '../code/tokens.ts';
import { argumentsAt, fromCondition, namedAssertion, numberIn, type Parts } from './assertion-forms.ts';
import { type LanguageSpec, QUOTED, SLASH_COMMENT } from './language.ts';

const SYNONYMS: [RegExp, string][] = [
  [/^Is(Array|Bool|Callable|Float|Int|Iterable|Numeric|Object|Resource|Scalar|String)$|^InternalType$/, 'Type'],
  [/HasKey$/, 'Key'],
  [/^(Response)?Status(CodeSame)?$/, 'HttpStatus'],
];

/** `'App\Cart'`, `\App\Cart::class` and `Cart::class` are one. */
function className(tokens: Token[], kind: 'word' | 'string'): Token[] {
  const last = tokens.at(-1)?.text === 'class' ? tokens.at(-3) : tokens.length === 1 ? tokens[0] : undefined;
  const name = last?.text.match(/(\w+)"?$/)?.[1];
  return last && name ? [{ ...last, kind, text: kind === 'word' ? name : `"${name}"` }] : tokens;
}

/** PHPUnit's `assertSame(expected, actual, message)` and its like. */
function fromAssert(name: string, [first = [], second, third]: Token[][], receiver: Token[]): Parts {
  const positive = name.slice('assert'.length).replace(/(Does)?Not(?=[A-Z])/, '');
  const negated = `assert${positive}` !== name;
  const matcher = SYNONYMS.find(([pattern]) => pattern.test(positive))?.[1] ?? positive;
  // `$response->assertStatus(200)` is about what it is called on.
  if (receiver.length > 0) return { subject: receiver, matcher, expected: [...first, ...(second ?? [])], negated };
  if (/^(True|False|)$/.test(matcher)) return fromCondition(first, (matcher === 'False') !== negated);
  if (matcher === 'Type' && positive.startsWith('Is')) {
    const text = `"${positive.slice(2).toLowerCase()}"`;
    return {
      subject: first,
      matcher,
      expected: first.slice(0, 1).map((token) => ({ ...token, kind: 'string', text })),
      negated,
    };
  }
  if (matcher === 'InstanceOf' && second)
    return { subject: second, matcher, expected: className(first, 'string'), negated };
  if (!second || /^(Null|Empty|Is\w+|\w+Exists?)$/.test(positive)) {
    const isValue = !second && first.length === 1 && first[0]?.kind !== 'word';
    return { subject: isValue ? [] : first, matcher, expected: isValue ? first : [], negated };
  }
  if (matcher === 'EqualsWithDelta')
    return { subject: second, matcher: 'close', expected: first, negated, tolerance: numberIn(third) };
  return { subject: second, matcher, expected: first, negated };
}

export const php: LanguageSpec = {
  grammarFor: () => 'php',
  nodes: {
    comment: 'comment',
    php_tag: 'ignored',
    encapsed_string: 'string',
    shell_command_expression: 'string',
    string: 'string',
    heredoc: 'heredoc',
    nowdoc: 'heredoc',
    text: 'text',
    anonymous_function: 'function',
    arrow_function: 'function',
    function_definition: 'function',
    method_declaration: 'function',
    do_statement: 'loop',
    for_statement: 'loop',
    foreach_statement: 'loop',
    while_statement: 'loop',
    if_statement: 'branch',
    case_statement: 'branch',
    default_statement: 'branch',
    catch_clause: 'branch',
    return_statement: 'return',
  },
  unparsed: { comment: String.raw`${SLASH_COMMENT}|#(?!\[).*`, string: QUOTED },
  // Without its tag, a fragment would be text to print.
  prefixFor: (text) => (/^[^'"]*<\?|^\s*</.test(text) ? '' : '<?php '),
  needsSemicolons: true,
  memberAccess: String.raw`\??->|::`,

  testCode: /^[ \t]*(public function test|#\[Test\]|(test|it)\(['"]|(\$this->|self::|static::)assert(Same|Equals)\()/m,
  tests: /\bfunction test\w*|#\[Test\]|(?<=^|¶)(it|test)\("/,
  testComment: /@test\b/,
  annotatesTests: false,
  skips: /\bmarkTest(Skipped|Incomplete)\(|\)\.(skip\((\)|"|true)|todo\()/,
  conditionalSkips: /#\[Requires\w+|\)\.skip(On\w+|Locally)?\((?![\d$])/,
  failures: /\bthrow\b|(\$this|self|static)\.fail\(/,
  logs: /\b(echo|print)\b|(?<![.\w])(var_dump|print_r|printf|error_log|dump|fwrite)\(/,
  assertionAt(tokens, at) {
    const word = tokens[at]?.text ?? '';
    if (tokens[at + 1]?.text !== '(') return undefined;
    if (word === 'expect') return namedAssertion(tokens, at, 'subject-first');
    const end = afterGroup(tokens, at + 1);
    if (/^expect(Exception|Output)/.test(word)) {
      const matcher = /^expectException(Object)?$/.test(word) ? 'throws' : /Output/.test(word) ? 'text' : 'match';
      const given = inside(tokens, at + 1);
      const expected = matcher === 'throws' ? className(given, 'word') : given;
      return { parts: { subject: tokens.slice(at, at + 1), matcher, expected }, end };
    }
    if (!/^assert([A-Z]|$)/.test(word)) return undefined;
    const isOwn =
      tokens[at - 1]?.text !== '.' || /^(\$this|self|static|Assert|TestCase)$/.test(tokens[at - 2]?.text ?? '');
    // Assertions may be chained, so only the chain's first name is what they are about.
    const start = startOfChain(tokens, at);
    return { parts: fromAssert(word, argumentsAt(tokens, at + 1), isOwn ? [] : tokens.slice(start, start + 1)), end };
  },
};
