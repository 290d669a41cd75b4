import { expect } from 'bun:test';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createGateway } from '../../src/gateway/gateway.ts';
import { Meter } from '../../src/gateway/meter.ts';
import { Recorder } from '../../src/gateway/recorder.ts';
import { scriptedUpstream } from '../../src/gateway/upstreams/scripted.ts';
import { DEFAULT_LIMITS } from '../../src/settings/limits.ts';
import { sse } from './api.ts';
import { CORPUS, eventsOf } from './files.ts';
import { openTranscript } from './transcript.ts';

export const scripted = (...turns) => scriptedUpstream({ turns, conversations: [] });

/** A gateway with a transcript of its own. `answer` is its upstream, and `forwarded` lists what reached that. */
export function gatewayFor(
  protocol,
  { answer = scripted({ say: 'ok' }), allowed = [], observer = {}, pinnedModel, limits } = {},
) {
  const model = { id: protocol.defaultModel, source: 'scripted', api: protocol.name };
  const { writer } = openTranscript({ header: protocol.name === 'anthropic' ? {} : { format: 2, model } });
  const forwarded = [];
  const meter = new Meter({ ...DEFAULT_LIMITS, tokens: 1e12, ...limits }, {}, () => {});
  const serve = createGateway({
    protocol,
    token: 'token',
    upstream: async (request) => forwarded.push(request) && answer(request),
    policy: { allowed, pinnedModel, trustsHistory: false },
    recorder: new Recorder(writer, protocol),
    meter,
    observer,
    blocked() {},
    halt() {},
    signal: new AbortController().signal,
  });
  const send = (method, path, body, headers = {}) =>
    serve(
      new Request(`http://gateway.test${path}`, {
        method,
        headers: { ...protocol.credentialsIn({ [protocol.apiKeyVariables[0]]: 'token' }), ...headers },
        body: typeof body === 'object' ? JSON.stringify(body) : body,
      }),
    );
  const last = () => eventsOf(writer.file).findLast(({ type }) => type === 'response');
  return { serve, send, forwarded, meter, last, file: writer.file };
}

export const OUTSIDE = 'https://outside.test/x';
export const chunksIn = (text) => [...text.matchAll(/^data: (\{.*)/gm)].map(([, data]) => JSON.parse(data));

/** Helpers for one protocol's tests. Each request adds its fields to `base`, and goes to `path` unless it names another. */
export function testsOf(protocol, { base, path, streamed = [{ stream: true }] }) {
  function gateway(options) {
    const opened = gatewayFor(protocol, options);
    return {
      ...opened,
      post: (body, to = path, headers = {}) => opened.send('POST', to, { ...base, ...body }, headers),
    };
  }

  async function exchange(request, answer) {
    const { post, last } = gateway({ answer });
    const sent = await (await post(...request)).text();
    const { reply, error, usd } = last();
    return { sent, reply, error, usd, ...(reply && protocol.readReply(reply)) };
  }

  /** What the agent is `sent` of this stream, and what the transcript holds. */
  const relayed = (body) => exchange(streamed, () => sse(body));

  /** The same, of a whole reply that was asked for with these fields. */
  const answered = (reply, fields = {}) => exchange([fields], () => Response.json(reply));

  /** What the agent has of a stream before it ends, and what it gets once the observer has seen the recorded reply. */
  async function heldBack(body, denial) {
    const [seen, decided] = [Promise.withResolvers(), Promise.withResolvers()];
    const replied = () => {
      seen.resolve(last().reply);
      return decided.promise;
    };
    const { post, last } = gateway({ answer: () => sse(body), observer: { replied } });
    const texts = [];
    const sink = new WritableStream({ write: (bytes) => void texts.push(Buffer.from(bytes).toString()) });
    const reading = (await post(...streamed)).body.pipeTo(sink);
    const { completeCalls } = protocol.readReply(await seen.promise);
    // Whatever the gateway has let go arrives before the event loop's next turn.
    await new Promise(setImmediate);
    const before = texts.splice(0).join('');
    decided.resolve(denial);
    await reading;
    return { before, after: texts.join(''), completeCalls };
  }

  const corpusFolder = join(CORPUS, 'sse', protocol.name);
  const corpus = {
    names: () => readdirSync(corpusFolder).sort(),
    read: (name) => readFileSync(join(corpusFolder, name), 'utf8'),
    replay: (name) => (name.endsWith('.sse') ? relayed(corpus.read(name)) : answered(JSON.parse(corpus.read(name)))),
  };
  return { gateway, relayed, answered, heldBack, corpus };
}

/** Returns the message. */
export async function expectOpenAiRefusal(response) {
  const body = await response.json();
  expect([response.status, response.headers.get('x-should-retry'), body]).toEqual([
    400,
    'false',
    {
      error: {
        type: 'invalid_request_error',
        message: expect.stringContaining('--allow-api'),
        param: null,
        code: null,
      },
    },
  ]);
  return body.error.message;
}

/** The body is refused at this field on every path. As a control, it passes once the feature is allowed. */
export async function expectWayOut(gateway, { field, feature, body, paths = [undefined] }) {
  const [closed, open] = [gateway(), gateway({ allowed: [feature] })];
  for (const path of paths) {
    const message = await expectOpenAiRefusal(await closed.post(body, path));
    expect(message).toStartWith(`belljar refused ${field}: "${feature}"`);
    expect(message).toEndWith(`--allow-api ${feature}.`);
    await (await open.post(body, path)).text();
  }
  expect([closed.forwarded.length, open.forwarded.length]).toEqual([0, paths.length]);
}
