import { isRecord } from '../../lib/json.ts';
import { estimateRequestTokens, estimateTokens } from '../content.ts';
import { noModels } from '../openai/access.ts';
import type { ScriptedTurn, StandIn } from '../protocol.ts';
import { bodies } from './bodies.ts';
import {
  COMPACTS,
  type DeclaredTool,
  declaredTools,
  type Item,
  itemsOf,
  type ModelRequest,
  nameOf,
  type Reply,
  type TokenCounts,
} from './shapes.ts';
import { faultIn, sealed } from './strict.ts';

/** A script gives every input as an object. For a tool that takes free text, that has one key, with the text. */
function freeText(input: unknown): string {
  const values = isRecord(input) ? Object.values(input) : [input];
  return values.length === 1 && typeof values[0] === 'string' ? values[0] : JSON.stringify(input);
}

/** In the form that its tool was declared in. Where two namespaces share a name, a script writes NAMESPACE.NAME. */
function callItem({ name, input }: ScriptedTurn['calls'][number], id: string, tools: DeclaredTool[]): Item {
  const tool = tools.find((each) => nameOf(each) === name || `${each.namespace}.${each.name}` === name);
  const item = (type: string, prefix: string, fields: object): Item => ({
    id: `${prefix}_scripted_${id}`,
    type,
    status: 'completed',
    call_id: `call_scripted_${id}`,
    ...fields,
  });
  const named = { name: tool?.name ?? name, ...(tool?.namespace && { namespace: tool.namespace }) };
  switch (tool?.type) {
    case 'custom':
      return item('custom_tool_call', 'ctc', { ...named, input: freeText(input) });
    case 'local_shell':
      return item('local_shell_call', 'lsh', { action: input });
    case 'shell':
      return item('shell_call', 'sh', { action: input });
    case 'apply_patch':
      return item('apply_patch_call', 'apc', { operation: input });
    case 'computer':
    case 'computer_use_preview':
      return item('computer_call', 'cu', {
        ...(isRecord(input) && input.actions ? input : { action: input }),
        pending_safety_checks: [],
      });
    case 'tool_search':
      return item('tool_search_call', 'tsc', { execution: 'client', arguments: input });
    default:
      return item('function_call', 'fc', { ...named, arguments: JSON.stringify(input) });
  }
}

function cutOff(item: Item): Item {
  const cut = typeof item.arguments === 'string' && { arguments: item.arguments.slice(0, -1) };
  return { ...item, ...cut, status: 'incomplete' };
}

const counted = (input_tokens: number, output_tokens: number): TokenCounts => ({
  input_tokens,
  input_tokens_details: { cached_tokens: 0, cache_write_tokens: 0 },
  output_tokens,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: input_tokens + output_tokens,
});

/** It keeps the whole history, since a script finds its place by the turns in that. */
function compaction(name: string, request: ModelRequest): Reply {
  const item = { id: `cmp_scripted_${name}`, type: 'compaction', encrypted_content: sealed(name) };
  return {
    id: `resp_scripted_compaction_${name}`,
    object: 'response.compaction',
    created_at: 0,
    output: [...itemsOf(request), item],
    usage: counted(estimateTokens(request), estimateTokens(item)),
  };
}

/** A `stop` is the reason of an incomplete response, such as max_output_tokens or content_filter, or else `refusal`. */
function scriptedReply({ name, say, think, calls, stop, usage }: ScriptedTurn, request: ModelRequest): Reply {
  if (COMPACTS in request) return compaction(name, request);
  const tools = declaredTools(request);
  const output = calls.map((call, index) => callItem(call, `${name}_${index}`, tools));
  const part =
    stop === 'refusal' ? { type: 'refusal', refusal: say ?? '' } : { type: 'output_text', text: say, annotations: [] };
  if (say?.trim() || stop === 'refusal')
    output.unshift({
      id: `msg_scripted_${name}`,
      type: 'message',
      status: 'completed',
      role: 'assistant',
      content: [part],
    });
  if (think !== undefined)
    output.unshift({
      id: `rs_scripted_${name}`,
      type: 'reasoning',
      summary: think ? [{ type: 'summary_text', text: think }] : [],
      encrypted_content: sealed(name),
    });
  const isWhole = stop === undefined || stop === 'completed' || stop === 'refusal';
  return {
    id: `resp_scripted_${name}`,
    object: 'response',
    created_at: 0,
    model: request.model,
    status: isWhole ? 'completed' : 'incomplete',
    error: null,
    incomplete_details: isWhole ? null : { reason: stop },
    output: isWhole ? output : [...output.slice(0, -1), ...output.slice(-1).map(cutOff)],
    parallel_tool_calls: true,
    tool_choice: 'auto',
    usage: counted(
      usage?.input ?? estimateRequestTokens(request, bodies.messagesField),
      usage?.output ?? estimateTokens(output),
    ),
  };
}

const answerQuery = (path: string, request: ModelRequest | undefined): Response =>
  request ? Response.json({ object: 'response.input_tokens', input_tokens: estimateTokens(request) }) : noModels(path);

export const standIn: StandIn<ModelRequest, Reply> = { faultIn, scriptedReply, answerQuery };
