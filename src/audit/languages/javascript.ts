// JavaScript and TypeScript, also inside Vue and Svelte: Jest, Vitest, Mocha, Playwright, node:test and Deno.test.

import { afterGroup } from '../code/tokens.ts';
import { argumentsAt, fromCall, namedAssertion } from './assertion-forms.ts';
import { anyOf, type LanguageSpec, QUOTED, SLASH_COMMENT, SLASHED } from './language.ts';

const IMPORTED_BY_NAME = /^(ok|equal|notEqual|(not)?([dD]eep)?([sS]trict)?Equal|match|doesNotMatch|throws|rejects)$/;

/** A component's scripts, and the expressions in its markup. A fragment with no such tag is taken for a script. */
function codeOfComponent(text: string): string {
  const parts = text.split(/(<script\b(?:"[^"\n]*"|[^<>"]){0,300}>|<\/script>)/);
  const isScript = (at: number): boolean =>
    at === 0 ? parts.length === 1 || parts[1] === '</script>' : at % 2 === 0 && parts[at - 1] !== '</script>';
  const expressionsIn = (markup: string): string =>
    markup.replace(/\{[^{}\n`]*\}|[^\n{]+|\{/g, (part) => (/^\{./.test(part) ? part : ' '.repeat(part.length)));
  return parts.map((part, at) => (isScript(at) ? part : expressionsIn(part))).join('');
}

export const javascript: LanguageSpec = {
  // TSX reads JavaScript too. In TypeScript alone, `<T>value` is a cast.
  grammarFor: (path) => (/\.([cm]?ts|vue|svelte)$/.test(path) ? 'typescript' : 'tsx'),
  nodes: {
    comment: 'comment',
    hash_bang_line: 'comment',
    string: 'string',
    template_string: 'string',
    template_literal_type: 'string',
    regex: 'string',
    jsx_text: 'text',
    arrow_function: 'function',
    function_declaration: 'function',
    function_expression: 'function',
    generator_function: 'function',
    generator_function_declaration: 'function',
    method_definition: 'function',
    do_statement: 'loop',
    for_in_statement: 'loop',
    for_statement: 'loop',
    while_statement: 'loop',
    if_statement: 'branch',
    switch_case: 'branch',
    switch_default: 'branch',
    catch_clause: 'branch',
    return_statement: 'return',
  },
  unparsed: { comment: SLASH_COMMENT, string: `${QUOTED}|\`(?:\\\\[^]|[^\`\\\\])*\`?|${SLASHED}` },
  codeIn: (text, path) => (/\.(vue|svelte)$/.test(path) ? codeOfComponent(text) : text),
  needsSemicolons: false,

  tests:
    /((?<![.\w])[xf]?(it|test)|\bDeno\.test)(\.(?!describe|step|use|before|after|todo|extend|set|info|slow)\w+)*[(`](?=["[\w])(?!true|false)/,
  annotatesTests: false,
  skips: anyOf(
    /\b(it|test|describe|suite|context|ctx|t|this)(\.(describe|concurrent|serial))?\.(skip|fixme|fail(?=\(\)|\("[^)]*,|\(true)|fails|failing)\b/,
    /(?<![.\w])x(it|test|describe|context|specify)[ (]|\bt\.todo\(|\bDeno\.test\.ignore\b|¶(skip|pending)\("/,
    /\bskipIf\((true|1)\b|\brunIf\((false|0)\b/,
  ),
  conditionalSkips: /\b(skipIf|runIf)\(/,
  failures: /\bthrow\b|\b(assert|expect|t|done)\.fail\(|(?<![.\w])fail\(/,
  logs: /\b(console|logger|log)\.(log|info|warn|error|debug|assert)\(|\bt\.diagnostic\(/,
  assertionAt(tokens, at) {
    const word = tokens[at]?.text ?? '';
    if (tokens[at - 1]?.text === '.' && tokens[at - 2]?.text === 'console') return undefined;
    if (!IMPORTED_BY_NAME.test(word) || tokens[at + 1]?.text !== '(' || tokens[at - 1]?.text === '.')
      return namedAssertion(tokens, at, 'subject-first');
    return { parts: fromCall(word, argumentsAt(tokens, at + 1), 'subject-first'), end: afterGroup(tokens, at + 1) };
  },
};
