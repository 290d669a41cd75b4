// A conversation as the Messages API wants it.

import { isRecord } from '../../../lib/json.ts';
import { remembered } from '../../../lib/remembered.ts';
import { textOf } from '../../../protocols/content.ts';
import type { Block, Message, ModelRequest, Reply } from '../../../protocols/messages/shapes.ts';
import { blocksOf, isClaude, isCutOff, withoutThinking } from '../../../protocols/messages/shapes.ts';
import { readModelId } from '../../../protocols/model-ids.ts';
import { type Dialect, type ModelChoice, REPLY_TOKENS, type ShownResult, type Stop } from './dialect.ts';
import { oldScreens, oldScreenText } from './screens.ts';

/** What to ask for beside the conversation. Local servers know no caching or thinking. */
function modelSettings({ model, replyTokens }: ModelChoice): Pick<ModelRequest, 'model'> & Record<string, unknown> {
  if (!isClaude(model)) return { model, max_tokens: replyTokens ?? REPLY_TOKENS.other };
  const { name } = readModelId(model);
  // Adaptive thinking came with 4.6.
  const thinks = name.startsWith('claude-') && !/^claude-([a-z]+-)?(3|4(?!-[6-9]))\b/.test(name);
  return {
    model,
    max_tokens: replyTokens ?? REPLY_TOKENS.own,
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

const STOPS = new Map<unknown, Stop>([
  ['max_tokens', 'cut off'],
  ['pause_turn', 'paused'],
  ['compaction', 'paused'],
  ['schema_enforcement_failed', 'discarded'],
  ['server_timeout', 'timed out'],
  ['model_context_window_exceeded', 'context full'],
  ['refusal', 'declined'],
]);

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

const appended = (request: ModelRequest, role: string, content: Message['content']): ModelRequest =>
  content.length > 0 ? { ...request, messages: [...request.messages, { role, content }] } : request;

const screensIn = ({ content }: Message): Block[] =>
  blocksOf(content).filter(({ type, content }) => type === 'tool_result' && Array.isArray(content));
const hasScreens = remembered((message: Message) => screensIn(message).length > 0);

/** The history changes, so its thinking has to go too. */
function withoutOldScreens(request: ModelRequest): ModelRequest {
  const old = oldScreens(request.messages.filter(hasScreens).flatMap(screensIn));
  if (old.size === 0) return request;
  const cut = (block: Block): Block =>
    old.has(block) ? { ...block, content: oldScreenText(textOf(block.content)) } : block;
  const messages = request.messages.map((message) =>
    typeof message.content === 'string' ? message : { ...message, content: message.content.map(cut) },
  );
  return { ...request, messages: withoutThinking(messages) };
}

export const messagesDialect: Dialect<ModelRequest, Reply> = {
  open: (choice, system, tools) => ({
    ...modelSettings(choice),
    system,
    tools: tools.map(({ name, description, inputSchema }) => ({ name, description, input_schema: inputSchema })),
    messages: [],
  }),
  withText: (request, text) => appended(request, 'user', text),
  withResults: (request, results, note) =>
    appended(request, 'user', [...results.map(resultBlock), ...(note ? [{ type: 'text', text: note }] : [])]),
  withReply: (request, reply) => appended(request, 'assistant', keptBlocks(reply)),
  withoutOldScreens,
  forModel: ({ system, tools, messages }, choice) => ({
    ...modelSettings(choice),
    system,
    tools,
    messages: withoutThinking(messages),
  }),
  stopOf(reply) {
    const details = isRecord(reply.stop_details) ? reply.stop_details : {};
    return { stop: STOPS.get(reply.stop_reason) ?? 'done', why: details.explanation ?? details.category };
  },
};
