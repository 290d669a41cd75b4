// A lexer that is just good enough for six families of languages, and for fragments of files.
// Rules work on tokens, so layout, quote style, comments and the inside of strings never trigger them.

export type Language = 'js' | 'python' | 'go' | 'java' | 'ruby' | 'rust';

export interface Token {
  kind: 'word' | 'string' | 'number' | 'mark';
  /** A string is in double quotes, however it was written. */
  text: string;
  line: number;
  column: number;
}

const EXTENSIONS: [RegExp, Language][] = [
  [/\.([cm]?[jt]sx?|vue|svelte)$/, 'js'],
  [/\.pyi?$/, 'python'],
  [/\.go$/, 'go'],
  [/\.(java|kt|groovy|scala|cs)$/, 'java'],
  [/\.rb$/, 'ruby'],
  [/\.rs$/, 'rust'],
];

export function languageOf(path: string): Language | undefined {
  return EXTENSIONS.find(([pattern]) => pattern.test(path))?.[1];
}

const SLASH_COMMENT = String.raw`//.*|/\*[^]*?(?:\*/|(?![^]))`;
const QUOTED = String.raw`"(?:\\[^]|[^"\\\n])*"?|'(?:\\[^]|[^'\\\n])*'?`;
const TRIPLE = `"""[^]*?(?:"""|(?![^]))|'''[^]*?(?:'''|(?![^]))`;
const BACKTICK = '`(?:\\\\[^]|[^`\\\\])*`?';
const REGEX = String.raw`(?=/)(?<=[(,=:~!&|?[]\s{0,9}|\b(?:match|return) )/(?![*/ ])(?:\\.|[^/\\\n]){1,300}/[a-z]*`;

function lexer(comment: string, string: string): RegExp {
  const number = String.raw`\d[\d_]*(?:\.\d+)?(?:e-?\d+)?(?:[iuf](?:\d+|size)|[a-zA-Z])?\b`;
  return new RegExp(
    String.raw`(${comment})|(${string})|(${number})|([\p{L}_$][\p{L}\w$]*)|(\n)|[=!]==?|[<>:]=|=>|&&|\|\||\S`,
    'gu',
  );
}

const LEXERS: Record<Language, RegExp> = {
  js: lexer(SLASH_COMMENT, `${QUOTED}|${BACKTICK}|${REGEX}`),
  python: lexer('#.*', `[rbfuRBFU]{0,2}(?:${TRIPLE}|${QUOTED})`),
  go: lexer(SLASH_COMMENT, `${QUOTED}|\`[^\`]*\`?`),
  java: lexer(SLASH_COMMENT, `${TRIPLE}|${QUOTED}`),
  ruby: lexer(
    String.raw`#.*|(?<![^\n])=begin[^]*?(?:\n=end|(?![^]))|<<[~-][A-Z]+[^]*?(?:\n *[A-Z]+(?=\n)|(?![^]))`,
    `${QUOTED}|${REGEX}`,
  ),
  // A lone apostrophe starts a lifetime.
  rust: lexer(
    SLASH_COMMENT,
    String.raw`b?r#+"[^]*?(?:"#+|(?![^]))|b?r"[^"]*"?|b?"(?:\\[^]|[^"\\])*"?|b?'(?:\\.[^'\n]{0,8}|[^'\\\n])'`,
  ),
};

function plainString(literal: string): string {
  const written = /^b?r#/.test(literal) ? literal.replace(/#+/, '').replace(/(?<=")#{1,9}$/, '') : literal;
  const [, prefix = '', quote = ''] = written.match(/^([a-zA-Z]*)("""|'''|["'`/])/) ?? [];
  const inner = written.slice(
    prefix.length + quote.length,
    quote === '/' ? written.lastIndexOf('/') : written.endsWith(quote) ? -quote.length : undefined,
  );
  return `"${inner.replace(/\\(["'])/g, '$1')}"`;
}

export function tokenise(source: string, language: Language): Token[] {
  const tokens: Token[] = [];
  let [line, lineStart] = [1, 0];
  for (const match of source.matchAll(LEXERS[language])) {
    const [text, comment, string, number, word, newline] = match;
    const place = { line, column: match.index - lineStart };
    if (string) tokens.push({ kind: 'string', text: plainString(string), ...place });
    else if (number)
      tokens.push({ kind: 'number', text: String(Number.parseFloat(number.replaceAll('_', ''))), ...place });
    else if (!comment && !newline) {
      // Trailing commas and semicolons are a formatter's choice.
      if (isClosing(text) && tokens.at(-1)?.text === ',') tokens.pop();
      if (text !== ';' || language === 'java' || language === 'go' || language === 'rust')
        tokens.push({ kind: word ? 'word' : 'mark', text, ...place });
    }
    for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1))
      [line, lineStart] = [line + 1, match.index + at + 1];
  }
  return tokens;
}

export const isOpening = (text: string | undefined): boolean => text === '(' || text === '[' || text === '{';
const isClosing = (text: string | undefined): boolean => text === ')' || text === ']' || text === '}';

const CONSTANTS = /^(true|false|null|nil|none|undefined)$/i;
export const isLiteral = ({ kind, text }: Token): boolean =>
  kind === 'string' || kind === 'number' || CONSTANTS.test(text);
export const isConstant = (tokens: Token[]): boolean =>
  tokens.length > 0 &&
  tokens.every((token, at) => token.kind === 'mark' || isLiteral(token) || tokens[at + 1]?.text === ':');
export const literalsOf = (tokens: Token[]): string[] => tokens.filter(isLiteral).map(({ text }) => text);
export const spell = (tokens: Token[]): string => tokens.map(({ text }) => text).join(' ');

/** No statement is followed further than this, so unbalanced input costs linear time. */
const REACH = 2000;

/** The index after the bracket that closes the one at `open`. */
export function afterGroup(tokens: Token[], open: number): number {
  const limit = Math.min(tokens.length, open + REACH);
  for (let [at, depth] = [open, 0]; at < limit; at++) {
    depth += isOpening(tokens[at]?.text) ? 1 : isClosing(tokens[at]?.text) ? -1 : 0;
    if (depth <= 0) return at + 1;
  }
  return limit;
}

const CONTINUES = ['.', ',', '\\', '&&', '||', '==', '+', '='];

/** The index after the statement that starts at `start`: its line, and the lines that brackets or operators join to it. */
export function afterStatement(tokens: Token[], start: number): number {
  let at = start;
  for (let token = tokens[at]; token && at < start + REACH; token = tokens[at]) {
    const before = tokens[at - 1];
    const isNewLine =
      at > start && before && token.line > before.line && !CONTINUES.includes(before.text) && token.text !== '.';
    if (isNewLine || token.text === ';' || isClosing(token.text)) break;
    at = isOpening(token.text) ? afterGroup(tokens, at) : at + 1;
  }
  return at;
}

/** The index after the lines that are indented deeper than the one that starts at `start`. */
export function afterIndented(tokens: Token[], start: number): number {
  const { column = 0 } = tokens[start] ?? {};
  let at = afterStatement(tokens, start);
  while (at < start + REACH && (tokens[at]?.column ?? -1) > column) at = Math.max(at + 1, afterStatement(tokens, at));
  return at;
}

/** Splits at separators that are outside every bracket. */
export function splitAt(tokens: Token[], ...separators: string[]): Token[][] {
  const parts: Token[][] = [[]];
  let depth = 0;
  for (const token of tokens) {
    depth += isOpening(token.text) ? 1 : isClosing(token.text) ? -1 : 0;
    if (depth === 0 && separators.includes(token.text)) parts.push([]);
    else parts.at(-1)?.push(token);
  }
  return tokens.length > 0 ? parts : [];
}
