import { describe, expect, test } from 'bun:test';
import { BUSYBOX, expectFailure, Project, task } from '../../support/belljar.ts';
import { hasCluster, onCluster } from '../../support/cluster.ts';

const logs = (service, lines) => ({ tool: 'service_logs', input: { service, lines } });
const restart = (service) => ({ tool: 'restart_service', input: { service } });
const idle = (first = ':', more = {}) => ({
  image: BUSYBOX,
  command: ['sh', '-c', `${first}; exec sleep 999`],
  stop_signal: 'SIGKILL',
  ...more,
});
/** Reads the workspace's page once, as it starts. */
const app = {
  image: BUSYBOX,
  command: ['sh', '-c', 'set -e; cat /src/a.txt; mkdir -p /www; cp /src/a.txt /www/index.html; exec httpd -f -h /www'],
  volumes: ['./tests:/src'],
  ports: ['3000:80'],
  stop_signal: 'SIGKILL',
  healthcheck: { test: 'wget -qO- http://127.0.0.1/', interval: '500ms', retries: 600 },
};
const offered = (project) => {
  const [{ system, tools }] = project.events('request');
  const blob = (digest) => project.read(`.belljar/runs/${project.ids().at(-1)}/blobs/${digest.slice(0, 2)}/${digest}`);
  return { system, tools, names: JSON.parse(blob(tools)).map(({ name }) => name) };
};

test('the agent restarts a service and reads its log, as steps that are replayed', async () => {
  const project = Project.with({ services: { app }, serviceTools: ['logs', 'restart'] });
  const get = 'wget -qO- localhost:3000';
  const run = await project.run([
    `echo two > a.txt; ${get}`,
    restart('app'),
    `${get}; rm a.txt`,
    logs('app'),
    restart('app'),
    logs('app', 1),
    'echo three > a.txt',
    restart('app'),
    'wget -qO- app',
  ]);
  expect(run.outputs).toEqual([
    'one\n',
    'Restarted app.',
    'two\n',
    'one\ntwo\n',
    expect.stringMatching(/^The service "app" exited with status 1.*can't open/s),
    expect.stringMatching(/^\[2 earlier lines\]\ncat: .*\n\[the service exited with status 1\]\n$/),
    '',
    'Restarted app.',
    'three\n',
  ]);
  expect(run.steps.flatMap(({ n, isError }) => (isError ? [n] : []))).toEqual([5]);
  expect(await project.json(['audit', run.id])).toMatchObject({ complete: true });
  expect(await project.json(['replay', run.id, '--recorded', '--exact'])).toMatchObject({ same: true });
  expect(await project.leftovers()).toEqual([]);
});

test("the agent's own service, the helper, another run and a shared network are out of reach", async () => {
  const other = Project.with({ services: { far: idle('echo of another run') } });
  const running = await other.startRun(['sleep 999']);
  const far = `belljar-${running.id}-far-1`;
  const startOfFar = () => other.docker('inspect', '--format', '{{.State.StartedAt}}', far);
  try {
    const began = await startOfFar();
    const services = {
      host: idle(),
      twins: idle('echo up', { scale: 2 }),
      agent: { network_mode: 'service:host', image: BUSYBOX },
    };
    const project = Project.with({ services, serviceTools: true });
    const refused = ['agent', 'helper', 'far', far].flatMap((name) => [logs(name), restart(name)]);
    const run = await project.run([...refused, restart('host'), restart('twins'), logs('twins'), logs('host')]);
    expect(run.outputs).toEqual([
      ...refused.map(() => 'service: name one of these services: host, twins'),
      expect.stringContaining('"host" was not restarted: "agent" shares its network'),
      'Restarted twins.',
      '--- replica 1\nup\nup\n--- replica 2\nup\nup\n',
      '[the service has printed nothing]\n',
    ]);
    expect(await startOfFar()).toBe(began);
    expect(await project.json(['show', run.id, '--logs', 'host'])).toMatchObject({ status: 0, log: '' });
  } finally {
    running.child.kill('SIGINT');
    await running.done;
  }
});

test('a service that does not get ready, or cannot start, fails its step and not the run', async () => {
  const slow = idle('if [ -e /seen ]; then rm /up; else touch /seen /up; fi', {
    healthcheck: { test: 'test -e /up', interval: '500ms', retries: 9999 },
  });
  const project = Project.with({
    services: { slow, gone: idle('rm /bin/sh') },
    serviceTools: 'restart',
    limits: { commandSeconds: 2 },
  });
  const run = await project.run([restart('slow'), restart('gone')]);
  expect(run).toMatchObject({ outcome: 'unverified', steps: [{ isError: true }, { isError: true }] });
  expect(run.outputs).toEqual([
    expect.stringContaining('"slow" was still not ready after 2 seconds'),
    expect.stringMatching(/"gone" could not start: .*executable file not found/),
  ]);
});

test('a task gets only the tools that it names, and none without the key', async () => {
  const project = Project.with({ services: { app: idle() } });
  expect((await project.run([logs('app')])).outputs[0]).toStartWith('There is no tool "service_logs"');
  const plain = offered(project);
  expect(plain.names).toEqual(['bash', 'read_file', 'write_file', 'edit_file', 'ask_human']);
  const run = await project.run([restart('app')], ['--service-tools', 'logs']);
  expect(run.outputs[0]).toStartWith('There is no tool "restart_service"');
  expect(offered(project)).toMatchObject({ system: plain.system, names: [...plain.names, 'service_logs'] });
});

test('what cannot be honoured is refused by name, before anything starts', async () => {
  const project = Project.with({ services: { app: idle() }, serviceTools: 'restart' });
  const inPod = async () =>
    (await project.json(['check', 'task.md', '--runtime', 'kubernetes'])).refusals.filter(
      ({ attribute }) => attribute === 'serviceTools',
    );
  expect(await inPod()).toMatchObject([{ reason: expect.stringContaining('"restart"') }]);
  for (const [settings, message] of [
    [{ serviceTools: ['logs'], command: 'true' }, '"serviceTools" is for the built-in agent'],
    [{ serviceTools: ['stop'] }, 'expected logs, restart'],
  ]) {
    project.write({ 'task.md': task(settings) });
    expectFailure(await project.belljar(['check', 'task.md']), 2, message);
  }
  project.write({ 'task.md': task({ serviceTools: 'logs' }) });
  expect(await inPod()).toEqual([]);
});

describe.skipIf(!hasCluster)('on Kubernetes', () => {
  test('the agent reads logs, and a task that allows a restart is refused', async () => {
    const project = await onCluster(
      Project.with({ services: { app: { ...app, stop_signal: undefined } }, serviceTools: 'logs' }),
    );
    const run = await project.run([logs('app'), logs('agent')]);
    expect(run.outputs).toEqual(['one\n', 'service: name one of these services: app']);
    const args = ['run', 'task.md', '--script', 'script.yml', '--service-tools', 'restart'];
    expectFailure(await project.belljar(args), 2, 'serviceTools: the task allows "restart"');
  });
});
