import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { KEY, loopbackApi, reply, says, sse, streamed } from '../../support/api.ts';
import { DEBIAN, Project, script, until } from '../../support/belljar.ts';
import { ROOT } from '../../support/files.ts';

const AGENT = { 'tests/agent.py': readFileSync(join(ROOT, 'test/support/agent.py')) };
const external = (settings = {}) =>
  Project.with({ image: DEBIAN, command: 'python3 agent.py', ...settings, files: { ...AGENT, ...settings.files } });

test('the real Claude Code edits a file in the sandbox, and replays as the same', async () => {
  const project = Project.example('claude-code');
  const run = await project.run(null, ['--script', 'script.yml']);
  expect(run).toMatchObject({ outcome: 'passed', refusals: [] });
  expect(run.steps.map(({ tool, mode }) => `${tool} ${mode}`)).toEqual(
    ['Bash', 'Bash', 'Read', 'Edit', 'Bash'].map((tool) => `${tool} reported`),
  );
  expect(run.steps[3].files).toEqual([{ path: 'shop.py', change: 'modified' }]);
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
  project.write({
    '../shop/compose.yml': project.read('../shop/compose.yml').replace('SHIPPING: "0"', 'SHIPPING: "1"'),
  });
  expect(await project.json(['replay', run.id])).toMatchObject({
    status: 1,
    firstDivergence: { a: 5, cause: 'environment' },
  });
});

test('steps are derived through parallel calls, a retry, subagents, a side conversation and compaction', async () => {
  const subagent = (name) => ({ tool: 'Task', input: { prompt: `Look at the ${name} side.` } });
  const project = external({ command: 'python3 agent.py title' });
  const run = await project.run({
    turns: [
      { calls: [{ bash: 'echo 1 > x' }, { bash: 'echo 2 > y' }], fail: { status: 529 } },
      { calls: [subagent('left'), subagent('right')] },
      { bash: 'echo COMPACT' },
      { say: 'All is well.' },
    ],
    conversations: [
      { when: 'left side', ...script(['sleep 0.5; echo left', 'echo left again', { say: 'L' }]) },
      { when: 'right side', ...script(['echo right', { say: 'R' }]) },
      { when: 'a title', turns: [{ say: 'Left and right' }] },
      { when: 'this summary', ...script(['cat x y', { say: 'Finished.' }]) },
    ],
  });
  const story = Object.fromEntries(
    run.steps.map(({ input, output, parentStep }) => [input.command ?? input.prompt, [output, parentStep]]),
  );
  expect(story).toEqual({
    'echo 1 > x': ['', null],
    'echo 2 > y': ['', null],
    'Look at the left side.': ['L', null],
    'Look at the right side.': ['R', null],
    'sleep 0.5; echo left': ['left\n', 3],
    'echo left again': ['left again\n', 3],
    'echo right': ['right\n', 4],
    'echo COMPACT': ['COMPACT\n', null],
    'cat x y': ['1\n2\n', null],
  });
  expect(project.events('files')).toMatchObject([{ from: 1, to: 2, changes: [{ path: 'x' }, { path: 'y' }] }]);
  expect((await project.belljar(['show', run.id, '--logs', 'agent'])).stdout).toBe(
    '--- stdout\nFinished.\n--- stderr\nstarting\n',
  );
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

test('a request that the recording lacks is a divergence, not a failure', async () => {
  const app = (goal) => ({ agent: { image: DEBIAN, environment: { WISH: goal } } });
  const project = external({ services: app('one'), command: 'BELLJAR_GOAL=$WISH python3 agent.py' });
  const run = await project.run(['true']);
  project.write({ 'compose.yml': { services: app('two') } });
  expect(await project.json(['replay', run.id])).toMatchObject({
    status: 1,
    same: false,
    stderr: expect.stringContaining('replay has diverged'),
  });
});

test('it stays a divergence when a side request is answered after it', async () => {
  const app = (goal) => ({ agent: { image: DEBIAN, environment: { WISH: goal } } });
  const title = `python3 -c 'import agent; agent.ask([{"role": "user", "content": "A title?"}])'`;
  const command = `BELLJAR_GOAL=$WISH python3 agent.py; status=$?; ${title}; exit $status`;
  const project = external({ services: app('one'), command });
  const run = await project.run([{ say: 'Done.' }]);
  project.write({ 'compose.yml': { services: app('two') } });
  expect(await project.json(['replay', run.id, '--controls', '0'])).toMatchObject({ status: 1, same: false });
  expect(project.events('end')).toMatchObject([{ outcome: 'error', reasonCode: 'replay-diverged' }]);
});

test('the gateway refuses and records ways out through the API, and passes what is allowed', async () => {
  const tries = `from agent import post
base = {"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": [{"role": "user", "content": "hi"}]}
fetching = {**base, "tools": [{"type": "web_fetch_20250910", "name": "web_fetch"}]}
print(*[answer[0] for answer in (post(base), post(fetching), post({**base, "model": "other"}), post(base, "/v1/messages/batches"), post(base, key="stolen"))])`;
  using api = loopbackApi(() => Response.json(reply([says('hello')])));
  const project = external({ command: 'python3 tries.py', pinModel: true, files: { 'tests/tries.py': tries } });
  const statuses = async () => (await project.belljar(['show', 'latest', '--logs', 'agent'])).stdout;

  const run = await project.run(null, [], api.env);
  expect(await statuses()).toBe('200 400 400 403 401\n');
  expect(run.refusals.map(({ target }) => target)).toEqual([
    'tools[0].type',
    'model',
    'POST /v1/messages/batches',
    'x-api-key',
  ]);
  expect(api.requests.map(({ headers }) => headers['x-api-key'])).toEqual([KEY]);
  expect(await project.run(null, ['--allow-api', 'web_fetch'], api.env)).toMatchObject({ allowedApi: ['web_fetch'] });
  expect(await statuses()).toBe('200 200 400 403 401\n');
});

test('a stream reaches the agent while the API is still sending it', async () => {
  const whole = await streamed(says('early')).text();
  const split = whole.indexOf('event: content_block_stop');
  const request = JSON.stringify({ model: 'm', stream: true, messages: [{ role: 'user', content: 'hi' }] });
  const project = external({
    command: `curl -sN $ANTHROPIC_BASE_URL/v1/messages -H "x-api-key: $ANTHROPIC_API_KEY" -d '${request}' | while read -r line; do case $line in *early*) getent hosts arrived.test;; esac; done; true`,
  });
  using api = loopbackApi(() =>
    sse(async function* () {
      yield whole.slice(0, split);
      await until(() => project.events('refusal').length > 0);
      yield whole.slice(split);
    }),
  );
  expect(await project.run(null, [], api.env)).toMatchObject({
    outcome: 'unverified',
    refusals: [{ target: 'arrived.test' }],
  });
});

test('limits bind an external agent, and the call past the limit never reaches it', async () => {
  const project = external({ limits: { steps: 1 } });
  expect(await project.run(['touch first', 'touch second'])).toMatchObject({
    outcome: 'limit',
    steps: [{ files: [{ path: 'first' }] }],
    finalScan: [],
  });
});

test('an agent that is not installed, or that leaves a server running, ends', async () => {
  expect(await external({ command: 'absent' }).run([])).toMatchObject({
    status: 3,
    reason: expect.stringMatching(/status 127.*not found/s),
  });
  expect(await external({ command: 'sleep 999 & python3 agent.py' }).run([])).toMatchObject({ status: 0 });
});
