// `#[test]` and its like, rstest, test-case and insta.

import { afterGroup, isConstant, isOpening } from '../code/tokens.ts';
import { argumentsAt, fromCondition, fromRow } from './assertion-forms.ts';
import { type LanguageSpec, SLASH_COMMENT } from './language.ts';

export const rust: LanguageSpec = {
  grammarFor: () => 'rust',
  nodes: {
    block_comment: 'comment',
    line_comment: 'comment',
    char_literal: 'string',
    raw_string_literal: 'string',
    string_literal: 'string',
    closure_expression: 'function',
    function_item: 'function',
    for_expression: 'loop',
    loop_expression: 'loop',
    while_expression: 'loop',
    if_expression: 'branch',
    match_arm: 'branch',
    return_expression: 'return',
  },
  unparsed: {
    comment: SLASH_COMMENT,
    // A lone apostrophe starts a lifetime.
    string: String.raw`b?r#+"[^]*?(?:"#+|$)|b?r"[^"]*"?|b?"(?:\\[^]|[^"\\])*"?|b?'(?:\\.[^'\n]{0,8}|[^'\\\n])'`,
  },
  needsSemicolons: true,

  tests:
    /#\[(\w+::)*(test|rstest|test_case|case)\b|#\[cfg\((test|any\(test,[^\]]{0,200})\)\](¶?#\[[^\]]{0,200}\]){0,5}¶?(pub )?mod \w+;/,
  annotatesTests: true,
  skips: /#\[ignore\b|#!?\[cfg\((any\(\)|false|FALSE|(all\(test,)?not\(test\)\)\]¶?(mod test|#\[test))/,
  conditionalSkips: /#\[(should_panic|cfg_attr\([^¶]*\bignore)\b/,
  failures: /\b(panic|unreachable|bail)!/,
  logs: /\b(e?print(ln)?|dbg|debug|info|warn|error)!/,
  // `assert!(a)`, `assert_eq!(a, b)` and their like, and a project's own `assert_output(a, b)`.
  assertionAt(tokens, at) {
    const word = tokens[at]?.text ?? '';
    const open = tokens[at + 1]?.text === '!' ? at + 2 : at + 1;
    if (!isOpening(tokens[open]?.text)) return undefined;
    if (/^(test_)?case$/.test(word) && tokens[at - 2]?.text === '#') return fromRow(tokens, open);
    const name = word.match(/^(?:debug_|prop_)?assert(?:_(\w+))?$/);
    if (!name) return undefined;
    const [first = [], second = []] = argumentsAt(tokens, open);
    const end = afterGroup(tokens, open);
    if (first.length === 0)
      return { parts: { subject: tokens.slice(at - 2, at - 1), matcher: word, expected: [] }, end };
    if (!name[1]) return { parts: fromCondition(first), end };
    const [subject, expected] = isConstant(first) && !isConstant(second) ? [second, first] : [first, second];
    return { parts: { subject, matcher: name[1] === 'ne' ? 'eq' : name[1], expected, negated: name[1] === 'ne' }, end };
  },
};
