import { expect, test } from 'bun:test';
import { loopbackApi, says, streamed } from '../support/api.ts';
import { expectFailure, Project, script, task, until } from '../support/belljar.ts';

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
  running.child.kill('SIGKILL');
  await running.done;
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
  const second = await project.json('run --resume --budget-usd 10'.split(' '));
  expect([second.status, ...second.lines.map(({ outcome }) => outcome)]).toEqual([0, 'unverified', 'unverified']);
});
