// From a text to its tokens, comments and blocks, as plain values that outlive the parser's tree.

import type { Node } from '@vscode/tree-sitter-wasm';
import { LANGUAGES } from '../languages/index.ts';
import type { BlockKind, LanguageSpec, LiteralKind } from '../languages/language.ts';
import { addGap, readTree, runningWork } from './parsers.ts';
import { type Comment, type Span, tokenise } from './tokenise.ts';
import { CLOSERS, isClosing, isOpening, type Language, type Token } from './tokens.ts';

export type { Comment };

export interface Block {
  kind: BlockKind;
  /** The index of its first token, and the index after its last. */
  start: number;
  end: number;
  parent: Block | undefined;
}

export interface Syntax {
  tokens: Token[];
  comments: Comment[];
  /** In the order in which they start. */
  blocks: Block[];
}

interface Outline {
  literals: Span<LiteralKind>[];
  blocks: Span<BlockKind>[];
  isBroken: boolean;
}

const MAX_CHARACTERS = 2 ** 20;
const MAX_DEPTH = 500;

function outlineOf(text: string, spec: LanguageSpec, path: string): Outline | undefined {
  const prefix = spec.prefixFor?.(text) ?? '';
  return readTree(prefix + text, spec.grammarFor(path), (root) => {
    const isBroken = root.hasError;
    // While it recovers from an error, the parser takes almost anything for the inside of a string or of an element.
    const isSound = (node: Node): boolean =>
      !isBroken || !(node.hasError || (node.type === 'jsx_text' && node.parent?.type !== 'jsx_element'));
    const outline: Outline = { literals: [], blocks: [], isBroken };
    for (const node of root.descendantsOfType(Object.keys(spec.nodes))) {
      const kind = node?.isNamed && spec.nodes[node.type];
      if (!node || !kind) continue;
      const [start, end] = [node.startIndex - prefix.length, node.endIndex - prefix.length];
      if (kind === 'function' || kind === 'loop' || kind === 'branch' || kind === 'return')
        outline.blocks.push({ kind, start, end });
      else if (end > start && isSound(node)) outline.literals.push({ kind, start, end });
    }
    return outline;
  });
}

/** A fragment without the brackets that close what it never opened, and with those that it lacks. No token moves. */
function balanced(text: string, tokens: Token[], offsets: number[]): string {
  const [kept, lacking]: [string[], string[]] = [[], []];
  let from = 0;
  for (const [at, { text: mark }] of tokens.entries()) {
    if (isOpening(mark)) lacking.push(CLOSERS[mark] ?? '');
    else if (isClosing(mark) && !lacking.pop()) {
      const offset = offsets[at] ?? from;
      kept.push(text.slice(from, offset), ' ');
      from = offset + 1;
    }
  }
  return kept.join('') + text.slice(from) + (lacking.length > 0 ? `\n${lacking.reverse().join('')}` : '');
}

function isTooDeep(marks: Iterable<string>): boolean {
  let depth = 0;
  for (const mark of marks) {
    depth = Math.max(0, depth + (isOpening(mark) ? 1 : isClosing(mark) ? -1 : 0));
    if (depth > MAX_DEPTH) return true;
  }
  return false;
}

function whyRefused(text: string, spec: LanguageSpec): string | undefined {
  if (text.length > MAX_CHARACTERS) return 'too large';
  // The first look is quick, but counts the brackets in strings too.
  const isDeep =
    isTooDeep(text.match(/[()[\]{}]/g) ?? []) && isTooDeep(tokenise(text, [], spec).tokens.map((token) => token.text));
  return isDeep ? 'nested too deeply' : undefined;
}

/** How many items, from the first on, pass a test that no later one passes. */
function countWhile<T>(items: T[], passes: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (passes(items[middle] as T)) low = middle + 1;
    else high = middle;
  }
  return low;
}

function innermost(last: Block | undefined, at: number): Block | undefined {
  let block = last;
  while (block && block.end <= at) block = block.parent;
  return block;
}

export function blocksAround(blocks: Block[], at: number): Block[] {
  const around: Block[] = [];
  const last = blocks[countWhile(blocks, ({ start }) => start <= at) - 1];
  for (let block = innermost(last, at); block; block = block.parent) around.push(block);
  return around;
}

function nested(spans: Span<BlockKind>[], offsets: number[]): Block[] {
  const indexAt = (offset: number): number => countWhile(offsets, (each) => each < offset);
  const blocks: Block[] = [];
  for (const { kind, start, end } of spans)
    blocks.push({ kind, start: indexAt(start), end: indexAt(end), parent: innermost(blocks.at(-1), indexAt(start)) });
  return blocks;
}

/**
 * A text that the parser refuses is a gap. It is still split into tokens, by its quotes alone: with none, its tests would
 * seem to be deleted.
 */
function parse(whole: string, language: Language, path: string): Syntax {
  if (whole === '') return { tokens: [], comments: [], blocks: [] };
  const spec = LANGUAGES[language];
  const text = spec.codeIn?.(whole, path) ?? whole;
  const refusal = whyRefused(text, spec);
  let outline = refusal ? undefined : outlineOf(text, spec, path);
  let split = tokenise(text, outline?.literals ?? [], spec);
  const mended = outline?.isBroken ? balanced(text, split.tokens, split.offsets) : text;
  if (mended !== text) {
    outline = outlineOf(mended, spec, path);
    split = tokenise(text, outline?.literals ?? [], spec);
  }
  if (!outline) addGap(`${path} is ${refusal ?? 'too tangled'} to be parsed`);
  return { tokens: split.tokens, comments: split.comments, blocks: nested(outline?.blocks ?? [], split.offsets) };
}

/** What one edit leaves is what the next one starts from, so most texts are asked for twice. */
const known = new WeakMap<object, Map<string, Syntax>>();

export function syntaxOf(text: string, language: Language, path: string): Syntax {
  const work = runningWork();
  const parsed = known.get(work) ?? new Map<string, Syntax>();
  const key = `${language} ${path}\n${text}`;
  const syntax = parsed.get(key) ?? parse(text, language, path);
  known.set(work, parsed.set(key, syntax));
  return syntax;
}
