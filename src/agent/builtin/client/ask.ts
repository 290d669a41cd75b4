import Anthropic, { APIError } from '@anthropic-ai/sdk';
import { type Failure, isBusy, isPassing, modelFault, retryDelay } from '../../../gateway/faults.ts';
import { type Gateway, TURN_HEADER } from '../../../gateway/gateway.ts';
import type { RequestPlace } from '../../../gateway/recorder.ts';
import type { Upstream } from '../../../gateway/upstream.ts';
import { pause } from '../../../lib/async.ts';
import { messageOf } from '../../../lib/errors.ts';
import { ApiFailure } from '../../../protocols/errors.ts';
import { messages } from '../../../protocols/messages/protocol.ts';
import type { ModelRequest, Reply } from '../../../protocols/messages/shapes.ts';
import { ReplyBuilder } from '../../../protocols/messages/wire.ts';
import { GATEWAY_URL } from '../../../runtime/helper.ts';
import { Halt } from '../../../transcript/ending.ts';

/** Of each kind of failure, but for a busy API. */
const RETRIES = 4;

const ADVICE: Record<number, string> = {
  401: 'Check ANTHROPIC_API_KEY.',
  404: 'Check the name of the model, and ANTHROPIC_BASE_URL.',
  429: 'Wait, or run fewer jobs at once.',
};

export type Ask = (request: ModelRequest) => Promise<{ reply: Reply; place: RequestPlace }>;

function finalError({ status, error }: Failure, message: string, tries: number): Error {
  const own = error && modelFault(error);
  if (own) return new Halt('limit', tries > 1 ? `${own}\nIt was asked ${tries} times.` : own);
  const how = [status, error?.type, tries > 1 && `${tries} tries`].filter(Boolean).join(', ');
  return new ApiFailure(`The model API failed (${how}): ${message}\n${ADVICE[status ?? 0] ?? ''}`.trim(), error);
}

/** Asks the model through the gateway, streaming. Retries are done here, as the SDK's own miss errors in mid-stream. */
export function modelClient(gateway: Gateway, token: string, signal: AbortSignal, msLeft: () => number): Ask {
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
    if (!builder.done || !builder.reply) throw new ApiFailure("The model's reply ended early.");
    const [number = 0, thread = 0] = response.headers.get(TURN_HEADER)?.split('/').map(Number) ?? [];
    return { reply: builder.reply, place: { request: number, thread } };
  };

  return async (request) => {
    const counts = { busy: 0, model: 0, api: 0 };
    for (;;) {
      try {
        return await once(request);
      } catch (error) {
        signal.throwIfAborted();
        if (!(error instanceof APIError)) throw error;
        const failure = { status: error.status, headers: error.headers, error: messages.errorIn(error.error) };
        const kind = isBusy(failure) ? 'busy' : failure.error && modelFault(failure.error) ? 'model' : 'api';
        const tries = ++counts[kind];
        const delay = kind === 'model' ? 0 : retryDelay(failure, tries);
        if (!isPassing(failure) || (kind !== 'busy' && tries > RETRIES) || (kind !== 'model' && delay >= msLeft()))
          throw finalError(failure, failure.error?.message ?? messageOf(error), tries);
        await pause(delay, signal);
      }
    }
  };
}

/** For belljar's own questions, which belong to no run and pass no gateway. It tries again for `minutes`. */
export function directClient(upstream: Upstream, signal: AbortSignal, minutes: number): Ask {
  const deadline = Date.now() + minutes * 60_000;
  const direct: Gateway = async (request) =>
    upstream({
      protocol: messages,
      endpoint: 'reply',
      path: '/v1/messages',
      headers: { 'anthropic-version': request.headers.get('anthropic-version') ?? '' },
      body: (await request.json()) as ModelRequest,
      signal,
    });
  return modelClient(direct, 'unused', signal, () => deadline - Date.now());
}
