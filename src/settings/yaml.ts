import { type ErrorCode, isMap, isNode, isScalar, LineCounter, parseDocument } from 'yaml';
import type { z } from 'zod';
import { InputError, messageOf } from '../lib/errors.ts';
import { formatPath } from '../lib/json.ts';
import { readAsTyped } from './yaml-as-typed.ts';

const ADVICE: Partial<Record<ErrorCode, string>> = {
  BLOCK_AS_IMPLICIT_KEY: ' Put quotes around a value with ": " in it.',
  BAD_DQ_ESCAPE: ' Use single quotes, which leave a backslash as it is.',
  UNEXPECTED_TOKEN: ' If the value starts with a bracket or a quote, put single quotes around all of it.',
  MULTIPLE_TAGS: ' Put single quotes around a value that starts with "!".',
};

export interface YamlOptions {
  /** The lines of the file above the text. */
  linesBefore?: number;
  /** Take YAML's word for a value that could mean two things, rather than refuse it. */
  lenient?: boolean;
}

/** Parses YAML against a schema. An error names the file and the line. */
export function parseYaml<T>(text: string, schema: z.ZodType<T>, file: string, options: YamlOptions = {}): T {
  const { linesBefore = 0, lenient = false } = options;
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true });
  const fail = (offset: number, message: string): never => {
    throw new InputError(`${file}:${Math.max(1, lineCounter.linePos(offset).line) + linesBefore}: ${message}`);
  };
  const [syntax] = document.errors;
  if (syntax) fail(syntax.pos[0], `this is not valid YAML: ${syntax.message}.${ADVICE[syntax.code] ?? ''}`);
  const [doubt] = readAsTyped(document, text);
  if (doubt && !lenient) fail(doubt.offset, doubt.message);

  let value: unknown;
  try {
    value = document.toJS() ?? {};
  } catch (error) {
    const alias = Math.max(0, text.search(/(?<=[\s[,])\*/));
    fail(alias, `this is not valid YAML: ${messageOf(error)}. Put quotes around a value that starts with "*".`);
  }
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;

  const [issue] = parsed.error.issues;
  const path = issue?.path ?? [];
  let node: unknown;
  for (let depth = path.length; depth >= 0 && !isNode(node); depth--) node = document.getIn(path.slice(0, depth), true);
  if (issue?.code === 'unrecognized_keys' && isMap(node)) {
    node = node.items.find(({ key }) => isScalar(key) && String(key.value) === issue.keys[0])?.key;
  }
  const where = path.length > 0 ? `${formatPath(path)}: ` : '';
  return fail(isNode(node) ? (node.range?.[0] ?? 0) : 0, where + issue?.message.replace('Invalid input: ', ''));
}
