// One try at a streamed reply.

import process from 'node:process';
import Anthropic, { APIError, type ClientOptions } from '@anthropic-ai/sdk';
import type { Failure } from '../../../gateway/faults.ts';
import type { Gateway } from '../../../gateway/gateway.ts';
import { batches } from '../../../gateway/relay.ts';
import { messageOf } from '../../../lib/errors.ts';
import { tryParse } from '../../../lib/json.ts';
import { apiError } from '../../../protocols/errors.ts';
import { ReplyBuilder } from '../../../protocols/messages/wire.ts';
import type { Native, Protocol } from '../../../protocols/protocol.ts';
import { GATEWAY_URL } from '../../../runtime/helper.ts';

/** With no `reply`, it ended early. */
export type Sent = { reply?: Native; headers: Headers } | { failure: Failure; message: string };
export type Send = (request: Native) => Promise<Sent>;
type SendApart = (request: Native, messages: Native[] | undefined) => Promise<Sent>;
type WithMessages = RequestInit & { messages?: Native[] };

/** The SDK would add the host's custom headers, which are for the API and may replace the key. No option stops it. */
function clientOf(options: ClientOptions): Anthropic {
  const { ANTHROPIC_CUSTOM_HEADERS } = process.env;
  delete process.env.ANTHROPIC_CUSTOM_HEADERS;
  try {
    return new Anthropic(options);
  } finally {
    if (ANTHROPIC_CUSTOM_HEADERS) Object.assign(process.env, { ANTHROPIC_CUSTOM_HEADERS });
  }
}

function bySdk(protocol: Protocol, gateway: Gateway, token: string, signal: AbortSignal): SendApart {
  const client = clientOf({
    apiKey: token,
    authToken: null,
    baseURL: GATEWAY_URL,
    fetch: (url, init?: WithMessages) => gateway(new Request(String(url), init), init?.messages),
    maxRetries: 0,
    // The gateway ends a request that stalls.
    timeout: 2 ** 31 - 1,
    streamIdleTimeout: 2 ** 31 - 1,
    openTelemetry: false,
    logLevel: 'off',
  });
  return async (request, messages) => {
    try {
      const params = { ...request, stream: true } as unknown as Anthropic.MessageCreateParamsStreaming;
      const options = { signal, fetchOptions: { messages } } as Anthropic.RequestOptions;
      const { data: events, response } = await client.messages.create(params, options).withResponse();
      const builder = new ReplyBuilder();
      for await (const event of events) builder.add(event);
      return { reply: builder.done ? builder.reply : undefined, headers: response.headers };
    } catch (error) {
      if (!(error instanceof APIError)) throw error;
      const failure = { status: error.status, headers: error.headers, error: protocol.errorIn(error.error) };
      return { failure, message: failure.error?.message ?? messageOf(error) };
    }
  };
}

/** OpenAI's and Google's SDKs need Node 22, and the protocol reads their streams already. */
function byProtocol(protocol: Protocol, gateway: Gateway, token: string, signal: AbortSignal): SendApart {
  return async (request, messages) => {
    const response = await gateway(
      new Request(GATEWAY_URL + protocol.replyPath(request), {
        method: 'POST',
        headers: protocol.credentialsIn({ [protocol.apiKeyVariables[0]]: token }),
        body: JSON.stringify(protocol.bodyOf(request, new Set(), 'reply')),
        signal,
      }),
      messages,
    );
    const { status, headers, body } = response;
    if (!response.ok || !body) {
      const text = await response.text();
      const error = protocol.errorIn(tryParse(text)) ?? apiError(status, text.slice(0, 200));
      return { failure: { status, headers, error }, message: error.message };
    }
    const stream = protocol.readStream(request);
    for await (const events of batches(body))
      for (const { event, data } of events) {
        const part = stream.builder.done ? undefined : stream.add(event, data);
        if (part && 'error' in part) return { failure: { headers, error: part.error }, message: part.error.message };
      }
    if (!stream.builder.done) stream.end?.();
    return { reply: stream.builder.done ? stream.builder.reply : undefined, headers };
  };
}

/** The messages go to the gateway as they are, so that a step does not write out the whole history. */
export function sender(protocol: Protocol, gateway: Gateway, token: string, signal: AbortSignal): Send {
  const send = (protocol.name === 'anthropic' ? bySdk : byProtocol)(protocol, gateway, token, signal);
  return (request) => {
    const messages = request[protocol.messagesField];
    return Array.isArray(messages)
      ? send({ ...request, [protocol.messagesField]: [] }, messages)
      : send(request, undefined);
  };
}
