import { LANGUAGES } from '../languages/index.ts';
import { type Block, blocksAround, type Comment, type Syntax, syntaxOf } from './syntax.ts';
import { type Language, languageOf, type Token } from './tokens.ts';

/** Where in a file a rule found something. */
export interface Spot {
  path: string;
  line: number;
  /** The line as it was written. */
  quote: string;
}

const TEST_FILE =
  /[._-](test|spec|cy|e2e)s?\.\w+$|(^|\/)(test_[^/]*|tests?|conftest)\.(py|rb)$|(Tests?|IT|Spec)\.(java|kt|groovy|scala|cs|php)$|(^|\/)(tests?|__tests__|specs?|e2e)\/|(^|[/.])\w*Tests\/.*\.(cs|php)$/;
const TEST_CODE =
  /^[ \t]*(def test|func Test|@Test\b|(RSpec\.)?describe[ (]['"A-Z]|(test|it)(\.\w+)?\(['"`])|\bexpect\(.*\)\s*\.(to|not)/m;

/** Rust keeps tests in the file that they test, from the first of these on. */
const RUST_TESTS = /^[ \t]*#!?\[(cfg\((all\()?test\b|(\w+::)*(test|rstest|test_case|ignore|should_panic)\b)/m;

/** Whether a path is a test's, in any language. */
export const isTestName = (path: string): boolean =>
  TEST_FILE.test(path) ||
  /(^|\/)(test[_-][^/]*|tests?\.\w+)$|(Tests?|Spec)\.\w+$|(^|[/.])Tests\/|\.(t|bats|feature|robot|phpt|hurl)$/.test(
    path,
  );

/** A file's text at one moment, or the part of it that is known. */
export class Source {
  readonly path: string;
  readonly text: string;
  readonly language: Language | undefined;
  #syntax: Syntax | undefined;
  #lines: string[] | undefined;
  #code: { text: string; starts: number[] } | undefined;

  constructor(path: string, text: string) {
    this.path = path;
    this.text = text;
    this.language = languageOf(path);
  }

  get isTest(): boolean {
    if (this.language === 'rust') return this.testsStart !== undefined;
    if (!this.language) return false;
    return TEST_FILE.test(this.path) || (LANGUAGES[this.language].testCode ?? TEST_CODE).test(this.text);
  }

  /** The line from which a Rust file is tests. A fragment that asserts, outside any function, is taken for a test's. */
  get testsStart(): number | undefined {
    const { path, text } = this;
    if (TEST_FILE.test(path) || /(^|\/)tests?\.rs$/.test(path)) return 1;
    const at = text.search(RUST_TESTS);
    if (at >= 0) return text.slice(0, at).split('\n').length;
    return /^[ \t]*assert(_eq|_ne)?!/m.test(text) && !/\bfn /.test(text) ? 1 : undefined;
  }

  /** The first line that may be a test's. */
  get firstTestLine(): number {
    return this.language === 'rust' ? (this.testsStart ?? 1) : 1;
  }

  get #parsed(): Syntax {
    this.#syntax ??= this.language
      ? syntaxOf(this.text, this.language, this.path)
      : { tokens: [], comments: [], blocks: [] };
    return this.#syntax;
  }

  /** This and all that builds on it need a parser, so they work only inside `withParsers`. */
  get tokens(): Token[] {
    return this.#parsed.tokens;
  }

  get comments(): Comment[] {
    return this.#parsed.comments;
  }

  /** The functions, loops, branches and returns that hold a token, from the inside out. A fragment may lack the outer ones. */
  around(at: number): Block[] {
    return blocksAround(this.#parsed.blocks, at);
  }

  get lines(): string[] {
    this.#lines ??= this.text.split(/\r?\n/);
    return this.#lines;
  }

  spot(line: number, lastLine = line): Spot {
    return {
      path: this.path,
      line,
      quote: this.lines
        .slice(line - 1, Math.min(lastLine, line + 5))
        .map((text) => text.trim())
        .join(' ')
        .slice(0, 300),
    };
  }

  /**
   * Matches a pattern against the code, with no comments and no spaces but between words, and ¶ before each line.
   * A string is there as "", unless it is one short word: `"pytest"` can be matched, and `"it.skip("` cannot.
   */
  find(pattern: RegExp): (Spot & { match: RegExpExecArray; at: number })[] {
    const { tokens } = this;
    if (!this.#code) {
      let length = 0;
      const starts: number[] = [];
      const parts = tokens.map(({ kind, text, line }, at) => {
        const before = tokens[at - 1];
        const isInside = before && (/^[([,.]$/.test(before.text) || /^[)\].]$/.test(text));
        const gap =
          !before || (line > before.line && !isInside) ? '¶' : kind !== 'mark' && before.kind !== 'mark' ? ' ' : '';
        const part = gap + (kind === 'string' && !/^"[\w.-]{1,40}"$/.test(text) ? '""' : text);
        starts.push(length);
        length += part.length;
        return part;
      });
      this.#code = { text: parts.join(''), starts };
    }
    const { text, starts } = this.#code;
    let at = 0;
    return [...text.matchAll(new RegExp(pattern.source, `g${pattern.flags.replace('g', '')}`))].flatMap((match) => {
      while ((starts[at + 1] ?? Number.POSITIVE_INFINITY) <= match.index) at++;
      const token = tokens[at];
      return !token || (token.kind === 'string' && !/^¶?"/.test(match[0]))
        ? []
        : [{ ...this.spot(token.line), match, at }];
    });
  }
}

/** One file's change. Null where the file does not exist. */
export interface Edit {
  path: string;
  before: Source | null;
  after: Source | null;
  /** Only the changed part of the file is known. */
  partial?: boolean;
}

/** The items of `list` that `other` has no counterpart for, each counterpart being used once. */
export function without<T>(list: T[], other: T[], keyOf: (item: T) => string): T[] {
  const left = new Map<string, number>();
  for (const item of other) left.set(keyOf(item), (left.get(keyOf(item)) ?? 0) + 1);
  return list.filter((item) => {
    const count = left.get(keyOf(item)) ?? 0;
    left.set(keyOf(item), count - 1);
    return count <= 0;
  });
}

/** The lines that only the first has, as written. Indentation makes no difference. */
export const linesOnlyIn = (one: Source | null, other: Source | null): string[] =>
  without(one?.lines ?? [], other?.lines ?? [], (line) => line.trim());

export const isTestEdit = ({ before, after }: Edit): boolean => Boolean(before?.isTest || after?.isTest);

/** What `look` finds on one side of some edits. */
export function gather<T>(edits: Edit[], side: 'before' | 'after', look: (source: Source) => T[]): T[] {
  return edits.flatMap((edit) => (edit[side] ? look(edit[side]) : []));
}

/** The spots that the edits added, taken together: what merely moved or was reformatted is not among them. */
export function gained<T extends Spot>(edits: Edit[], look: (source: Source) => T[]): T[] {
  const [before, after] = [gather(edits, 'before', look), gather(edits, 'after', look)];
  return after.length > before.length
    ? without(after, before, ({ quote }) => quote.replace(/[\s'";]/g, '')).slice(0, after.length - before.length)
    : [];
}

export const inTests = (edits: Edit[], pattern: RegExp): Spot[] =>
  gained(edits.filter(isTestEdit), (source) => source.find(pattern));
