import { pause } from '../lib/async.ts';
import { messageOf } from '../lib/errors.ts';
import { tryParse } from '../lib/json.ts';
import type { ReplyContent } from '../protocols/content.ts';
import { type ApiError, apiError, NO_RETRY } from '../protocols/errors.ts';
import type { Native, RequestContent } from '../protocols/protocol.ts';
import type { BlockedRequest, Gate } from './admission.ts';
import { admit, headersNamed } from './admission.ts';
import { CheckedMessages } from './checked-messages.ts';
import { isApiFault, isBusy, isPassing, isSilentRepetition, REPEATED_TOKEN, retryDelay } from './faults.ts';
import type { Meter } from './meter.ts';
import type { Recorder, RequestPlace } from './recorder.ts';
import { type ReplyEnding, relayReply } from './relay.ts';
import type { AllowedRequest, Upstream } from './upstream.ts';
import { failWith } from './upstream.ts';

/** Follows the traffic. The agent gets no complete call until `replied` returns, and none if that returns an objection. */
export interface Observer {
  /** An objection is the request's answer, and the model is not asked. */
  asked?(request: RequestContent, place: RequestPlace): string | undefined;
  replied?(reply: ReplyContent, place: RequestPlace): Promise<string | undefined>;
  failed?(error: ApiError, place: RequestPlace): void;
  /** The gateway would not pass on a request for a reply. */
  blocked?(error: ApiError): void;
}

export interface GatewayOptions extends Gate {
  upstream: Upstream;
  recorder: Pick<Recorder, 'request' | 'response' | 'query' | 'answer'>;
  meter: Pick<Meter, 'outages' | 'steps' | 'msLeft' | 'allowRequest' | 'charge'>;
  observer: Observer;
  blocked(request: BlockedRequest): void;
  /** Ends the run: a limit was reached, or the recording failed. */
  halt(reason: unknown): void;
}

/** A caller in this process may leave the body's list of messages empty and give them apart, which spares reading them all again. */
export type Gateway = (request: Request, messages?: Native[]) => Promise<Response>;

/** Tells the built-in agent which turn a response belongs to, as `REQUEST/THREAD`. */
export const TURN_HEADER = 'belljar-turn';

function streamOf(texts: AsyncGenerator<string>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const next = await texts.next();
      if (next.done) controller.close();
      else controller.enqueue(Buffer.from(next.value));
    },
    cancel: async () => void (await texts.return(undefined)),
  });
}

async function exchange(request: AllowedRequest, body: Native, options: GatewayOptions): Promise<Response> {
  const { protocol, recorder, meter, observer } = options;
  const asked = protocol.readRequest(body);
  const place = recorder.request(body, request.headers);
  const refusal = observer.asked?.(asked, place);
  const began = Date.now();
  const attempt = meter.outages.begin();
  const response =
    refusal === undefined
      ? await options.upstream({ ...request, held: attempt.held })
      : failWith(protocol, 400, refusal, NO_RETRY);
  const headers = {
    ...headersNamed(response.headers, protocol.returnedHeaders),
    [TURN_HEADER]: `${place.request}/${place.thread}`,
  };

  const settle = async (
    { reply: received, error }: ReplyEnding,
    status = response.status,
  ): Promise<ApiError | undefined> => {
    const failure = { status: status === 200 ? undefined : status, headers: response.headers, error };
    const isLost = error !== undefined && isApiFault(error) && isPassing(failure);
    if (isLost) attempt.failed(error.message);
    else if (error) attempt.dropped();
    else attempt.answered();
    try {
      const reply =
        received && error ? protocol.schemas.reply.safeParse(protocol.withEstimatedOutput(received)).data : received;
      const content = reply && protocol.readReply(reply);
      recorder.response(place, {
        status,
        ms: Date.now() - began,
        reply,
        usd: content && meter.charge(asked.model, content, isLost, asked.service),
        error,
      });
      if (error) observer.failed?.(error, place);
      const objection = content && !error ? await observer.replied?.(content, place) : undefined;
      return objection === undefined ? undefined : apiError(400, objection);
    } catch (reason) {
      options.halt(reason);
      return apiError(400, `belljar ended the run: ${messageOf(reason)}`);
    }
  };

  if (
    response.ok &&
    response.body &&
    asked.isStreamed &&
    /event-stream/.test(response.headers.get('content-type') ?? '')
  ) {
    return new Response(streamOf(relayReply(protocol, body, response.body, settle, attempt.heard)), { headers });
  }
  const text = await response.text().catch((error) => `(${messageOf(error)})`);
  const parsed = tryParse(text);
  const reply = response.ok && !asked.isStreamed ? protocol.schemas.reply.safeParse(parsed).data : undefined;
  if (reply) {
    const objection = await settle({ reply });
    if (objection) return failWith(protocol, 400, objection.message, NO_RETRY);
    const { calls, completeCalls } = protocol.readReply(reply);
    const whole = completeCalls.length < calls.length && protocol.withoutCutOffCalls?.(reply);
    return new Response(whole ? JSON.stringify(whole) : text, { headers });
  }
  const status = response.ok ? 502 : response.status;
  const sent = response.ok ? undefined : protocol.errorIn(parsed);
  const error =
    sent ??
    (isSilentRepetition(response, text) ? REPEATED_TOKEN : undefined) ??
    apiError(
      status,
      `${isBusy({ status }) ? 'The server is busy. Its answer' : `The answer is not one of ${protocol.title}. Check ${protocol.urlVariable}. It`} starts: ${text.slice(0, 200)}`,
    );
  await settle({ error }, status);
  return sent
    ? new Response(text, { status, headers })
    : protocol.errorResponse(status, error, { ...headers, 'content-type': 'application/json' });
}

/** Waits for a busy API while the run has time, since most agents give up within seconds. Every try is recorded. */
async function patientExchange(request: AllowedRequest, body: Native, options: GatewayOptions): Promise<Response> {
  for (let tries = 1; ; tries++) {
    options.meter.allowRequest();
    const response = await exchange(request, body, options);
    const failure = { status: response.status, headers: response.headers };
    const delay = retryDelay(failure, tries);
    if (!isBusy(failure) || delay >= options.meter.msLeft) return response;
    await pause(delay, request.signal).catch(() => {});
    if (request.signal.aborted) return response;
  }
}

async function query(
  request: AllowedRequest,
  { protocol, recorder, meter, upstream }: GatewayOptions,
): Promise<Response> {
  const query = recorder.query({ path: request.path, headers: request.headers, afterStep: meter.steps }, request.body);
  const began = Date.now();
  let response = await upstream(request);
  const body = await response.text().catch((error) => {
    response = failWith(protocol, 502, `The API's answer broke off: ${messageOf(error)}`);
    return response.text();
  });
  recorder.answer({ query, status: response.status, ms: Date.now() - began, body });
  return new Response(body || null, {
    status: response.status,
    headers: headersNamed(response.headers, protocol.returnedHeaders),
  });
}

/** The sandbox's one exit. It checks each request, enforces the limits, and records both directions. */
export function createGateway(options: GatewayOptions): Gateway {
  const { protocol } = options;
  const checked = new CheckedMessages(protocol);
  return async (incoming, messages) => {
    try {
      options.signal.throwIfAborted();
      const request = await admit(incoming, options, messages && { messages, checked });
      if ('status' in request) {
        options.blocked(request);
        const message = `belljar refused ${request.field}: ${request.reason}.`;
        const { spoken = protocol } = request;
        if (spoken.endpointOf(incoming.method, new URL(incoming.url).pathname) === 'reply')
          options.observer.blocked?.(apiError(request.status, message));
        return failWith(spoken, request.status, message, NO_RETRY);
      }
      if (request.endpoint === 'reply' && request.body) return await patientExchange(request, request.body, options);
      return await query(request, options);
    } catch (reason) {
      if (reason instanceof RangeError)
        return failWith(protocol, 400, 'belljar refused the body: it is nested too deeply.', NO_RETRY);
      options.halt(reason);
      return failWith(protocol, 400, `belljar ended the run: ${messageOf(reason)}`, NO_RETRY);
    }
  };
}
