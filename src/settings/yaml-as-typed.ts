// YAML gives meanings of its own to "!", "&", " #", "\" and line breaks, and changes a value without a word.

import { parse } from 'unbash';
import { type Document, isPair, isScalar, type Node, parseDocument, type Scalar, visit } from 'yaml';
import { keysWhere } from './keys.ts';

/** A value that could mean two things. */
export interface Doubt {
  offset: number;
  message: string;
}

/** A `text` must be exact, and `prose` is only read. In a `name`, such as a path or a model, " #" starts a comment. */
type Kind = 'command' | 'text' | 'prose' | 'name';

/** `bash` is a model script's. */
const COMMANDS = [...keysWhere(({ holds }) => holds === 'command'), 'bash'];
const TEXTS = ['noise', 'when', 'input', 'args'];
const VARIABLES = ['variables', 'env'];
const PROSE = ['say', 'think', 'statusReason'];
const QUOTE_IT = 'Put single quotes around the whole value';

function kindOf(keys: string[]): Kind {
  const last = keys.at(-1) ?? '';
  if (VARIABLES.includes(keys[0] ?? '')) return 'text';
  if (COMMANDS.includes(last)) return 'command';
  if (keys.some((key) => TEXTS.includes(key))) return 'text';
  return PROSE.includes(last) ? 'prose' : 'name';
}

/** Whether a shell would run anything that stands after `offset`. It would not if that is in a comment. */
const runsPast = (command: string, offset: number): boolean => (parse(command).commands.at(-1)?.end ?? 0) > offset;

/** Puts back the "!" that was taken for a tag. */
function restoreTag(node: Scalar, kind: Kind, before: string): string | undefined {
  const written = before.match(/(?<=^|[\s[{,])![^\s[{,]*[ \t]*$/)?.[0];
  if (node.type !== 'PLAIN' || node.anchor || !written || (kind === 'command' && node.tag !== '!'))
    return `YAML takes "${node.tag}" for a tag, and drops it. ${QUOTE_IT}${kind === 'command' ? ', and a space after a "!" that negates' : ''}.`;
  node.value = `${written}${node.source}`.trimEnd();
  node.tag = undefined;
  return undefined;
}

/** Puts back the end of a line that was taken for a comment. */
function restoreComment(node: Scalar, kind: Kind, after: string): string | undefined {
  const rest = after.match(/^[ \t]*#.*/)?.[0].trimEnd();
  if (!rest || node.type !== 'PLAIN') return undefined;
  const value = typeof node.value === 'string' ? node.value : (node.source ?? '');
  const word = rest.match(/^\s*(#\S+)/)?.[1];
  if (kind === 'text' && word)
    return `YAML takes "${word}" for a comment, and drops it. ${QUOTE_IT}, or a space after the "#" of a comment.`;
  if (kind === 'command' ? value && runsPast(value + rest, value.length) : kind === 'prose' && word)
    node.value = (value + rest).trimStart();
  return undefined;
}

/** Lines that YAML joins with a space are one command only if the shell's syntax, or a ">", says so. */
function doubtFolding({ type }: Scalar, written: string): string | undefined {
  if (type === 'BLOCK_LITERAL') return undefined;
  const lines = written.split('\n').slice(type === 'BLOCK_FOLDED' ? 1 : 0);
  const isBroken = (line: string, at: number): boolean => {
    const next = lines[at + 1]?.trim();
    if (!next || !line.trim()) return false;
    // Between double quotes, YAML itself takes a backslash for a continuation.
    if (/(?<!\\)(\\\\)*\\$/.test(line)) return type !== 'QUOTE_DOUBLE';
    if (type === 'BLOCK_FOLDED') {
      const above = lines.slice(0, at + 1).join('\n');
      return !runsPast(`${above} x`, above.length);
    }
    return !/(&&|\|)\s*$/.test(line) && !/^(--?\w|&&|\||\d?[<>])/.test(next);
  };
  if (!lines.some(isBroken)) return undefined;
  return 'YAML joins these lines into one command. Start the value with "|" to keep the lines, or with ">" to join lines that have no comment and no closing backslash.';
}

function doubtEscapes({ type }: Scalar, written: string): string | undefined {
  const escaped = type === 'QUOTE_DOUBLE' ? written.match(/(?<!\\)(?:\\\\)*(\\[0abvNLP_])/)?.[1] : undefined;
  return escaped && `between double quotes, YAML turns "${escaped}" into a control character. Use single quotes.`;
}

/** "belljar catalog" used to wrap the long values of front matter in braces. */
function wasWrappedByCatalog(document: Document, text: string): boolean {
  return text.startsWith('{') && document.has('status') && String(parseDocument(text, { schema: 'failsafe' })) === text;
}

/** Gives each value back what was typed where that has only one meaning, and returns the others. */
export function readAsTyped(document: Document, text: string): Doubt[] {
  const doubts: Doubt[] = [];
  const mayFold = wasWrappedByCatalog(document, text);
  const check = (node: Node, keys: string[]): string | undefined => {
    const [start = 0, end = 0] = node.range ?? [];
    const isTagged = node.tag !== undefined && !/^tag:yaml.org,2002:(str|int|float|bool|null|seq|map)$/.test(node.tag);
    if (node.anchor && !/^[\p{L}\d_][\p{L}\d_.-]*$/u.test(node.anchor))
      return `YAML takes "&${node.anchor}" for an anchor, and drops it. ${QUOTE_IT}.`;
    if (!isScalar(node)) return isTagged ? `YAML takes "${node.tag}" for a tag, and drops it. ${QUOTE_IT}.` : undefined;
    const [kind, written] = [kindOf(keys), text.slice(start, end)];
    // A variable is the text that was written: 007 is not 7.
    if ([...VARIABLES, 'args'].includes(keys[0] ?? '') && ['number', 'boolean'].includes(typeof node.value))
      node.value = node.source;
    return (
      (isTagged ? restoreTag(node, kind, text.slice(text.lastIndexOf('\n', start - 1) + 1, start)) : undefined) ??
      restoreComment(node, kind, text.slice(end)) ??
      (kind === 'command' && !mayFold ? doubtFolding(node, written) : undefined) ??
      (kind === 'command' || keys[0] === 'noise' ? doubtEscapes(node, written) : undefined)
    );
  };
  visit(document, {
    Value(role, node, path) {
      const keys = path.flatMap((above) => (isPair(above) ? [String(above.key)] : []));
      const problem = role === 'key' ? undefined : check(node, keys);
      if (problem)
        doubts.push({ offset: node.range?.[0] ?? 0, message: [keys.join('.'), problem].filter(Boolean).join(': ') });
    },
  });
  return doubts;
}
