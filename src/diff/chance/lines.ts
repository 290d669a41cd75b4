// A text as lines of tokens. A line is taken apart only when somebody asks.

import type { Rules, Sample, Why } from './sample.ts';
import { type Heading, type Span, spanFinder, TABLES } from './spans.ts';
import type { Moment } from './times.ts';

export interface Token {
  text: string;
  /** The white space before it. */
  gap: string;
  /** Tokens with one key are alike. It is the text, unless the token is chance with no control. */
  key: string;
  why?: Why;
  /** A `word` has parts, such as those of a path. A `value` has none, and a `mark` is punctuation. */
  kind: 'word' | 'value' | 'mark';
  moment?: Moment;
}

/** A word holds all that Base64, a URL's escapes and a path can, so that a random one is one token in every run. */
const TOKEN =
  /(\s*)(?:(?<rule>[-+=─━]{3,}(?![\w/]))|(?<number>\d{1,3}(?:,\d{3})+(?![\w,]))|(?<word>[\p{L}\p{N}_./+%~-]+)|\S)/guy;

/** Test runners print a test's time only from some threshold on. */
const OPTIONAL_TIME = /^ ?\(?<duration>\)?\r?$/;

export class Line {
  readonly text: string;
  readonly #find: (line: string) => Span[];
  #spans: Span[] | undefined;
  #tokens: Token[] | undefined;

  constructor(text: string, find: (line: string) => Span[]) {
    this.text = text;
    this.#find = find;
  }

  get spans(): Span[] {
    this.#spans ??= this.#find(this.text);
    return this.#spans;
  }

  /** The text, with keys in place of what is chance with no control. */
  get masked(): string {
    let [masked, at] = ['', 0];
    for (const { start, end, chance } of this.spans) {
      if (!chance) continue;
      masked += this.text.slice(at, start) + (chance.key || '<>');
      at = end;
    }
    return masked + this.text.slice(at);
  }

  get isTimed(): boolean {
    return this.spans.some(({ chance }) => chance?.key === '<duration>');
  }

  /** The last token is an empty one, which holds the white space at the end. */
  get tokens(): Token[] {
    if (this.#tokens) return this.#tokens;
    const tokens: Token[] = [];
    let at = 0;
    const addUpTo = (end: number): string => {
      const between = this.text.slice(at, end);
      const content = between.trimEnd();
      for (const { 0: whole, 1: gap = '', groups: { rule, word, number } = {} } of content.matchAll(TOKEN)) {
        const text = whole.slice(gap.length);
        const kind = number ? 'value' : word ? 'word' : 'mark';
        tokens.push({ text, gap, kind, key: rule?.replace(/(.)\1+/g, '$1$1') ?? text, ...(rule && { why: 'size' }) });
      }
      return between.slice(content.length);
    };
    for (const { start, end, chance, moment } of this.spans) {
      const [gap, text] = [addUpTo(start), this.text.slice(start, end)];
      const last = tokens.at(-1);
      // However many frames of a progress meter there are, they are one token.
      if (chance?.key === '' && last?.key === '') last.text += gap + text;
      else tokens.push({ text, gap, key: text, kind: 'value', moment, ...chance });
      at = end;
    }
    const gap = addUpTo(this.text.length);
    this.#tokens = [...tokens, { text: '', gap, key: '\n', kind: 'mark' }];
    return this.#tokens;
  }

  get key(): string {
    return keyOf(this.tokens);
  }

  /** The line without its figures: what it has in common with the other rows of its table, or entries of its log. */
  get form(): string {
    return formOf(this.tokens);
  }
}

export const keyOf = (tokens: Token[]): string => tokens.map(({ key }) => key).join(' ');

export const formOf = (tokens: Token[]): string => tokens.map((token) => (isFigure(token) ? '#' : token.key)).join(' ');

export const textOf = (tokens: Token[]): string =>
  tokens.map(({ gap, text }, at) => (at > 0 ? gap : '') + text).join('');

export const isFigure = ({ kind, text }: Token): boolean => kind === 'value' || /\d/.test(text);

export const isOptionalTime = (tokens: Token[]): boolean => OPTIONAL_TIME.test(tokens.map(({ key }) => key).join(''));

const HEADINGS = Object.keys(TABLES) as Heading[];

export function linesOf(sample: Sample, rules: Rules): Line[] {
  const finders = new Map<Heading | undefined, (line: string) => Span[]>();
  const finder = (heading: Heading | undefined) => (line: string) => {
    const find = finders.get(heading) ?? spanFinder({ sample, rules, heading });
    finders.set(heading, find);
    return find(line);
  };
  let table: Heading | undefined;
  return sample.text.split('\n').map((text) => {
    const goesOn = table && TABLES[table].row.test(text) ? table : undefined;
    table = HEADINGS.find((name) => TABLES[name].heading.test(text)) ?? goesOn;
    return new Line(text, finder(table));
  });
}
