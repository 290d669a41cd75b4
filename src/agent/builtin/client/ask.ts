import { headersNamed } from '../../../gateway/admission.ts';
import { type Failure, isBusy, isCrowded, isPassing, modelFault, retryDelay } from '../../../gateway/faults.ts';
import { type Gateway, TURN_HEADER } from '../../../gateway/gateway.ts';
import type { RequestPlace } from '../../../gateway/recorder.ts';
import type { Upstream } from '../../../gateway/upstream.ts';
import { pause } from '../../../lib/async.ts';
import { ApiFailure } from '../../../protocols/errors.ts';
import type { Native, Protocol } from '../../../protocols/protocol.ts';
import { Halt } from '../../../transcript/ending.ts';
import { sender } from './send.ts';

/** Of each kind of failure, but for a busy API. */
const RETRIES = 4;

function adviceOn({ apiKeyVariables, urlVariable }: Protocol, failure: Failure): string {
  if (failure.status === 401 || failure.error?.type === 'authentication_error') return `Check ${apiKeyVariables[0]}.`;
  if (isCrowded(failure.error?.message)) return 'Run fewer jobs at once, or give the server a larger context.';
  if (failure.status === 404) return `Check the name of the model, and ${urlVariable}.`;
  return failure.status === 429 && failure.error?.type !== 'billing_error' ? 'Wait, or run fewer jobs at once.' : '';
}

export type Ask = (request: Native) => Promise<{ reply: Native; place: RequestPlace }>;

function finalError(protocol: Protocol, failure: Failure, message: string, tries: number): Error {
  const { status, error } = failure;
  const own = error && modelFault(error);
  if (own) return new Halt('limit', tries > 1 ? `${own}\nIt was asked ${tries} times.` : own);
  const how = [status, error?.type, tries > 1 && `${tries} tries`].filter(Boolean).join(', ');
  return new ApiFailure(`The model API failed (${how}): ${message}\n${adviceOn(protocol, failure)}`.trim(), error);
}

/** Asks the model through the gateway, streaming. Retries are done here, as an SDK's own miss errors in mid-stream. */
export function modelClient(
  protocol: Protocol,
  gateway: Gateway,
  token: string,
  signal: AbortSignal,
  msLeft: () => number,
): Ask {
  const send = sender(protocol, gateway, token, signal);
  return async (request) => {
    const counts = { busy: 0, model: 0, api: 0 };
    for (;;) {
      const sent = await send(request).finally(() => signal.throwIfAborted());
      if (!('failure' in sent)) {
        if (!sent.reply) throw new ApiFailure("The model's reply ended early.");
        const [number = 0, thread = 0] = sent.headers.get(TURN_HEADER)?.split('/').map(Number) ?? [];
        return { reply: sent.reply, place: { request: number, thread } };
      }
      const { failure, message } = sent;
      const kind = isBusy(failure) ? 'busy' : failure.error && modelFault(failure.error) ? 'model' : 'api';
      const tries = ++counts[kind];
      const delay = kind === 'model' ? 0 : retryDelay(failure, tries);
      if (!isPassing(failure) || (kind !== 'busy' && tries > RETRIES) || (kind !== 'model' && delay >= msLeft()))
        throw finalError(protocol, failure, message, tries);
      await pause(delay, signal);
    }
  };
}

/** For belljar's own questions, which belong to no run and pass no gateway. It tries again for `minutes`. */
export function directClient(protocol: Protocol, upstream: Upstream, signal: AbortSignal, minutes: number): Ask {
  const deadline = Date.now() + minutes * 60_000;
  const direct: Gateway = async (request, messages) => {
    const outgoing = { ...((await request.json()) as Native), ...(messages && { [protocol.messagesField]: messages }) };
    const body = protocol.requestOf(outgoing, new URL(request.url)) as Native;
    const headers = headersNamed(request.headers, protocol.forwardedHeaders);
    return upstream({ protocol, endpoint: 'reply', path: protocol.replyPath(body), headers, body, outgoing, signal });
  };
  return modelClient(protocol, direct, 'unused', signal, () => deadline - Date.now());
}
