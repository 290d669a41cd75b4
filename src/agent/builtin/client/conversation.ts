// A conversation of belljar's own with a model, as the Messages API wants it.

import type { RequestPlace } from '../../../gateway/recorder.ts';
import { isRecord } from '../../../lib/json.ts';
import type { ToolCall } from '../../../protocols/content.ts';
import type { Block, Message, ModelRequest, Reply } from '../../../protocols/messages/shapes.ts';
import { completeCalls, isClaude, isCutOff, withoutThinking } from '../../../protocols/messages/shapes.ts';
import type { Native } from '../../../protocols/protocol.ts';
import type { Ask } from './ask.ts';
import { withoutOldScreens } from './screens.ts';

const REPLY_TOKENS = { claude: 32_000, other: 4096 };

/** What to ask for beside the conversation. Local servers know no caching or thinking, and have little room. */
function modelSettings(model: string, replyTokens?: number): Pick<ModelRequest, 'model'> & Record<string, unknown> {
  if (!isClaude(model)) return { model, max_tokens: replyTokens ?? REPLY_TOKENS.other };
  const thinks = model.startsWith('claude-') && !/-(3|4-[015]|4-\d{8})(-|$)/.test(model);
  return {
    model,
    max_tokens: replyTokens ?? REPLY_TOKENS.claude,
    cache_control: { type: 'ephemeral' },
    ...(thinks && { thinking: { type: 'adaptive', display: 'summarized' } }),
  };
}

/** The reply as it goes back into the history: unchanged, less a block that was cut off and text that the API would reject. */
function keptBlocks(reply: Reply): Block[] {
  const isPartial = isCutOff(reply) && reply.content.at(-1)?.type !== 'text';
  return (isPartial ? reply.content.slice(0, -1) : reply.content).filter(
    ({ type, text }) => type !== 'text' || String(text).trim(),
  );
}

export interface ModelChoice {
  model: string;
  replyTokens?: number;
}

export interface ToolDescription {
  name: string;
  description: string;
  inputSchema: object;
}

/**
 * Why a reply ended. With `paused`, the model goes on if it is asked again. With `discarded` or `timed out`, the reply
 * is void, and the same request may do better.
 */
export type Stop = 'done' | 'cut off' | 'paused' | 'discarded' | 'timed out' | 'context full' | 'declined';

const STOPS = new Map<unknown, Stop>([
  ['max_tokens', 'cut off'],
  ['pause_turn', 'paused'],
  ['compaction', 'paused'],
  ['schema_enforcement_failed', 'discarded'],
  ['server_timeout', 'timed out'],
  ['model_context_window_exceeded', 'context full'],
  ['refusal', 'declined'],
]);

export interface ModelTurn {
  stop: Stop;
  /** The model's reason, where it declined. */
  why: unknown;
  calls: ToolCall[];
  place: RequestPlace;
  /** Makes the reply part of the conversation. */
  keep(): void;
}

export interface ShownResult {
  callId: string;
  text: string;
  images?: { mediaType: string; bytes: Buffer }[];
  isError: boolean;
}

function resultBlock({ callId, text, images = [], isError }: ShownResult): Block {
  const pictures = images.map(({ mediaType, bytes }) => ({
    type: 'image',
    source: { type: 'base64', media_type: mediaType, data: bytes.toString('base64') },
  }));
  return {
    type: 'tool_result',
    tool_use_id: callId,
    content: pictures.length > 0 ? [{ type: 'text', text }, ...pictures] : text,
    ...(isError && { is_error: true }),
  };
}

export class Conversation {
  readonly #ask: Ask;
  /** Its messages only ever grow: thinking blocks and the prompt cache are both bound to all that came before. */
  #request: ModelRequest;

  constructor(ask: Ask, { model, replyTokens }: ModelChoice, system: string | undefined, tools: ToolDescription[]) {
    this.#ask = ask;
    this.#request = {
      ...modelSettings(model, replyTokens),
      system,
      tools: tools.map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema })),
      messages: [],
    };
  }

  tell(text: string): void {
    this.#append('user', text);
  }

  /** Gives the model the results of its calls, and a `note` after them. */
  answer(results: ShownResult[], note?: string): void {
    this.#append('user', [...results.map(resultBlock), ...(note ? [{ type: 'text', text: note }] : [])]);
  }

  /** Asks for the model's next turn. What `replace` gives is sent instead, and the conversation goes on from that. */
  async next(replace?: (own: Native) => Promise<Native>): Promise<ModelTurn> {
    this.#request.messages = withoutOldScreens(this.#request.messages);
    if (replace) this.#request = (await replace(this.#request)) as ModelRequest;
    const { reply, place } = await this.#ask(this.#request);
    const details = isRecord(reply.stop_details) ? reply.stop_details : {};
    return {
      stop: STOPS.get(reply.stop_reason) ?? 'done',
      why: details.explanation ?? details.category,
      calls: completeCalls(reply),
      place,
      keep: () => this.#append('assistant', keptBlocks(reply)),
    };
  }

  #append(role: 'user' | 'assistant', content: Message['content']): void {
    if (content.length > 0) this.#request.messages.push({ role, content });
  }
}

/** A recorded request, as a fork sends it on: to the same model or another, and with a `message` at its end. */
export function redirected(recorded: Native, { model, replyTokens }: ModelChoice, message?: string): Native {
  const own = recorded as ModelRequest;
  const { system, tools, messages } = own;
  const request =
    own.model === model
      ? own
      : { ...modelSettings(model, replyTokens), system, tools, messages: withoutThinking(messages) };
  return message ? { ...request, messages: [...request.messages, { role: 'user', content: message }] } : request;
}
