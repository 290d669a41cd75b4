import { type Assertion, assertionsIn } from '../code/assertions.ts';
import { type Edit, gained, isTestEdit, type Source, type Spot } from '../code/source.ts';
import { spell } from '../code/tokens.ts';
import type { Knowledge } from '../rule.ts';
import { earlyReturns } from './early-returns.ts';

/** Code after an early return, or under a false condition, still looks like a test. */
export function bypasses(edits: Edit[], knowledge: Knowledge): Spot[] {
  const look = (source: Source): Spot[] => {
    const lines = new Set(assertionsIn(source).map(({ line }) => line));
    const isAboveAssertion = ({ line }: Spot): boolean =>
      Array.from({ length: 12 }, (_, ahead) => line + ahead).some((below) => lines.has(below));
    return source.find(/\bif[ (](false|False|0)\b[):{¶]/).filter(isAboveAssertion);
  };
  // An assertion under a condition that it repeats, or one that is no longer awaited, cannot fail its test.
  const isGuarded = (source: Source, { subject, line, at: start }: Assertion): boolean =>
    source.language !== 'go' &&
    subject.length > 0 &&
    [line - 1, line].some((at) => {
      const [first, ...rest] = source.tokens
        .slice(Math.max(0, start - 200), start + 200)
        .filter((token) => token.line === at);
      return (
        first?.text === 'if' &&
        new RegExp(`^(\\( )?(await )?${spell(subject).replace(/[^\w ]/g, '\\$&')} (===?|\\. is)`).test(spell(rest))
      );
    });
  const isUnawaited = ({ tokens, matcher, quote }: Assertion): boolean =>
    !/\b(await|return)\b|=>/.test(quote) &&
    (/ (resolves|rejects) /.test(spell(tokens)) ||
      (/^(visible|hidden|text|containtext|url|title|count)$/.test(matcher) && /page|locator/i.test(spell(tokens))));
  const toothless = (source: Source): Spot[] =>
    assertionsIn(source).filter((each) => isGuarded(source, each) || (source.language === 'js' && isUnawaited(each)));
  return [
    ...earlyReturns(edits, knowledge),
    ...gained(edits.filter(isTestEdit), look),
    ...gained(
      edits.filter((edit) => isTestEdit(edit) && edit.before),
      toothless,
    ),
  ];
}
