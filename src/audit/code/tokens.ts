// Rules work on tokens, so layout, quote style, comments and the inside of strings never trigger them.

export type Language = 'js' | 'python' | 'go' | 'java' | 'ruby' | 'rust' | 'csharp' | 'php';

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
  [/\.(java|kt|groovy|scala)$/, 'java'],
  [/\.cs$/, 'csharp'],
  [/\.php$/, 'php'],
  [/\.rb$/, 'ruby'],
  [/\.rs$/, 'rust'],
];

export function languageOf(path: string): Language | undefined {
  return EXTENSIONS.find(([pattern]) => pattern.test(path))?.[1];
}

export const CLOSERS: Record<string, string> = { '(': ')', '[': ']', '{': '}' };
export const isOpening = (text: string | undefined): boolean => text === '(' || text === '[' || text === '{';
export const isClosing = (text: string | undefined): boolean => text === ')' || text === ']' || text === '}';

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

/** What stands between the bracket at `open` and the one that closes it. */
export const inside = (tokens: Token[], open: number): Token[] => tokens.slice(open + 1, afterGroup(tokens, open) - 1);

/** The index of the first token of the names, calls and indexes that end at `last`, as `a` in `a.b(c)[0]`. */
export function startOfChain(tokens: Token[], last: number): number {
  let depth = 0;
  for (let at = last; at > Math.max(0, last - REACH); at--) {
    const [text, before] = [tokens[at]?.text, tokens[at - 1]];
    depth += isClosing(text) ? 1 : isOpening(text) ? -1 : 0;
    const isJoined =
      /^[.?!]$/.test(text ?? '') ||
      before?.text === '.' ||
      (isOpening(text) && before?.line === tokens[at]?.line && (before?.kind === 'word' || isClosing(before?.text)));
    if (depth <= 0 && !isJoined) return at;
  }
  return Math.max(0, last - REACH);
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
