import { expect, test } from 'bun:test';
import { compare } from '../../../src/diff/compare.ts';
import { translate } from '../../../src/replay/log/calls.ts';
import { moving, workdirOf } from '../../../src/replay/log/folder.ts';
import { paired } from '../../../src/replay/log/results.ts';
import { makeRun } from '../../support/transcript.ts';

/** A log that, like many, has no exit statuses. */
async function logOf(steps, format, workdir) {
  const imported = { format, told: [], problems: [] };
  const log = await makeRun(steps, { header: { imported }, environment: { workdir } });
  for (const { result } of log.steps) result.exitCode = undefined;
  return log;
}

async function judged(format, logged, fresh) {
  const log = await logOf([logged], format);
  const executed = [{ ...translate(log.steps[0], log), step: log.steps[0], first: 0 }];
  const {
    replay,
    log: a,
    ...lists
  } = paired(log, executed, await makeRun([{ ...logged, exitCode: 0, ...fresh }]), String);
  return { same: compare(a, replay, { measure: true }).same, ...lists };
}

test('a failure in the replay counts, also where the log has none', async () => {
  const edit = { tool: 'edit', input: { path: 'a', old_str: 'x', new_str: 'y' } };
  expect(await judged('atif', edit, { exitCode: 1 })).toMatchObject({ same: false });
  expect(await judged('claude-code', { command: 'sed -i s/a/b/ a' }, { exitCode: 2 })).toMatchObject({ same: false });
  expect(await judged('atif', { command: 'make -s' }, { exitCode: 2 })).toMatchObject({ doubtful: [1] });
  expect(await judged('claude-code', { command: 'grep -q a b' }, { exitCode: 1 })).toMatchObject({ doubtful: [1] });
  expect(await judged('claude-code', { command: 'grep a b' }, { exitCode: 1 })).toMatchObject({
    same: true,
    doubtful: [],
  });
});

test('what an agent cut or reordered is no change, and what it kept is compared', async () => {
  const cut = { command: 'seq 9', output: '1\n2\n3\n[8 characters elided]\n7\n8\n9\n' };
  const whole = '1\n2\n3\n4\n5\n6\n7\n8\n9\n';
  expect(await judged('mini-swe-agent', cut, { output: whole })).toMatchObject({ same: true, unseen: [] });
  expect(await judged('mini-swe-agent', cut, { output: whole.replace('9', '0') })).toMatchObject({ same: false });
  expect(await judged('claude-code', { ...cut, output: '<persisted-output>\n1' }, { output: whole })).toMatchObject({
    unseen: [1],
  });
  const [logged, fresh] = [{ command: 'x', output: 'out\nerr' }, { output: 'err\nout\n' }];
  expect(await judged('codex', logged, fresh)).toMatchObject({ same: true, reordered: [1] });
  expect(await judged('mini-swe-agent', logged, fresh)).toMatchObject({ same: false });
});

test.each([
  [['cp f.py /tmp/bak/f.py'], '/app', '/app'],
  [['cat /repo/web/f.py'], '/repo', '/repo/web'],
  [['cat /testbed/f.py /usr/lib/f.py'], undefined, '/testbed'],
  [['cd /testbed && ls'], undefined, '/testbed'],
  [['cd / && ls /workspace'], undefined, undefined],
  [['cp f.py /tmp/bak/f.py'], undefined, undefined],
])('the folder of %j, where the log names %p, is %p', async (commands, named, expected) => {
  expect(workdirOf(await logOf(commands, 'atif', named), { files: [{ path: 'f.py' }] })).toBe(expected);
});

test('only that folder is moved', () => {
  expect(moving('/app/', '/workspace')('cd /app; cat /app/a /apple /app.py a/app file:///app')).toBe(
    'cd /workspace; cat /workspace/a /apple /app.py a/app file:///workspace',
  );
  expect(moving('/', '/workspace')('6 / 2')).toBe('6 / 2');
});
