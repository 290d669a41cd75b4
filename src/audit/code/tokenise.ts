// Splits a text into tokens, around the strings and comments that the parser found in it.

import type { LanguageSpec, LiteralKind } from '../languages/language.ts';
import { isClosing, type Token } from './tokens.ts';

/** A part of a text, by its characters. */
export interface Span<Kind> {
  kind: Kind;
  start: number;
  end: number;
}

export interface Comment {
  /** As it was written, with the marks that make it a comment. */
  text: string;
  /** The line on which it starts. */
  line: number;
}

const NUMBER = String.raw`0[xX][\da-fA-F_]+\b|\d[\d_]*(?:\.\d+)?(?:e-?\d+)?(?:[iuf](?:\d+|size)|[a-zA-Z]|UL|ul)?\b`;
const WORD = String.raw`[\p{L}_$][\p{L}\w$]*`;
const MARK = String.raw`[=!]==?|[<>:]=|=>|&&|\|\||\S`;

const splitters = new WeakMap<LanguageSpec, RegExp>();

function splitterOf(spec: LanguageSpec): RegExp {
  const { unparsed, memberAccess = '(?!)' } = spec;
  const splitter =
    splitters.get(spec) ??
    new RegExp(`(${unparsed.comment})|(${unparsed.string})|(${NUMBER})|(${WORD})|(${memberAccess})|${MARK}`, 'uy');
  splitters.set(spec, splitter);
  return splitter;
}

const QUOTES = /^(?:[a-zA-Z$@]*(#*)("""|'''|["'`/])|%[a-zA-Z]?\W)/;

function insideQuotes(literal: string): string {
  const [opening = '', hashes = '', quote] = literal.match(QUOTES) ?? [];
  if (!quote) return opening ? literal.slice(opening.length).replace(/\W[a-z]*$/, '') : literal;
  const closing = quote === '/' ? literal.lastIndexOf('/') : literal.length - quote.length - hashes.length;
  return literal.slice(opening.length, literal.startsWith(quote, closing) ? closing : undefined);
}

function stringOf(kind: LiteralKind, written: string): string {
  if (kind === 'string')
    return insideQuotes(written)
      .replace(/\\(["'])/g, '$1')
      .replace(/\\(x[\dA-F]{2}|u[\dA-F]{4})/gi, (code) => code.toLowerCase());
  const lines = written.split('\n').map((line) => line.trim());
  return (kind === 'heredoc' ? lines.slice(1, -1) : lines).join(kind === 'heredoc' ? '\n' : ' ').trim();
}

function numberOf(written: string): string {
  const digits = written.replaceAll('_', '');
  return String(/^0x/i.test(digits) ? Number(digits) : Number.parseFloat(digits));
}

/** `literals` are in the order in which they start. `offsets` has each token's place in the text. */
export function tokenise(
  text: string,
  literals: Span<LiteralKind>[],
  spec: LanguageSpec,
): { tokens: Token[]; offsets: number[]; comments: Comment[] } {
  const [tokens, offsets, comments]: [Token[], number[], Comment[]] = [[], [], []];
  const splitter = splitterOf(spec);
  let [at, next, line, lineStart] = [0, 0, 1, 0];
  let lineEnd = text.indexOf('\n');
  const add = (kind: Token['kind'], written: string): void => {
    tokens.push({ kind, text: written, line, column: at - lineStart });
    offsets.push(at);
  };
  const addLiteral = (kind: LiteralKind, written: string): void => {
    if (kind === 'comment') comments.push({ text: written.trimEnd(), line });
    else if (kind !== 'ignored' && written.trim()) add('string', `"${stringOf(kind, written)}"`);
  };

  while (at < text.length) {
    for (; lineEnd >= 0 && lineEnd < at; lineEnd = text.indexOf('\n', lineStart)) {
      line++;
      lineStart = lineEnd + 1;
    }
    while ((literals[next]?.start ?? at) < at) next++;
    const literal = literals[next];
    if (literal?.start === at) {
      addLiteral(literal.kind, text.slice(at, literal.end));
      at = literal.end;
      continue;
    }
    splitter.lastIndex = at;
    const match = text.charCodeAt(at) > 32 && splitter.exec(text);
    if (!match) {
      at++;
      continue;
    }
    const [written, comment, string, number, word, access] = match;
    if (comment || string) addLiteral(comment ? 'comment' : 'string', written);
    else if (number) add('number', numberOf(number));
    else if (word) add('word', word);
    else {
      // Trailing commas, and in some languages semicolons, are a formatter's choice.
      if (isClosing(written) && tokens.at(-1)?.text === ',') {
        tokens.pop();
        offsets.pop();
      }
      if (written !== ';' || spec.needsSemicolons) add('mark', access ? '.' : written);
    }
    at += written.length;
  }
  return { tokens, offsets, comments };
}
