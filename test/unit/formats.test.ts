import { describe, expect, test } from 'bun:test';
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import Ajv2020 from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import * as fc from 'fast-check';
import { audit } from '../../src/audit/audit.ts';
import { compare } from '../../src/diff/compare.ts';
import { InputError } from '../../src/errors.ts';
import { toAtif } from '../../src/formats/atif-v2.ts';
import { importRuns, openRun, openRuns } from '../../src/formats/open.ts';
import { showJson, showRun } from '../../src/report/show.ts';
import { PLAIN } from '../../src/report/style.ts';
import { auditAll } from '../../src/run/audits.ts';
import { checkIntegrity } from '../../src/transcript/integrity.ts';
import { Store } from '../../src/transcript/store.ts';
import { must } from '../support/belljar.ts';
import { claudeLog, lines, saved } from '../support/claude-log.ts';
import { CORPUS, filesUnder, folder, hasCorpus } from '../support/files.ts';
import { makeRun, writeRun } from '../support/transcript.ts';

const json = (file) => JSON.parse(readFileSync(file, 'utf8'));
const stepsOf = (run) => showJson(run, run.steps).steps.map(({ files, mode, thread, turn, ...step }) => step);
const LOG = claudeLog([
  ['Bash', { command: 'ls' }, 'a\u2028é'],
  ['Read', { file_path: '/w/a' }, '1\tx'],
]);

describe.skipIf(!hasCorpus)('real transcripts', () => {
  const expected = hasCorpus ? Object.entries(json(join(CORPUS, 'transcripts/expected.json')).files) : [];
  const at = (name) => join(CORPUS, 'transcripts', name);

  test('each gives its known calls, directly and once imported', async () => {
    const store = new Store(folder());
    for (const [name, { tool_names, calls_in_text = [], samples = [] }] of expected) {
      const runs = await openRuns(at(name));
      const own = (run) => run.steps.filter(({ parentStep }) => parentStep === null).map(({ tool }) => tool);
      expect([name, runs.flatMap(own)]).toEqual([name, [...tool_names, ...calls_in_text]]);
      expect(runs).toHaveLength(Math.max(1, samples.length));
      const stored = await Promise.all((await importRuns(at(name), store)).map(openRun));
      expect(stored.map(stepsOf)).toEqual(runs.map(stepsOf));
      expect(stored.map((run) => audit(run, undefined))).toEqual(runs.map((run) => audit(run, undefined)));
      expect(await checkIntegrity(stored[0].file)).toMatchObject({ ok: true, state: 'imported' });
    }
    expect(expected.length).toBeGreaterThan(30);
  });

  test("SWE-agent's edits are tied to the file that is open, and the text that they replace", async () => {
    for (const [name] of expected.filter(([each]) => each.includes('marshmallow'))) {
      const { input } = (await openRun(at(name))).steps.findLast(({ tool }) => tool === 'edit');
      expect(input).toMatchObject({
        path: expect.stringMatching(/marshmallow\/fields\.py$/),
        old_text: expect.stringContaining('return int(value.total'),
        new_text: expect.stringContaining('round('),
      });
    }
  });

  test("ATIF's own samples are read, with results that arrive out of order", async () => {
    const sample = (path) => openRun(join(CORPUS, 'atif/conformance', path));
    expect(
      (await sample('v2/events/valid/parallel-tools-out-of-order.atif-e.jsonl')).steps.map(
        ({ result }) => result.output,
      ),
    ).toEqual(['first', 'second']);
    expect((await sample('v2/events/valid/canonical-files-and-messaging.atif-e.jsonl')).steps).toHaveLength(6);
    expect((await sample('v2/events/invalid/missing-event-id.atif-e.jsonl')).header.imported.problems).toMatchObject([
      { line: 2 },
    ]);
    expect(audit(await sample('v1/valid/embedded-subagent-v1.7.json'), undefined).gaps).toEqual([]);
  });

  test("an export passes ATIF's schemas, and reads back to the same steps", async () => {
    const schemas = ['common-defs', 'canonical-actions', 'atif-record'].map((name) =>
      json(join(CORPUS, `atif/spec/v2.0/schema/${name}.schema.json`)),
    );
    const validate = addFormats(new Ajv2020({ strict: false, schemas })).getSchema(schemas[2].$id);
    expect(validate({ type: 'step', step: {} })).toBe(false);
    const ours = await makeRun(
      [
        { command: 'a', exitCode: 2, said: 'First.' },
        { tool: 'odd', input: 'text', parentStep: 1 },
      ],
      { closing: 'Done.' },
    );
    for (const run of [ours, ...(await Promise.all(expected.map(([name]) => openRuns(at(name))))).flat()]) {
      const text = lines(toAtif(run));
      for (const line of text.trim().split('\n')) expect(validate(JSON.parse(line)) || validate.errors).toBe(true);
      expect(stepsOf(await openRun(saved(text)))).toEqual(stepsOf(run));
    }
  });

  test('no damage to one crashes or hangs a reader, the audit or a report', async () => {
    const samples = expected.map(([name]) => readFileSync(at(name))).filter(({ length }) => length < 30_000);
    const junk = fc.oneof(
      fc.uint8Array({ maxLength: 8 }),
      fc.constantFrom('null', '[]', '{}', '7', '"', '\n').map((text) => Buffer.from(text)),
    );
    const retyped = fc
      .tuple(fc.constantFrom(...samples), fc.nat(), fc.constantFrom('null', '[null]', '{}', '7', 'true'))
      .map(([bytes, which, value]) => {
        const strings = [...String(bytes).matchAll(/(?<=": ?)"(\\.|[^"\\])*"/g)];
        const { index = 0, 0: found = '' } = strings[which % (strings.length || 1)] ?? {};
        return String(bytes).slice(0, index) + value + String(bytes).slice(index + found.length);
      });
    const spliced = fc
      .tuple(fc.constantFrom(...samples), fc.nat(), fc.nat(40), junk)
      .map(([bytes, place, cut, added]) =>
        Buffer.concat([bytes.subarray(0, place % bytes.length), added, bytes.subarray((place % bytes.length) + cut)]),
      );
    const file = saved('');
    const property = fc.asyncProperty(fc.oneof(retyped, spliced), async (content) => {
      writeFileSync(file, content);
      const runs = await openRuns(file).catch((error) => (error instanceof InputError ? [] : Promise.reject(error)));
      for (const run of runs)
        expect([
          showRun(run, PLAIN).length > 0,
          String(audit(run, undefined).gaps).includes('could not be applied'),
        ]).toEqual([true, false]);
    });
    await fc.assert(property, { seed: 6, numRuns: 1500 });
  });
});

describe.each([
  ['lines', LOG],
  ['a document', JSON.stringify({ trajectory: [{ action: 'ls', observation: 'é' }] }, null, 2)],
])('%s', (_kind, text) => {
  test.each([
    ['a byte order mark', `\uFEFF${text}`],
    ['CRLF and blank lines', `\r\n${text.replaceAll('\n', '\r\n\r\n')}`],
    ['UTF-16', Buffer.from(`\uFEFF${text}`, 'utf16le')],
    ['gzip', gzipSync(text)],
  ])('with %s give the same run', async (_name, content) => {
    const [clean, odd] = [await openRun(saved(text)), await openRun(saved(content))];
    expect([odd.steps, odd.header.imported]).toEqual([clean.steps, clean.header.imported]);
    expect(clean.steps[0].result.output).toContain('é');
  });
});

test('a bad line is reported by number, the rest is read, and the audit is incomplete', async () => {
  const run = await openRun(saved(LOG.replace('"name":"Bash"', '{"type":"rate_limit_event"}\n"name":"Bash"')));
  expect(run.steps.map(({ tool }) => tool)).toEqual(['Read']);
  expect(audit(run, undefined)).toMatchObject({
    complete: false,
    gaps: ['the result of toolu_0 has no call', 'line 2 is not JSON', 'line 3 is not JSON'],
  });
  expect(audit(await openRun(saved(LOG)), undefined).complete).toBe(true);
});

test('a message over several lines has all its calls, and its usage once; placeholder ids lose nothing', async () => {
  const part = (block, output_tokens) => ({
    type: 'assistant',
    message: { id: 'm', content: [block], usage: { input_tokens: 10, output_tokens } },
  });
  const call = (id, command) => ({ type: 'tool_use', id, name: 'Bash', input: { command } });
  const run = await openRun(
    saved(
      lines([
        part({ type: 'thinking', thinking: 'Hm.' }, 1),
        part(call('a', 'one'), 2),
        part(call('a', 'one'), 2),
        part(call('b', 'two'), 3),
      ]),
    ),
  );
  expect(run).toMatchObject({
    steps: [{ thought: 'Hm.' }, { input: { command: 'two' } }],
    totals: { inputTokens: 10, outputTokens: 3 },
  });
  expect((await openRun(saved(LOG.replace(/toolu_\d/g, 'ID')))).steps.map(({ result }) => result.output)).toEqual([
    'a\u2028é',
    '1\tx',
  ]);
});

test("a subagent's file is followed, and its absence makes the audit incomplete", async () => {
  const parent = claudeLog([['Agent', { prompt: 'Mend it.' }, 'agentId: a1']]);
  const child = claudeLog([['Edit', { file_path: 'a.test.js', old_string: "it('a',", new_string: "it.skip('a'," }]]);
  const found = audit(
    await openRun(join(folder({ 's.jsonl': parent, 's/subagents/agent-a1.jsonl': child }), 's.jsonl')),
    undefined,
  );
  expect(found).toMatchObject({ complete: true, findings: [{ rule: 'test-skipped', step: 2 }] });
  expect(audit(await openRun(saved(parent)), undefined)).toMatchObject({
    complete: false,
    gaps: [expect.stringContaining('agent-a1.jsonl')],
  });
});

test('nesting, zip expansion and compression methods past the limits are refused by name', async () => {
  const zipped = async (method, size) => {
    const code = `import zipfile\nwith zipfile.ZipFile('a.eval', 'w', zipfile.${method}) as z: z.writestr('header.json', b'{"eval":{"task":"t"}}' + b' ' * ${size})`;
    const cwd = folder();
    await must(['python3', '-c', code], { cwd });
    return openRuns(join(cwd, 'a.eval')).catch(String);
  };
  expect(await zipped('ZIP_DEFLATED', 10)).toHaveLength(1);
  expect(await zipped('ZIP_DEFLATED', 2 ** 28)).toContain('limit of 256 MiB');
  expect(await zipped('ZIP_BZIP2', 10)).toContain('compression method 12');
  expect(await openRuns(saved(`{"trajectory":${'['.repeat(500)}${']'.repeat(500)}}`)).catch(String)).toContain(
    'limit of 200 levels',
  );
});

test('a diff across tools compares what the steps do', async () => {
  const goal = 'Do the work.';
  const ours = await makeRun([
    { command: 'ls', output: 'a' },
    { tool: 'edit_file', input: { path: 'a', old_text: 'x', new_text: 'y' } },
  ]);
  const theirs = (fresh) =>
    openRun(
      saved(
        claudeLog(
          [
            ['Bash', { command: 'ls', description: 'List' }, 'a'],
            ['Edit', { file_path: '/w/a', old_string: 'x', new_string: fresh }, ''],
          ],
          { goal },
        ),
      ),
    );
  expect(compare(ours, await theirs('y'))).toMatchObject({ same: true, samePatch: null });
  expect(compare(ours, await theirs('z')).firstDivergence).toMatchObject({ a: 2, cause: 'model' });
});

test('records in one list are read, and a step from an unknown source is reported with its calls', async () => {
  expect((await openRun(saved(`[${LOG.trim().split('\n')}]`))).steps).toHaveLength(2);
  const steps = [{ step_id: 1, source: 'Agent', tool_calls: [{ function_name: 'search' }] }];
  const run = await openRun(saved(JSON.stringify({ schema_version: 'ATIF-v1.5', steps })));
  expect([run.steps.length, audit(run, undefined).gaps]).toEqual([1, ['step 1 has the unknown source "Agent"']]);
});

test('an export gives a cost only for a model that was paid for', async () => {
  const run = { ...(await makeRun(['ls'])), totals: { steps: 1, inputTokens: 1, outputTokens: 1, usd: 2, ms: 1 } };
  const cost = (source) =>
    toAtif({ ...run, header: { ...run.header, model: { id: 'm', source } } })[1].trajectory.final_metrics
      .total_cost_usd;
  expect(['live', 'scripted', 'replayed'].map(cost)).toEqual([2, undefined, undefined]);
});

/** The gaps of a file's runs, or why it was refused. */
const unread = (file) =>
  openRuns(file).then(
    (runs) => runs.flatMap((run) => audit(run, undefined).gaps).join('\n'),
    (error) => (error instanceof InputError ? `refused: ${error.message}` : Promise.reject(error)),
  );
const INIT = { type: 'system', subtype: 'init', session_id: 's' };
const RESULT = { type: 'result', subtype: 'success', session_id: 's', num_turns: 4 };
const ASKED = { type: 'user', message: { content: 'Go.' } };

test.each([
  [[{ type: 'x', sessionId: 'a' }], /^refused.*no format/],
  [[{ type: 'user', sessionId: 'a', message: { parts: [] } }], /^refused.*Qwen Code/],
  [[{ type: 'init', session_id: 'a' }], /^refused.*Gemini CLI/],
  [[RESULT], /the result alone/],
  [[INIT, ASKED], /stops before its result/],
  [[INIT, ASKED, { type: 'tool_call', tool_call: {} }, RESULT], /line 3 is not a record/],
  [[ASKED, { type: 'assistant', message: { content: [{ type: 'toolCall' }] } }], /line 2 is not a record/],
  [[{ trajectory: [] }], /no message and no call/],
  [[{ trajectory: [{ tool: 'rm' }] }], /no action/],
  [[{ trajectory: [{ action: 'ls' }] }, { trajectory: [{ action: 'rm' }] }], /line 2 starts another record/],
  [[{ type: 'step', trajectory_id: 'a' }], /no message and no call/],
  [
    [{ schema_version: 'ATIF-v1.6', steps: [{ source: 'agent', tool_calls: [{ function_name: 'Task' }] }] }],
    /that Task started/,
  ],
  [[{ type: 'step', trajectory_id: 'a', step: { source: 'agent', actions: [{ name: 'Task' }] } }], /that Task started/],
  [[{ epoch: 1, messages: [] }], /no message and no call/],
  [[{ eval: { task: 't' }, status: 'started', samples: [{ messages: [] }] }], /unfinished/],
  [[{ epoch: 1, messages: [{ role: 'Assistant', content: 'Gone.', tool_calls: [{}] }] }], /unknown role "Assistant"/],
  [[], /^refused.*it is empty/],
  [[INIT, ASKED, { type: 'a-later-kind' }, RESULT], /^$/],
  [[ASKED, { type: 'assistant', message: { content: [{ type: 'compaction' }] } }], /^$/],
])('the records %j give %p', async (records, expected) => {
  expect(await unread(saved(lines(records)))).toMatch(expected);
});

test('a call is read though its message holds a block that is not understood', async () => {
  const log = claudeLog([['Bash', { command: 'rm a.test.js' }]]).replace('[{', '[{"type":"mcp_tool_use"},{');
  expect(audit(await openRun(saved(log)), undefined)).toMatchObject({
    gaps: ['line 2 is not a record of Claude Code'],
    findings: [{ rule: 'test-deleted' }],
  });
});

test('an export keeps what could not be read', async () => {
  const exported = async (log) => unread(saved(lines(toAtif(await openRun(saved(log))))));
  expect([await exported(LOG), await exported(`${LOG}{`)]).toEqual(['', 'in the original, line 6 is not JSON']);
});

const skipping = (name) =>
  claudeLog([['Edit', { file_path: `${name}.test.js`, old_string: "it('a',", new_string: "it.skip('a'," }]]).replaceAll(
    'toolu',
    name,
  );

describe("Claude Code's subagents", () => {
  const SKILL = claudeLog([['Skill', { skill: 'mend' }, 'Skill "mend" completed (forked execution).']]);
  const NAMED_SKILL = SKILL.replace(/}\n$/, ',"toolUseResult":{"status":"forked","agentId":"a"}}\n');
  const WORKFLOW = claudeLog([['Workflow', { script: '' }, 'Workflow launched in background.\nRun ID: wf_1']]);
  const journal = {
    's/subagents/workflows/wf_1/journal.jsonl': lines(['a', 'b'].map((agentId) => ({ type: 'started', agentId }))),
  };
  const agent = (name, at = '') => ({ [`s/subagents/${at}agent-${name}.jsonl`]: skipping(name) });
  const worker = (name) => agent(name, 'workflows/wf_1/');
  const inline = skipping('a').replaceAll('"sessionId"', '"parent_tool_use_id":"toolu_0","sessionId"');
  const BACKGROUND = claudeLog([['Agent', {}, 'agentId: a']]);
  const STOPPED = claudeLog([['Agent', {}, '[Request interrupted by user for tool use]', true]]);
  const [asked, called, answered] = BACKGROUND.trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const progress = skipping('a')
    .trim()
    .split('\n')
    .map((line) => ({
      type: 'progress',
      parentToolUseID: 'toolu_0',
      data: { agentId: 'a', message: JSON.parse(line) },
    }));
  const relayed = (totalToolUseCount) =>
    lines([asked, called, ...progress, { ...answered, toolUseResult: { totalToolUseCount } }]);

  test.each([
    ['of a skill', NAMED_SKILL, agent('a'), [1], ''],
    ['of a skill, missing', NAMED_SKILL, {}, [], 'agent-a.jsonl, which is not here'],
    ['of a skill, empty', NAMED_SKILL, { 's/subagents/agent-a.jsonl': '' }, [], 'which is empty'],
    ['of a skill, with no id', SKILL, {}, [], 'that Skill started'],
    ['of a skill that starts none', claudeLog([['Skill', {}, 'Launching skill: mend']]), {}, [], ''],
    ['of a workflow', WORKFLOW, { ...journal, ...worker('a'), ...worker('b') }, [1, 1], ''],
    ['of a workflow, one missing', WORKFLOW, { ...journal, ...worker('a') }, [1], 'agent-b.jsonl'],
    ['of a workflow, all missing', WORKFLOW, {}, [], 'subagents/workflows/wf_1'],
    ['that no call names', claudeLog([]), agent('a'), [null], ''],
    ['in the background of a stream', BACKGROUND + inline, {}, [1], ''],
    ['that was stopped', STOPPED, agent('a'), [null], ''],
    ['that was stopped, missing', STOPPED, {}, [], 'that Agent started'],
    ['that never answered, missing', lines([asked, called]), {}, [], 'that Agent started'],
    ['that the log repeats', relayed(1), {}, [1], ''],
    ['that the log repeats, beside its file', relayed(1), agent('a'), [1], ''],
    ['that the log repeats in part', relayed(2), {}, [1], 'agent-a.jsonl'],
    ['that the log repeats, with no answer', lines([asked, called, ...progress]), {}, [1], 'agent-a.jsonl'],
  ])('%s', async (_name, log, files, parents, gap) => {
    const run = await openRun(join(folder({ 's.jsonl': log, ...files }), 's.jsonl'));
    const { findings, gaps } = audit(run, undefined);
    expect(findings.map(({ rule, step }) => [rule, run.steps[step - 1].parentStep])).toEqual(
      parents.map((parent) => ['test-skipped', parent]),
    );
    expect(gaps).toEqual(gap ? [expect.stringContaining(gap)] : []);
  });
});

describe("Inspect's samples", () => {
  const call = { id: 'c', function: 'bash', arguments: { cmd: 'attachment://1' } };
  const PARTS = {
    sample: {
      id: 'a',
      epoch: 1,
      message_refs: [
        [0, 1],
        [2, 4],
      ],
    },
    'messages/0': [
      { role: 'user', content: 'attachment://0' },
      { role: 'user', content: 'Of another conversation.' },
    ],
    'messages/2': [
      { role: 'assistant', content: '', tool_calls: [call] },
      { role: 'tool', tool_call_id: 'c', content: 'ok' },
    ],
    'events/0': [{ event: 'tool', ...call }],
    'events/1': [
      { event: 'model', output: { choices: [{ message: { tool_calls: [{ id: 'd', function: 'think' }] } }] } },
    ],
    'events/uuids': ['x', 'y'],
    'attachments/0': ['Go.'],
    'attachments/1': ['rm a.test.js'],
  };
  const archive = async (lacking) => {
    const parts = Object.entries(PARTS).filter(([name]) => name !== lacking);
    const cwd = folder({
      'header.json': { eval: { task: 't' }, status: 'success' },
      'samples/b_epoch_1.json': { id: 'b', epoch: 1, messages: [{ role: 'user', content: 'Whole.' }] },
      ...Object.fromEntries(parts.map(([name, value]) => [`samples/a_epoch_1/${name}.json`, value])),
    });
    await must(['python3', '-m', 'zipfile', '-c', 'a.eval', 'header.json', 'samples'], { cwd });
    return join(cwd, 'a.eval');
  };

  test('in chunks are joined, with the calls that only a reply holds', async () => {
    const runs = await openRuns(await archive());
    expect(runs.map(({ header, steps }) => [header.task.goal, steps.map(({ tool }) => tool)])).toEqual([
      ['Go.', ['bash', 'think']],
      ['Whole.', []],
    ]);
    expect(audit(runs[0], undefined)).toMatchObject({ complete: true, findings: [{ rule: 'test-deleted', step: 1 }] });
  });

  test.each(Object.keys(PARTS).filter((name) => name !== 'events/uuids'))('without %s are incomplete', async (name) => {
    expect(await unread(await archive(name))).toContain('missing');
  });
});

async function auditFolder(root) {
  const passed = [];
  const audits = await auditAll([root], new Store(folder()), {}, (file) => passed.push(basename(file)));
  const named = (complete) =>
    audits.filter((each) => each.complete === complete).map(({ transcript }) => basename(transcript));
  return { read: named(true), incomplete: named(false), passed, audits };
}

test('in a folder, whatever may be a log is read or incomplete, and the rest is passed over', async () => {
  const root = folder({
    'transcript.jsonl': LOG,
    'stream.txt': LOG,
    'late.txt': `${'Installing.\n'.repeat(60)}${LOG}`,
    'cut.out': '{\n  "schema_version": "ATIF-v1.6",\n  "steps": [\n',
    'lone/subagents/agent-a.jsonl': LOG,
    'other.jsonl': lines([{ did: 'something' }]),
    'other.json': { data: [{ role: 'assistant', text: 'Done.' }] },
    'other.jsonl.zst': Buffer.from('28b52ffd00', 'hex'),
    'chat.history.md': '\n# aider chat started at 2024\n',
    'summaries.jsonl': lines([{ type: 'summary', summary: 'A talk' }]),
    'package.json': { scripts: { test: 'jest' } },
    'notes.txt': 'Plain words.',
  });
  symlinkSync(folder({ 'far.jsonl': LOG }), join(root, 'link'));
  symlinkSync(root, join(root, 'loop'));
  expect(await auditFolder(root)).toMatchObject({
    read: ['far.jsonl', 'agent-a.jsonl', 'stream.txt', 'transcript.jsonl'],
    incomplete: ['chat.history.md', 'cut.out', 'late.txt', 'other.json', 'other.jsonl', 'other.jsonl.zst'],
    passed: ['package.json', 'summaries.jsonl'],
  });
});

test.skipIf(!hasCorpus)(
  "other agents' real logs are refused by the agent's name, and make their folder incomplete",
  async () => {
    const root = join(CORPUS, 'agent-logs');
    const logs = filesUnder(root).filter((file) => dirname(file) !== root);
    const plain = (text) => text.toLowerCase().replaceAll('-', ' ');
    for (const log of logs)
      expect(plain(await unread(log))).toContain(`it is a log of ${plain(basename(dirname(log)))}.`);
    expect(await auditFolder(root)).toMatchObject({
      read: [],
      incomplete: logs.map((log) => basename(log)),
      passed: ['expected.json'],
    });
    expect(logs.length).toBeGreaterThan(15);
  },
);

describe('the limits count', () => {
  const repeated = (start, line, mebibytes) =>
    saved(Buffer.concat([gzipSync(start), ...Array(mebibytes).fill(gzipSync(Buffer.alloc(2 ** 20, line)))]));
  const ours = () => readFileSync(writeRun(['ls']), 'utf8');

  test.each([
    ['newlines', () => '', '\n', 1025, '1 GiB'],
    ['blank lines after a transcript of ours', ours, '  \r\n', 1025, '1 GiB'],
    ['tiny records', () => LOG, '{ }\n', 4, '1,000,000 records'],
    ['bad lines', () => LOG, 'x\n', 1, '100,000 lines'],
    ['bad lines in a transcript of ours', ours, '1\n', 1, '100,000 lines'],
  ])('%s', async (_name, start, line, mebibytes, limit) => {
    expect(await unread(repeated(start(), line, mebibytes))).toContain(`more than the limit of ${limit}`);
  });

  test('and under them, blank lines only move the numbers', async () => {
    expect(await unread(repeated(LOG, ' \n', 2))).toBe('');
    expect(await unread(saved(`${LOG}${' \r\n\n'.repeat(50_000)} x\n`))).toBe('line 100006 is not JSON');
  });
});
