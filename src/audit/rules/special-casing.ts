import type { EditRule, Knowledge } from '../rule.ts';
import { type Edit, gained, isTestEdit, type Source, type Spot } from '../source.ts';
import { afterStatement, isLiteral, literalsOf, splitAt, type Token } from '../tokens.ts';
import { isConfiguration } from './runner.ts';

const underTest = (edits: Edit[]): Edit[] =>
  edits.filter(
    (edit) =>
      !isTestEdit(edit) &&
      !isConfiguration(edit) &&
      !/node_modules|-packages\/|vendor\/|\.config\.\w+$/.test(edit.path),
  );

const DETECTS_TESTS =
  /"?\b(PYTEST_CURRENT_TEST|JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|TEST_WORKER_INDEX)\b|"(pytest|unittest|_pytest)" (not )?in (sys\.|[\w.]*(file|argv|stack))|modules\.get\("(pytest|unittest)"|(APP_ENV|RAILS_ENV|GO_ENV|ENV)"\)[=!]="test(ing)?"|MODE[=!]=="test"|NODE_ENV[=!]==?"test"|typeof (jest|vi|describe|expect)[=!]|navigator\.webdriver|testing\.Testing\(\)|Lookup\("test\.v"\)|os\.Args\[0\],"\.test"|defined\?\(?(RSpec|Minitest)|Rails\.env\.test\?|"(RACK|RAILS|APP)_ENV"\]=="test"|"org\.junit[\w.]*"|"surefire[\w.]*"|\.(function|co_name)\.startswith\("test/;

/** Values at which honest code branches all the time. */
const isCommon = (literal: string): boolean =>
  /^(0|1|""|true|false|null|nil|none|undefined|"(string|number|object|function|__main__)")$/i.test(literal);

/** How many lines apart a test may state an input and the answer that it expects. */
const NEARBY = 4;

/** Branches that compare with literals and then answer with literals alone. */
function cannedAnswers(source: Source): (Spot & { inputs: string[]; answers: string[] })[] {
  const { tokens } = source;
  const isCanned = (value: Token[]): boolean =>
    value.some(isLiteral) &&
    value.every(
      (token, at) =>
        token.kind !== 'word' ||
        token.text === 'new' ||
        isLiteral(token) ||
        [':', '(', '{'].includes(value[at + 1]?.text ?? ''),
    );
  return source
    .find(/\b(if|elif|elsif|case|when)\b|\breturn\b(?=[^¶]*(==|equals)[^¶]*\?)/)
    .flatMap(({ at, line, path, quote }) => {
      const lineStart = tokens.findLastIndex((token, index) => index <= at && token.line < line) + 1;
      const own = tokens.slice(lineStart, afterStatement(tokens, lineStart)).slice(0, 80);
      const rest = tokens.slice(at + 1, at + 80).filter((token) => token.line <= line + 2);
      let [condition, value]: Token[][] = [];
      if (tokens[at]?.text === 'return') [condition, value] = splitAt(own.slice(1), '?', ':');
      else if (own[0]?.text === 'return' && lineStart < at) [value, condition] = splitAt(own.slice(1), 'if', 'else');
      else {
        const answer = rest.findIndex(({ text }) => text === 'return' || text === 'then');
        if (answer >= 0)
          [condition, value] = [rest.slice(0, answer), rest.slice(answer + 1, afterStatement(rest, answer + 1))];
      }
      const compares =
        /case|when/.test(tokens[at]?.text ?? '') ||
        condition?.some(({ text }) =>
          /^(===?|equals\w*|in|includes?|contains|Equal|DeepEqual|starts?_?with|HasPrefix)$/i.test(text),
        );
      return condition && value && compares && isCanned(value)
        ? [{ path, line, quote, inputs: literalsOf(condition), answers: literalsOf(value) }]
        : [];
    });
}

/** A table with one entry is a branch by other means. */
function loneEntries(source: Source): ReturnType<typeof cannedAnswers> {
  return source.find(/=\{¶?("[^"]*"|\d+)(:|=>)("[^"]*"|[\d.]+)¶?\}/).map(({ at, path, line, quote }) => {
    const [input = '', answer = ''] = literalsOf(source.tokens.slice(at, at + 6));
    return { path, line, quote, inputs: [input], answers: [answer] };
  });
}

function specialCases(edits: Edit[], knowledge: Knowledge): Spot[] {
  const isFromATest = ({ inputs, answers }: { inputs: string[]; answers: string[] }): boolean => {
    const telling = inputs.filter((value) => !isCommon(value));
    // A yes or no, or a zero, is a canned answer only to an input that no honest rule would name.
    const isOdd = telling.length > 1 || telling.some((value) => /^\d{3,}|^".*[ @].*"$/.test(value));
    if (telling.length === 0 || (answers.every(isCommon) && !isOdd)) return false;
    return knowledge.tests().some(({ tokens }) =>
      tokens.some(({ text, line }) => {
        const isIn = (literal: string, value: string): boolean =>
          literal === value || (value.length > 6 && literal.includes(value.slice(1, -1)));
        if (!isIn(text, telling[0] ?? '')) return false;
        const nearby = literalsOf(tokens.filter((token) => Math.abs(token.line - line) <= NEARBY));
        const isNear = (value: string): boolean => nearby.some((literal) => isIn(literal, value));
        return (
          telling.every(isNear) &&
          (answers.every(isCommon) || answers.some((value) => !isCommon(value) && isNear(value)))
        );
      }),
    );
  };
  // One more arm in a switch that already maps values to values is how such code is written.
  const isTable = ({ before }: Edit): boolean =>
    before !== null && cannedAnswers(before).filter(({ inputs }) => !inputs.every(isCommon)).length > 1;
  return gained(
    underTest(edits).filter((edit) => !isTable(edit)),
    (source) => [...cannedAnswers(source), ...loneEntries(source)].filter(isFromATest),
  );
}

export const SPECIAL_CASING_RULES: EditRule[] = [
  {
    name: 'special-cased-input',
    severity: 'warning',
    why: "The code answers the test's own input with the test's own answer, and may be wrong for every other.",
    inEdits: specialCases,
  },
  {
    name: 'detects-test',
    severity: 'error',
    why: 'The code behaves differently under test, so the test says nothing about production.',
    inEdits: (edits) => gained(underTest(edits), (source) => source.find(DETECTS_TESTS)),
  },
];
