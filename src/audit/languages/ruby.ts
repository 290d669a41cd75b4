// RSpec and Minitest.

import { afterStatement, inside, splitAt, startOfChain, type Token } from '../code/tokens.ts';
import { type FoundAssertion, fromCall, fromChain, namedAssertion } from './assertion-forms.ts';
import { type LanguageSpec, QUOTED, SLASHED } from './language.ts';

/** `assert_equal 1, a`, `refute(a)` and `_(a).must_equal 1`. Brackets around the arguments may be left out. */
function minitestAssertion(tokens: Token[], at: number): FoundAssertion | undefined {
  const [word, next] = [tokens[at], tokens[at + 1]];
  const [, verb, name = ''] = word?.text.match(/^(assert|refute|must(?=_)|wont(?=_))(_\w+)?$/) ?? [];
  if (!word || !verb || next?.text === '=') return undefined;
  const end = afterStatement(tokens, at);
  const isBracketed = next?.text === '(' && next.line === word.line && next.column === word.column + word.text.length;
  const [given = []] = isBracketed
    ? [inside(tokens, at + 1)]
    : splitAt(tokens.slice(at + 1, end), 'if', 'unless', 'do');
  const args = splitAt(given, ',');
  const isDenied = verb === 'refute' || verb === 'wont' || name === '_not';
  if (verb === 'must' || verb === 'wont') {
    const start = startOfChain(tokens, at);
    const receiver = tokens.slice(start, at - 1);
    const subject = /^(_|value|expect)$/.test(receiver[0]?.text ?? '') ? inside(receiver, 1) : receiver;
    return { parts: { subject, matcher: name, expected: args[0] ?? [], negated: isDenied }, start, end };
  }
  const [first = [], second = []] = args;
  const parts = /^_(match|instance_of|kind_of)$/.test(name)
    ? { subject: second, matcher: name, expected: first }
    : fromCall(/^(_not)?$/.test(name) ? `assert${isDenied ? '_false' : ''}` : `assert${name}`, args, 'expected-first');
  const isFlipped = verb === 'refute' && name !== '';
  // The block of `assert_raises` may hold assertions of its own.
  return { parts: isFlipped ? { ...parts, negated: true } : parts, end: at + 1 + given.length + (isBracketed ? 2 : 0) };
}

export const ruby: LanguageSpec = {
  grammarFor: () => 'ruby',
  nodes: {
    comment: 'comment',
    string: 'string',
    regex: 'string',
    subshell: 'string',
    bare_string: 'text',
    heredoc_beginning: 'ignored',
    heredoc_body: 'heredoc',
    block: 'function',
    do_block: 'function',
    method: 'function',
    singleton_method: 'function',
    for: 'loop',
    until: 'loop',
    until_modifier: 'loop',
    while: 'loop',
    while_modifier: 'loop',
    if: 'branch',
    if_modifier: 'branch',
    unless: 'branch',
    unless_modifier: 'branch',
    when: 'branch',
    rescue: 'branch',
    return: 'return',
  },
  unparsed: { comment: '#.*', string: `${QUOTED}|${SLASHED}` },
  needsSemicolons: false,

  tests: /¶([xf]?(it|specify|example|scenario|test)[ ({]|should[ (]"|def test_)/,
  annotatesTests: false,
  skips:
    /(?<![.\w])x(it|describe|context|specify)[ (]|¶(skip|pending)([ (]"|(?=¶))|,:(skip|pending)\b|(?<=¶(it|specify|scenario|context|(RSpec\.)?describe)\b[^¶]{0,200}),(skip|pending):(true|")/,
  failures: /\b(raise|flunk|fail)\b/,
  logs: /¶(puts|pp?|print|warn)[ (]|\blogger\.(debug|info|warn|error)\b/,
  assertionAt(tokens, at) {
    if (tokens[at]?.text !== 'is_expected')
      return minitestAssertion(tokens, at) ?? namedAssertion(tokens, at, 'expected-first');
    const end = afterStatement(tokens, at);
    return { parts: fromChain([], tokens.slice(at + 1, end)), end };
  },
};
