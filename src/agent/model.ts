import Anthropic, { APIError } from '@anthropic-ai/sdk';
import { pause } from '../async.ts';
import { Halt, messageOf, SystemError } from '../errors.ts';
import { type Gateway, TURN_HEADER, type Upstream } from '../gateway/gateway.ts';
import type { Turn } from '../gateway/recorder.ts';
import { askedWait, errorIn, ReplyBuilder } from '../gateway/wire.ts';
import { GATEWAY_URL } from '../runtime/helper.ts';
import type { ModelRequest, Reply } from '../transcript/messages.ts';

const RETRIES = 4;
const LONGEST_WAIT_MS = 120_000;
const PERMANENT = [
  'invalid_request_error',
  'authentication_error',
  'permission_error',
  'not_found_error',
  'request_too_large',
  'billing_error',
];

const ADVICE: Record<number, string> = {
  401: 'Check ANTHROPIC_API_KEY.',
  404: 'Check the name of the model, and ANTHROPIC_BASE_URL.',
  429: 'Wait, or run fewer jobs at once.',
};

export type Ask = (request: ModelRequest) => Promise<{ reply: Reply; turn: Turn }>;

/** How long to wait before the next try, or undefined when another try cannot help. */
function retryDelay({ status, headers, error }: APIError, tries: number): number | undefined {
  const hint = headers?.get('x-should-retry');
  // An error in the middle of a stream has no status.
  const passing =
    status === undefined
      ? !PERMANENT.includes(errorIn(error)?.type ?? '')
      : [408, 409, 429].includes(status) || status >= 500;
  if (hint ? hint !== 'true' : !passing) return undefined;
  const delay = askedWait(headers) ?? 250 * 2 ** tries * (1 - Math.random() / 4);
  return delay > LONGEST_WAIT_MS ? undefined : delay;
}

function finalError(error: APIError, tries: number): Error {
  const message = errorIn(error.error)?.message ?? messageOf(error);
  if (/prompt is too long|context (length|window|size)/i.test(message))
    return new Halt(
      'limit',
      `The model's context is full: ${message}${/max_(completion_)?tokens/.test(message) ? '\nA lower limits.replyTokens leaves more room.' : ''}`,
    );
  const how = [error.status, errorIn(error.error)?.type, tries > 1 && `${tries} tries`].filter(Boolean).join(', ');
  return new SystemError(`The model API failed (${how}): ${message}\n${ADVICE[error.status ?? 0] ?? ''}`.trim());
}

/** Asks the model through the gateway, streaming. Retries are done here, as the SDK's own miss errors in mid-stream. */
export function modelClient(gateway: Gateway, token: string, signal: AbortSignal, retries = RETRIES): Ask {
  const client = new Anthropic({
    apiKey: token,
    authToken: null,
    baseURL: GATEWAY_URL,
    fetch: (url, init) => gateway(new Request(String(url), init)),
    maxRetries: 0,
    // The gateway ends a request that stalls.
    timeout: 2 ** 31 - 1,
    streamIdleTimeout: 2 ** 31 - 1,
    openTelemetry: false,
    logLevel: 'off',
  });

  const once: Ask = async (request) => {
    const params = { ...request, stream: true } as unknown as Anthropic.MessageCreateParamsStreaming;
    const { data: events, response } = await client.messages.create(params, { signal }).withResponse();
    const builder = new ReplyBuilder();
    for await (const event of events) builder.add(event);
    signal.throwIfAborted();
    if (!builder.done || !builder.reply) throw new SystemError("The model's reply ended early.");
    const [number = 0, thread = 0] = response.headers.get(TURN_HEADER)?.split('/').map(Number) ?? [];
    return { reply: builder.reply, turn: { request: number, thread } };
  };

  return async (request) => {
    for (let tries = 1; ; tries++) {
      try {
        return await once(request);
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof APIError)) throw error;
        const delay = tries > retries ? undefined : retryDelay(error, tries);
        if (delay === undefined) throw finalError(error, tries);
        await pause(delay, signal);
      }
    }
  };
}

/** For belljar's own questions, which belong to no run and pass no gateway. */
export function directClient(upstream: Upstream, signal: AbortSignal, retries?: number): Ask {
  const direct: Gateway = async (request) =>
    upstream({
      endpoint: 'messages',
      path: '/v1/messages',
      headers: { 'anthropic-version': request.headers.get('anthropic-version') ?? '' },
      body: (await request.json()) as ModelRequest,
      signal,
    });
  return modelClient(direct, 'unused', signal, retries);
}
