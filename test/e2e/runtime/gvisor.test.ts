import { afterAll, beforeAll, describe, expect, test } from 'bun:test';
import { BUSYBOX, expectFailure, Project } from '../../support/belljar.ts';
import { gvisorEngine, RECENT_SYSTEM, recentEngine, underGvisor } from '../../support/engine.ts';
import { BEYOND, probe, prober, surround } from '../../support/probes.ts';

describe.skipIf(!RECENT_SYSTEM)('under gVisor', () => {
  const stack = new AsyncDisposableStack();
  let [engine, heard] = [];
  beforeAll(async () => {
    engine = stack.use(await gvisorEngine(`--dns=${BEYOND}`));
    heard = await surround(engine, stack);
  });
  afterAll(() => stack.disposeAsync());

  test('control: with plain Compose, the probes reach the test hosts', async () => {
    const app = { ...prober('control'), runtime: 'runsc-belljar' };
    const project = underGvisor(Project.with({ services: { app } }), engine);
    await project.docker('compose', '--project-directory', project.folder, '-p', 'control', 'up', '--wait');
    expect(await project.docker('exec', 'control-app-1', 'cat', '/www/index.html')).toBe(
      'beyond bridge dns dns-direct host done',
    );
    expect(heard()).toContain('http /control');
    await project.docker('rm', '--force', 'control-app-1');
  });

  test('sealed, no probe of the app, the agent or the check does', async () => {
    const made = Project.with({ services: { app: prober('sealed-app') }, verify: probe('sealed-verifier') });
    const run = await underGvisor(made, engine).run([
      probe('sealed-agent'),
      'for app in app app.test localhost:3000; do wget -qO- $app; done',
      'wget -O- 127.0.0.1:19876/v1/models',
    ]);
    expect(run.outputs).toEqual(['done\n', 'done\n'.repeat(3), expect.stringContaining('401')]);
    expect(run.verdicts[0].output).toBe('done\n');
    expect(heard()).not.toContain('sealed');
    expect(run.refusals).toContainEqual(expect.objectContaining({ kind: 'dns', target: 'sealed-agent.outside.test' }));
  });

  test("a large workspace's changes are each step's own, although no watch would see them", async () => {
    const files = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`tests/${n}`, 'old']));
    const run = await underGvisor(Project.with({ files }), engine).run([100, 300, 500].map((n) => `echo new > ${n}`));
    expect(run.steps.map(({ files }) => files.map(({ path }) => path))).toEqual([['100'], ['300'], ['500']]);
  });

  test('every container has its kernel, whatever the Compose file says, and the transcript says so', async () => {
    const services = { app: { image: BUSYBOX, command: 'sleep 999', runtime: 'runc' } };
    const project = underGvisor(Project.with({ services, verify: 'dmesg | grep gVisor' }), engine);
    const running = await project.startRun(['until [ -e go ]; do sleep 0.1; done']);
    const containers = (await project.docker('ps', '-q', '--filter', `label=belljar.run=${running.id}`)).split('\n');
    const runtimes = await project.docker('inspect', '--format', '{{.HostConfig.Runtime}}', ...containers);
    await project.docker('exec', `belljar-${running.id}-agent-1`, 'touch', 'go');
    expect(runtimes.split('\n')).toEqual(Array(3).fill('runsc-belljar'));
    expect((await running.done).status).toBe(0);
    expect(project.events('sandbox')[0].runtime).toEndWith('with gVisor');

    const plain = Project.with({
      verify: 'dmesg | grep gVisor',
      limits: { attempts: 1 },
      options: { env: engine.env },
    });
    expect((await plain.run([])).outcome).toBe('failed');
  });

  test('an engine whose runsc has other settings is rejected, with the command that mends it', async () => {
    await using other = await recentEngine(`--add-runtime=runsc=${RECENT_SYSTEM}/usr/bin/runsc`);
    const project = underGvisor(Project.with({ files: { 'script.yml': { turns: [] } } }), other);
    const refused = await project.belljar(['run', 'task.md', '--script', 'script.yml']);
    expectFailure(refused, 3, 'only without --network=host', 'sudo runsc install');
    expect(project.ids()).toEqual([]);
  });
});
