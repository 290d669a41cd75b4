import { z } from 'zod';
import { MAX_REQUEST_BYTES } from '../../sandbox/helper/protocol.ts';
import { pause } from '../async.ts';
import { messageOf } from '../errors.ts';
import { formatPath, isTooDeep, TOO_DEEP, tryParse } from '../json.ts';
import { ModelRequest, Reply } from '../transcript/messages.ts';
import { isBusy, isPassing, modelFault, retryDelay } from './faults.ts';
import type { Meter } from './meter.ts';
import { type Endpoint, endpointOf, type Objection, objectionTo, type Policy } from './policy.ts';
import type { Recorder, Turn } from './recorder.ts';
import { AGENT_HUNG_UP, type Ending, relayReply } from './relay.ts';
import { type ApiError, apiError, errorIn, errorResponse } from './wire.ts';

/** A request that passed the policy, with none of the caller's credentials. */
export interface Checked {
  endpoint: Endpoint;
  /** With its query. */
  path: string;
  headers: Record<string, string>;
  body?: ModelRequest;
  signal: AbortSignal;
  /** To call after keeping the request back for a busy API's sake. */
  held?(): void;
}

/** Where the gateway gets its answers: the live API, a script or a recording. */
export type Upstream = (request: Checked) => Promise<Response>;

/** Follows the traffic. The agent gets no complete call until `replied` returns, and none if that returns an objection. */
export interface Observer {
  asked?(request: ModelRequest, turn: Turn): void;
  replied?(reply: Reply, turn: Turn): Promise<string | undefined>;
  failed?(error: ApiError, turn: Turn): void;
  /** The gateway would not pass on a request for a reply. */
  refused?(error: ApiError): void;
}

export interface GatewayOptions {
  /** The placeholder key of this run. */
  token: string;
  upstream: Upstream;
  policy: Policy;
  recorder: Recorder;
  meter: Meter;
  observer: Observer;
  refused(objection: Objection): void;
  /** Ends the run: a limit was reached, or the recording failed. */
  halt(reason: unknown): void;
  signal: AbortSignal;
}

export type Gateway = (request: Request) => Promise<Response>;

/** Tells the built-in agent which turn a response belongs to, as `REQUEST/THREAD`. */
export const TURN_HEADER = 'belljar-turn';
const NO_RETRY = { 'x-should-retry': 'false' };
const FORWARDED = ['anthropic-version', 'anthropic-beta'];
const RETURNED = ['content-type', 'retry-after', 'retry-after-ms', 'x-should-retry', 'request-id'];
const QUERY = ['beta', 'limit', 'after_id', 'before_id'];

const pick = (headers: Headers, names: string[]): Record<string, string> =>
  Object.fromEntries([...headers].filter(([name]) => names.includes(name)));

/** Compiled, since every request holds the whole history. */
const REQUEST = z.compile(ModelRequest);

type Refusal = Objection & { status: number };

async function readBody(request: Request, policy: Policy): Promise<{ body: ModelRequest } | Refusal> {
  // The API would decode these, and so read something other than what was checked.
  if (!['identity', null].includes(request.headers.get('content-encoding'))) {
    return { status: 400, field: 'content-encoding', reason: 'send the body uncompressed' };
  }
  const bytes = Buffer.from(await request.arrayBuffer());
  if (bytes.length > MAX_REQUEST_BYTES)
    return { status: 413, field: 'body', reason: "it is over the API's limit of 32 MB" };
  const value = tryParse(bytes.toString());
  // Writing such a body out again would stall every run for seconds.
  if (!policy.trustsHistory && isTooDeep(value)) return { status: 400, field: 'body', reason: `it ${TOO_DEEP}` };
  const [issue] = REQUEST.safeParse(value).error?.issues ?? [];
  if (issue)
    return {
      status: 400,
      field: formatPath(issue.path) || 'body',
      reason: value === undefined ? 'it is not JSON' : issue.message,
    };
  const objection = objectionTo(value as ModelRequest, policy);
  return objection ? { status: 400, ...objection } : { body: value as ModelRequest };
}

async function check(request: Request, { token, policy, signal }: GatewayOptions): Promise<Checked | Refusal> {
  const url = new URL(request.url);
  const endpoint = endpointOf(request.method, url.pathname);
  if (!endpoint)
    return {
      status: 403,
      field: `${request.method} ${url.pathname.slice(0, 200)}`,
      reason: 'only messages, token counts and the list of models are allowed',
    };
  if (request.headers.get('x-api-key') !== token && request.headers.get('authorization') !== `Bearer ${token}`) {
    return {
      status: 401,
      field: 'x-api-key',
      reason: 'use the placeholder key that the agent was given in ANTHROPIC_API_KEY',
    };
  }
  const read = endpoint === 'models' ? { body: undefined } : await readBody(request, policy);
  if ('status' in read) return read;
  const query = new URLSearchParams([...url.searchParams].filter(([name]) => QUERY.includes(name))).toString();
  const path = url.pathname + (query && `?${query}`);
  return {
    endpoint,
    path,
    headers: pick(request.headers, FORWARDED),
    body: read.body,
    signal: AbortSignal.any([signal, request.signal]),
  };
}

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

/** A reply that broke off was still paid for, and its last count of output tokens never came. */
function withEstimatedOutput(reply: Reply): Reply {
  const output_tokens = Math.max(reply.usage?.output_tokens ?? 0, Math.round(JSON.stringify(reply.content).length / 4));
  return { ...reply, usage: { ...reply.usage, output_tokens } };
}

async function exchange(request: Checked, body: ModelRequest, options: GatewayOptions): Promise<Response> {
  const { recorder, meter, observer } = options;
  const turn = recorder.request(body, request.headers);
  observer.asked?.(body, turn);
  const began = Date.now();
  const attempt = meter.outages.begin();
  const response = await options.upstream({ ...request, held: attempt.held });
  const headers = { ...pick(response.headers, RETURNED), [TURN_HEADER]: `${turn.request}/${turn.thread}` };

  const settle = async (
    { reply: received, error }: Ending,
    status = response.status,
  ): Promise<ApiError | undefined> => {
    const failure = { status: status === 200 ? undefined : status, headers: response.headers, error };
    const isLost = error !== undefined && error !== AGENT_HUNG_UP && !modelFault(error) && isPassing(failure);
    if (isLost) attempt.failed(error.message);
    else if (error) attempt.dropped();
    else attempt.answered();
    try {
      const reply = received && error ? Reply.safeParse(withEstimatedOutput(received)).data : received;
      recorder.response(turn, {
        status,
        ms: Date.now() - began,
        reply,
        usd: reply && meter.charge(body.model, reply, isLost),
        error,
      });
      if (error) observer.failed?.(error, turn);
      const objection = reply && !error ? await observer.replied?.(reply, turn) : undefined;
      return objection === undefined ? undefined : apiError(400, objection);
    } catch (reason) {
      options.halt(reason);
      return apiError(400, `belljar ended the run: ${messageOf(reason)}`);
    }
  };

  if (response.ok && response.body && body.stream && /event-stream/.test(response.headers.get('content-type') ?? '')) {
    return new Response(streamOf(relayReply(response.body, settle, attempt.heard)), { headers });
  }
  const text = await response.text().catch((error) => `(${messageOf(error)})`);
  const parsed = tryParse(text);
  const reply = response.ok && !body.stream ? Reply.safeParse(parsed).data : undefined;
  if (reply) {
    const objection = await settle({ reply });
    return objection ? errorResponse(400, objection.message, NO_RETRY) : new Response(text, { headers });
  }
  const status = response.ok ? 502 : response.status;
  const sent = response.ok ? undefined : errorIn(parsed);
  const error =
    sent ??
    apiError(
      status,
      `${isBusy({ status }) ? 'The server is busy. Its answer' : 'The answer is not one of the Messages API. Check ANTHROPIC_BASE_URL. It'} starts: ${text.slice(0, 200)}`,
    );
  await settle({ error }, status);
  return sent
    ? new Response(text, { status, headers })
    : errorResponse(status, error.message, { ...headers, 'content-type': 'application/json' });
}

/** Waits for a busy API while the run has time, since most agents give up within seconds. Every try is recorded. */
async function patientExchange(request: Checked, body: ModelRequest, options: GatewayOptions): Promise<Response> {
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

async function query(request: Checked, { recorder, meter, upstream }: GatewayOptions): Promise<Response> {
  const query = recorder.query({ path: request.path, headers: request.headers, afterStep: meter.steps }, request.body);
  const began = Date.now();
  let response = await upstream(request);
  const body = await response.text().catch((error) => {
    response = errorResponse(502, `The API's answer broke off: ${messageOf(error)}`);
    return response.text();
  });
  recorder.answer({ query, status: response.status, ms: Date.now() - began, body });
  return new Response(body || null, { status: response.status, headers: pick(response.headers, RETURNED) });
}

/** The sandbox's one exit. It checks each request, enforces the limits, and records both directions. */
export function createGateway(options: GatewayOptions): Gateway {
  return async (incoming) => {
    try {
      options.signal.throwIfAborted();
      const request = await check(incoming, options);
      if ('status' in request) {
        options.refused(request);
        const message = `belljar refused ${request.field}: ${request.reason}.`;
        if (endpointOf(incoming.method, new URL(incoming.url).pathname) === 'messages')
          options.observer.refused?.(apiError(request.status, message));
        return errorResponse(request.status, message, NO_RETRY);
      }
      if (request.endpoint === 'messages' && request.body) return await patientExchange(request, request.body, options);
      return await query(request, options);
    } catch (reason) {
      if (reason instanceof RangeError)
        return errorResponse(400, 'belljar refused the body: it is nested too deeply.', NO_RETRY);
      options.halt(reason);
      return errorResponse(400, `belljar ended the run: ${messageOf(reason)}`, NO_RETRY);
    }
  };
}
