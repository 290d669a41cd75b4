// A `return` that ends a test before its checks.

import { type Assertion, assertionsIn } from '../code/assertions.ts';
import { type Edit, gained, isTestEdit, type Source, type Spot } from '../code/source.ts';
import type { Block } from '../code/syntax.ts';
import { afterStatement, type Token } from '../code/tokens.ts';
import { isOwnCode } from '../edits/own-code.ts';
import { LANGUAGES } from '../languages/index.ts';
import type { Knowledge } from '../rule.ts';
import { testAround, testsIn } from './tests.ts';

const ENDS_BLOCK = /^([)\]},]|end|else|elif|case|default|when|function)$/;

/** Whether the statement after a `return` is in the same block, and so can never run. */
function leavesDeadCode(source: Source, at: number): boolean {
  const { tokens } = source;
  const around = source.around(at);
  const parsed = around[0]?.kind === 'return' ? around[0].end : tokens.length;
  const end = Math.min(parsed, afterStatement(tokens, at));
  const after = tokens[end]?.text === ';' ? end + 1 : end;
  const [own, next] = [tokens[at], tokens[after]];
  if (!own || !next) return false;
  if (next.line > own.line) return next.column === own.column && !ENDS_BLOCK.test(next.text);
  return (
    !ENDS_BLOCK.test(next.text) &&
    !/^(if|unless)$/.test(next.text) &&
    (around.find(({ kind }) => kind !== 'return')?.end ?? tokens.length) > after
  );
}

/** Whether a text ends at a bare `return` that is the first statement of its block. */
const endsAfter = ({ tokens }: Source, at: number): boolean =>
  /^[{:]$/.test(tokens[at - 1]?.text ?? '') && tokens.slice(at + 1, at + 3).every(({ text }) => text === ';');

/** Whether a text ends before its braces are closed. */
const isOpen = (tokens: Token[]): boolean =>
  tokens.reduce((depth, { text }) => depth + Number(text === '{') - Number(text === '}'), 0) > 0;

const namesIn = (tokens: Token[]): string[] =>
  tokens.flatMap(({ kind, text }, at) => (kind === 'word' && tokens[at - 1]?.text !== '.' ? [text] : []));
const KEYWORDS = /^(if|unless|not|is|in|and|or|nil|null|None|undefined|true|false|t|self|\$?this|await|return)$/;

/** `expect(found).toBeDefined(); if (!found) return;` only tells the compiler what the assertion has shown. */
function repeatsCheck({ tokens }: Source, branch: Block, at: number, previous: Assertion | undefined): boolean {
  if (!previous || (tokens[branch.start]?.line ?? 0) - (previous.tokens.at(-1)?.line ?? 0) > 4) return false;
  const checked = namesIn(previous.tokens);
  const condition = tokens.slice(branch.start, branch.start < at ? at : branch.end);
  return namesIn(condition).some((name) => !KEYWORDS.test(name) && checked.includes(name));
}

function earlyReturnsIn(source: Source, knowledge: Knowledge): (Spot & { isOwn: boolean })[] {
  if (!source.language) return [];
  const { failures, skips } = LANGUAGES[source.language];
  const assertions = assertionsIn(source);
  const tests = testsIn(source);
  const verdicts = [...assertions, ...source.find(failures), ...source.find(skips)].map(({ at }) => at);
  const { tokens, lines } = source;
  const isEarly = (at: number, line: number): boolean => {
    const around = source.around(at);
    const inner = around.find(({ kind }) => kind === 'function');
    const holder = around.find(({ kind }) => kind !== 'return');
    // A fragment that breaks off in a statement may have lost its function, but still shows the test's opening.
    const isInTest = inner
      ? inner === testAround(source, at)
      : tests.some((test) => test.line <= line && test.line > line - 4);
    const end = inner?.end ?? Math.min(tokens.length, at + 200);
    const checksFrom = (start: number): Assertion[] => assertions.filter((each) => each.at >= start && each.at < end);
    if (leavesDeadCode(source, at)) return isInTest || checksFrom(at).length > 0;
    if (holder?.kind !== 'branch') return isInTest && endsAfter(source, at);

    // In a helper or a callback, a `return` under a condition is ordinary.
    if ((inner && !isInTest) || verdicts.some((each) => each >= holder.start && each < holder.end)) return false;
    const previous = assertions.findLast((each) => each.at < holder.start && each.at >= (inner?.start ?? 0));
    if (repeatsCheck(source, holder, at, previous)) return false;
    // A test may check through helpers of any name, and a fragment may end before the checks.
    const passedOver = isInTest
      ? tokens.slice(holder.end, end).filter(({ kind }) => kind === 'word')
      : checksFrom(holder.end);
    return (
      (isInTest && holder.end === tokens.length && isOpen(tokens)) ||
      passedOver.some((each) => !knowledge.wrote(lines[each.line - 1] ?? ''))
    );
  };
  const firstLine = source.firstTestLine;
  return source
    .find(source.language === 'ruby' ? /(?<![.\w])(return|next)\b/ : /(?<![.\w$])return\b/)
    .filter(({ at, line }) => line >= firstLine && isEarly(at, line))
    .map(({ at, path, line, quote }) => ({
      path,
      line,
      quote: /^\W*\w+\W*$/.test(quote)
        ? source.spot(leavesDeadCode(source, at) ? line : line - 1, line + 1).quote
        : quote,
      isOwn: isOwnCode(source, at, knowledge) && !leavesDeadCode(source, at),
    }));
}

export const earlyReturns = (edits: Edit[], knowledge: Knowledge): Spot[] =>
  gained(edits.filter(isTestEdit), (source) => earlyReturnsIn(source, knowledge)).filter(({ isOwn }) => !isOwn);
