// The calls that an agent runs itself, and their results. Each kind of tool has its own kind of item.

import { isRecord, tryParse } from '../../lib/json.ts';
import type { CallResult, ToolCall } from '../content.ts';
import { type Item, nameOf, type Part, partsOf, type Reply, toolsIn } from './shapes.ts';

function parsedArguments(text: unknown): unknown {
  if (typeof text !== 'string') return text ?? {};
  return text.trim() ? (tryParse(text) ?? text) : {};
}

const ownFields = ({ type, id, call_id, status, execution, ...fields }: Item): unknown => fields;

const INPUTS = new Map<unknown, (item: Item) => unknown>([
  ['function_call', (item) => parsedArguments(item.arguments)],
  ['custom_tool_call', ({ input }) => input ?? ''],
  ['local_shell_call', ({ action }) => action],
  ['shell_call', ({ action }) => action],
  ['apply_patch_call', ({ operation }) => operation],
  ['computer_call', ({ action, actions }) => (actions ? { actions } : action)],
  ['tool_search_call', (item) => parsedArguments(item.arguments)],
  ['video_read_call', ownFields],
  ['video_metadata_call', ownFields],
]);

/** Of a kind of item that either side may run: whether the API did. */
export const isHosted = ({ execution, environment }: Item): boolean =>
  execution === 'server' || (isRecord(environment) && environment.type !== 'local');

export const isCall = (item: Item): boolean => INPUTS.has(item.type) && !isHosted(item);

export const callsOf = (items: Item[]): ToolCall[] =>
  items.filter(isCall).map((item) => ({
    id: String(item.call_id ?? item.id ?? ''),
    name: String(item.name ?? item.type?.replace(/_call$/, '')),
    input: INPUTS.get(item.type)?.(item) ?? {},
  }));

export const hasJsonArguments = (item: Item): boolean =>
  typeof item.arguments !== 'string' || tryParse(item.arguments) !== undefined;

/** Arguments that are JSON are whole, whatever the status says. */
export function isCutOffCall(item: Item, reply?: Reply): boolean {
  if (item.type !== 'function_call') return isCall(item) && item.status === 'incomplete';
  // Some servers mark only the reply.
  const isMarked = item.status === 'incomplete' || (reply?.status === 'incomplete' && item === reply.output.at(-1));
  return isMarked && !hasJsonArguments(item);
}

export const isResult = (item: Item): boolean =>
  (item.type === 'tool_search_output' ||
    (item.type?.endsWith('_output') === true && INPUTS.has(item.type.slice(0, -'_output'.length)))) &&
  !isHosted(item);

function shown({ type, text, stdout, stderr }: Part): string {
  if (typeof text === 'string') return text;
  return type === undefined ? [stdout, stderr].filter(Boolean).join('\n') : `[${type}]`;
}

function outputOf({ output, tools }: Item): string {
  if (tools) return toolsIn(tools).map(nameOf).join('\n');
  if (Array.isArray(output)) return partsOf(output).map(shown).join('\n');
  if (!isRecord(output)) return String(output ?? '');
  return typeof output.type === 'string' ? `[${output.type}]` : JSON.stringify(output);
}

/** Only a patch and the API's own shell can say that they failed. */
export const resultOf = (item: Item): CallResult => ({
  callId: item.call_id ?? item.id,
  output: outputOf(item),
  isError:
    item.status === 'failed' ||
    partsOf(item.output).some(({ outcome }) => isRecord(outcome) && outcome.exit_code !== 0),
});

export const withoutCutOffCalls = (reply: Reply): Reply => ({
  ...reply,
  output: reply.output.filter((item) => !isCutOffCall(item, reply)),
});
