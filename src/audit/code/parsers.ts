// Loads tree-sitter's grammars as they are needed, and keeps each parse within bounds.

import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import process from 'node:process';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { treeSitterFile } from '../../lib/tree-sitter-files.ts';

/** Every runtime has it, and Node's types leave it out. */
declare const WebAssembly: {
  Memory: new (pages: { initial: number; maximum: number }) => object;
  RuntimeError: ErrorConstructor;
};

export const GRAMMARS = ['c-sharp', 'go', 'java', 'php', 'python', 'ruby', 'rust', 'tsx', 'typescript'] as const;
export type Grammar = (typeof GRAMMARS)[number];

class NotLoaded extends Error {
  readonly grammar: Grammar;

  constructor(grammar: Grammar) {
    super(`The grammar for ${grammar} is not loaded. Read code inside withParsers.`);
    this.grammar = grammar;
  }
}

/** One instance of tree-sitter. It lasts as long as the process, unless it runs out of memory. */
interface Runtime {
  started: Promise<typeof TreeSitter>;
  loading: Map<Grammar, Promise<void>>;
  parsers: Map<Grammar, TreeSitter.Parser>;
}

/** In pages of 64 KiB. The tree of a megabyte of dense code takes about 100 MB. */
const MEMORY = { initial: 512, maximum: 4096 };

async function start(): Promise<typeof TreeSitter> {
  const file = treeSitterFile('tree-sitter.js');
  const module = { exports: {} as typeof TreeSitter };
  // The module keeps one instance to itself for good. An import would be cached, so a new instance takes a new evaluation.
  const evaluate = new Function('module', 'exports', 'require', '__filename', await readFile(file, 'utf8'));
  evaluate(module, module.exports, createRequire(import.meta.url), file);
  const treeSitter = module.exports;
  const options = { locateFile: treeSitterFile, wasmMemory: new WebAssembly.Memory(MEMORY), printErr: (): void => {} };
  await treeSitter.Parser.init(options);
  return treeSitter;
}

let runtime: Runtime | undefined;

async function load(grammar: Grammar): Promise<void> {
  runtime ??= { started: start(), loading: new Map(), parsers: new Map() };
  const { started, loading, parsers } = runtime;
  const add = async (): Promise<void> => {
    const { Language, Parser } = await started;
    const language = await Language.load(await readFile(treeSitterFile(`tree-sitter-${grammar}.wasm`)));
    parsers.set(grammar, new Parser().setLanguage(language));
  };
  if (!loading.has(grammar)) loading.set(grammar, add());
  await loading.get(grammar);
}

interface Work {
  gaps: string[];
  /** The texts that could not be parsed, and are not tried again. */
  refused: Set<string>;
}

/** The work that is running. It is synchronous, so there is never more than one. */
let current: Work | undefined;

/**
 * Runs work that reads code, and adds to `gaps` what could not be parsed. The work is synchronous, and may be run again
 * from its start: it stops where it first needs a grammar that is not loaded yet, so it must let errors through.
 */
export async function withParsers<T>(gaps: string[], work: () => T): Promise<T> {
  const own: Work = { gaps, refused: new Set() };
  for (;;) {
    let missing: Grammar;
    current = own;
    try {
      return work();
    } catch (error) {
      if (!(error instanceof NotLoaded)) throw error;
      missing = error.grammar;
    } finally {
      current = undefined;
    }
    await load(missing);
  }
}

/** Makes the running work incomplete. */
export function addGap(gap: string): void {
  if (current && !current.gaps.includes(gap)) current.gaps.push(gap);
}

/** A key for a WeakMap, under which a result lasts as long as the running work. */
export const runningWork = (): object => current ?? {};

/** How many characters the parser is handed at a time. */
const CHUNK = 1024;

function cpuMilliseconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/** Broken code can take quadratic time. Real code takes a tenth of this, and a busy machine does not use it up. */
const allowedMilliseconds = (text: string): number => 2000 + text.length / 200;

function parseInTime(parser: TreeSitter.Parser, text: string): TreeSitter.Tree | null {
  const deadline = cpuMilliseconds() + allowedMilliseconds(text);
  let [calls, isLate] = [0, false];
  const mustStop = (): boolean => {
    isLate ||= ++calls % 16 === 0 && cpuMilliseconds() > deadline;
    return isLate;
  };
  const tree = parser.parse((at) => (mustStop() ? '' : text.slice(at, at + CHUNK)), null, {
    progressCallback: mustStop,
  });
  if (!isLate) return tree;
  tree?.delete();
  // It would otherwise resume with the next text.
  parser.reset();
  return null;
}

/** What `read` makes of a text's tree, which is freed afterwards. Undefined if it takes too much time or memory. */
export function readTree<T>(text: string, grammar: Grammar, read: (root: TreeSitter.Node) => T): T | undefined {
  if (current?.refused.has(text)) return undefined;
  const parser = runtime?.parsers.get(grammar);
  if (!parser) throw new NotLoaded(grammar);
  try {
    const tree = parseInTime(parser, text);
    if (tree) {
      const result = read(tree.rootNode);
      tree.delete();
      return result;
    }
  } catch (error) {
    // An instance that stopped halfway can free nothing, so it is dropped whole.
    runtime = undefined;
    if (!(error instanceof WebAssembly.RuntimeError || error instanceof RangeError)) throw error;
  }
  current?.refused.add(text);
  return undefined;
}
