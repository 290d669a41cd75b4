// The package `testing`, and testify.

import { afterGroup, isOpening, spell, splitAt, type Token } from '../code/tokens.ts';
import { argumentsAt, type FoundAssertion, fromCall, fromCondition } from './assertion-forms.ts';
import { type LanguageSpec, QUOTED, SLASH_COMMENT } from './language.ts';

/** An error's own `Error()` takes nothing, and only gives its text. */
const FAILS = /\b\w+ \. (Error \( (?!\))|(Errorf|Fatalf?|Fail|FailNow) \( )/;

/** `if got != want { t.Errorf(...) }` */
function failingBranch(tokens: Token[], at: number): FoundAssertion | undefined {
  let open = at + 1;
  // A brace right after a type's name opens a value, and not the body.
  const opensBody = (): boolean => tokens[open]?.text === '{' && tokens[open - 2]?.text !== ']';
  while (tokens[open] && open < at + 200 && !opensBody())
    open = isOpening(tokens[open]?.text) ? afterGroup(tokens, open) : open + 1;
  const body = spell(tokens.slice(open + 1, Math.min(afterGroup(tokens, open), open + 6)));
  const [setup = [], condition = setup] = splitAt(tokens.slice(at + 1, open), ';');
  return FAILS.test(`${body} `) && !/^(return|if) /.test(body)
    ? { parts: fromCondition(condition, true), end: open }
    : undefined;
}

export const go: LanguageSpec = {
  grammarFor: () => 'go',
  nodes: {
    comment: 'comment',
    interpreted_string_literal: 'string',
    raw_string_literal: 'string',
    rune_literal: 'string',
    func_literal: 'function',
    function_declaration: 'function',
    method_declaration: 'function',
    for_statement: 'loop',
    if_statement: 'branch',
    communication_case: 'branch',
    default_case: 'branch',
    expression_case: 'branch',
    type_case: 'branch',
    return_statement: 'return',
  },
  unparsed: { comment: SLASH_COMMENT, string: `${QUOTED}|\`[^\`]*\`?` },
  needsSemicolons: true,

  tests: /\bfunc (Test(?!Main)|Fuzz|Example)\w*|\bt\.Run\(/,
  annotatesTests: false,
  skips: /(\b[tb]|\bT\(\))\.Skip(f|Now)?\(/,
  failures: /\b(t|b|tb|T)(\(\))?\.(Errorf?|Fatalf?|Fail|FailNow)\(|\bpanic\(/,
  logs: /\b(t|b|tb|T)(\(\))?\.Logf?\(|\b(fmt|log)\.Print(f|ln)?\(/,
  assertionAt(tokens, at) {
    const word = tokens[at]?.text ?? '';
    if (word === 'if') return failingBranch(tokens, at);
    const open = tokens[at + 1]?.text === '.' ? at + 3 : at + 1;
    if (!/^(assert(?!ions?$)|require$|refute)/.test(word) || tokens[open]?.text !== '(') return undefined;
    // The first argument is the test itself.
    const parts = fromCall(tokens[open - 1]?.text ?? '', argumentsAt(tokens, open).slice(1), 'expected-first');
    return { parts, end: afterGroup(tokens, open) };
  },
};
