import { withoutMarkers } from '../cache-markers.ts';
import type { Service, Usage } from '../content.ts';
import { type CallResult, hiddenThought, serviceOf, statedCost, textOf } from '../content.ts';
import type { Bodies, CacheMarkers } from '../protocol.ts';
import type { Block } from './shapes.ts';
import { blocksOf, callsOf, completeCalls, Message, ModelRequest, Reply, TokenCounts } from './shapes.ts';

/** From the `usage` of a reply, which may be anything in another tool's log. */
export function usageIn(value: unknown): Usage | undefined {
  const counts = TokenCounts.safeParse(value).data;
  return counts && usageOf(counts);
}

/** Of a request or a usage. A speed that is not the standard one is priced as a tier, and goes with no other. */
function serviceIn({ speed, service_tier, inference_geo }: Record<string, unknown>): Service {
  // A usage that names no speed leaves open whether a fast one was granted.
  const tier = [speed, service_tier].find((word) => word && word !== 'standard') ?? speed;
  return serviceOf(tier, inference_geo);
}

/** The API bills for summarizing the context, but leaves that out of its counts. */
function compactionsIn({ iterations }: TokenCounts): TokenCounts[] {
  if (!Array.isArray(iterations)) return [];
  return iterations.filter((each) => each?.type === 'compaction').map((each) => TokenCounts.safeParse(each).data ?? {});
}

function usageOf(counts: TokenCounts): Usage {
  const parts = [counts, ...compactionsIn(counts)];
  const sum = (count: (part: TokenCounts) => number | null | undefined): number =>
    parts.reduce((total, part) => total + (count(part) ?? 0), 0);
  return {
    input: sum((part) => part.input_tokens),
    output: sum((part) => part.output_tokens),
    cacheRead: sum((part) => part.cache_read_input_tokens),
    cacheWrite: sum((part) => part.cache_creation_input_tokens),
    longCacheWrite: sum((part) => part.cache_creation?.ephemeral_1h_input_tokens),
    ...serviceIn(counts),
    ...statedCost(counts),
  };
}

function resultOf({ tool_use_id, content, is_error, status }: Block): CallResult {
  const output = Array.isArray(content)
    ? content.map((block) => (block?.type === 'text' ? block.text : `[${block?.type}]`)).join('\n')
    : textOf(content);
  return { callId: tool_use_id, output, isError: is_error === true || status === 'failed' };
}

/** A reply of words alone. An imported run stores what its model said like this, whatever its API was. */
export const replyOf = (text: string, thinking: string, usage?: TokenCounts): Reply => ({
  usage,
  content: [
    { type: 'thinking', thinking },
    { type: 'text', text },
  ],
});

export const bodies: Bodies<ModelRequest, Message, Reply> = {
  schemas: { request: ModelRequest, message: Message, reply: Reply },
  messagesField: 'messages',
  readRequest: ({ model, stream = false, messages, tools = [], ...rest }) => ({
    model,
    service: serviceIn(rest),
    isStreamed: stream,
    messages,
    toolNames: tools.map(({ name }) => name),
  }),
  speakerOf: ({ role }) => (role === 'assistant' ? 'model' : role === 'user' ? 'user' : 'other'),
  splitsTurns: false,
  readMessage({ content }) {
    const blocks = blocksOf(content);
    const results = blocks.filter(({ type }) => type === 'tool_result').map(resultOf);
    return {
      text: textOf(content),
      calls: callsOf(content),
      results,
      holdsOnlyResults: results.length === blocks.length,
    };
  },
  readReply: (reply) => ({
    model: reply.model,
    text: textOf(reply.content),
    thought: reply.content.flatMap(({ thinking }) => (typeof thinking === 'string' ? [thinking] : [])).join('\n'),
    ...hiddenThought(
      reply.content.some(({ type, thinking, signature }) => type === 'redacted_thinking' || (signature && !thinking)),
    ),
    calls: callsOf(reply.content),
    completeCalls: completeCalls(reply),
    usage: reply.usage && usageOf(reply.usage),
  }),
  takeApart({ messages, system, tools, ...params }) {
    const cache: CacheMarkers = [];
    return {
      system: withoutMarkers(system, ['system'], cache),
      tools: withoutMarkers(tools, ['tools'], cache),
      messages: withoutMarkers(messages, ['messages'], cache),
      cache,
      params,
    };
  },
  putTogether: ({ params, system, tools, messages }) =>
    ({ model: '', ...params, system, tools, messages }) as ModelRequest,
  withEstimatedOutput(reply) {
    const estimate = Math.round(JSON.stringify(reply.content).length / 4);
    const { cost: _, ...usage }: TokenCounts = reply.usage ?? {};
    return { ...reply, usage: { ...usage, output_tokens: Math.max(usage.output_tokens ?? 0, estimate) } };
  },
};
