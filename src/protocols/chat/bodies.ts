import { isRecord, valueAt } from '../../lib/json.ts';
import { withoutMarkers } from '../cache-markers.ts';
import { estimateTokens, hiddenThought, serviceOf, statedCost, textOf, type Usage } from '../content.ts';
import type { Bodies, CacheMarkers } from '../protocol.ts';
import { callsIn, completeCalls, Message, ModelRequest, Reply, type TokenCounts, toolCallOf } from './shapes.ts';

/** Cached tokens are part of the prompt's count. Some servers count reasoning in the total alone. */
function usageOf(counts: TokenCounts, tier: unknown): Usage | undefined {
  const { prompt_tokens: prompt, completion_tokens: completion, prompt_tokens_details: details } = counts;
  if (prompt == null && completion == null) return undefined;
  const hits = typeof counts.prompt_cache_hit_tokens === 'number' ? counts.prompt_cache_hit_tokens : 0;
  const [cacheRead, cacheWrite] = [details?.cached_tokens ?? hits, details?.cache_write_tokens ?? 0];
  return {
    input: Math.max(0, (prompt ?? 0) - cacheRead - cacheWrite),
    output: Math.max(completion ?? 0, (counts.total_tokens ?? 0) - (prompt ?? 0)),
    cacheRead,
    cacheWrite,
    longCacheWrite: 0,
    ...serviceOf(tier),
    ...statedCost(counts),
  };
}

/** A server may give the same reasoning in two of these. */
function thoughtOf({ reasoning, reasoning_content, reasoning_text, reasoning_details }: Message): string {
  const details = (Array.isArray(reasoning_details) ? reasoning_details : []).map((detail) =>
    isRecord(detail) ? { text: detail.text ?? detail.summary } : {},
  );
  return [reasoning, reasoning_content, reasoning_text, details].map(textOf).find(Boolean) ?? '';
}

const wordsOf = ({ content, refusal }: Message): string => textOf(content) || textOf(refusal);

/** The system prompt is the messages that open the list. */
function promptLength(messages: Message[]): number {
  const length = messages.findIndex(({ role }) => role !== 'system' && role !== 'developer');
  return Math.max(0, length);
}

export const bodies: Bodies<ModelRequest, Message, Reply> = {
  schemas: { request: ModelRequest, message: Message, reply: Reply },
  messagesField: 'messages',
  readRequest: ({ model, stream, messages, tools, functions, service_tier }) => ({
    model,
    service: serviceOf(service_tier),
    isStreamed: stream === true,
    messages: messages.slice(promptLength(messages)),
    toolNames: [...(tools ?? []).map((tool) => tool.function ?? tool.custom), ...(functions ?? [])].map(
      (tool) => tool?.name,
    ),
  }),
  speakerOf: ({ role }) => (role === 'assistant' ? 'model' : role === 'user' ? 'user' : 'other'),
  // opencode keeps what it got of a broken reply, just before the reply to its next try.
  splitsTurns: true,
  readMessage(message) {
    const { role, content, tool_call_id: callId, name } = message;
    if (role !== 'tool' && role !== 'function')
      return { text: wordsOf(message), calls: callsIn(message).map(toolCallOf), results: [], holdsOnlyResults: false };
    const parts = Array.isArray(content) ? content.map(({ text, type }) => text ?? `[${type}]`) : [content ?? ''];
    const result = { callId, name: textOf(name) || undefined, output: parts.join('\n'), isError: false };
    return { text: '', calls: [], results: [result], holdsOnlyResults: true };
  },
  // An agent that was allowed several answers may act on any of them.
  readReply: ({ model, choices, usage, service_tier }) => ({
    model: model ?? undefined,
    text: choices.map(({ message }) => wordsOf(message)).join('\n'),
    thought: choices.map(({ message }) => thoughtOf(message)).join('\n'),
    ...hiddenThought(
      valueAt(usage, ['completion_tokens_details', 'reasoning_tokens']) &&
        !choices.some(({ message }) => thoughtOf(message)),
    ),
    calls: choices.flatMap(({ message }) => callsIn(message)).map(toolCallOf),
    completeCalls: choices.flatMap(completeCalls).map(toolCallOf),
    usage: usage ? usageOf(usage, service_tier) : undefined,
  }),
  takeApart({ messages: marked, tools, ...params }) {
    const cache: CacheMarkers = [];
    const messages = withoutMarkers(marked, ['messages'], cache);
    const length = promptLength(messages);
    return {
      system: length > 0 ? messages.slice(0, length) : undefined,
      tools: withoutMarkers(tools ?? undefined, ['tools'], cache),
      messages: messages.slice(length),
      cache,
      params,
    };
  },
  putTogether: ({ params, system, tools, messages }) =>
    ({
      model: '',
      ...params,
      tools,
      messages: [...((system as Message[] | undefined) ?? []), ...messages],
    }) as ModelRequest,
  withEstimatedOutput: (reply) => ({
    ...reply,
    usage: { ...reply.usage, completion_tokens: reply.usage?.completion_tokens ?? estimateTokens(reply.choices) },
  }),
};
