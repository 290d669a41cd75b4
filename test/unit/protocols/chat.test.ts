import { describe, expect, test } from 'bun:test';
import { chatDialect } from '../../../src/agent/builtin/client/chat.ts';
import { isPassing } from '../../../src/gateway/faults.ts';
import { recordedReplies } from '../../../src/gateway/upstreams/recorded.ts';
import { chat } from '../../../src/protocols/chat/protocol.ts';
import { readRecording } from '../../../src/transcript/recording.ts';
import { eventsOf, hasCorpus } from '../../support/files.ts';
import { chunksIn, expectOpenAiRefusal, expectWayOut, OUTSIDE, scripted, testsOf } from '../../support/gateway.ts';

const user = (content) => ({ role: 'user', content });
const BASE = { model: 'gpt-5', messages: [user('hi')] };
const { gateway, relayed, answered, heldBack, corpus } = testsOf(chat, { base: BASE, path: '/v1/chat/completions' });

const said = (...content) => ({ messages: [user(content)] });
const repeated = (message) => ({ messages: [user('hi'), { role: 'assistant', content: 'x', ...message }, user('on')] });
const PART = 'messages[0].content[0]';

test.each([
  ['web_search_options', 'web_search_options', { web_search_options: {} }],
  ...[
    'gpt-4o-search-preview',
    'gpt-4o-mini-search-preview-2025-03-11',
    'gpt-5-search-api',
    'openai/gpt-5:online',
    '@preset/mine',
    'openai/gpt-5@preset/mine',
    'groq/compound',
    'compound-beta',
    'sonar-pro',
    'perplexity/sonar',
    'openrouter/perplexity/r1',
    'openrouter/auto',
    'openrouter/openrouter/auto',
  ].map((model) => ['model', 'searching_model', { model }]),
  [`${PART}.image_url`, 'image_url', said({ type: 'image_url', image_url: { url: OUTSIDE } })],
  [`${PART}.image_url`, 'image_url', said({ type: 'image_url', image_url: OUTSIDE })],
  [`${PART}.image_url`, 'image_url', said({ type: 'image_url', image_url: { url: 'file:///etc/passwd' } })],
  [`${PART}.image_url`, 'image_url', said({ type: 'text', text: 'x', image_url: { url: OUTSIDE } })],
  [`${PART}.type`, 'null', said({ image_url: OUTSIDE })],
  [`${PART}.video_url`, 'video_url', said({ type: 'video_url', video_url: { url: OUTSIDE } })],
  [`${PART}.input_audio`, 'input_audio_url', said({ type: 'input_audio', input_audio: { data: OUTSIDE } })],
  [`${PART}.file.file_id`, 'file_id', said({ type: 'file', file: { file_id: 'file-1' } })],
  [`${PART}.file`, 'file_url', said({ type: 'file', file: { file_data: OUTSIDE } })],
  [`${PART}.type`, 'document_url', said({ type: 'document_url', document_url: OUTSIDE })],
  [
    `${PART}.thinking[0].image_url`,
    'image_url',
    said({ type: 'thinking', thinking: [{ type: 'image_url', image_url: { url: OUTSIDE } }] }),
  ],
  [
    'messages[2].content[0].image_url',
    'image_url',
    {
      messages: [
        user('hi'),
        { role: 'assistant', tool_calls: [{ id: '1', function: { name: 't', arguments: '{}' } }] },
        { role: 'tool', tool_call_id: '1', content: [{ type: 'image_url', image_url: { url: OUTSIDE } }] },
      ],
    },
  ],
  ['messages[1].audio', 'audio', repeated({ audio: { id: 'audio_1' } })],
  [
    'messages[1].annotations[0].file.content[0].image_url',
    'image_url',
    repeated({
      annotations: [{ type: 'file', file: { content: [{ type: 'image_url', image_url: { url: OUTSIDE } }] } }],
    }),
  ],
  [`${PART}.audio_url`, 'audio_url', said({ type: 'audio_url', audio_url: { url: OUTSIDE } })],
  [
    'prediction.content[0].image_url',
    'image_url',
    { prediction: { content: [{ type: 'image_url', image_url: OUTSIDE }] } },
  ],
  ['store', 'store', { store: true }],
  ['store', 'store', { store: 'true' }],
  ['n', 'n', { n: 2 }],
  ['preset', 'preset', { preset: 'mine' }],
  ['plugins', 'plugins', { plugins: [{ id: 'web' }] }],
  ['models', 'models', { models: ['other'] }],
  ['tools[0].type', 'web_search', { tools: [{ type: 'web_search' }] }],
  ['tools[0].type', 'openrouter:web_search', { tools: [{ type: 'openrouter:web_search', parameters: {} }] }],
  ['tools[0].google_search', 'google_search', { tools: [{ google_search: {} }] }],
  ['tool_choice.type', 'mcp', { tool_choice: { type: 'mcp' } }],
  [
    'tool_choice.allowed_tools.tools[0].type',
    'mcp',
    { tool_choice: { type: 'allowed_tools', allowed_tools: { tools: [{ type: 'mcp' }] } } },
  ],
  [
    'prompt_cache_options.comparison_response_id',
    'comparison_response_id',
    { prompt_cache_options: { comparison_response_id: 'r' } },
  ],
  ['chat_template_kwargs.chat_template', 'chat_template', { chat_template_kwargs: { chat_template: '{{ x }}' } }],
])('%s is refused as %s, unless that is allowed: %j', (field, feature, body) =>
  expectWayOut(gateway, { field, feature, body }),
);

test.each(['research-model', 'openai/gpt-5', 'openrouter/anthropic/claude-sonnet-4.6', 'qwen3:8b'])(
  'the model %s passes',
  async (model) => {
    expect((await gateway().post({ model })).status).toBe(200);
  },
);

test('inline content, and data that only looks like a way out, pass', async () => {
  const parameters = { properties: { file_id: {}, image_url: {} } };
  const call = {
    id: '1',
    type: 'function',
    function: { name: 't', arguments: JSON.stringify({ image_url: OUTSIDE }) },
  };
  const annotations = [
    { type: 'url_citation', url_citation: { url: OUTSIDE } },
    { type: 'file', file: { content: [{ type: 'text', text: OUTSIDE }] } },
  ];
  const response = await gateway().post({
    store: false,
    web_search_options: null,
    tools: [{ type: 'function', function: { name: 't', parameters } }],
    messages: [
      user([
        { type: 'image_url', image_url: { url: 'data:image/png;base64,AAAA', detail: 'low' } },
        { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,AAAA' } },
        { type: 'input_audio', input_audio: { data: 'AAAA', format: 'wav' } },
      ]),
      { role: 'assistant', content: null, audio: null, reasoning_content: 'Hm.', annotations, tool_calls: [call] },
      { role: 'tool', tool_call_id: '1', content: OUTSIDE },
    ],
  });
  expect(response.status).toBe(200);
});

test.each([
  ['GET', '/v1/chat/completions'],
  ['GET', '/v1/chat/completions/id'],
  ['GET', '/v1/chat/completions/id/messages'],
  ['POST', '/v1/chat/completions/id'],
  ['DELETE', '/v1/chat/completions/id'],
  ['DELETE', '/v1/models/id'],
  ['GET', '/v1/models/a%2F..%2F..%2Ffiles'],
  ['POST', '/v1/files'],
  ['POST', '/v1/batches'],
])('the route %s %s is refused, and the list of models is not', async (method, path) => {
  const { send, forwarded } = gateway();
  expect(await expectOpenAiRefusal(await send(method, path))).toContain(path);
  expect(forwarded).toEqual([]);
  expect((await send('GET', '/v1/models')).status).toBe(200);
});

test("another API's route is refused in that API's shape, with the flag that chooses it", async () => {
  const response = await gateway().send('POST', '/v1/messages', BASE);
  expect([response.status, await response.json()]).toEqual([
    400,
    { type: 'error', error: { type: 'invalid_request_error', message: expect.stringContaining('--api anthropic') } },
  ]);
});

test('storing is forced off, usage is forced on, and an agent cannot choose who pays', async () => {
  const { post, forwarded, last } = gateway();
  const headers = { 'openai-organization': 'org', 'openai-project': 'project' };
  const unasked = await (
    await post({ stream: true, stream_options: { include_usage: false } }, undefined, headers)
  ).text();
  expect(forwarded[0].outgoing).toMatchObject({ store: false, stream_options: { include_usage: true } });
  expect(forwarded[0].headers).toEqual({});
  expect(last().reply.usage.completion_tokens).toBeGreaterThan(0);
  expect(unasked).not.toContain('"choices":[]');
  expect(await (await post({ stream: true, stream_options: { include_usage: true } })).text()).toContain(
    '"choices":[]',
  );
});

const chunks = (...deltas) =>
  deltas
    .map((delta) => (typeof delta === 'string' ? { delta: {}, finish_reason: delta } : { delta }))
    .map((choice) => `data: ${JSON.stringify({ choices: [{ index: 0, ...choice }] })}\n\n`)
    .join('');
const calling = (call) => ({ tool_calls: [call] });
const LS = { name: 'bash', arguments: '{"command":"ls"}' };
const DONE = 'data: [DONE]\n\n';

test.each([
  ['tool_calls', calling({ index: 0, id: 'a', function: LS })],
  ['function_call', { function_call: LS }],
])('nothing of %s reaches the agent before it is recorded, or at all after a denial', async (_, delta) => {
  for (const denial of [undefined, 'No.']) {
    const rest = chunks(delta, 'tool_calls') + DONE;
    const { before, after, completeCalls } = await heldBack(chunks({ content: 'Looking.' }) + rest, denial);
    expect(completeCalls).toMatchObject([{ name: 'bash', input: { command: 'ls' } }]);
    expect(before).toBe(chunks({ content: 'Looking.' }));
    expect(after).toBe(denial ? chat.errorEvent({ type: 'invalid_request_error', message: denial }) : rest);
  }
});

test.each([
  ['no index', [calling({ id: 'a', function: LS }), calling({ id: 'b', function: LS })]],
  ['one index', [calling({ index: 0, id: 'a', function: LS }), calling({ index: 0, id: 'b', function: LS })]],
  [
    'pieces in turn, each with its name',
    ['{"command"', ':"ls"}'].flatMap((piece) =>
      ['a', 'b'].map((id, index) => calling({ index, id, function: { name: 'bash', arguments: piece } })),
    ),
  ],
  [
    'objects for arguments',
    ['a', 'b'].map((id, index) => calling({ index, id, function: { name: 'bash', arguments: { command: 'ls' } } })),
  ],
])('two calls with %s stay two calls, also with no [DONE]', async (_, deltas) => {
  expect((await relayed(chunks(...deltas, 'tool_calls'))).completeCalls).toEqual(
    ['a', 'b'].map((id) => ({ id, name: 'bash', input: { command: 'ls' } })),
  );
});

test.each([
  ['with no finish_reason', chunks(calling({ index: 0, id: 'a', function: LS })) + DONE],
  ['with no [DONE]', chunks(calling({ index: 0, id: 'a', function: LS }), { content: 'x' }, 'tool_calls')],
  ['after its finish_reason', chunks('stop', calling({ index: 0, id: 'a', function: LS })) + DONE],
])('a call in a stream %s is recorded, and then passed on as it came', async (_, body) => {
  expect(await heldBack(body)).toMatchObject({ before: '', after: body, completeCalls: [{ id: 'a' }] });
});

test('a stream that breaks off gives an error in place of its call, and its input is paid for', async () => {
  const begun = chunks(calling({ index: 0, id: 'a', function: LS }));
  const { sent, error, usage } = await relayed(begun);
  expect(error.message).toContain('ended before [DONE]');
  expect(sent).not.toContain('bash');
  // A token for four characters of the request.
  expect(usage).toMatchObject({ input: 19, output: expect.any(Number) });
  expect(await relayed(begun + DONE)).toMatchObject({ usage: undefined, usd: null });
});

const CUT = { name: 'cut', arguments: '{"command":"rm -r /tm' };

test.each([
  [[calling({ index: 0, id: 'a', function: LS }), calling({ index: 1, id: 'b', function: CUT })], ['a']],
  [
    [
      {
        content: 'Hm.',
        tool_calls: [
          { id: 'a', function: LS },
          { id: 'b', function: CUT },
        ],
      },
    ],
    ['a'],
  ],
  [[calling({ index: 0, id: 'b', function: CUT })], []],
  [[{ function_call: CUT }], []],
])('a call that was cut off is no step, and the agent never sees it: %j', async (deltas, ids) => {
  for (const end of [DONE, '']) {
    const recorded = await relayed(chunks(...deltas, 'length') + end);
    expect([recorded.calls.at(-1).name, recorded.completeCalls.map(({ id }) => id)]).toEqual(['cut', ids]);
    const seen = await relayed(recorded.sent);
    expect([seen.calls, seen.text, chatDialect.stopOf(seen.reply).stop]).toEqual([
      recorded.completeCalls,
      recorded.text,
      'cut off',
    ]);
    const unstreamed = await answered(recorded.reply);
    expect(chat.readReply(JSON.parse(unstreamed.sent)).calls).toEqual(recorded.completeCalls);
  }
});

test('arguments that are not JSON are a call with a text, unless the reply was cut off', async () => {
  const broken = calling({ index: 0, id: 'a', function: { name: 'bash', arguments: '{"command": ls' } });
  const whole = await relayed(chunks(broken, 'tool_calls') + DONE);
  expect(whole.completeCalls).toEqual([{ id: 'a', name: 'bash', input: '{"command": ls' }]);
  expect(chatDialect.withReply(BASE, whole.reply).messages[1].tool_calls[0].function.arguments).toBe('{}');
  const cut = await relayed(chunks(broken, 'length') + DONE);
  expect([cut.completeCalls, chatDialect.stopOf(cut.reply).stop]).toEqual([[], 'cut off']);
  expect(chatDialect.withReply(BASE, cut.reply)).toEqual(BASE);
});

test('a request is stored apart from its system prompt, and comes back whole', async () => {
  const { post, file } = gateway({ answer: scripted({ say: 'a' }, { say: 'b' }) });
  const messages = [{ role: 'system', content: 'Be brief.' }, user('hi')];
  const later = [...messages, { role: 'assistant', content: 'a' }, user('more')];
  for (const each of [messages, later]) await post({ messages: each });
  expect(eventsOf(file).findLast(({ type }) => type === 'request')).toMatchObject({ keep: 1, append: later.slice(2) });
  expect((await readRecording(file)).history.request(2)).toEqual({ model: 'gpt-5', messages: later });
});

test('cached tokens are taken out of the input, and reasoning stays in the output', () => {
  const usage = {
    prompt_tokens: 100,
    completion_tokens: 30,
    total_tokens: 130,
    prompt_tokens_details: { cached_tokens: 60, cache_write_tokens: 10 },
    completion_tokens_details: { reasoning_tokens: 20 },
  };
  expect(chat.readReply({ choices: [], usage }).usage).toMatchObject({
    input: 30,
    cacheRead: 60,
    cacheWrite: 10,
    output: 30,
  });
  expect(chat.readReply({ choices: [], usage: { ...usage, total_tokens: 150 } }).usage.output).toBe(50);
});

// 1,000 tokens at $1.25 a million, and 100 at $10.
test.each([
  ['priority', 'default', 0.00225],
  ['auto', 'flex', 0.001125],
  ['priority', 'priority', 0.0045],
  ['priority', undefined, null],
])('asked for in the tier %p and served in %p, a reply costs %p', async (asked, service_tier, usd) => {
  const reply = { choices: [], service_tier, usage: { prompt_tokens: 1000, completion_tokens: 100 } };
  expect((await answered(reply, { service_tier: asked })).usd).toBe(usd);
});

test('a 429 passes, unless it is for want of credit', () => {
  const passes = (code) => isPassing({ status: 429, headers: new Headers(chat.retryHints({ error: { code } })) });
  expect([passes('rate_limit_exceeded'), passes('insufficient_quota')]).toEqual([true, false]);
});

test.each([
  ['http://localhost:8000', 'http://localhost:8000/v1/chat/completions'],
  ['http://localhost:8000/v1/', 'http://localhost:8000/v1/chat/completions'],
  ['http://localhost:8000/v1/chat/completions', 'http://localhost:8000/v1/chat/completions'],
  ['https://models.test/api/paas/v4', 'https://models.test/api/paas/v4/chat/completions'],
])('the address %s is asked at %s', (address, url) => {
  expect(chat.urlOf(chat.baseUrlOf(address), chat.replyPath(BASE))).toBe(url);
});

test('what an agent kept of a broken reply is no turn, for a script or a replay', async () => {
  const { post, file } = gateway({ answer: scripted({ bash: 'ls' }, { say: 'Done.' }) });
  const { message } = (await (await post({})).json()).choices[0];
  const turn = [message, { role: 'tool', tool_call_id: message.tool_calls[0].id, content: '' }];
  const kept = await post({ messages: [user('hi'), { role: 'assistant', content: 'I wi' }, ...turn] });
  expect(chat.readReply(await kept.json()).text).toBe('Done.');
  const replay = gateway({ answer: recordedReplies(await readRecording(file), (text) => text).upstream });
  expect(await (await replay.post({ messages: [user('hi'), ...turn] })).text()).toContain('Done.');
});

describe.skipIf(!hasCorpus)('recorded bodies', () => {
  const recorded = (name) => corpus.replay(`${name}.sse`);
  const REPLIES = [
    ['tool-call', [['get_capital', { country: 'UK' }]], 53, 15, 0.00021625],
    [
      'parallel-tool-calls',
      [
        ['get_country', {}],
        ['get_product_name', {}],
      ],
      364,
      40,
      0.000855,
    ],
    ['reasoning-details', [], 43, 36, 0.000669],
    ['web-search-annotations', [], 2317, 53, 0.0076509169],
  ];

  test('each has its case', () => {
    expect(corpus.names()).toEqual([['error-mid-stream'], ...REPLIES].map(([name]) => `${name}.sse`).sort());
  });

  test.each(REPLIES)(
    '%s gives its calls and usage, also when it is streamed again',
    async (name, calls, input, output, usd) => {
      const first = await recorded(name);
      expect(first.error).toBeUndefined();
      expect(first.completeCalls.map((call) => [call.name, call.input])).toEqual(calls);
      expect(first).toMatchObject({ usage: { input, output }, usd: expect.closeTo(usd, 9) });
      expect(chunksIn(first.sent)).toEqual(
        chunksIn(corpus.read(`${name}.sse`)).filter(({ choices }) => choices.length > 0),
      );
      expect((await relayed(await chat.replyResponse(first.reply, true).text())).reply).toEqual(first.reply);
    },
  );

  test('signed reasoning goes back whole', async () => {
    const { reply, text, thought } = await recorded('reasoning-details');
    expect([text, thought]).toEqual(['2 + 2 = 4', 'This is a simple arithmetic question. 2+2 equals 4.']);
    expect(chatDialect.withReply(BASE, reply).messages[1].reasoning_details).toEqual([
      {
        type: 'reasoning.text',
        text: thought,
        signature: expect.stringMatching(/^Et0BCkgI.*IcYAQ==$/),
        format: 'anthropic-claude-v1',
        index: 0,
      },
    ]);
  });

  test('an error inside a chunk is the end of the reply, which is paid for', async () => {
    expect(await recorded('error-mid-stream')).toMatchObject({
      error: { type: 'invalid_request_error', message: 'Token limit reached' },
      usage: { input: 43, output: 10 },
      sent: expect.not.stringContaining('[DONE]'),
    });
  });
});
