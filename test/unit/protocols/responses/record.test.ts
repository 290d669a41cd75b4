import { describe, expect, test } from 'bun:test';
import { responsesDialect as dialect } from '../../../../src/agent/builtin/client/responses.ts';
import { isPassing, modelFault } from '../../../../src/gateway/faults.ts';
import { recordedReplies } from '../../../../src/gateway/upstreams/recorded.ts';
import { scriptedUpstream } from '../../../../src/gateway/upstreams/scripted.ts';
import { responses } from '../../../../src/protocols/responses/protocol.ts';
import { readRecording } from '../../../../src/transcript/recording.ts';
import { eventsOf, hasCorpus } from '../../../support/files.ts';
import { chunksIn, scripted } from '../../../support/gateway.ts';
import {
  answered,
  BASE,
  COMPACT,
  call,
  corpus,
  eventsFor,
  gateway,
  HI,
  heldBack,
  ls,
  message,
  relayed,
  reply,
  result,
  stream,
  THOUGHT,
  USAGE,
} from '../../../support/responses.ts';

describe('a compaction', () => {
  const input = [HI, call('a'), result('a')];
  const output = [...input, message('Earlier.'), { type: 'compaction', id: 'cmp_1', encrypted_content: 'sealed' }];
  const compacted = { object: 'response.compaction', output, usage: USAGE };

  test.each([undefined, true])('is recorded and counts against the limits, with stream: %p', async (stream) => {
    const options = { answer: () => Response.json(compacted), limits: { tokens: 1100 }, pinnedModel: 'gpt-5' };
    const { post, last, meter, forwarded } = gateway(options);
    expect(await (await post({ model: 'other' }, COMPACT)).text()).toContain('pins the model');
    expect(await (await post({ input, stream }, COMPACT)).json()).toEqual(compacted);
    expect(last()).toMatchObject({ reply: compacted, usd: 0.00225 });
    expect(meter.totals).toMatchObject({ inputTokens: 1000, outputTokens: 100, usd: 0.00225 });
    expect(await (await post({ input }, COMPACT)).text()).toContain('limits.tokens');
    expect(forwarded.map(({ outgoing }) => JSON.stringify(outgoing))).toEqual([JSON.stringify({ ...BASE, input })]);
  });

  test('makes no steps of the calls that it keeps', () => {
    expect(responses.readReply(compacted)).toMatchObject({ text: '', calls: [], completeCalls: [] });
    expect(responses.readReply(reply(output)).completeCalls).toEqual([ls('a')]);
  });

  test('takes no turn of a script, and is replayed only to a request for one', async () => {
    const { post, file } = gateway({ answer: scripted({ bash: 'ls' }, { say: 'Done.' }) });
    const [made] = (await (await post({})).json()).output;
    const history = [HI, made, result(made.call_id)];
    const first = await (await post({ input: history }, COMPACT)).json();
    const replay = async () => gateway({ answer: recordedReplies(await readRecording(file), (text) => text).upstream });
    expect(await (await (await replay()).post({ input: history })).text()).toContain('has diverged');

    expect(first.output.at(-1).type).toBe('compaction');
    expect(responses.readReply(await (await post({ input: first.output })).json()).text).toBe('Done.');
    const again = await replay();
    expect(responses.readReply(await (await again.post({ input: first.output })).json()).text).toBe('Done.');
    expect(await (await again.post({ input: history }, COMPACT)).json()).toMatchObject(first);
  });
});

describe('the record', () => {
  test.each([
    ['spawn_agent', 'Tidy up.', [0, 1, 0], 'Tidied.'],
    ['spawn_agent', 'Go on.', [0, 0, 0], 'Done.'],
    ['write_file', 'Tidy up.', [0, 0, 0], 'Done.'],
  ])('after a call of %s, %p leaves the conversations %j', async (tool, content, threads, text) => {
    const { post, file } = gateway({
      answer: scriptedUpstream({
        turns: [{ tool, input: { name: 'tidy', message: 'Tidy up.' } }, { say: 'Done.' }],
        conversations: [{ when: 'Tidy', turns: [{ say: 'Tidied.' }] }],
      }),
    });
    const [made] = (await (await post({})).json()).output;
    const history = [HI, made, result(made.call_id)];
    const answer = await (await post({ input: [...history, { role: 'user', content }] })).json();
    await post({ input: history });
    expect(responses.readReply(answer).text).toBe(text);
    expect(eventsOf(file).flatMap(({ type, thread }) => (type === 'request' ? [thread] : []))).toEqual(threads);
  });

  test.each([
    [true, true, 200],
    [true, false, 500],
    [false, true, 500],
  ])('replays an error with midStream %p and breaksStreams %p as a %d', async (midStream, breaksStreams, status) => {
    const turn = { say: 'Half.', bash: 'ls', fail: { status: 500, times: 1, midStream } };
    const { post, file } = gateway({ answer: scripted(turn) });
    await (await post({ stream: true })).text();
    const replay = gateway({
      answer: recordedReplies(await readRecording(file), (text) => text, breaksStreams).upstream,
    });
    const response = await replay.post({ stream: true });
    const text = await response.text();
    expect([response.status, text.includes('Half.')]).toEqual([status, status === 200]);
    expect(text).toContain('The script fails here.');
  });

  const SECRET = 'rm -r';
  const own = (type, fields) => ({ id: 'item_a', call_id: 'a', type, ...fields });

  test.each([
    [call('a', { arguments: `{"command":"${SECRET}"}` }), 'bash', { command: SECRET }],
    [own('custom_tool_call', { name: 'exec', namespace: 'functions', input: SECRET }), 'exec', SECRET],
    [own('local_shell_call', { action: { command: [SECRET] } }), 'local_shell', { command: [SECRET] }],
    [
      own('shell_call', { action: { commands: [SECRET] }, environment: { type: 'local' } }),
      'shell',
      { commands: [SECRET] },
    ],
    [own('apply_patch_call', { operation: { diff: SECRET } }), 'apply_patch', { diff: SECRET }],
    [own('computer_call', { actions: [{ text: SECRET }] }), 'computer', { actions: [{ text: SECRET }] }],
    [own('tool_search_call', { execution: 'client', arguments: { query: SECRET } }), 'tool_search', { query: SECRET }],
  ])('nothing of %j reaches the agent before it is recorded, or at all after a denial', async (item, name, input) => {
    const events = eventsFor([message('Looking.'), item]);
    const start = events.findIndex((event) => event.item?.call_id);
    for (const denial of [undefined, 'No.']) {
      const { before, after, completeCalls } = await heldBack(stream(events), denial);
      expect(completeCalls).toEqual([{ id: 'a', name, input }]);
      expect(before).toBe(stream(events.slice(0, start)));
      if (denial)
        expect(chunksIn(after)).toMatchObject([{ type: 'error', message: denial }, { type: 'response.failed' }]);
      else expect(after).toBe(stream(events.slice(start)));
    }
  });

  const EVENTS = eventsFor([call('a'), call('b')]);
  const UNENDED = EVENTS.slice(0, -1);
  const completed = (output) => eventsFor(output).at(-1);

  test.each([
    ['no output_index', EVENTS.map(({ output_index, ...event }) => event)],
    ['no item ids', eventsFor(['a', 'b'].map((id) => call(id, { id: undefined })))],
    ['calls only in its last event', [EVENTS[0], EVENTS.at(-1)]],
    ['calls in an early state of the response', [{ ...EVENTS.at(-1), type: 'response.in_progress' }, EVENTS.at(-1)]],
    ['no output in its last event', [...UNENDED, completed([])]],
    ['one call missing from its last event', [...UNENDED, completed([call('b')])]],
    ['items that only end', EVENTS.filter(({ type }) => !/added|arguments/.test(type))],
  ])('a stream with %s gives both calls, and holds them', async (_, events) => {
    const { before, after, completeCalls } = await heldBack(stream(events));
    expect(completeCalls).toEqual([ls('a'), ls('b')]);
    expect(before).not.toContain('bash');
    expect(before + after).toBe(stream(events));
  });

  const failed = (code) =>
    stream([{ type: 'response.failed', response: { status: 'failed', error: { code, message: 'm' } } }]);

  test.each([
    ['ends early', '', 'api_error', 'ended before response.completed', true],
    ['ends with [DONE] alone', 'data: [DONE]\n\n', 'api_error', 'ended before', true],
    ['holds what is no event', 'data: 1\n\n', 'api_error', 'cannot be read', true],
    ['ends with other calls', stream([completed([call('c', { name: 'other' })])]), 'api_error', 'other calls', true],
    [
      'holds an error',
      stream([{ type: 'error', code: 'server_is_overloaded', message: 'm' }]),
      'overloaded_error',
      'm',
      true,
    ],
    ['fails', failed('server_error'), 'api_error', 'm', true],
    ['runs out of credit', failed('insufficient_quota'), 'billing_error', 'm', false],
    ['fails for its prompt', failed('bio_policy'), 'invalid_request_error', 'm', false],
  ])('no call gets out of a stream that %s, and it is paid for', async (_, rest, type, text, passes) => {
    const { sent, error, usage } = await relayed(stream(UNENDED) + rest);
    expect(error).toEqual({ type, message: expect.stringContaining(text) });
    expect(isPassing({ error })).toBe(passes);
    expect(sent).not.toContain('function_call');
    expect(Math.min(usage.input, usage.output)).toBeGreaterThan(0);
    // The built-in agent reads what the gateway sends.
    expect((await relayed(sent)).error).toEqual(error);
  });

  const CUT_OFF = { status: 'incomplete', incomplete_details: { reason: 'max_output_tokens' } };

  test.each([
    call('b', { name: 'cut', arguments: '{"command":"rm -r /tm', status: 'incomplete' }),
    call('b', { name: 'cut', arguments: '{"command":"rm -r /tm', status: 'completed' }),
    own('custom_tool_call', { name: 'cut', input: 'rm -r /tm', status: 'incomplete' }),
  ])('a call that was cut off is no step, and the agent never sees it: %j', async (cut) => {
    const { sent, calls, completeCalls, reply } = await relayed(stream(eventsFor([call('a'), cut], CUT_OFF)));
    expect([calls.length, completeCalls]).toEqual([2, [ls('a')]]);
    expect(chunksIn(sent)).toEqual(eventsFor([call('a')], CUT_OFF));
    expect(dialect.stopOf(reply).stop).toBe('cut off');
    expect(dialect.withReply(BASE, reply).input).toEqual([HI, call('a')]);
    expect(JSON.parse((await answered(reply)).sent).output).toEqual([call('a')]);
  });

  test('arguments that are not JSON are a call with a text', async () => {
    const { sent, completeCalls, reply } = await relayed(stream(eventsFor([call('a', { arguments: '{ls' })])));
    expect([completeCalls[0].input, sent.includes('{ls')]).toEqual(['{ls', true]);
    const kept = (model) => dialect.withReply({ model }, reply).input[0].arguments;
    expect([kept('gpt-5'), kept('qwen3')]).toEqual(['{ls', '{}']);
  });

  test("the API's own work is no step, and does not wait", async () => {
    const hosted = [{ type: 'web_search_call' }, own('shell_call', { environment: { type: 'container_reference' } })];
    const events = eventsFor([...hosted, message('Found.')]);
    expect(await heldBack(stream(events))).toMatchObject({ before: stream(events.slice(0, -1)), completeCalls: [] });
  });

  test.each([
    [result('a'), 'ok', false],
    [result('a', [{ type: 'input_text', text: 'ok' }, { type: 'input_image' }]), 'ok\n[input_image]', false],
    [own('shell_call_output', { output: [{ stdout: 'o', stderr: 'e', outcome: { exit_code: 1 } }] }), 'o\ne', true],
    [own('apply_patch_call_output', { status: 'failed', output: 'no' }), 'no', true],
    [own('computer_call_output', { output: { type: 'computer_screenshot' } }), '[computer_screenshot]', false],
    [{ type: 'local_shell_call_output', id: 'a', output: 'ok' }, 'ok', false],
  ])('the result %j is paired with its call', (item, output, isError) => {
    expect(responses.readMessage(item).results).toEqual([{ callId: 'a', output, isError }]);
  });

  const TOOLS = [{ type: 'namespace', name: 'functions', tools: [{ type: 'custom', name: 'exec' }] }];
  const HISTORY = [
    HI,
    THOUGHT,
    { ...message('Looking.'), phase: 'commentary' },
    call('a', { namespace: 'functions' }),
    result('a'),
    { type: 'compaction', encrypted_content: 'sealed too' },
  ];

  test.each([
    ['a text', { input: 'hi' }],
    ['instructions and tools', { instructions: 'Be brief.', tools: TOOLS, input: HISTORY }],
    [
      "Codex's code mode",
      {
        client_metadata: { session: 's' },
        include: ['reasoning.encrypted_content'],
        input: [
          { type: 'additional_tools', role: 'developer', tools: TOOLS },
          { role: 'developer', content: [{ type: 'input_text', text: 'Be brief.' }] },
          { role: 'system', content: 'Be kind.' },
          ...HISTORY,
        ],
      },
    ],
  ])('a request with %s leaves unchanged, and is read back whole', async (_, fields) => {
    const { post, forwarded, file } = gateway();
    const body = { ...BASE, ...fields, store: false };
    expect((await post(body)).status).toBe(200);
    expect(forwarded[0].outgoing).toEqual(body);
    expect((await readRecording(file)).history.request(1)).toEqual(body);
    expect(JSON.stringify(eventsOf(file))).not.toContain('Be brief.');
  });

  test.each([{}, { choices: [] }, { status: 'failed', output: [] }])('a 200 with %j is no reply', async (body) => {
    expect((await answered(body)).error.message).toContain('not one of the Responses API');
  });
});

describe('the cost', () => {
  test('cached tokens are taken out of the input, and reasoning stays in the output', async () => {
    const usage = {
      ...USAGE,
      input_tokens_details: { cached_tokens: 600, cache_write_tokens: 100 },
      output_tokens_details: { reasoning_tokens: 80 },
    };
    const read = await answered(reply([], { usage }), { model: 'gpt-6-sol' });
    expect(read.usage).toMatchObject({ input: 300, cacheRead: 600, cacheWrite: 100, output: 100 });
    expect(read.usd).toBeCloseTo((300 * 2 + 600 * 0.2 + 100 * 2.5 + 100 * 10) / 1e6, 9);
  });

  // 1,000 tokens at $1.25 a million, and 100 at $10.
  test.each([
    [undefined, undefined, 0.00225],
    ['auto', 'default', 0.00225],
    ['flex', 'flex', 0.001125],
    ['priority', 'priority', 0.0045],
    ['auto', 'priority', 0.0045],
    ['priority', 'default', 0.00225],
    ['priority', undefined, null],
    ['ultrafast', 'ultrafast', null],
  ])('asked for in the tier %p and served in %p, it is %p', async (asked, service_tier, usd) => {
    expect((await answered(reply([], { service_tier }), { service_tier: asked })).usd).toBe(usd);
  });

  test("a stream's tier is that of its last event", async () => {
    const events = [
      ...eventsFor([], { service_tier: 'auto' }).slice(0, -1),
      eventsFor([], { service_tier: 'flex' }).at(-1),
    ];
    expect((await relayed(stream(events))).usd).toBe(0.001125);
  });
});

describe.skipIf(!hasCorpus)('bodies that the real API sent', () => {
  const REPLIES = [
    ['function-call.sse', [['get_capital', { country: 'France' }]], [255, 0, 16], /^$/],
    [
      'parallel-calls.json',
      [
        ['weather', { latitude: '52.5200', longitude: '13.4050' }],
        ['best_language_to_learn', {}],
      ],
      [112, 0, 284],
      /^$/,
    ],
    ['reasoning-text-then-call.sse', [['get_capital', { country: 'PotatoLand' }]], [63, 0, 69], /^I’ll check.*”$/],
    ['web-search.sse', [], [1143, 8320, 582], /^San Francisco weather today/],
  ];
  const ERROR = 'error-400-context-length.json';

  test('each has its case', () => {
    expect(corpus.names()).toEqual([ERROR, ...REPLIES.map(([name]) => name)]);
  });

  test.each(REPLIES)('%s', async (name, calls, [input, cacheRead, output], text) => {
    const read = await corpus.replay(name);
    const parse = name.endsWith('.sse') ? chunksIn : (body) => [{ response: JSON.parse(body) }];
    const events = parse(corpus.read(name));
    expect([read.error, parse(read.sent)]).toEqual([undefined, events]);
    expect(read).toMatchObject({
      text: expect.stringMatching(text),
      completeCalls: calls.map(([name, input]) => ({ id: expect.stringMatching(/^call_/), name, input })),
      usage: { input, cacheRead, output },
    });
    // Reasoning and phases go back as they came, and a replay streams the same reply.
    const next = dialect.withReply(BASE, read.reply);
    expect(next.input).toEqual([HI, ...events.at(-1).response.output]);
    expect([...responses.featuresUsed(next, false)].map(({ feature }) => feature)).toEqual(
      calls.length > 0 ? [] : ['web_search_call'],
    );
    expect(read.reply).toMatchObject((await relayed(await responses.replyResponse(read.reply, true).text())).reply);
  });

  test(ERROR, async () => {
    const { post, last } = gateway({ answer: () => new Response(corpus.read(ERROR), { status: 400 }) });
    const response = await post({ stream: true });
    expect([response.status, await response.text()]).toEqual([400, corpus.read(ERROR)]);
    expect(modelFault(last().error)).toContain('context is full');
  });
});
