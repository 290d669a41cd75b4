import { expect, test } from 'bun:test';
import { writeFileSync } from 'node:fs';
import { stoppingAtFailure } from '../../../src/task/check-command.ts';
import { chainLine } from '../../../src/transcript/chain.ts';
import { BUSYBOX, DEBIAN, expectFailure, Project, task } from '../../support/belljar.ts';
import { FAILING_CHECKS, PASSING_CHECKS } from '../../support/checks.ts';

const withKeys = (yaml, image = BUSYBOX) =>
  Project.with({
    files: { 'task.md': `---\nworkspace: tests\nimage: ${image}\nlimits: { attempts: 2 }\n${yaml}\n---\nGo.` },
  });
const verdicts = (project) => project.events('verdict').map(({ passed, output }) => [passed, output]);
const MEND = [{ say: 'Nothing to do.' }, 'echo two > a.txt'];

test('a check that starts with "!" fails until the agent has done the work', async () => {
  const project = withKeys('verify: ! grep -q one a.txt');
  await project.run(MEND);
  expect(verdicts(project).map(([passed]) => passed)).toEqual([false, true]);
});

test.each([BUSYBOX, DEBIAN])('in %s, a check of several lines stops at its first failure', async (image) => {
  for (const [line, said] of [
    ['grep -q two a.txt', ''],
    ['! grep -q one a.txt', 'Line 2 of the check failed.\n'],
  ]) {
    const project = withKeys(`verify: |\n  echo before\n  ${line}\n  echo after`, image);
    await project.run(MEND);
    expect(verdicts(project)).toEqual([
      [false, `before\n${said}`],
      [true, 'before\nafter\n'],
    ]);
  }
});

test('a recording whose check did not stop is replayed that way', async () => {
  const project = Project.with({ verify: 'true' });
  const { id } = await project.run([]);
  const replayedWith = (keys) => {
    let previous = '';
    const lines = project.events(undefined, id).map(({ hash: _, ...event }) => {
      const { line, hash } = chainLine(
        previous,
        event.type === 'run' ? { ...event, task: { ...event.task, ...keys } } : event,
      );
      previous = hash;
      return line;
    });
    writeFileSync(project.transcript(id), lines.join(''));
    return project.json(['replay', id]);
  };
  expect(await replayedWith({ verify: 'false\ntrue' })).toMatchObject({ status: 0, same: true });
  expect(await replayedWith({ verifyStops: true })).toMatchObject({ status: 1, same: false });
});

test('a recording replays, although a new run of its task would be refused', async () => {
  const project = withKeys('verify: "true"');
  const { id } = await project.run([]);
  project.write({ 'task.md': project.read('task.md').replace('"true"', 'echo one\n  echo two') });
  expectFailure(await project.belljar(['check', 'task.md']), 2, 'YAML joins these lines');
  expect(await project.json(['replay', id])).toMatchObject({ status: 0, same: true });
});

test("BusyBox's shell stops where bash does", async () => {
  const checks = [...FAILING_CHECKS, ...PASSING_CHECKS];
  const files = Object.fromEntries(checks.map((check, at) => [`tests/${100 + at}.sh`, stoppingAtFailure(check)]));
  const run = await Project.with({ files }).run(['for each in *.sh; do sh $each >/dev/null 2>&1; printf $?; done']);
  expect(run.outputs).toEqual(['1'.repeat(FAILING_CHECKS.length) + '0'.repeat(PASSING_CHECKS.length)]);
});

test('a misplaced glob is refused by "run" and "check", and an idle one gets a warning from both', async () => {
  const project = Project.with({ protect: ['tests/a.txt'], files: { 'script.yml': { turns: [] } } });
  for (const command of [['check'], ['run', '--script', 'script.yml']])
    expectFailure(await project.belljar([command[0], 'task.md', ...command.slice(1)]), 2, 'write ["a.txt"]');

  project.write({ 'task.md': task({ workspace: 'tests', image: BUSYBOX, protect: ['a.txt', 'b.txt'] }) });
  const warning = 'in "protect", b.txt matches no file of the workspace';
  expect(await project.json(['check', 'task.md'])).toMatchObject({ status: 0, ok: true, warnings: [warning] });
  expect((await project.belljar(['check', 'task.md'])).stdout).toContain(warning);
  expect((await project.run([])).stderr).toContain(warning);
});
