// What the real API rejects, so that an agent which passes against a script does not fail against it.

import { sha256 } from '../../lib/hash.ts';
import { isRecord } from '../../lib/json.ts';
import { remembered } from '../../lib/remembered.ts';
import { speakerOf } from './bodies.ts';
import { callsOf, isResult, resultOf } from './calls.ts';
import { type DeclaredTool, declaredTools, type Item, itemsOf, type ModelRequest, partsOf, typeOf } from './shapes.ts';

export const FEWEST_OUTPUT_TOKENS = 16;

/** The `encrypted_content` of a script's reasoning. It proves itself, as agents keep nothing else of the item alike. */
export const sealed = (name: string): string => `scripted-${name}-${sha256(name)}`;

/** Only the script's own can be checked: a forked history holds that of the model that was recorded. */
const isForged = (content: unknown): boolean =>
  typeof content === 'string' && content.startsWith('scripted-') && content !== sealed(content.split('-')[1] ?? '');

/** Every object must require all of its properties, and allow no other. */
function isStrict(schema: unknown): boolean {
  if (!isRecord(schema)) return true;
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const required = [schema.required].flat();
  const isClosed =
    schema.additionalProperties === false && Object.keys(properties).every((key) => required.includes(key));
  return (
    (schema.type !== 'object' || isClosed) &&
    [...Object.values(properties), schema.items, ...partsOf(schema.anyOf)].every(isStrict)
  );
}

function faultInTool({ type, name, strict, parameters }: DeclaredTool): string | undefined {
  if (type !== 'function' && type !== 'custom') return undefined;
  if (typeof name !== 'string' || !/^[\w-]+$/.test(name))
    return `tools: the name ${JSON.stringify(name)} must be letters, digits, "_" and "-"`;
  return strict === true && !isStrict(parameters)
    ? `tools: "${name}" is strict, so each object of its schema needs additionalProperties: false, and all of its properties in "required"`
    : undefined;
}

function faultInItem(item: Item, next: Item | undefined): string | undefined {
  if (item.type === 'reasoning') {
    if (!Array.isArray(item.summary)) return 'a reasoning item needs its summary';
    if (isForged(item.encrypted_content)) return 'the encrypted content could not be verified';
    return item.id && (!next || speakerOf(next) !== 'model')
      ? 'a reasoning item was provided without its required following item'
      : undefined;
  }
  if (item.type === 'function_call' && typeof item.arguments !== 'string') return 'arguments must be a string';
  if (typeOf(item) !== 'message') return undefined;
  if (!/^(user|assistant|system|developer)$/.test(item.role ?? '')) return `unexpected role "${item.role}"`;
  const fitting = item.role === 'assistant' ? /^(output_text|refusal)$/ : /^input_/;
  const stray = partsOf(item.content).find(({ type }) => !fitting.test(type ?? ''));
  return stray && `a message with the role "${item.role}" cannot hold a part of the type "${stray.type}"`;
}

const idsOf = remembered((item: Item) => callsOf([item]).map(({ id }) => id));

function faultInPairs(items: Item[]): string | undefined {
  const [made, open] = [new Set<unknown>(), new Set<unknown>()];
  for (const item of items) {
    for (const id of idsOf(item)) {
      made.add(id);
      if (item.async !== true) open.add(id);
    }
    if (!isResult(item)) continue;
    const { callId } = resultOf(item);
    if (callId !== undefined && !made.has(callId)) return `No tool call found for the output with call_id ${callId}.`;
    open.delete(callId);
  }
  const [unanswered] = open;
  return unanswered === undefined ? undefined : `No tool output found for the call ${unanswered}.`;
}

export function faultIn(request: ModelRequest): string | undefined {
  const items = itemsOf(request);
  const continuesStored = (request.previous_response_id ?? request.conversation ?? request.prompt) != null;
  if (items.length === 0 && !continuesStored) return 'input: field required';
  const limit = request.max_output_tokens ?? FEWEST_OUTPUT_TOKENS;
  if (!Number.isInteger(limit) || Number(limit) < FEWEST_OUTPUT_TOKENS)
    return `max_output_tokens: expected a whole number of at least ${FEWEST_OUTPUT_TOKENS}`;
  for (const [index, item] of items.entries()) {
    const fault = faultInItem(item, items[index + 1]);
    if (fault) return `input[${index}]: ${fault}`;
  }
  return declaredTools(request).map(faultInTool).find(Boolean) ?? (continuesStored ? undefined : faultInPairs(items));
}
