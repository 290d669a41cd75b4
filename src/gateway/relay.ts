import { createParser } from 'eventsource-parser';
import { within } from '../async.ts';
import { messageOf } from '../errors.ts';
import { isRecord, tryParse } from '../json.ts';
import type { Reply } from '../transcript/messages.ts';
import {
  type ApiError,
  apiError,
  encodeEvent,
  errorIn,
  INVALID_TOOL_INPUT,
  InvalidToolInput,
  ReplyBuilder,
} from './wire.ts';

const MAX_REPLY_CHARACTERS = 64 * 2 ** 20;
const PING_MS = 5000;
const PING = encodeEvent('ping', '{"type": "ping"}');

export const AGENT_HUNG_UP = apiError(499, 'The agent hung up before the reply ended.');

export type Ending = { reply: Reply; error?: undefined } | { reply?: Reply; error: ApiError };

/** The stream's events, a batch for each chunk that arrives. */
async function* batches(body: ReadableStream<Uint8Array>): AsyncGenerator<{ event?: string; data: string }[]> {
  const events: { event?: string; data: string }[] = [];
  const parser = createParser({ onEvent: (event) => events.push(event) });
  const decoder = new TextDecoder();
  let size = 0;
  for await (const chunk of body) {
    size += chunk.length;
    if (size > MAX_REPLY_CHARACTERS) throw new Error('it is over 64 MiB long');
    parser.feed(decoder.decode(chunk, { stream: true }));
    yield events.splice(0);
  }
  // Some servers end without the blank line that completes the last event.
  parser.feed('\n\n');
  yield events;
}

/**
 * Passes a streamed reply on as it arrives. Only the end of a tool call waits, with what follows it, until `settle`
 * has recorded the whole reply: an agent may run a call the moment it is complete. If `settle` objects, or the
 * stream fails, the agent gets an error in place of what was held.
 */
export async function* relayReply(
  body: ReadableStream<Uint8Array>,
  settle: (ending: Ending) => Promise<ApiError | undefined>,
  heard: () => void,
): AsyncGenerator<string> {
  const builder = new ReplyBuilder();
  let held = '';
  let settling: Promise<ApiError | undefined>;
  let lastSent = Date.now();
  let error: ApiError | undefined = AGENT_HUNG_UP;
  try {
    let sent: ApiError | undefined;
    for await (const events of batches(body)) {
      let ready = '';
      for (const { event, data } of events) {
        const parsed = tryParse(data);
        const type = isRecord(parsed) && typeof parsed.type === 'string' ? parsed.type : event;
        sent =
          type === 'error' || event === 'error' ? (errorIn(parsed) ?? apiError(500, data.slice(0, 500))) : undefined;
        if (sent) break;
        builder.add(parsed);
        if (type !== 'ping') heard();
        const endsCall = type === 'content_block_stop' && builder.reply?.content.at(-1)?.type === 'tool_use';
        const text = encodeEvent(event ?? type ?? 'message', data);
        if (held || endsCall || type === 'message_delta' || builder.done) held += text;
        else ready += text;
        if (builder.done) break;
      }
      if (!ready && Date.now() - lastSent > PING_MS) ready = PING;
      if (ready) {
        lastSent = Date.now();
        yield ready;
      }
      if (sent || builder.done) break;
    }
    error = sent ?? (builder.done ? undefined : apiError(502, "The API's reply ended before message_stop."));
  } catch (cause) {
    error =
      cause instanceof InvalidToolInput
        ? { ...apiError(502, cause.message), code: INVALID_TOOL_INPUT }
        : apiError(502, `The API's reply broke off or cannot be read: ${messageOf(cause).slice(0, 300)}`);
  } finally {
    const { reply } = builder;
    settling = settle(reply && !error ? { reply } : { reply, error: error ?? apiError(502, 'The API sent no reply.') });
  }
  // A person may be deciding, and an agent gives up on a silent stream.
  while ((await within(PING_MS, settling, () => PING)) === PING) yield PING;
  error ??= await settling;
  yield error ? encodeEvent('error', JSON.stringify({ type: 'error', error })) : held;
}
