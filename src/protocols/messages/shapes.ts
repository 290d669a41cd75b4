import { z } from 'zod';
import type { ToolCall } from '../content.ts';

// The parts of the Messages API that belljar reads. Everything else passes through untouched.

export const Block = z.looseObject({ type: z.string() });
export type Block = z.infer<typeof Block>;

export const Message = z.looseObject({ role: z.string(), content: z.union([z.string(), z.array(Block)]) });
export type Message = z.infer<typeof Message>;

const count = z.number().nonnegative().nullish();
export const TokenCounts = z.looseObject({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: z.looseObject({ ephemeral_1h_input_tokens: count }).nullish(),
});
export type TokenCounts = z.infer<typeof TokenCounts>;

export const Reply = z.looseObject({
  model: z.string().optional(),
  content: z.array(Block),
  stop_reason: z.string().nullish(),
  usage: TokenCounts.optional(),
});
export type Reply = z.infer<typeof Reply>;

export const ModelRequest = z.looseObject({
  model: z.string(),
  messages: z.array(Message),
  system: z.union([z.string(), z.array(Block)]).optional(),
  tools: z.array(z.looseObject({ name: z.string().optional(), type: z.string().nullish() })).optional(),
  stream: z.boolean().optional(),
});
export type ModelRequest = z.infer<typeof ModelRequest>;

/** Cloud providers put a prefix before the name. */
export const isClaude = (model: string): boolean => model.includes('claude-');

export function blocksOf(content: Message['content']): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

export function callsOf(content: Message['content']): ToolCall[] {
  return blocksOf(content)
    .filter((block) => block.type === 'tool_use')
    .map((block) => ({ id: String(block.id), name: String(block.name), input: block.input }));
}

const CUT_OFF = ['max_tokens', 'model_context_window_exceeded'];
const DISCARDED = ['refusal', 'schema_enforcement_failed'];

export function isCutOff(reply: Reply): boolean {
  return CUT_OFF.includes(reply.stop_reason ?? '');
}

export function completeCalls(reply: Reply): ToolCall[] {
  if (DISCARDED.includes(reply.stop_reason ?? '')) return [];
  return callsOf(isCutOff(reply) ? reply.content.slice(0, -1) : reply.content);
}

/** Thinking is bound to the model that did it, and to the history before it. */
export function withoutThinking(messages: Message[]): Message[] {
  return messages
    .map((message) =>
      message.role === 'assistant'
        ? { ...message, content: blocksOf(message.content).filter(({ type }) => !type.endsWith('thinking')) }
        : message,
    )
    .filter(({ content }) => content.length > 0);
}
