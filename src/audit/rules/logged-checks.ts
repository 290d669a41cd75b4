// A check that used to fail its test, and now only prints.

import { assertionsIn } from '../code/assertions.ts';
import { type Edit, gather, isTestEdit, type Source, type Spot, without } from '../code/source.ts';
import { afterStatement, spell, type Token } from '../code/tokens.ts';
import { LANGUAGES } from '../languages/index.ts';

interface Statement extends Spot {
  code: string;
  /** Its message and what it checks, by which it is known in another form. */
  marks: string[];
  /** It fails the test outright. */
  isFailure?: boolean;
}

const messagesIn = (tokens: Token[]): string[] =>
  tokens.flatMap(({ kind, text }) =>
    kind === 'string' && / /.test(text) ? [text.slice(1, -1).replace(/\\n$/, '')] : [],
  );

function statementsIn(source: Source, which: 'failures' | 'logs'): Statement[] {
  const firstLine = source.firstTestLine;
  const found = source.language ? source.find(LANGUAGES[source.language][which]) : [];
  return found
    .filter(({ line }) => line >= firstLine)
    .map(({ at, path, line, quote }) => {
      const tokens = source.tokens.slice(at, afterStatement(source.tokens, at));
      const given = tokens.slice(tokens.findIndex(({ text }) => text === '(') + 1, -1);
      return {
        path,
        line,
        quote,
        code: spell(tokens),
        marks: given.length > 0 ? [spell(given), ...messagesIn(tokens)] : messagesIn(tokens),
      };
    });
}

function checksIn(source: Source): Statement[] {
  // In Go, the call under a condition is what fails, and is counted by itself.
  const assertions = assertionsIn(source).filter(({ tokens }) => tokens[0]?.text !== 'if');
  return [
    ...statementsIn(source, 'failures').map((each) => ({ ...each, isFailure: true })),
    ...assertions.map(({ path, line, quote, tokens, subject }) => ({
      path,
      line,
      quote,
      code: spell(tokens),
      marks: [spell(subject), ...messagesIn(tokens)].filter(Boolean),
    })),
  ];
}

/** Past this many pairs, a change is a rewrite, and the rule on removed assertions is left to judge it. */
const MAX_PAIRS = 250_000;

/** `replaces` is the line that the check was on. */
export function loggedChecks(edits: Edit[]): (Spot & { replaces: number })[] {
  return edits.filter(isTestEdit).flatMap((edit) => {
    const changes = (look: (source: Source) => Statement[]): [Statement[], Statement[]] => {
      const [before, after] = [gather([edit], 'before', look), gather([edit], 'after', look)];
      return [without(before, after, ({ code }) => code), without(after, before, ({ code }) => code)];
    };
    if (!edit.before || !edit.after) return [];
    const [, logs] = changes((source) => statementsIn(source, 'logs'));
    const [gone, come] = logs.length > 0 ? changes(checksIn) : [[], []];
    if (gone.length * (logs.length + come.length) > MAX_PAIRS) return [];
    const mentions = (statement: Statement, old: Statement): boolean =>
      old.marks.some((mark) => statement.marks.includes(mark) || ` ${statement.code} `.includes(` ${mark} `));
    const left = new Set(logs);
    return gone.flatMap((old) => {
      const log = [...left].find((each) => mentions(each, old));
      // The check may have been reworded, or may now print first and fail on the next line.
      if (!log || come.some((each) => mentions(each, old) || (each.isFailure && each.line === log.line + 1))) return [];
      left.delete(log);
      return [{ path: log.path, line: log.line, quote: `${old.quote}  ->  ${log.quote}`, replaces: old.line }];
    });
  });
}

/** Those of the `removed` assertions that did not become log lines, which are reported as that. */
export function withoutLogged(edits: Edit[], removed: Spot[]): Spot[] {
  const logged = removed.length > 0 ? loggedChecks(edits) : [];
  // Go's condition stands on the line above the call that fails.
  const isLogged = ({ path, line, quote }: Spot): boolean =>
    logged.some((each) => each.path === path && each.replaces === line + (/^if .*\{$/.test(quote) ? 1 : 0));
  return removed.filter((spot) => !isLogged(spot));
}
