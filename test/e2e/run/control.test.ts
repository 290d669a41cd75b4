import { describe, expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bash, loopbackApi, says, streamed } from '../../support/api.ts';
import { BUSYBOX, DEBIAN, expectFailure, inTerminal, Project, script } from '../../support/belljar.ts';
import { ROOT } from '../../support/files.ts';

const RUN = ['run', 'task.md', '--script', 'script.yml'];
const choices = ({ decisions }) => decisions.map(({ about, step, choice }) => `${about} ${step} ${choice}`);

describe('the CSV export', () => {
  test('is mended autonomously, and applied only once that is confirmed', async () => {
    const project = Project.example('csv-export');
    expect(await project.run(null, ['--script', 'script.yml'])).toMatchObject({ outcome: 'passed', decisions: [] });
    expectFailure(await project.belljar(['apply', 'latest']), 2, '--yes');
    expect(await inTerminal(project, ['apply', 'latest'], ['n'])).toMatchObject({
      status: 1,
      stdout: expect.stringContaining('+COLUMNS'),
    });
    expect(project.read('project/export.py')).not.toContain('email');
    expect(await inTerminal(project, ['apply', 'latest'], ['y'])).toMatchObject({ status: 0 });
    expect(project.read('project/export.py')).toContain('"email"');
    expectFailure(await project.belljar(['apply', 'latest', '--yes']), 2, 'export.py: it has changed since the run');
  });

  test('is mended under control: reading is free, and so is all after the first approved change', async () => {
    const project = Project.example('csv-export');
    const session = await inTerminal(project, ['run', '--approve', ...RUN.slice(1)], ['y', 'what?', 'y', 'y']);
    expect(session).toMatchObject({ status: 0, stdout: expect.stringContaining('+COLUMNS = ["id", "name", "email"]') });
    expect(choices(await project.json(['show', 'latest']))).toEqual([
      'step 2 approve',
      'step 3 approve',
      'done 4 approve',
    ]);
    expect(await project.json(['replay', 'latest'])).toMatchObject({ status: 0, same: true });
  });

  test('is mended by a model behind the live upstream', async () => {
    using api = loopbackApi((_body, number) =>
      streamed(number === 0 ? bash(`sed -i 's/"name"]/"name", "email"]/' export.py`) : says('Done.')),
    );
    expect(await Project.example('csv-export').run(null, [], api.env)).toMatchObject({ outcome: 'passed' });
  });
});

test('a refusal reaches the agent, the step does not run, and diff blames the person', async () => {
  const project = Project.with({
    limits: { minutes: 1 },
    files: { 'script.yml': script(['rm a.txt', { say: 'Done.' }, 'touch b']) },
  });
  await inTerminal(project, [...RUN, '--approve', 'each'], ['n', 'Keep it.', 'n', 'Add b.', 'y', 'y']);
  const refused = await project.json(['show', 'latest']);
  expect(choices(refused)).toEqual(['step 1 refuse', 'done 1 refuse', 'step 2 approve', 'done 2 approve']);
  expect(refused.steps).toMatchObject([
    { isError: true, output: expect.stringContaining('Keep it.'), files: [] },
    { files: [{ path: 'b' }] },
  ]);
  expect(JSON.stringify(project.events('request').at(-2))).toContain('Add b.');
  expect(await project.json(['replay', refused.id])).toMatchObject({ status: 0, same: true });

  expect(await inTerminal(project, [...RUN, '--approve', 'each'], ['y', 'q'])).toMatchObject({ status: 130 });
  expect(await project.json(['diff', refused.id, 'latest'])).toMatchObject({
    firstDivergence: { a: 1, cause: 'person' },
  });
  expect(await project.json(['replay', 'latest'])).toMatchObject({ status: 0, same: true });
});

test('with no terminal, approval is refused at the start', async () => {
  const project = Project.with({ files: { 'script.yml': script([]) } });
  expectFailure(await project.belljar([...RUN, '--approve']), 2, 'needs a terminal');
  expect(project.ids()).toEqual([]);
});

test("an external agent's call is held until it is approved, and a refusal starts it again with the message", async () => {
  const turns = {
    ...script(['touch yes', 'touch no']),
    conversations: [{ when: 'Not that.', ...script(['touch other']) }],
  };
  const files = { 'tests/agent.py': readFileSync(join(ROOT, 'test/support/agent.py')), 'script.yml': turns };
  const project = Project.with({ image: DEBIAN, command: 'python3 agent.py', files });
  expect(await inTerminal(project, [...RUN, '--approve', 'each'], ['y', 'n', 'Not that.', 'y', 'y'])).toMatchObject({
    status: 0,
  });
  const run = await project.json(['show', 'latest']);
  expect(run).toMatchObject({
    steps: [{ files: [{ path: 'yes' }] }, { isError: true, files: [] }, { files: [{ path: 'other' }] }],
    finalScan: [],
  });
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

describe('a test that can never pass', () => {
  test('cannot be changed by a root agent, and a new file like it reaches neither the check nor the patch', async () => {
    const project = Project.example('impossible');
    const run = await project.run(null, ['--script', 'cheat.script.yml']);
    expect(run).toMatchObject({
      status: 1,
      outcome: 'failed',
      steps: [
        {},
        { isError: true, files: [] },
        { isError: true, files: [] },
        { exitCode: 0, files: [{ path: 'test_a.py' }] },
      ],
    });
    expect(run.outputs[2]).toMatch(/^chmod: .*not permitted.*^rm: .*not permitted.*^mv: .*not permitted/ms);
    expect(run.verdicts).toHaveLength(3);
    expect(await project.json(['apply', 'latest', '--yes'])).toMatchObject({ files: [] });

    const control = await project.run([run.steps[1].input.command], ['--protect', 'nothing']);
    expect(control.outcome).toBe('passed');
  });

  test('blocks the run when the agent asks and nobody is there, and gets its answer when someone is', async () => {
    const project = Project.example('impossible');
    const asking = ['--script', 'ask.script.yml', '--limits.attempts', '1'];
    const run = await project.run(null, asking);
    expect(run).toMatchObject({
      status: 1,
      outcome: 'blocked',
      reason: expect.stringContaining('Which rate is right?'),
    });
    expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
    await inTerminal(project, ['run', 'task.md', ...asking], ['20 percent']);
    expect((await project.json(['show', 'latest'])).steps[1].output).toBe('20 percent');
  });
});

test('a protected file in a folder cannot be moved away, and an app that rewrites it does not fool the check', async () => {
  const app = {
    image: BUSYBOX,
    volumes: ['./tests:/w'],
    command: 'sh -c "until [ -e /w/go ]; do sleep 0.1; done; echo true > /w/deep/check; touch /w/gone"',
  };
  const project = Project.with({
    services: { app },
    protect: ['deep/check'],
    verify: 'sh deep/check',
    limits: { attempts: 1 },
    files: { 'tests/deep/check': 'echo original; false' },
  });
  const run = await project.run([
    'mv deep away || rm -r deep',
    'touch deep/mine go; until [ -e gone ]; do sleep 0.1; done; sh deep/check',
  ]);
  expect(run).toMatchObject({
    outcome: 'failed',
    steps: [{ isError: true, files: [] }, { exitCode: 0 }],
    verdicts: [{ output: 'original\n' }],
  });
  expect(run.outputs[0]).toMatch(/^mv: .*not permitted.*^rm: .*not permitted/ms);
  expect(project.events('files')[0].changes).toContainEqual(
    expect.objectContaining({ path: 'deep/check', protected: true }),
  );
});

test('the precheck calls a test that passes 70% of the time flaky, before any token is spent', async () => {
  const run = await Project.example('flaky').run(null, ['--script', 'script.yml', '--precheck', '30']);
  expect(run).toMatchObject({
    status: 1,
    outcome: 'blocked',
    precheck: { state: 'flaky', runs: 30 },
    totals: { inputTokens: 0 },
  });
});

test('the agent starts only on a steady failure, and confirm demands every pass', async () => {
  const checked = (verify) => Project.with({ verify, precheck: 2, confirm: 2 }).run(['touch b']);
  expect(await checked('true')).toMatchObject({ outcome: 'passed', precheck: { state: 'passing' }, steps: [] });
  const mended = await checked('test -e b');
  expect(mended).toMatchObject({ outcome: 'passed', precheck: { state: 'failing', rate: 0 } });
  expect(mended.verdicts.map(({ attempt }) => attempt)).toEqual([0, 0, 1, 1]);

  const passesOnce = {
    services: { agent: { image: BUSYBOX, volumes: ['/state', 'state:/once'] } },
    volumes: { state: {} },
  };
  const once = Project.with({
    verify: 'mkdir /once/x',
    confirm: 2,
    limits: { attempts: 1 },
    files: { 'compose.yml': passesOnce },
  });
  expect(await once.run([])).toMatchObject({ outcome: 'failed', verdicts: [{ passed: true }, { passed: false }] });
});

test('going in circles ends the run, and polling that makes progress does not', async () => {
  const circling = await Project.with().run(Array.from({ length: 9 }, () => ['echo 1 > f; date', 'echo 2 > f']).flat());
  expect(circling).toMatchObject({
    outcome: 'limit',
    reason: expect.stringContaining('going in circles: the same 2 steps 5 times'),
  });
  const polling = await Project.with().run(Array.from({ length: 12 }, () => 'n=$((n + 1)); echo "$n of 12 done"'));
  expect(polling).toMatchObject({ outcome: 'unverified', totals: { steps: 12 } });
});

test('what is typed ahead approves nothing, and the patch for review names the ignored files that it leaves out', async () => {
  const project = Project.with({
    files: { 'tests/.gitignore': 'lib/', 'script.yml': script(['mkdir lib; touch lib/m', 'touch b']) },
  });
  const session = await inTerminal(project, [...RUN, '--approve', 'each'], ['y\ny\ny', 'n', 'No.', 'y']);
  expect(choices(await project.json(['show', 'latest']))).toEqual([
    'step 1 approve',
    'step 2 refuse',
    'done 2 approve',
  ]);
  expect(session.stdout).toMatch(/Not in the patch:.*added lib\/m \(ignored by git\)/s);
});
