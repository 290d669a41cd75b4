import { describe, expect, test } from 'bun:test';
import { modelClient } from '../../../src/agent/builtin/client/ask.ts';
import { Conversation } from '../../../src/agent/builtin/client/conversation.ts';
import { PROTOCOLS } from '../../../src/protocols/index.ts';
import { eventsOf } from '../../support/files.ts';
import { gatewayFor, OUTSIDE, scripted } from '../../support/gateway.ts';

const TOOLS = [{ name: 'bash', description: 'Runs a command.', inputSchema: { type: 'object' } }];
const TURNS = [{ think: 'First.', bash: 'ls' }, { say: 'Next.', bash: 'pwd' }, { say: 'Done.' }];

/** The built-in agent's conversation. With `isWhole`, its requests reach the gateway as an external agent's do. */
function talkTo(protocol, isWhole = false) {
  const gateway = gatewayFor(protocol, { answer: scripted(...TURNS) });
  const whole = async (request, messages) => {
    const body = JSON.stringify({ ...(await request.json()), [protocol.messagesField]: messages });
    return gateway.serve(new Request(request.url, { method: 'POST', headers: request.headers, body }));
  };
  const ask = modelClient(protocol, isWhole ? whole : gateway.serve, 'token', new AbortController().signal, () => 0);
  const conversation = new Conversation(ask, { protocol, model: protocol.defaultModel }, 'Be brief.', TOOLS);
  conversation.tell('Do the work.');
  const step = async (text = 'é "x"', replace = undefined) => {
    const { calls, keep } = await conversation.next(replace);
    keep();
    conversation.answer(calls.map(({ id, name }) => ({ callId: id, tool: name, text, isError: false })));
  };
  return { ...gateway, step };
}

const FETCHING = {
  anthropic: { role: 'user', content: [{ type: 'image', source: { type: 'url', url: OUTSIDE } }] },
  'openai-chat': { role: 'user', content: [{ type: 'image_url', image_url: { url: OUTSIDE } }] },
  'openai-responses': { role: 'user', content: [{ type: 'input_image', image_url: OUTSIDE }] },
  gemini: { role: 'user', parts: [{ fileData: { fileUri: OUTSIDE } }] },
};

describe.each(PROTOCOLS.map((protocol) => [protocol.name, protocol]))(
  'messages that go apart, in %s,',
  (name, protocol) => {
    const field = protocol.messagesField;

    test('are sent on and recorded as those of a whole request are', async () => {
      const both = [talkTo(protocol), talkTo(protocol, true)];
      for (const { step } of both) for (const _ of TURNS) await step();
      const [apart, whole] = both.map(({ forwarded, file }) => ({
        sent: forwarded.map(({ outgoing }) => JSON.stringify(outgoing)),
        events: eventsOf(file).flatMap(({ time, hash, ms, ...event }) => (event.request ? event : [])),
      }));
      expect(apart.events).toHaveLength(6);
      expect(apart).toEqual(whole);
      const [, second, third] = both[0].forwarded.map(({ body }) => body[field]);
      expect(third[1]).toBe(second[1]);
    });

    test('are refused at their place in the whole, each time', async () => {
      const { step, forwarded } = talkTo(protocol);
      await step();
      const withFetching = async (own) => ({ ...own, [field]: [...new Set([...own[field], FETCHING[name]])] });
      const refusals = [];
      for (const _ of [1, 2]) refusals.push(await step('', withFetching).catch(({ message }) => message));
      const place = { anthropic: 3, 'openai-chat': 4, 'openai-responses': 4, gemini: 3 }[name];
      expect(refusals).toEqual(Array(2).fill(expect.stringContaining(`belljar refused ${field}[${place}]`)));
      expect(forwarded).toHaveLength(1);
    });
  },
);

test('the messages that passed before count towards the limit on a request', async () => {
  const { step, forwarded } = talkTo(PROTOCOLS[0]);
  for (const _ of [1, 2]) await step('é'.repeat(2 ** 23));
  await expect(step()).rejects.toThrow("over the API's limit of 32 MB");
  expect(forwarded).toHaveLength(2);
});
