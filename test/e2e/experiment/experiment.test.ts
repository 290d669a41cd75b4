import { expect, test } from 'bun:test';
import { failing, loopbackApi, says, streamed } from '../../support/api.ts';
import { BUSYBOX, DEBIAN, expectFailure, Project, script, task, until } from '../../support/belljar.ts';

const files = { 'good.yml': script(['ls', 'echo two > a.txt']), 'bad.yml': script(['ls', 'echo three > a.txt']) };
const checked = (more = {}) =>
  Project.with({ verify: 'grep two a.txt', limits: { attempts: 1 }, files: { ...files, ...more } });

test('an experiment shows where its runs branch, their patches and the pass rate', async () => {
  const project = checked();
  const run = await project.belljar('run task.md --repeat 3 --jobs 3 --script good.yml --script bad.yml'.split(' '));
  expect(run.status).toBe(1);
  expect(run.stdout).toMatch(
    /2 of 3: 67% \(95%: 21% to 94%\).*cause: model\n├─ step 2: bash {2}echo two > a.txt {2}=> 2 passed.*└─ step 2: bash {2}echo three/s,
  );
  const [{ experiment }] = (await project.json(['ls'])).lines;
  const found = await project.json(['diff', experiment]);
  expect(found).toMatchObject({
    status: 1,
    same: false,
    firstDivergence: { a: 2, cause: 'model' },
    groups: [{ passed: 2, runs: 3, tree: { steps: [1], cause: 'model' } }],
  });
  expect(found.groups[0].patches.map((ids) => ids.length)).toEqual([2, 1]);
  expect((await project.json(['diff', ...project.ids()])).groups).toEqual(found.groups);
});

test('--require-same-patch fails only when the patches differ', async () => {
  const gate = (...scripts) =>
    Project.with({ files }).belljar([
      'run',
      'task.md',
      '--repeat',
      '2',
      '--jobs',
      '2',
      '--require-same-patch',
      ...scripts.flatMap((name) => ['--script', name]),
    ]);
  expect(await gate('good.yml')).toMatchObject({ status: 0 });
  expectFailure(await gate('good.yml', 'bad.yml'), 1, 'did not all produce the same patch');
});

test('tasks and models make one experiment, which is compared task by task', async () => {
  const project = checked({
    'other.md': task({ workspace: 'tests', image: 'belljar-test-busybox:1', verify: 'true' }),
  });
  const { lines } = await project.json(
    'run task.md other.md --model a --model b --script good.yml --jobs 2'.split(' '),
  );
  expect(lines.map(({ task, model }) => `${task} ${model.id}`).sort()).toEqual([
    'other a',
    'other b',
    'task a',
    'task b',
  ]);
  expect((await project.belljar(['diff', 'latest', '--format', 'csv'])).stdout.split('\n')).toEqual([
    'task,a,b,model_source,a_passed,a_runs,b_passed,b_runs,difference,low,high,within_noise',
    'task,a,b,scripted,1,1,1,1,0,-0.7935,0.7935,true',
    'other,a,b,scripted,1,1,1,1,0,-0.7935,0.7935,true',
    '(overall),a,b,scripted,,,,,0,-0.5611,0.5611,true',
    '',
  ]);
});

test('a resume repeats errors and what a kill cut off, and no finished run', async () => {
  const answers = [
    () => streamed(says('Done.')),
    () => new Response('{}', { status: 401 }),
    () => new Promise(() => {}),
  ];
  using api = loopbackApi((_body, number) => (answers[number] ?? answers[0])());
  const project = Project.with({ verify: 'false', limits: { attempts: 1 } });
  const running = project.start(['run', 'task.md', '--repeat', '4'], api.env);
  await until(() => api.requests.length === 3);
  expectFailure(await project.belljar(['run', '--resume'], api.env), 2, 'is still running');
  const last = async () => [
    (await project.json(['ls'])).lines[2],
    (await project.belljar(['ls'])).stdout.split('\n')[3],
  ];
  expect(await last()).toMatchObject([{ outcome: 'running' }, expect.stringContaining(' running ')]);
  expect((await project.belljar(['show', 'latest'])).stdout).toStartWith('running ');
  running.child.kill('SIGKILL');
  await running.done;
  expect(await last()).toMatchObject([{ outcome: 'interrupted' }, expect.stringContaining(' interrupted ')]);
  expect((await project.json(['diff', 'latest'])).groups).toMatchObject([{ runs: 1, unfinished: 2 }]);

  project.write({ 'tests/a.txt': 'changed' });
  expectFailure(await project.belljar(['run', '--resume'], api.env), 2, 'has changed since');
  project.write({ 'tests/a.txt': 'one\n' });
  expect((await project.json(['run', '--resume'], api.env)).lines).toHaveLength(3);
  expect((await project.json(['diff', 'latest'])).groups).toMatchObject([{ runs: 4, passed: 0, unfinished: 0 }]);
  expect(await project.json(['run', '--resume'], api.env)).toMatchObject({ status: 1, lines: [] });
  expect(await project.leftovers()).toEqual([]);
});

test('one budget binds all the runs, and a larger one lets them finish', async () => {
  const costly = { usage: { input: 500_000, output: 0 } };
  const project = Project.with({
    files: {
      's.yml': {
        turns: [
          { bash: 'ls', ...costly },
          { say: 'Done.', ...costly },
        ],
      },
    },
  });
  const first = await project.json('run task.md --script s.yml --repeat 3 --budget-usd 2.5'.split(' '));
  expect([first.status, ...first.lines.map(({ outcome }) => outcome)]).toEqual([1, 'unverified', 'limit']);
  const original = project.read('s.yml');
  project.write({ 's.yml': script(['ls']) });
  expectFailure(await project.belljar(['run', '--resume']), 2, 's.yml has changed');
  project.write({ 's.yml': original });
  const second = await project.json('run --resume --budget-usd 10'.split(' '));
  expect([second.status, ...second.lines.map(({ outcome }) => outcome)]).toEqual([0, 'unverified', 'unverified']);
});

test('a resume goes to the server that the experiment began with, and refuses another server or image', async () => {
  using own = loopbackApi((_body, number) => (number === 0 ? failing(401) : streamed(says('Done.'))));
  using other = loopbackApi(() => streamed(says('Done.')));
  const image = `belljar-test-resumed:${crypto.randomUUID()}`;
  const project = Project.with({ image, options: { env: other.env } });
  await project.docker('tag', BUSYBOX, image);
  await using _tag = { [Symbol.asyncDispose]: () => project.docker('rmi', image) };
  const url = own.env.ANTHROPIC_BASE_URL;
  const { experiment } = await project.json(['run', 'task.md', '--repeat', '2', '--base-url', url, '--offline']);
  const resume = (...args) => project.json(['run', '--resume', ...args]);

  expectFailure(await resume('--base-url', other.env.ANTHROPIC_BASE_URL), 2, `the model server ${url}`);
  expectFailure(await resume('--allow-api', 'web_search'), 2, 'no --allow-api');
  await project.docker('tag', DEBIAN, image);
  expectFailure(await resume(), 2, `The image ${image}`, 'has changed');
  await project.docker('tag', BUSYBOX, image);

  const file = `.belljar/experiments/${experiment}.json`;
  const stored = project.read(file);
  project.write({ [file]: stored.replace(url, `${other.env.ANTHROPIC_BASE_URL}/elsewhere`) });
  expectFailure(await resume(), 2, 'Give the address again');
  project.write({ [file]: stored });

  expect(await resume()).toMatchObject({ status: 0, lines: [{ outcome: 'unverified' }] });
  expect([own.requests.length, other.requests.length]).toEqual([3, 0]);
  expect(JSON.parse(project.read(file)).design.flags.conditions).toMatchObject({ offline: true });
});

test('an experiment stores no credential of its server, and one that does not name its server still resumes', async () => {
  using api = loopbackApi((_body, number) => (number === 0 ? failing(401) : streamed(says('Done.'))));
  const project = Project.with({ options: { env: api.env } });
  const url = `${api.env.ANTHROPIC_BASE_URL}/?token=hunter2&path=`;
  const { experiment } = await project.json(['run', 'task.md', '--repeat', '2', '--base-url', url]);
  const file = `.belljar/experiments/${experiment}.json`;
  expect(project.read(file)).toContain(api.env.ANTHROPIC_BASE_URL);
  expect(project.read(file)).not.toMatch(new RegExp(`hunter2|${api.env.ANTHROPIC_API_KEY}`));

  const stored = JSON.parse(project.read(file));
  project.write({ [file]: JSON.stringify({ ...stored, design: { ...stored.design, flags: {} } }) });
  expect(await project.json(['run', '--resume'])).toMatchObject({
    status: 0,
    lines: [{ outcome: 'unverified' }],
    stderr: expect.stringContaining('does not record its model server'),
  });
});

test('a script after "--" is refused, and a fork says when it starts past the end of its script', async () => {
  const project = checked({ 'short.yml': script(['ls']) });
  expectFailure(await project.belljar('run task.md -- --script good.yml'.split(' ')), 2, '--script comes after "--"');
  const { id } = await project.json('run task.md --script good.yml'.split(' '));
  const fork = (file) => project.belljar(['fork', id, '--at', '2', '--script', file]);
  expect((await fork('short.yml')).stderr).toContain('note: no turn of --script is used');
  expect(await fork('good.yml')).toMatchObject({ status: 0, stderr: expect.not.stringContaining('note:') });
});

test.each([
  ['run task.md', 'Use --repeat 2'],
  ['run task.md --model a --model b', 'Use --repeat 2'],
  ['discover tests', 'takes one script'],
])('"%s" refuses a script that it would not use', async (command, wayOut) => {
  const args = `${command} --script good.yml --script bad.yml`.split(' ');
  expectFailure(await checked().belljar(args), 2, '--script bad.yml would not be used', wayOut);
});
