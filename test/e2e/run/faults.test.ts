import { describe, expect, test } from 'bun:test';
import { chmodSync, statSync } from 'node:fs';
import {
  BUSYBOX,
  DEBIAN,
  EXECUTABLE,
  expectEnded,
  expectFailure,
  Project,
  start,
  until,
  webService,
} from '../../support/belljar.ts';
import { canStartEngine, privateEngine } from '../../support/engine.ts';

const services = { app: webService('hi', { volumes: ['/anonymous'] }) };

test('Ctrl-C during a step keeps the transcript, and leaves nothing', async () => {
  const project = Project.with({ services });
  const running = await project.startRun(['echo two > a.txt', 'sleep 100']);
  expect(await project.leftovers()).not.toEqual([]);
  const anonymous = await project.docker(
    'inspect',
    '--format',
    '{{range .Mounts}}{{.Name}}{{end}}',
    `belljar-${running.id}-app-1`,
  );
  running.child.kill('SIGINT');
  await expectEnded(project, running, 130, 'interrupted', /SIGINT/);
  expect((await project.json(['show', 'latest'])).steps).toMatchObject([
    { files: [{ path: 'a.txt' }] },
    { input: { command: 'sleep 100' }, output: null },
  ]);
  expect(await project.docker('volume', 'ls', '-q')).not.toContain(anonymous);
});

test.each([0, 300, 700, 2000])('Ctrl-C %d ms into the start leaves nothing', async (ms) => {
  const project = Project.with({
    services: { app: webService('hi', { healthcheck: { test: 'false', retries: 999 } }) },
    files: { 'script.yml': { turns: [] } },
  });
  const running = project.start(['run', 'task.md', '--script', 'script.yml']);
  await until(() => running.output.stderr.includes('starting the sandbox'));
  await Bun.sleep(ms);
  running.child.kill('SIGINT');
  await expectEnded(project, running, 130, 'interrupted', /SIGINT/);
});

const sick = (test, retries) => ({
  image: BUSYBOX,
  command: 'sh -c "echo my last words; sleep 999"',
  healthcheck: { test, interval: '200ms', retries },
});

test.each([
  ['turns unhealthy', { db: sick('echo no socket; false', 1) }, /"db" is unhealthy.*my last words.*no socket/s],
  [
    'is unhealthy while another waits for it',
    { db: sick('false', 1), app: { image: BUSYBOX, depends_on: { db: { condition: 'service_healthy' } } } },
    /"db" is unhealthy/,
  ],
  ['never gets healthy', { db: sick('false', 9999) }, /"db" was still not ready after 30 seconds.*my last words/s],
  [
    'tries to download',
    {
      job: { image: BUSYBOX, command: 'wget http://packages.test/x' },
      app: { image: BUSYBOX, depends_on: { job: { condition: 'service_completed_successfully' } } },
    },
    /"job" exited with status 1.*"build:"/s,
  ],
  ['has no such command', { app: { image: BUSYBOX, command: 'absent' } }, /"app".*absent/s],
])('a service that %s is named, and nothing is left', async (_name, services, reason) => {
  const project = Project.with({ services, limits: { minutes: 0.5 }, files: { 'script.yml': { turns: [] } } });
  await expectEnded(project, project.start(['run', 'task.md', '--script', 'script.yml']), 3, 'error', reason);
});

test.each([
  ['the agent has no shell', { agent: { image: BUSYBOX, environment: { PATH: '/nowhere' } } }, true],
  ['another service has no such command', { app: { image: BUSYBOX, command: 'absent' } }, false],
  [
    "another service's log has the same words",
    { db: { ...sick('false', 1), command: ['sh', '-c', `echo '"agent" could not start'; sleep 999`] } },
    false,
  ],
])('when %s, the advice on a shell is given only for the agent', async (_name, services, isAdvised) => {
  const { outcome, reason } = await Project.with({ services }).run([]);
  expect(reason).toContain('could not start');
  expect([outcome, reason.includes('needs a POSIX shell')]).toEqual(['error', isAdvised]);
});

test("one task's broken sandbox does not stop the next", async () => {
  const project = Project.with({
    files: {
      'bad/compose.yml': { services: { db: sick('false', 1) } },
      'bad/task.md': 'Go.',
      'script.yml': { turns: [] },
    },
  });
  const { lines, status } = await project.json(['run', 'bad', 'task.md', '--script', 'script.yml']);
  expect([status, ...lines.map(({ outcome }) => outcome)]).toEqual([3, 'error', 'unverified']);
});

test.each([
  ["agent's container", '-agent-1'],
  ["sandbox's helper", '.helper'],
])('the death of the %s ends the run', async (name, suffix) => {
  const project = Project.with({ services });
  const running = await project.startRun(['sleep 100']);
  await project.docker('kill', `belljar-${running.id}${suffix}`);
  await expectEnded(project, running, 3, 'error', new RegExp(`The ${name} exited with status 137`));
});

test('a command that runs out of memory is killed, and the run goes on', async () => {
  const project = Project.with({
    image: undefined,
    services: { agent: { image: DEBIAN, mem_limit: '64m', memswap_limit: '64m' } },
  });
  const run = await project.run(['python3 -c "x = b\'x\' * 2**30"', 'echo on']);
  expect(run.steps).toMatchObject([{ exitCode: 137 }, { output: 'on\n' }]);
});

test('a helper that runs out of memory ends the run', async () => {
  const project = Project.with();
  const running = await project.startRun([
    'while [ ! -e /tmp/go ]; do sleep 0.1; done; head -c 60000000 /dev/urandom > big',
  ]);
  const helper = `belljar-${running.id}.helper`;
  await project.docker('update', '--memory', '64m', '--memory-swap', '64m', helper);
  await project.docker('exec', `belljar-${running.id}-agent-1`, 'touch', '/tmp/go');
  await expectEnded(project, running, 3, 'error', /helper ran out of memory/);
});

describe.skipIf(!canStartEngine)('as root', () => {
  test('an engine that restarts ends the run, and the run still cleans up', async () => {
    await using engine = await privateEngine();
    const project = Project.with({
      services: { app: webService('hi', { restart: 'always' }) },
      options: { env: engine.env },
    });
    const running = await project.startRun(['sleep 100']);
    engine.restart();
    await running.done;
    await engine.ready();
    await expectEnded(project, running, 3, 'error', /engine/);
  });

  test('a full disk ends the run with that cause, and what was written can be read', async () => {
    const project = Project.with({
      files: {
        'small/.keep': '',
        'script.yml': { turns: Array.from({ length: 40 }, (_, n) => ({ bash: `seq ${n} 5000` })) },
      },
    });
    const inSmallDisk = `mount -t tmpfs -o size=300k none small; ${EXECUTABLE} run task.md --script script.yml --store small/s; s=$?; cp -r small/s .belljar; exit $s`;
    expectFailure(
      await start(['unshare', '--mount', 'sh', '-c', inSmallDisk], { cwd: project.folder }).done,
      3,
      'The disk is full',
    );
    expect(statSync(project.transcript()).size).toBeGreaterThan(100_000);
    expect(await project.json(['show', 'latest'])).toMatchObject({ status: 0, problems: [] });
    expect(await project.leftovers()).toEqual([]);
  });

  test('a store that is read-only, or closed to the user, is named in plain words', async () => {
    const project = Project.with();
    await project.run([]);
    const commands = ['run task.md --script script.yml', 'replay latest', 'view latest', 'export latest --redact'];
    const readOnly = (command) => [
      'unshare',
      '--mount',
      'sh',
      '-c',
      `mount -o bind,ro . .; cd "$PWD"; ${EXECUTABLE} ${command}`,
    ];
    for (const command of commands) {
      const result = await start(readOnly(command), { cwd: project.folder }).done;
      expectFailure(result, 3, 'is on a read-only file system', '--store');
      expect(result.stderr).not.toContain('EROFS');
    }
    expect(await start(readOnly('show latest'), { cwd: project.folder }).done).toMatchObject({ status: 0 });

    chmodSync(project.path('.belljar/runs'), 0o555);
    const unprivileged = ['setpriv', '--bounding-set=-dac_override', ...EXECUTABLE, 'replay', 'latest'];
    expectFailure(await start(unprivileged, { cwd: project.folder }).done, 3, 'You have no permission for', '--store');
  });

  test('a missing image is named, for a run and for a replay', async () => {
    await using engine = await privateEngine();
    const project = Project.with({
      image: 'registry.test/mine:1',
      options: { env: engine.env },
      files: { 'script.yml': { turns: [] } },
    });
    expectFailure(
      await project.belljar(['run', 'task.md', '--script', 'script.yml']),
      3,
      'The image registry.test/mine:1 of the service "agent"',
      'docker load',
    );
    expect((await project.json(['doctor', 'task.md'])).checks[2]).toMatchObject({ name: 'images', state: 'warning' });
    await project.docker('tag', BUSYBOX, 'registry.test/mine:1');
    await project.run([]);
    await project.docker('rmi', BUSYBOX, 'registry.test/mine:1');
    expectFailure(await project.belljar(['replay', 'latest', '--recorded']), 3, 'the image registry.test/mine:1');
  });
});
