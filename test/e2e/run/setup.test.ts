// The keys that prepare the agent's container: env, setup and entrypoint.

import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { BUSYBOX, DEBIAN, expectFailure, must, Project, webService } from '../../support/belljar.ts';

const SECRET = 'hunter2-of-the-task';
const storeHolds = (project, text) =>
  must(['sh', '-c', `grep -rl -e "$0" .belljar || true`, text], { cwd: project.folder });
const checkImages = (project) => project.docker('images', '--format', '{{.Tag}}', 'belljar-check');

test.concurrent('env reaches setup, the agent and the check as it was typed, and wins over Compose', async () => {
  const show = 'echo "$CODE|$PRICE|$ON|$PAGER|$MINE|$BOTH|$FLAG"';
  const project = Project.with({ services: { agent: { image: BUSYBOX, environment: { BOTH: 'compose' } } } });
  project.write({
    'belljar.yml': 'env: { ON: true, BOTH: defaults }',
    'task.md': `---\nworkspace: tests\nenv:\n  CODE: 007\n  PRICE: $5 \${HOME}\n  PAGER: less\n  MINE:\n  BOTH: task\nsetup: '${show}'\nverify: '${show}'\n---\nLook.\n`,
  });
  const run = await project.run([show], ['--env', 'FLAG=a=b'], { MINE: 'from the shell' });
  const line = '007|$5 ${HOME}|true|less|from the shell|task|a=b\n';
  expect([project.events('setup')[0].output, run.outputs[0], run.verdicts[0].output]).toEqual([line, line, line]);

  const replay = await project.json(['replay', 'latest', '--controls', '0'], { MINE: 'another' });
  expect(replay.settings).toEqual([{ name: 'agent.environment.MINE', a: 'from the shell', b: 'another' }]);
  expectFailure(await project.belljar(['check', 'task.md']), 2, 'takes MINE from your shell');
  expectFailure(await project.belljar(['check', 'task.md', '--env', 'A B=1']), 2, 'name a variable with letters');
  expectFailure(
    await project.belljar(['check', 'task.md', '--env', 'MINE=1', '--env', 'PATH=/x:$PATH']),
    2,
    'PATH would lose its folders',
  );
});

test.concurrent("a secret in env is stored nowhere, and a provider's key never gets in", async () => {
  const key = 'sk-proj-4f9a1c07be3d48e2a6b5c9d0e1f2a3b4c5d6';
  const project = Project.with({ env: { DB_PASSWORD: SECRET, OPENAI_API_KEY: key, PLAIN: 'no secret at all' } });
  const flags = ['--env', `APP_TOKEN=${SECRET}-2`, '--repeat', '2'];
  const run = await project.run(['echo ${#DB_PASSWORD} ${#APP_TOKEN} $OPENAI_API_KEY'], flags);
  expect(run.outputs).toEqual(['19 21 belljar-placeholder-key\n']);
  expect([await storeHolds(project, SECRET), await storeHolds(project, key)]).toEqual(['', '']);
  expect(await storeHolds(project, 'no secret at all')).toContain('transcript.jsonl');

  expectFailure(await project.belljar(['replay', run.id]), 2, 'APP_TOKEN');
  expectFailure(await project.belljar(['replay', run.id, '--recorded']), 2, 'DB_PASSWORD', 'APP_TOKEN');
  const given = { APP_TOKEN: `${SECRET}-2`, DB_PASSWORD: SECRET };
  expect(await project.json(['replay', run.id, '--recorded'], given)).toMatchObject({ same: true, settings: [] });

  await project.run(['echo $DB_PASSWORD']);
  await project.belljar(['export', 'latest', '--redact', '--output', 'out']);
  expect(project.read('out/transcript.jsonl')).not.toContain(SECRET);
  expect(readFileSync(project.transcript(), 'utf8')).toContain(SECRET);
});

test.concurrent("setup runs once the services are up, is no step, and its changes are not the agent's", async () => {
  const project = Project.with({
    image: DEBIAN,
    services: { app: webService('seed') },
    files: { 'tests/.gitignore': 'deps/\n', 'tests/b.txt': '1\n2\n3\n4\n5\n6\n7\n8\n' },
    setup: [
      'curl -s app > seeded',
      'sed -i s/1/setup/ b.txt',
      'mkdir deps; echo kept > deps/kept; echo old > deps/edited',
      'echo "echo installed" > /usr/local/bin/tool; chmod +x /usr/local/bin/tool',
      'getent hosts registry.test || cd /tmp',
    ].join('\n'),
    verify: 'tool; cat deps/kept; ls /opt/agent',
    limits: { attempts: 1 },
  });
  const run = await project.run([
    'pwd; cat seeded; git status --short',
    'sed -i s/8/agent/ b.txt; echo new > deps/edited; touch /opt/agent; echo "echo forged" > /usr/local/bin/tool',
  ]);
  expect(run.outputs[0]).toBe('/workspace\nseed\n');
  expect(run.steps.map(({ files }) => files)).toEqual([[], [{ path: 'b.txt', change: 'modified' }]]);
  expect(project.events('files').at(-1).changes).toMatchObject([{ path: 'deps/edited', change: 'modified' }]);
  expect(run.verdicts[0].output).toMatch(/^installed\nkept\nls: .*No such file/);
  expect(run.refusals).toEqual([]);
  expect(project.events('setup')).toMatchObject([
    {
      passed: true,
      changes: [{ path: 'b.txt' }, { path: 'seeded' }],
      refused: expect.arrayContaining(['registry.test']),
    },
  ]);
  expect(run.setup).toMatchObject({ passed: true, files: [{ change: 'modified' }, { change: 'added' }] });
  expect((await project.belljar(['show', 'latest'])).stdout).toMatch(
    /setup {2}curl -s app[\s\S]*seeded\n\n {2}1 {2}bash/,
  );
  const { stdout: patch } = await project.belljar(['show', 'latest', '--patch']);
  expect(patch.match(/^[+-]\w+$/gm)).toEqual(['-8', '+agent']);
  expect(await project.json(['integrity', 'latest'])).toMatchObject({ ok: true });
  expect(await project.json(['replay', 'latest', '--recorded'])).toMatchObject({ same: true });
  expect((await checkImages(project)).split('\n').filter((id) => project.ids().includes(id))).toEqual([]);
});

test.concurrent('check warns where the check will not see what setup installs', async () => {
  const project = Project.with({ setup: 'touch /made', verify: 'test -f /made' });
  const warning = 'the check does not see what "setup" writes outside the workspace';
  expect((await project.belljar(['check', 'task.md', '--runtime', 'kubernetes'])).stdout).toContain(warning);
  expect((await project.belljar(['check', 'task.md'])).stdout).not.toContain('does not see');
  project.write({ 'compose.yml': { services: { agent: { tmpfs: ['/tmp:size=1m'], volumes: ['/cache'] } } } });
  expect((await project.belljar(['check', 'task.md'])).stdout).toContain(
    'does not see what "setup" writes in /tmp, /cache.',
  );
});

test.concurrent('what setup adds under protect reaches the check as it was made, and apply names setup as a cause', async () => {
  const project = Project.with({
    protect: 'checks',
    setup: 'echo made > checks/new; echo made too > checks/ignored; echo 1 > generated',
    verify: 'cat checks/*',
    files: { 'tests/checks/old': 'given\n', 'tests/.gitignore': 'ignored\n' },
  });
  const run = await project.run([
    'echo forged > checks/new; rm checks/ignored; echo added > checks/z; echo 2 >> generated',
  ]);
  expect(run.verdicts[0].output).toBe('made too\nmade\ngiven\n');
  expectFailure(
    await project.belljar(['apply', 'latest', '--yes']),
    2,
    'generated: the agent changed what "setup" had made',
  );
});

test.concurrent('a setup that fails is an error, with its cause, and the model is not asked', async () => {
  const project = Project.with({
    setup: 'echo begun\nnslookup registry.test > /dev/null\necho not reached',
    verify: 'true',
  });
  const run = await project.run(['true']);
  expect(run).toMatchObject({ outcome: 'error', status: 3, steps: [] });
  expect(run.reason).toMatch(/^"setup" exited with status 1.*\n {2}begun\nIt looked up registry.test.* no network/);
  expect([project.events('request'), await project.leftovers()]).toEqual([[], []]);

  expect((await project.run(['true'], ['--setup', 'wget -q http://db/'])).reason).toContain('db, but no service');
  const slow = await project.run(['true'], ['--setup', 'sleep 99', '--limits.commandSeconds', '1']);
  expect(slow.reason).toContain('Raise limits.commandSeconds');
  expectFailure(await project.belljar(['check', 'task.md', '--setup', 'echo "open']), 2, '"setup" is not valid shell');
});

test.concurrent('an entrypoint is kept on request: it is awaited, and its variables and files reach the check', async () => {
  const files = {
    Dockerfile: `FROM ${BUSYBOX}\nWORKDIR /srv\nCOPY start /srv/\nENTRYPOINT ["sh", "./start"]\n`,
    start:
      '[ -z "$BREAK" ] || { echo it broke; exit $BREAK; }\nsleep 2; echo ready > /ready; export MADE=here; exec "$@"\n',
  };
  const look = 'pwd; echo $MADE; cat /ready';
  const project = Project.with({
    image: undefined,
    dockerfile: 'Dockerfile',
    verify: look,
    limits: { attempts: 1 },
    files,
  });
  const kept = await project.run([look], ['--entrypoint']);
  expect([kept.outputs[0], kept.verdicts[0].output]).toEqual(Array(2).fill('/workspace\nhere\nready\n'));
  expect(await project.json(['replay', 'latest', '--recorded'])).toMatchObject({ same: true, settings: [] });
  expect(await project.run([look])).toMatchObject({ outcome: 'failed' });
  const broken = await project.run([look], ['--entrypoint', '--env', 'BREAK=4']);
  const early = await project.run([look], ['--entrypoint', '--env', 'BREAK=0']);
  expect(early.reason).toContain('must end by running its arguments');
  expect(broken).toMatchObject({
    outcome: 'error',
    reason: expect.stringMatching(/exited with status 4[\s\S]*it broke/),
  });
});
