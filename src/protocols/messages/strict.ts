import { createHash } from 'node:crypto';
import { sha256 } from '../../lib/hash.ts';
import { canonical, isRecord } from '../../lib/json.ts';
import { withoutMarkers } from '../cache-markers.ts';
import type { CacheMarkers } from '../protocol.ts';
import { type Block, blocksOf, callsOf, type Message, type ModelRequest } from './shapes.ts';

// What the real API rejects, so that an agent which passes against a script does not fail against it.

/** A thinking block is bound to the model and to all that came before it. Returns that prefix's digest at each message. */
export function prefixDigests({ model, system, tools, messages }: ModelRequest): string[] {
  const bare = <T>(list: T): T => withoutMarkers(list, [], []);
  const hash = createHash('sha256').update(canonical([model, bare(blocksOf(system ?? [])), bare(tools ?? [])]));
  // A string is short for one text block. An agent that moves its cache marker writes a result now one way, now the other.
  const inFull = (block: Block): Block =>
    block.type === 'tool_result' && typeof block.content === 'string'
      ? { ...block, content: blocksOf(block.content) }
      : block;
  const digests = [hash.copy().digest('hex')];
  for (const { role, content } of messages)
    digests.push(
      hash
        .update(canonical([role, bare(blocksOf(content).map(inFull))]))
        .copy()
        .digest('hex'),
    );
  return digests;
}

export const signature = (prefix: string | undefined, thinking: unknown): string =>
  `scripted-${sha256(`${prefix}${thinking}`)}`;

function faultInResults(message: Message, before: Message | undefined): string | undefined {
  const wanted = before?.role === 'assistant' ? callsOf(before.content).map(({ id }) => id) : [];
  const blocks = blocksOf(message.content);
  const answered = blocks.filter(({ type }) => type === 'tool_result').map((block) => String(block.tool_use_id));
  const stray = answered.find((id, at) => !wanted.includes(id) || answered.indexOf(id) !== at);
  if (stray) return `unexpected tool_use_id in a tool_result block: ${stray}`;
  const missing = wanted.find((id) => !answered.includes(id));
  if (missing) return `the tool_use ${missing} has no tool_result in the next message`;
  return blocks.slice(0, answered.length).every(({ type }) => type === 'tool_result')
    ? undefined
    : 'tool_result blocks must come first';
}

/** Messages that were found sound, each with the one that it followed. Thinking depends on more than that, so none has any. */
const sound = new WeakMap<Message, Message>();

function faultInHistory(request: ModelRequest): string | undefined {
  let digests: string[] | undefined;
  let last: Message | undefined;
  for (const [index, message] of request.messages.entries()) {
    if (message.role === 'system') continue;
    const before = last;
    last = message;
    if (before && sound.get(message) === before) continue;
    const blocks = blocksOf(message.content);
    const isForged = (block: (typeof blocks)[number]): boolean => {
      // Only the script's own blocks can be checked: a forked history holds those of the model that was recorded.
      if (block.type !== 'thinking' || (block.signature && !String(block.signature).startsWith('scripted-')))
        return false;
      digests ??= prefixDigests(request);
      return block.signature !== signature(digests[index], block.thinking);
    };
    const fault =
      (['user', 'assistant'].includes(message.role) ? undefined : `unexpected role "${message.role}"`) ??
      (blocks.length === 0 || blocks.some(({ type, text }) => type === 'text' && !String(text ?? '').trim())
        ? 'content must not be empty'
        : undefined) ??
      (blocks.some(isForged)
        ? 'invalid signature in a thinking block: the block, the model or the history before it changed'
        : undefined) ??
      faultInResults(message, before);
    if (fault) return `messages.${index}: ${fault}`;
    if (before && !blocks.some(({ type }) => type === 'thinking')) sound.set(message, before);
  }
  return undefined;
}

function faultInTools({ tools = [] }: ModelRequest): string | undefined {
  const at = tools.findIndex(
    ({ input_schema: schema }) => isRecord(schema) && ['oneOf', 'allOf', 'anyOf'].some((key) => key in schema),
  );
  if (at < 0) return undefined;
  return `tools.${at}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level`;
}

export function faultIn(
  request: ModelRequest,
  headers: Record<string, string>,
  lastStop: string | undefined,
): string | undefined {
  if (!Number.isInteger(request.max_tokens)) return 'max_tokens: field required';
  const sampling = ['temperature', 'top_p', 'top_k'].find((key) => key in request);
  if (sampling && (headers['anthropic-version'] ?? '') >= '2026-10-21')
    return `${sampling}: not supported in this API version`;

  const turns = request.messages.filter(({ role }) => role !== 'system');
  if (turns[0]?.role !== 'user') return 'messages: the first message must have the role "user"';
  if (turns.at(-1)?.role === 'assistant' && lastStop !== 'pause_turn')
    return 'messages: the last message must have the role "user"';

  const markers: CacheMarkers = [];
  for (const part of [request.system, request.tools, request.messages]) withoutMarkers(part, [], markers);
  if (markers.length + (request.cache_control ? 1 : 0) > 4)
    return 'a maximum of 4 blocks with cache_control may be provided';
  return faultInTools(request) ?? faultInHistory(request);
}
