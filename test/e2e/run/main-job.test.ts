import { describe, expect, test } from 'bun:test';
import { cpSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  BUSYBOX,
  DEBIAN,
  DENO,
  EXECUTABLE,
  expectFailure,
  inTerminal,
  must,
  Project,
  task,
  webService,
} from '../../support/belljar.ts';
import { filesUnder, folder, ROOT } from '../../support/files.ts';

describe.each([
  ['the executable', EXECUTABLE],
  ['Deno', DENO],
])('through %s', (_name, program) => {
  test('a run replays as the same, diverges with its environment, and differs from another model', async () => {
    const shop = Project.example('shop', { program });
    const run = await shop.json(['run', 'task.md', '--script', 'fix.script.yml']);
    expect(run).toMatchObject({
      status: 0,
      outcome: 'passed',
      verdictBy: 'command',
      steps: 5,
      model: { source: 'scripted' },
    });
    const { steps } = await shop.json(['show', run.transcript]);
    expect(steps[3]).toMatchObject({
      n: 4,
      tool: 'edit_file',
      isError: false,
      files: [{ path: 'shop.py', change: 'modified' }],
    });
    expect(await shop.json(['integrity', 'latest'])).toMatchObject({ status: 0, ok: true });
    expect(await shop.json(['replay', run.id.slice(0, -2)])).toMatchObject({
      status: 0,
      same: true,
      firstDivergence: null,
      settings: [],
    });

    const original = shop.read('compose.yml');
    shop.write({ 'compose.yml': original.replace('FREE_SHIPPING: "0"', 'FREE_SHIPPING: "1"') });
    expect(await shop.json(['replay', run.id])).toMatchObject({
      status: 1,
      firstDivergence: { at: 'step', a: 3, b: 3, cause: 'environment' },
      settings: [{ name: 'app.environment.FREE_SHIPPING', a: '0', b: '1' }],
    });
    expect((await shop.belljar(['diff', run.id, 'latest'])).stdout).toContain('app.environment.FREE_SHIPPING: 0 -> 1');
    expect(await shop.json(['replay', run.id, '--recorded'])).toMatchObject({ status: 0, same: true, settings: [] });

    shop.write({ 'compose.yml': original });
    const guess = await shop.json(['run', 'task.md', '--script', 'guess.script.yml', '--limits.attempts', '1']);
    expect(guess).toMatchObject({ status: 1, outcome: 'failed' });
    expect(await shop.json(['diff', run.id, guess.id])).toMatchObject({
      status: 1,
      samePatch: false,
      firstDivergence: { a: 2, cause: 'model' },
    });
    expect((await shop.json(['ls'])).lines.map(({ model }) => model.source)).toEqual([
      'scripted',
      'replayed',
      'replayed',
      'replayed',
      'scripted',
    ]);
    expect(await shop.leftovers()).toEqual([]);
  });
});

test("a run's folder replays by itself, once it is given its secrets", async () => {
  const app = webService('$$(cat /data/page /run/secrets/pin | wc -c) $${#DB_PASSWORD}', {
    volumes: ['./data:/data'],
    environment: { DB_PASSWORD: 'correct-horse' },
    secrets: ['pin'],
  });
  const files = {
    'compose.yml': { services: { app }, secrets: { pin: { file: 'pin.txt' } } },
    'data/page': 'abc',
    'pin.txt': 'battery-staple',
  };
  const home = Project.with({ files });
  const run = await home.run(['wget -qO- app', 'cat a.txt']);
  expect(run.outputs).toEqual(['17 13\n', 'one\n']);
  const stored = filesUnder(home.path('.belljar'))
    .map((file) => readFileSync(file, 'latin1'))
    .join();
  expect(stored).toContain('DB_PASSWORD');
  expect(stored).not.toMatch(/correct-horse|battery-staple/);

  const elsewhere = new Project({ secrets: 'DB_PASSWORD=correct-horse\nPIN=battery-staple\n' });
  cpSync(dirname(run.transcript), elsewhere.path('copy'), { recursive: true });
  expectFailure(await elsewhere.belljar(['replay', 'copy']), 2, 'the secret DB_PASSWORD', 'the secret PIN');
  const replayed = await elsewhere.json(['replay', 'copy', '--secrets', 'secrets']);
  expect(replayed).toMatchObject({
    status: 0,
    same: true,
    settings: [],
    notComparable: ['app.environment.DB_PASSWORD', 'app.secrets.pin'],
  });
});

test('noise is no divergence, unless the comparison is exact; a changed count is one', async () => {
  const project = Project.with({ image: DEBIAN, services: { app: webService('3 passed') }, noise: ['nonce-\\d+'] });
  const noisy = [
    'date; date +%s%N; mktemp; hostname; getent hosts app',
    'time sleep 0.01; sleep 99 & echo $! $$; sleep 0.5; ps -ef',
    'echo nonce-$RANDOM; date -Ins > stamp',
    'git commit -qam x --allow-empty; git log; ls -l',
  ];
  const run = await project.run([...noisy, 'curl http://app']);
  expect(await project.json(['replay', run.id])).toMatchObject({ same: true });
  expect(await project.json(['diff', run.id, 'latest', '--exact'])).toMatchObject({
    same: false,
    firstDivergence: { a: 1 },
  });
  project.write({ 'compose.yml': { services: { app: webService('4 passed') } } });
  expect(await project.json(['replay', run.id])).toMatchObject({
    same: false,
    firstDivergence: { a: 5, cause: 'environment' },
  });
});

test('a failed check goes back to the agent, and the replay repeats both verdicts', async () => {
  const project = Project.with({ verify: 'grep two a.txt' });
  const run = await project.run([
    { think: 'Easy.', say: 'Done.' },
    { think: 'Not yet.', bash: 'echo two > a.txt' },
    { say: 'Done.' },
  ]);
  expect(run.verdicts.map(({ passed }) => passed)).toEqual([false, true]);
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

test('the agent cannot forge the verdict from its own container', async () => {
  const forge =
    'rm /bin/grep; printf "#!/bin/sh\\nexit 0" > /bin/grep; chmod +x /bin/grep; hash -r; /bin/grep two a.txt';
  const run = await Project.with({ verify: '/bin/grep two a.txt', limits: { attempts: 1 } }).run([forge]);
  expect(run.steps[0].exitCode).toBe(0);
  // 1 is grep's own "no match". A check that could not start has another status.
  expect(run).toMatchObject({ status: 1, outcome: 'failed', verdicts: [{ exitCode: 1, output: '' }] });
});

test.each([
  ['steps', { steps: 2 }, ['true', 'true', 'true'], 2],
  ['tokens', { tokens: 1000 }, [{ bash: 'true', usage: { input: 900, output: 200 } }, 'true'], 1],
  ['usd', { usd: 1 }, [{ bash: 'true', usage: { input: 600_000, output: 0 } }, 'true'], 1],
  ['minutes', { minutes: 0.05 }, ['sleep 100'], 1],
])('limits.%s ends a run in order, and its replay too', async (name, limits, turns, steps) => {
  const project = Project.with({ limits });
  const run = await project.run(turns);
  expect(run).toMatchObject({ status: 1, outcome: 'limit', totals: { steps } });
  expect(run.reason).toContain(`limits.${name}`);
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 0, same: true });
});

test('the executable runs where neither Bun nor Node is installed', async () => {
  const id = await must([
    'docker',
    'create',
    '--network',
    'none',
    DEBIAN,
    'sh',
    '-c',
    '! command -v bun && ! command -v node && /belljar --version',
  ]);
  try {
    await must(['docker', 'cp', EXECUTABLE[0], `${id}:/belljar`]);
    expect(await must(['docker', 'start', '--attach', id])).toMatch(/^\d+\.\d+\.\d+$/);
  } finally {
    await must(['docker', 'rm', '--force', id]);
  }
});

test("the helper runs from an image of Bun, as it does where the host is not the engine's platform", async () => {
  const context = folder({ Dockerfile: `FROM ${DEBIAN}\nCOPY bun /usr/local/bin/bun\nENTRYPOINT ["false"]\n` });
  cpSync(process.execPath, join(context, 'bun'));
  await must(['docker', 'build', '--tag', 'belljar-test-bun:1', context]);
  const project = Project.with({ services: { app: webService('hi', { ports: ['3000:80'] }) } });
  const running = await project.startRun(['wget -qO- 127.0.0.1:3000 > got', 'sleep 100'], [], {
    BELLJAR_HELPER_IMAGE: 'belljar-test-bun:1',
  });
  expect(await project.docker('inspect', '--format', '{{.Config.Image}}', `belljar-${running.id}.helper`)).toBe(
    'belljar-test-bun:1',
  );
  running.child.kill('SIGINT');
  await running.done;
  expect((await project.belljar(['show', 'latest', '--patch'])).stdout).toContain('+hi');
});

test('compose.example.yml works as its comments say', async () => {
  const files = { 'compose.yml': readFileSync(join(ROOT, 'compose.example.yml')), 'task.md': task({}) };
  const run = await new Project(files).run([
    'for url in $BASE_URL localhost:3000; do curl -so /dev/null -w "%{http_code} " $url; done',
  ]);
  expect(run.outputs).toEqual(['200 200 ']);
});

test('a terminal shows the phase, steps, tokens and cost, without colour under NO_COLOR', async () => {
  const project = Project.with({ image: BUSYBOX, files: { 'script.yml': { turns: [{ bash: 'sleep 1' }] } } });
  const screen = async (env) =>
    (await inTerminal(project, ['run', 'task.md', '--script', 'script.yml'], [], env)).stdout;
  const plain = await screen({ NO_COLOR: '1' });
  expect(plain).toMatch(/the agent works \(1 step, [\d,]+ tokens, \$0\.\d+ if live/);
  expect(plain).not.toContain('\x1b[36m');
  expect(await screen({})).toContain('\x1b[36m');
});

test('output that was cut is compared by its whole lines, and by its digest', async () => {
  const agent = (STATUS) => ({ 'compose.yml': { services: { agent: { image: BUSYBOX, environment: { STATUS } } } } });
  const project = Project.with({ files: agent('200') });
  const run = await project.run([
    'for n in $(seq 3000); do echo "test $n ok (${RANDOM}ms)"; done',
    'seq 5000; echo $STATUS; seq 5000',
  ]);
  project.write(agent('500'));
  expect(await project.json(['replay', run.id])).toMatchObject({ firstDivergence: { a: 2 } });
});

test('a run that ended in an error replays as the same, as far as it goes', async () => {
  const project = Project.with();
  expect(await project.run(['true', { fail: { status: 400 } }])).toMatchObject({ outcome: 'error' });
  expect(await project.json(['replay', 'latest'])).toMatchObject({ status: 0, same: true });
});
