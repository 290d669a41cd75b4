import { hiddenThought, serviceOf, statedCost, textOf, type Usage } from '../content.ts';
import type { Bodies } from '../protocol.ts';
import { callsOf, isCutOffCall, isResult, resultOf } from './calls.ts';
import { conversationOf, putTogether, takeApart } from './parts.ts';
import {
  COMPACTS,
  declaredTools,
  Item,
  isCompaction,
  ModelRequest,
  nameOf,
  partsOf,
  Reply,
  type TokenCounts,
  typeOf,
} from './shapes.ts';

/** What the API writes into a reply beside messages: reasoning, calls, and the work of its own tools. */
const IN_REPLIES = /^(reasoning|program|current_time_reminder|mcp_list_tools|mcp_approval_request)|_(call|output)$/;

export function speakerOf(item: Item): 'user' | 'model' | 'other' {
  const type = typeOf(item);
  if (type === 'message') return item.role === 'assistant' ? 'model' : item.role === 'user' ? 'user' : 'other';
  // Codex gives a subagent its task in an agent_message.
  if (isResult(item) || type === 'agent_message') return 'user';
  return IN_REPLIES.test(type) ? 'model' : 'other';
}

const inParts = ({ content }: Item, key: string): string[] =>
  partsOf(content).flatMap((part) => (typeof part[key] === 'string' ? [part[key]] : []));

export const refusalsIn = (item: Item): string[] => inParts(item, 'refusal');

/** A subagent's task is the `encrypted_content` of a part, which repeats the input of the call that started it. */
export function saidIn(item: Item): string {
  if (item.type === 'reasoning') return '';
  return [textOf(item.content), ...refusalsIn(item), ...inParts(item, 'encrypted_content')].filter(Boolean).join('\n');
}

/** OpenAI gives a summary, and servers of open models the reasoning itself. */
const thoughtIn = ({ type, content, summary }: Item): string =>
  type === 'reasoning' ? textOf(content) || textOf(summary) : '';

/** The input count includes the cached tokens, and the output count those of the reasoning. */
function usageOf(counts: TokenCounts, tier: unknown): Usage {
  const { input_tokens, output_tokens, input_tokens_details: details } = counts;
  const [cacheRead, cacheWrite] = [details?.cached_tokens ?? 0, details?.cache_write_tokens ?? 0];
  return {
    input: Math.max(0, (input_tokens ?? 0) - cacheRead - cacheWrite),
    output: output_tokens ?? 0,
    cacheRead,
    cacheWrite,
    longCacheWrite: details?.cache_write_tokens_details?.ttl_12h_tokens ?? 0,
    ...serviceOf(tier),
    ...statedCost(counts),
  };
}

export const bodies: Bodies<ModelRequest, Item, Reply> = {
  schemas: { request: ModelRequest, message: Item, reply: Reply },
  messagesField: 'input',
  readRequest: (request) => ({
    model: request.model,
    service: serviceOf(request.service_tier),
    isStreamed: request.stream ?? false,
    messages: conversationOf(request),
    toolNames: declaredTools(request).map(nameOf),
  }),
  speakerOf,
  splitsTurns: true,
  readMessage: (item) => ({
    text: saidIn(item),
    calls: callsOf([item]),
    results: isResult(item) ? [resultOf(item)] : [],
    holdsOnlyResults: isResult(item),
  }),
  readReply(reply) {
    const output = isCompaction(reply) ? [] : reply.output;
    return {
      model: reply.model,
      text: output.map(saidIn).filter(Boolean).join('\n'),
      thought: output.map(thoughtIn).filter(Boolean).join('\n'),
      ...hiddenThought(output.some((item) => item.type === 'reasoning' && !thoughtIn(item))),
      calls: callsOf(output),
      // Also those of a reply that a filter stopped: Codex has started a call before it learns how the reply ends.
      completeCalls: callsOf(output.filter((item) => !isCutOffCall(item, reply))),
      usage: reply.usage ? usageOf(reply.usage, reply.service_tier) : undefined,
    };
  },
  answers: (reply, request) => isCompaction(reply) === COMPACTS in request,
  takeApart,
  putTogether,
  withEstimatedOutput(reply) {
    if (reply.output.length === 0) return reply;
    const written = JSON.stringify(reply.output.map(({ encrypted_content, ...item }) => item));
    return {
      ...reply,
      usage: { ...reply.usage, output_tokens: reply.usage?.output_tokens || Math.round(written.length / 4) },
    };
  },
};
