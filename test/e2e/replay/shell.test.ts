import { describe, expect, test } from 'bun:test';
import { readdirSync, readFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import {
  BUSYBOX,
  DEBIAN,
  DENO,
  expectFailure,
  healthcheck,
  must,
  Project,
  start,
  until,
  webService,
} from '../../support/belljar.ts';
import { hasCluster, onCluster } from '../../support/cluster.ts';
import { ROOT } from '../../support/files.ts';
import { atTerminal } from '../../support/terminal.ts';

/** An app whose state is in its own container: each request to /cgi-bin/add counts one up. */
const COUNTER = {
  image: BUSYBOX,
  command: [
    'sh',
    '-c',
    `mkdir -p /www/cgi-bin; cd /www; : > count; printf '#!/bin/sh\\necho; echo x >> ../count' > cgi-bin/add; chmod +x cgi-bin/add; exec httpd -f`,
  ],
  healthcheck: healthcheck('wget -qO- http://127.0.0.1/count'),
};
const ADD = 'wget -qO- http://app/cgi-bin/add';
const COUNT = 'wget -qO- http://app/count | wc -l';
const scratchOf = (project) => readdirSync(project.path('.belljar/scratch'));
const sandboxOf = (project, id) => project.docker('ps', '-aq', '--filter', `label=belljar.run=${id}`);

const AT_THE_KEYS = [
  { wait: '[#$] ', type: 'stty size; echo $TERM\r' },
  { wait: 'xterm', type: 'until [ "$(stty size)" != "30 100" ]; do sleep 0.1; done; stty size\r', resize: [41, 133] },
  { wait: '41 133', type: 'sh -c "echo $((6 * 7)) sleeps; exec sleep 999"\r' },
  { wait: '42 sleeps', type: '\x03' },
  { wait: '[#$] ', type: 'echo status $?; exit 7\r' },
];

for (const [name, isHere, on] of [
  ['Docker', true, async (project) => project],
  ['Kubernetes', hasCluster, onCluster],
])
  describe.skipIf(!isHere)(`shell on ${name}`, () => {
    test.concurrent('gives a terminal that follows a resize, and passes Ctrl-C to the command', async () => {
      const project = await on(Project.with({ image: DEBIAN }));
      const { status, output, restored } = await atTerminal(project, ['shell', 'task.md'], AT_THE_KEYS);
      expect(output).toMatch(/30 100\r\nxterm[\s\S]*41 133[\s\S]*status 130/);
      expect({ status, restored }).toEqual({ status: 7, restored: true });
    });

    test.concurrent('runs a command with its input, both outputs and its status, and keeps nothing', async () => {
      const project = await on(Project.with({ env: { WHO: 'a $b' }, setup: 'echo made > made' }));
      const command = ['sh', '-c', 'cat - made; echo "$WHO $1" >&2; echo x > a.txt; exit 5', 'sh', '--json'];
      const result = await start([...project.program, 'shell', 'task.md', '--', ...command], {
        cwd: project.folder,
        env: project.env,
        input: 'typed\n',
      }).done;
      expect(result).toMatchObject({
        status: 5,
        stdout: 'typed\nmade\n',
        stderr: expect.stringContaining('a $b --json\n'),
      });
      expect([project.ids(), scratchOf(project), project.read('tests/a.txt')]).toEqual([[], [], 'one\n']);
    });
  });

test.concurrent('the terminal works under Deno too', async () => {
  const project = Project.with({ image: DEBIAN, options: { program: DENO } });
  expect(await atTerminal(project, ['shell', 'task.md'], AT_THE_KEYS)).toMatchObject({
    status: 7,
    restored: true,
    output: expect.stringContaining('status 130'),
  });
});

test.concurrent("rebuilds the state before a step: the files, the app's data, and the agent's shell", async () => {
  const project = Project.with({ services: { app: COUNTER } });
  const run = await project.run([`${ADD}; mkdir sub; cd sub; export KEPT=yes; echo 1 > f`, `${ADD}; echo 2 > f`, ADD]);
  const look = (...at) => project.belljar(['shell', run.id, ...at, '--', `${COUNT}; pwd; echo $KEPT; cat f`]);
  expect(await look('--at', '1')).toMatchObject({ status: 1, stdout: '0\n/workspace\n\n' });
  expect(await look('--at', '2')).toMatchObject({ status: 0, stdout: '1\n/workspace/sub\nyes\n1\n' });
  const atEnd = await look();
  expect(atEnd.stdout).toBe('3\n/workspace/sub\nyes\n2\n');
  expect(atEnd.stderr).not.toContain('may not be');
  expect(project.ids()).toEqual([run.id]);

  expectFailure(await look('--at', '5'), 2, 'The run has 3 steps');
  expectFailure(await project.belljar(['shell', 'task.md', '--at', '1', '--', 'true']), 2, 'are for a run');
  expectFailure(await project.belljar(['shell', run.id, '--image', DEBIAN, '--', 'true']), 2, '"image" cannot be set');
  expectFailure(await project.belljar(['shell', run.id]), 2, 'There is no terminal');
  expectFailure(await project.belljar(['shell', run.id, '--publish']), 2, 'nothing to open');
  expectFailure(await project.belljar(['shell', 'none.md', '--', 'true']), 2, 'none.md');
});

test.concurrent('gives a slow reader all of the output, and ends when the reader has gone', async () => {
  const project = Project.with();
  const piped = (command, reader) =>
    must(['bash', '-c', `"$0" shell task.md -- '${command}' | ${reader}; echo \${PIPESTATUS[0]}`, ...project.program], {
      cwd: project.folder,
    });
  expect(
    await Promise.all([
      piped('head -c 200000 /dev/zero; exit 7', '{ sleep 9; wc -c; }'),
      piped('head -c 50000000 /dev/zero', '{ sleep 9; wc -c; }'),
      piped('yes', 'head -1'),
    ]),
  ).toEqual(['200000\n7', '50000000\n0', 'y\n141']);
  expect(scratchOf(project)).toEqual([]);
});

test.concurrent('says that a step which was cut off is not part of the state', async () => {
  const project = Project.with();
  const running = await project.startRun(['touch one', 'touch two; sleep 999']);
  running.child.kill('SIGINT');
  await running.done;
  expect(await project.belljar(['shell', 'latest', '--', 'ls'])).toMatchObject({
    stdout: 'a.txt\none\n',
    stderr: expect.stringContaining('ended during step 2'),
  });
});

test.concurrent('says so when the rebuilt state differs from the recorded one', async () => {
  const project = Project.with({ services: { app: webService('old') } });
  await project.run(['wget -qO- http://app/', 'true']);
  project.write({ 'compose.yml': { services: { app: webService('new') } } });
  const look = (...more) => project.belljar(['shell', 'latest', ...more, '--', 'wget', '-qO-', 'http://app/']);
  expect(await look()).toMatchObject({
    stdout: 'new\n',
    stderr: expect.stringContaining('step 1 gave another result'),
  });
  expect(await look('--recorded')).toMatchObject({
    stdout: 'old\n',
    stderr: expect.not.stringContaining('another result'),
  });
});

test.concurrent('holds an external agent before the step', async () => {
  const files = { 'tests/agent.py': readFileSync(join(ROOT, 'test/support/agent.py'), 'utf8') };
  const project = Project.with({ image: DEBIAN, command: 'python3 agent.py', files });
  await project.run(['echo 1 >> f', 'echo 2 >> f', 'echo 3 >> f']);
  const look = (...at) => project.belljar(['shell', 'latest', ...at, '--', 'sleep 1; cat f']);
  expect(await look('--at', '3')).toMatchObject({ status: 0, stdout: '1\n2\n' });
  expect(await look()).toMatchObject({ status: 0, stdout: '1\n2\n3\n' });
});

test.concurrent('opens where setup failed, but runs no command of a task there', async () => {
  const project = Project.with({ setup: 'echo half > made; false' });
  expectFailure(await project.belljar(['shell', 'task.md', '--', 'true']), 3, '"setup" exited with status 1');
  const { output } = await atTerminal(project, ['shell', 'task.md'], [{ wait: '# ', type: 'cat made; exit\r' }]);
  expect(output).toMatch(/"setup" exited with status 1[\s\S]*half/);
  await project.run(['true']);
  expect(await project.belljar(['shell', 'latest', '--', 'cat', 'made'])).toMatchObject({
    status: 0,
    stdout: 'half\n',
  });
});

test.concurrent("--publish opens the app's ports on the loopback alone, says so, and ends with Ctrl-C", async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  await until(() => taken.listening);
  const { port } = taken.address();
  const services = {
    app: webService('hello', { ports: [`${port}:80`] }),
    echo: { image: BUSYBOX, command: ['nc', '-ll', '-p', '7', '-e', 'cat'], ports: ['47007:7'] },
  };
  const project = Project.with({ services });
  const open = project.start(['shell', 'task.md', '--publish']);
  await until(() => open.output.stderr.includes('Ctrl-C') || open.child.exitCode !== null);
  taken.close();
  expect(open.output.stderr).toMatch(/NOT SEALED, because of --publish: .*outside the seal/);
  expect(open.output.stderr).toContain(`port ${port} is not free here`);
  const portOf = (service) => Number(open.output.stderr.match(`${service} +http://127.0.0.1:(\\d+)`)[1]);
  const page = (host) =>
    fetch(`http://${host}:${portOf('app')}/`).then(
      (response) => response.text(),
      () => 'refused',
    );
  expect(await Promise.all([page('127.0.0.1'), page('127.0.0.1'), page('127.0.0.2')])).toEqual([
    'hello\n',
    'hello\n',
    'refused',
  ]);

  const sent = Buffer.alloc(5_000_000, 'a large body');
  const socket = connect({ port: portOf('echo'), host: '127.0.0.1', allowHalfOpen: true }).end(sent);
  expect(Buffer.concat(await Array.fromAsync(socket)).equals(sent)).toBe(true);

  const [id] = scratchOf(project);
  expect(await sandboxOf(project, id)).not.toBe('');
  expect(await project.docker('ps', '--filter', `label=belljar.run=${id}`, '--format', '{{.Ports}}')).not.toContain(
    '->',
  );
  open.child.kill('SIGINT');
  expect((await open.done).status).toBe(130);
  expect([await sandboxOf(project, id), scratchOf(project), await page('127.0.0.1')]).toEqual(['', [], 'refused']);
});
