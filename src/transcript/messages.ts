import { z } from 'zod';

// The parts of the Messages API that belljar reads. Everything else passes through untouched.

export const Block = z.looseObject({ type: z.string() });
export type Block = z.infer<typeof Block>;

export const Message = z.looseObject({ role: z.string(), content: z.union([z.string(), z.array(Block)]) });
export type Message = z.infer<typeof Message>;

const count = z.number().nonnegative().nullish();
export const Usage = z.looseObject({
  input_tokens: count,
  output_tokens: count,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: z.looseObject({ ephemeral_1h_input_tokens: count }).nullish(),
});
export type Usage = z.infer<typeof Usage>;

export const Reply = z.looseObject({
  model: z.string().optional(),
  content: z.array(Block),
  stop_reason: z.string().nullish(),
  usage: Usage.optional(),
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

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

/** Cloud providers put a prefix before the name. */
export const isClaude = (model: string): boolean => model.includes('claude-');

export function blocksOf(content: Message['content']): Block[] {
  return typeof content === 'string' ? [{ type: 'text', text: content }] : content;
}

/** The text of a message, a system prompt or a tool result. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return '';
  return content.flatMap((block) => (typeof block?.text === 'string' ? [block.text] : [])).join('\n');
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

/** The calls that a reply really asks for: not one that was cut off, nor any in a reply that must be discarded. */
export function completeCalls(reply: Reply): ToolCall[] {
  if (DISCARDED.includes(reply.stop_reason ?? '')) return [];
  return callsOf(isCutOff(reply) ? reply.content.slice(0, -1) : reply.content);
}

/** The messages after the model's last turn: what the agent has to tell it now. */
export function newMessages(messages: Message[]): Message[] {
  return messages.slice(messages.findLastIndex((message) => message.role === 'assistant') + 1);
}

/** Identifies an assistant turn, whether it comes as a reply or as an agent repeats it in its history. */
export function turnKey(content: Message['content']): string {
  const calls = callsOf(content);
  return calls.length > 0 ? calls.map((call) => `${call.name}:${call.id}`).join() : textOf(content).trim();
}

export function totalTokens(usage: Usage | undefined): { input: number; output: number } {
  const cached = (usage?.cache_read_input_tokens ?? 0) + (usage?.cache_creation_input_tokens ?? 0);
  return { input: (usage?.input_tokens ?? 0) + cached, output: usage?.output_tokens ?? 0 };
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
