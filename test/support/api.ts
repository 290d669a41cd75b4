import { replyEvents, streamResponse } from '../../src/protocols/messages/wire.ts';

export const KEY = 'sk-test-made-up-for-these-tests-0123456789';

export function reply(
  content,
  stop_reason = content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn',
) {
  return {
    id: 'msg_1',
    type: 'message',
    role: 'assistant',
    model: 'claude-sonnet-5-6',
    content,
    stop_reason,
    usage: { input_tokens: 100, output_tokens: 10 },
  };
}

export const bash = (command, id = `toolu_${Bun.hash(command)}`) => ({
  type: 'tool_use',
  id,
  name: 'bash',
  input: { command },
});
export const says = (text) => ({ type: 'text', text });
export const streamed = (...content) => streamResponse(replyEvents(reply(content)));
export const sse = (body) => new Response(body, { headers: { 'content-type': 'text/event-stream' } });

export const failing = (status, headers = {}, error = { type: 'api_error', message: `status ${status}` }) =>
  Response.json({ type: 'error', error }, { status, headers: { 'retry-after-ms': '1', ...headers } });
export const never = () => new Promise(() => {});

/** A whole reply, whose call has an input that is not JSON. */
export const invalidCall = () =>
  streamResponse(
    replyEvents(reply([bash('ls')])).map((event) =>
      event.delta?.partial_json ? { ...event, delta: { ...event.delta, partial_json: '{"command": ls}' } } : event,
    ),
  );

/** A model server on loopback. `answer` gets each request's body and number. */
export function loopbackApi(answer, options = {}) {
  const requests = [];
  const server = Bun.serve({
    hostname: '127.0.0.1',
    port: 0,
    idleTimeout: 0,
    ...options,
    async fetch(request) {
      const text = await request.text();
      const body = text ? JSON.parse(text) : undefined;
      requests.push({ url: request.url, headers: Object.fromEntries(request.headers), body, text });
      return answer(body, requests.length - 1);
    },
  });
  const env = { ANTHROPIC_BASE_URL: `http://127.0.0.1:${server.port}`, ANTHROPIC_API_KEY: KEY };
  return { requests, env, port: server.port, [Symbol.dispose]: () => server.stop(true) };
}
