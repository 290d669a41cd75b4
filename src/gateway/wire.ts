import { isRecord, tryParse } from '../json.ts';
import { type Block, Reply } from '../transcript/messages.ts';

// The Messages API as it travels: error bodies, and a reply as a stream of events.

export interface ApiError {
  type: string;
  message: string;
  code?: string;
}

const ERROR_TYPES: Record<number, string> = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  504: 'timeout_error',
  529: 'overloaded_error',
};

/** belljar's code for a reply with such a call. The error's type stays `api_error`, which agents know to retry. */
export const INVALID_TOOL_INPUT = 'invalid_tool_input';

export class InvalidToolInput extends Error {}

export function apiError(status: number, message: string): ApiError {
  return { type: ERROR_TYPES[status] ?? 'api_error', message };
}

export function errorResponse(status: number, message: string, headers: Record<string, string> = {}): Response {
  return Response.json({ type: 'error', error: apiError(status, message) }, { status, headers });
}

export function errorIn(body: unknown): ApiError | undefined {
  const error = isRecord(body) ? body.error : undefined;
  if (typeof error === 'string') return { type: 'api_error', message: error };
  if (!isRecord(error)) return undefined;
  const code = error.code === INVALID_TOOL_INPUT && { code: INVALID_TOOL_INPUT };
  return { type: String(error.type ?? 'api_error'), message: String(error.message ?? ''), ...code };
}

/** How many milliseconds the API asks its caller to wait. */
export function askedWait(headers: Headers | undefined): number | undefined {
  const after = headers?.get('retry-after') ?? '';
  const inMs = Number.parseFloat(headers?.get('retry-after-ms') ?? '');
  return [inMs, Number.parseFloat(after) * 1000, Date.parse(after) - Date.now()].find((ms) => ms >= 0);
}

export function encodeEvent(name: string, data: string): string {
  return `event: ${name}\ndata: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
}

type StreamEvent = { type: string; [key: string]: unknown };

function blockEvents(block: Block, index: number): StreamEvent[] {
  const events = (start: Block, ...deltas: StreamEvent[]): StreamEvent[] => [
    { type: 'content_block_start', index, content_block: start },
    ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
    { type: 'content_block_stop', index },
  ];
  if (block.type === 'text') return events({ ...block, text: '' }, { type: 'text_delta', text: block.text });
  if (block.type === 'tool_use')
    return events({ ...block, input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(block.input) });
  if (block.type !== 'thinking') return events(block);
  const { thinking, signature } = block;
  return events(
    { ...block, thinking: '', signature: '' },
    { type: 'thinking_delta', thinking },
    { type: 'signature_delta', signature },
  );
}

export function replyEvents(reply: Reply): StreamEvent[] {
  const { content, stop_reason, stop_sequence = null, stop_details, usage } = reply;
  return [
    { type: 'message_start', message: { ...reply, content: [], stop_reason: null, stop_sequence: null } },
    ...content.flatMap(blockEvents),
    { type: 'message_delta', delta: { stop_reason, stop_sequence, stop_details }, usage },
    { type: 'message_stop' },
  ];
}

export function streamResponse(events: StreamEvent[]): Response {
  const body = events.map((event) => encodeEvent(event.type, JSON.stringify(event))).join('');
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

export function replyResponse(reply: Reply, stream: boolean | undefined): Response {
  return stream ? streamResponse(replyEvents(reply)) : Response.json(reply);
}

const withoutNulls = (value: unknown): object =>
  Object.fromEntries(Object.entries(isRecord(value) ? value : {}).filter(([, item]) => item !== null));

/** Builds a reply from its events. Unlike the SDK's own, it keeps every block exactly as it was sent. */
export class ReplyBuilder {
  reply: Reply | undefined;
  done = false;
  readonly #inputs = new Map<Block, string>();

  /** Throws when the events are not those of a reply. Event types that it does not know are skipped. */
  add(event: unknown): void {
    if (!isRecord(event)) throw new Error('an event is not a JSON object');
    if (event.type === 'message_start')
      this.reply = Reply.parse({ content: [], ...structuredClone(event.message as object) });
    if (!/^(content_block_(start|delta)|message_(delta|stop))$/.test(String(event.type))) return;
    if (!this.reply) throw new Error(`${event.type} came before message_start`);
    const { content } = this.reply;
    if (event.type === 'content_block_start') {
      if (event.index !== content.length) throw new Error('a content block is out of order');
      content.push(structuredClone(event.content_block) as Block);
    } else if (event.type === 'content_block_delta') this.#extend(content[Number(event.index)], event.delta);
    else if (event.type === 'message_delta') {
      Object.assign(this.reply, withoutNulls(event.delta), {
        usage: { ...this.reply.usage, ...withoutNulls(event.usage) },
      });
    } else this.#finish(this.reply);
  }

  #extend(block: Block | undefined, delta: unknown): void {
    if (!block || !isRecord(delta)) throw new Error('a delta belongs to no content block');
    const { type, ...fields } = delta;
    if (type === 'input_json_delta') this.#inputs.set(block, (this.#inputs.get(block) ?? '') + fields.partial_json);
    else if (type === 'citations_delta')
      block.citations = [...(Array.isArray(block.citations) ? block.citations : []), fields.citation];
    else
      for (const [key, part] of Object.entries(fields))
        block[key] = typeof part === 'string' ? `${block[key] ?? ''}${part}` : part;
  }

  #finish(reply: Reply): void {
    for (const [block, json] of this.#inputs) {
      const input = json.trim() ? tryParse(json) : block.input;
      // Only the last block can be cut off, and only when the stop reason says so.
      const mayBeCut = block === reply.content.at(-1) && !['tool_use', 'end_turn'].includes(reply.stop_reason ?? '');
      if (input === undefined && !mayBeCut)
        throw new InvalidToolInput('The model wrote a tool call whose input is not JSON.');
      block.input = input ?? {};
    }
    Reply.parse(reply);
    this.done = true;
  }
}
