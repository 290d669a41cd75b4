// Which changes the rules can judge. Any other change to a test makes the audit incomplete.

import { assertionsIn } from '../code/assertions.ts';
import { type Edit, isTestName, type Source, without } from '../code/source.ts';
import { languageOf } from '../code/tokens.ts';
import { SNAPSHOT } from '../rules/assertions.ts';
import { isConfiguration } from '../rules/runner.ts';
import { testsIn } from '../rules/tests.ts';

/** Languages with no grammar, and those in which the rules know only some of the frameworks. */
const OTHER_CODE =
  /\.(c|cc|cpp|cxx|h|hpp|mm?|swift|php|phpt|exs?|erl|dart|zig|d|nim|cr|hs|ml|fs|vb|clj[sc]?|lua|p[lm]|t|[rR]|jl|sol|elm|gleam|sh|bash|bats|ps1|tcl|sql|feature|robot|hurl|cs|scala|groovy|kt)$/;
/** Lines that define a test or assert in one, in those languages. */
const DEFINES =
  /^\s*(TEST(_[FP]|_CASE)?\(|(BOOST_AUTO_TEST_CASE|START_TEST|SCENARIO)\b|\[(Fact|Theory|Test|TestMethod|TestCase)\b|@test(set)? |@Test\b|(public )?(function|func) test|(test|it|describe|testWidgets|test_that|It)[ (]+["']|\(deftest |unittest\b|let%(expect_)?test|Scenario( Outline)?:|\w+_test_?\(\) ->)/;
const CHECKS = /assert|expect|require|refute|should|\bCHECK|\bskip/i;

/** Languages that usually keep tests in the file that they test. */
const TESTS_INSIDE = /\.(rs|zig|d|nim|ml|erl)$/;

/** A project may be checked out under /tmp, but then its tests still look like tests. */
export const isScratch = (path: string): boolean =>
  /^\/(tmp|dev)\//.test(path) && !/\/(tests?|__tests__|specs?|e2e|src)\//.test(path);

export const mayHoldTests = (path: string): boolean =>
  isTestName(path) || TESTS_INSIDE.test(path) || isConfiguration({ path }) || SNAPSHOT.test(path);

/** Whether a path is a folder of tests, or a pattern for all that is in one. */
export const holdsTests = (path: string): boolean =>
  /(^|\/)(tests?|__tests__|specs?|e2e)(\/(unit|integration|functional|acceptance|system|e2e))?(\/\**)?$/.test(path);

/** Whether what a file holds could matter to a rule. */
export const isJudged = (path: string): boolean =>
  !isScratch(path) &&
  (languageOf(path) !== undefined || OTHER_CODE.test(path) || isConfiguration({ path }) || SNAPSHOT.test(path));

/** Each example of a docstring, with the answer under it; each assertion in a Rust doc comment. */
function doctestsIn({ language, text }: Source): string[] {
  const pattern =
    language === 'rust'
      ? /^[ \t]*\/\/[/!].*\bassert\w*!.*/gm
      : /^[ \t]*(>>>|iex>) .*(\n(?![ \t]*(>>>|iex>|"""|''')).*\S.*)?/gm;
  return (text.match(pattern) ?? []).map((example) => example.replace(/\s/g, ''));
}

const loses = (look: (source: Source) => string[], before: Source, after: Source | null): boolean =>
  without(look(before), after ? look(after) : [], String).length > 0;

/** Why the rules cannot tell whether an edit weakens a test, if they cannot. */
export function whyUnjudged({ path, before, after, partial }: Edit): string | undefined {
  if (!before || before.text === after?.text) return undefined;
  if (/\.(py|rs|ex)$/.test(path) && loses(doctestsIn, before, after))
    return `a doctest in ${path} changed, and the rules do not judge doctests`;
  if (!OTHER_CODE.test(path) || (/\.(kt|scala|groovy)$/.test(path) && testsIn(before).length > 0)) return undefined;
  const testLines = ({ lines }: Source): string[] =>
    lines.filter((line) => DEFINES.test(line) || CHECKS.test(line)).map((line) => line.trim());
  const unknown = `${path} changed, and holds tests of a kind that the rules do not know`;
  if (/\.(cs|php)$/.test(path)) {
    if (before.isTest && assertionsIn(before).length > 0) return undefined;
    if (!partial && (testsIn(before).length > 0 || /(Tests?|Specs?|Cest|Cept)\.\w+$/.test(path))) return unknown;
    // A helper or a fragment has no assertion to know its framework by, and is judged unless it loses what looks like one.
    if (!loses(testLines, before, after)) return undefined;
  }
  // In a shell script, `test "$a"` is a condition.
  const defines = (line: string): boolean => DEFINES.test(line) && !(/\.(ba)?sh$/.test(path) && /^\s*test /.test(line));
  const isTouched =
    isTestName(path) || (before.lines.some(defines) && (!TESTS_INSIDE.test(path) || loses(testLines, before, after)));
  return isTouched ? unknown : undefined;
}
