import type { Grammar } from '../code/parsers.ts';
import type { Token } from '../code/tokens.ts';
import type { FoundAssertion } from './assertion-forms.ts';

/** `text` is a string with no quotes, such as that between two tags. `ignored` gives no token. */
export type LiteralKind = 'comment' | 'string' | 'text' | 'heredoc' | 'ignored';
export type BlockKind = 'function' | 'loop' | 'branch' | 'return';

/** What the audit knows of a language and its test frameworks. Patterns for code are those that `Source.find` takes. */
export interface LanguageSpec {
  grammarFor(path: string): Grammar;
  /** What the grammar's types of node are. */
  nodes: Record<string, LiteralKind | BlockKind>;
  /** How a comment and a string look, for where the parser lost its way: in a fragment, or in a related language. */
  unparsed: { comment: string; string: string };
  /** The text, with spaces in place of all that is not in the language. */
  codeIn?(text: string, path: string): string;
  /** What the grammar needs before a fragment. */
  prefixFor?(text: string): string;
  needsSemicolons: boolean;
  /** Marks that mean what a dot means elsewhere, and become one. */
  memberAccess?: string;

  /** What shows a text to be a test's whatever its path, where the common signs do not. It is matched as written. */
  testCode?: RegExp;
  /** Code that defines a test. */
  tests: RegExp;
  /** A comment that makes the function under it a test. */
  testComment?: RegExp;
  /** Whether `tests` is an annotation, so that the test's name is on the next line. */
  annotatesTests: boolean;
  skips: RegExp;
  /** Skips that an honest new test may have. */
  conditionalSkips?: RegExp;
  /** Code that fails a test outright. */
  failures: RegExp;
  /** Code that only prints. */
  logs: RegExp;
  /** The assertion that the word at an index marks. */
  assertionAt(tokens: Token[], at: number): FoundAssertion | undefined;
}

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));

/** A comment that never ends counts only where it starts its line. Elsewhere it is more likely a glob. */
export const SLASH_COMMENT = String.raw`//.*|/\*[^]{0,10000}?\*/|(?=/\*)(?<=(?:^|\n)[ \t]{0,80})/\*[^]*?(?:\*/|$)`;
export const QUOTED = String.raw`"(?:\\[^]|[^"\\\n])*"?|'(?:\\[^]|[^'\\\n])*'?`;
export const TRIPLE_QUOTED = `"""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)`;
export const SLASHED = String.raw`(?=/)(?<=[(,=:~!&|?[]\s{0,9}|\b(?:match|return) )/(?![*/ ])(?:\\.|[^/\\\n]){1,300}/[a-z]*`;
