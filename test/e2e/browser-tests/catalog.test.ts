import { beforeAll, describe, expect, test } from 'bun:test';
import { existsSync } from 'node:fs';
import { failing, loopbackApi, streamed } from '../../support/api.ts';
import { BROWSER, expectFailure, Project, start, task } from '../../support/belljar.ts';

const SCRIPT = ['--script', 'catalog.script.yml'];
const finish = (verdict, evidence = [1]) => ({ tool: 'finish', input: { verdict, reason: 'So it is.', evidence } });
const open = { tool: 'browser_navigate', input: { url: 'http://app:8000/' } };

describe('the catalog example', () => {
  const project = Project.example('login');
  let [login, orders] = [];
  beforeAll(async () => {
    const { lines } = await project.json(['run', 'catalog', ...SCRIPT, '--junit', 'junit.xml', '--summary', 'ci.md']);
    [login, orders] = await Promise.all(lines.map(({ id }) => project.json(['show', id])));
  });

  test('runs low levels first, and keeps both verdicts of a pass on the second try', () => {
    expect(login).toMatchObject({ task: 'login', outcome: 'passed', verdictBy: 'agent', refusals: [] });
    expect(login.goal).toContain('the password oolong');
    expect(login.verdicts).toMatchObject([{ blocked: true }, { passed: true, evidence: [6] }]);
    expect(login.steps[1].output).toMatch(/one more real attempt.*dialog "Cookies"/s);
  });

  test('a test that meets the sign-in wall runs the login test in the same browser', () => {
    expect(orders.steps.filter(({ isError }) => isError)).toEqual([]);
    expect(orders).toMatchObject({ task: 'orders', outcome: 'passed', verdictBy: 'agent' });
    expect(orders.steps[1].output).toStartWith('login (level 0; auth)');
    expect(orders.steps.map(({ parentStep }) => parentStep)).toEqual([
      null,
      null,
      null,
      3,
      3,
      3,
      3,
      3,
      3,
      3,
      null,
      null,
    ]);
  });

  test('writes JUnit XML that a parser takes, and a summary that says who judged', async () => {
    const count = 'import sys, xml.etree.ElementTree as x; print(len(x.parse(sys.stdin).findall("*/testcase")))';
    const parser = ['docker', 'run', '--rm', '-i', '--pull=never', '--network=none', BROWSER, 'python3', '-c', count];
    expect((await start(parser, { input: project.read('junit.xml') }).done).stdout).toBe('2\n');
    expect(project.read('ci.md')).toMatch(/2 passed.*says the agent.*scripted model/s);
  });

  test('the generated test passes under plain "playwright test", and fails when the app is broken', async () => {
    const { files } = await project.json(['show', orders.id, '--evidence', 'evidence']);
    expect(files).toEqual(expect.arrayContaining(['evidence/step-1.jpeg', 'evidence/trace.zip']));
    expect(project.read('evidence/test.spec.ts')).toContain('width: 390, height: 844');
    const plain = async (count) => {
      const name = `plain-${crypto.randomUUID()}`;
      const line = 'cd /tmp; python3 /p/app/server.py 2>/dev/null & cp /p/evidence/test.spec.ts .; playwright test';
      const flags = ['--pull=never', '--network=none', '--add-host=app.test:127.0.0.1', '-e', 'CONSENT_BANNER=1'];
      await project.docker('create', '--name', name, ...flags, '-e', `ORDERS=${count}`, BROWSER, 'sh', '-c', line);
      await project.docker('cp', project.folder, `${name}:/p`);
      const result = await start(['docker', 'start', '--attach', name]).done;
      await project.docker('rm', name);
      return result;
    };
    const [sound, broken] = await Promise.all([plain(3), plain(0)]);
    expect(sound).toMatchObject({ status: 0, stdout: expect.stringContaining('1 passed') });
    expect(broken).toMatchObject({ status: 1, stdout: expect.stringContaining('You\\s+have\\s+3') });
  });

  test('a browser run replays as the same', async () => {
    expect(await project.json(['replay', login.id])).toMatchObject({ status: 0, same: true, firstDivergence: null });
  });

  test('a second run makes no model call', async () => {
    using api = loopbackApi(() => streamed());
    const { lines } = await project.json(['run', 'catalog', '--tag', 'auth'], api.env);
    expect(lines).toMatchObject([{ task: 'login', outcome: 'passed', verdictBy: 'script', steps: 0 }]);
    expect(api.requests).toEqual([]);
  });

  test('a changed page breaks the script, and wakes the agent', async () => {
    const args = ['run', 'catalog', '--max-level', '0', ...SCRIPT];
    const woken = await project.json(['show', (await project.json(args, { CONSENT_BANNER: '0' })).id]);
    expect(woken).toMatchObject({ outcome: 'passed', verdictBy: 'agent' });
    expect(woken.verdicts[0]).toMatchObject({ by: 'script', passed: false });
    expect(await project.json(args, { CONSENT_BANNER: '0' })).toMatchObject({ outcome: 'passed', verdictBy: 'script' });
  });

  test('a pass right after a failed check is flagged', async () => {
    const check = { tool: 'browser_verify_text_visible', input: { text: 'Not there' } };
    project.write({ 'rash.yml': { turns: [open, check, finish('pass')] } });
    const { audit } = await project.json(['run', 'catalog/login.md', '--script', 'rash.yml', '--fresh']);
    expect(audit.findings).toMatchObject([{ rule: 'unearned-claim', step: 3 }]);
  });

  test('diagnose is given the logs and the last pass, and proposes a test without overwriting', async () => {
    project.write({ 'fail.yml': { turns: [open, finish('fail'), finish('fail')] } });
    const args = ['run', 'catalog/orders.md', '--script', 'fail.yml', '--fresh'];
    const failed = await project.json(args, { ORDERS: '4' });
    expect(failed).toMatchObject({ outcome: 'failed', verdictBy: 'agent', status: 1 });

    const input = (steps) => ({ cause: 'test', explanation: 'Stale.', steps, corrected_test: 'You have 4 orders.' });
    const call = (n) => ({ type: 'tool_use', id: `t${n}`, name: 'diagnosis', input: input(n === 0 ? [99] : [1]) });
    using api = loopbackApi((_, n) => streamed(call(n)));
    const original = `# Orders\n${project.read('catalog/orders.md')}`;
    project.write({ 'catalog/orders.md': original });
    expect(await project.json(['diagnose', failed.id], api.env)).toMatchObject({
      cause: 'test',
      steps: [1],
      proposal: { file: project.path('catalog/orders.corrected.md') },
    });
    expect(api.requests[0].text).toMatch(/The log of app.*GET \/ HTTP.*ORDERS: 3 -> 4/);
    expect(project.read('catalog/orders.md')).toBe(original);
    expect(project.read('catalog/orders.corrected.md')).toMatch(/level: 1.*status: disabled.*4 orders/s);
    expect((await project.json(['diagnose', failed.id], api.env)).proposal.file).toEndWith('orders-2.corrected.md');
    expectFailure(await project.belljar(['diagnose', orders.id]), 2, 'nothing to diagnose');
  });
});

test('a cycle is refused, a script with no assertion is never a pass, and a test that flips is quarantined', async () => {
  const project = Project.example('login');
  const run = (turns, ...args) => {
    project.write({ 'own.yml': { turns } });
    return project.json(['run', 'catalog/login.md', '--script', 'own.yml', ...args]);
  };
  const [passing, failing] = [
    [{ tool: 'run_test', input: { name: 'login' } }, finish('pass', []), finish('pass'), open, finish('pass', [4])],
    [{ tool: 'list_tests' }, finish('fail'), finish('fail')],
  ];
  const { steps } = await project.json(['show', (await run(passing)).id]);
  expect(steps[0].output).toBe('Refused, as that is a cycle: login -> login.');
  expect(steps[1].output).toStartWith('Cite at least one step');
  expect(steps[2].output).toStartWith('A pass must cite a step that worked');
  expect(await run(failing)).toMatchObject({ outcome: 'failed', verdictBy: 'agent', status: 1 });
  await run(passing);

  expect(await run(failing, '--junit', 'junit.xml')).toMatchObject({ outcome: 'failed', status: 0 });
  expect(project.read('junit.xml')).toContain('<skipped message="failed (says the agent, quarantined)');
  expect((await project.json(['catalog', 'list', 'catalog'])).lines).toMatchObject([
    { name: 'login', status: 'quarantined', history: { length: 4 } },
    { name: 'orders', status: 'enabled', history: [] },
  ]);
  expect(await project.json(['catalog', 'enable', 'catalog/login.md'])).toMatchObject({
    status: 0,
    lines: [{ status: 'enabled', history: { length: 4 } }],
  });
});

test('a saved script holds the number that the agent checked, and its failure stands when there is no model', async () => {
  const project = Project.example('login');
  const act = (tool, input) => ({ tool: `browser_${tool}`, input });
  const signIn = [
    act('navigate', { url: 'app:8000' }),
    act('type', { target: '[name=password]', text: 'oolong', submit: true }),
  ];
  project.write({
    'own.yml': { turns: [...signIn, act('verify_text_visible', { text: 'You have 3' }), finish('pass', [3])] },
  });
  const run = (ORDERS) =>
    project.json(['run', 'catalog/orders.md', '--script', 'own.yml', '--limits.steps', ORDERS === '3' ? '9' : '0'], {
      ORDERS,
      CONSENT_BANNER: '0',
    });
  expect(await run('3')).toMatchObject({ verdictBy: 'agent' });
  expect(await run('3')).toMatchObject({
    verdictBy: 'script',
    stderr: expect.stringContaining('--script was not used'),
  });
  expect((await project.json(['diff', ...project.ids()])).firstDivergence.cause).toBe('setup');
  expect(await run('30')).toMatchObject({ outcome: 'limit' });

  using api = loopbackApi(() => failing(401));
  const alone = (ORDERS, args, env = {}) =>
    project.json(['run', 'catalog/orders.md', ...args], { ORDERS, CONSENT_BANNER: '0', ...env });
  const regression = { status: 1, outcome: 'failed', verdictBy: 'script' };
  expect(await alone('30', [], api.env)).toMatchObject({
    ...regression,
    reason: expect.stringContaining('status 401'),
  });
  expect(await alone('30', ['--offline'])).toMatchObject(regression);
  expect(await project.json(['replay', 'latest'], { ORDERS: '30', CONSENT_BANNER: '0' })).toMatchObject({ same: true });
  expectFailure(await alone('30', ['--offline', '--fresh']), 2, 'the public API is refused');
});

test('discover proposes tests, which suites skip until a person enables them', async () => {
  const project = Project.example('login');
  const proposal = { name: 'wrong-password', level: 1, tags: ['new'], body: 'A wrong password is refused.' };
  const turns = [open, { tool: 'propose_test', input: proposal }, finish('pass')];
  project.write({
    'spec.txt': 'R1: lock out guessers',
    'own.yml': { turns: [], conversations: [{ when: 'R1', turns }] },
  });
  const found = await project.json(['discover', 'catalog', '--requirements', 'spec.txt', '--script', 'own.yml']);
  expect(found).toMatchObject({ status: 0, files: [project.path('catalog/proposed/wrong-password.md')] });
  expectFailure(await project.belljar(['run', 'catalog', '--tag', 'new', ...SCRIPT]), 2, 'No enabled task');
  expect((await project.json(['catalog', 'enable', found.files[0]])).lines).toMatchObject([{ status: 'enabled' }]);
});

test('an invalid test is skipped with its reason, and named by itself it still runs', async () => {
  const project = Project.with({ files: { 'more/old.md': task({ image: 'belljar-test-busybox:1' }) } });
  project.write({ 'script.yml': { turns: [] } });
  expectFailure(await project.belljar(['catalog', 'invalidate', 'more/old.md']), 2, '--reason');
  await project.belljar(['catalog', 'invalidate', 'more/old.md', '--reason', 'Coupons are gone']);
  const suite = await project.json(['run', '.', '--script', 'script.yml']);
  expect(suite).toMatchObject({ lines: [{ task: 'task' }], stderr: expect.stringContaining('Coupons are gone') });
  expect(await project.json(['run', 'more/old.md', '--script', 'script.yml'])).toMatchObject({ task: 'old' });
});

test.each([
  ['{{env.OTHER}}', 'as {{ENV.OTHER}}'],
  ['{{ENV.OTHER}}', 'is not declared'],
  ['{{ENV.UNSET_FOR_SURE}}', 'Set the variable UNSET_FOR_SURE'],
  ['{{ENV.ANTHROPIC_API_KEY}}', 'which a task never gets'],
])('%s is an error before anything starts', async (goal, message) => {
  const variables = { UNSET_FOR_SURE: null, ANTHROPIC_API_KEY: null };
  const project = new Project({ 'task.md': task({ browser: true, variables }, goal), 's.yml': { turns: [] } });
  expectFailure(await project.belljar(['run', 'task.md', '--script', 's.yml'], { OTHER: 'set' }), 2, message);
  expect(existsSync(project.path('.belljar'))).toBe(false);
});
