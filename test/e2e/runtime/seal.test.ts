import { afterAll, beforeAll, describe, expect, test } from 'bun:test';
import { BUSYBOX, expectFailure, Project, until, webService } from '../../support/belljar.ts';
import { canStartEngine, privateEngine } from '../../support/engine.ts';
import { BEYOND, HOST, probe, prober, surround } from '../../support/probes.ts';

/** Room for the engine's own bridge and one more network. Docker's usual pools run out after 30. */
const TINY_POOL = '--default-address-pool=base=172.20.0.0/23,size=24';

describe.skipIf(!canStartEngine)(
  'on an engine with a listener on its host, and a test host and DNS server beyond it',
  () => {
    const stack = new AsyncDisposableStack();
    let heard = () => '';
    let options = {};

    beforeAll(async () => {
      const engine = stack.use(await privateEngine(`--dns=${BEYOND}`, TINY_POOL));
      options = { env: engine.env };
      heard = await surround(engine, stack);
    });
    afterAll(() => stack.disposeAsync());

    test('control: under plain Compose, the app reaches them all', async () => {
      const project = Project.with({ services: { app: prober('control') }, options });
      await project.docker('compose', '--project-directory', project.folder, '-p', 'control', 'up', '--wait');
      expect(await project.docker('exec', 'control-app-1', 'cat', '/www/index.html')).toBe(
        'beyond bridge dns dns-direct host done',
      );
      expect(heard()).toContain('http /control');
      expect(heard()).toContain('control outside test');
      await project.docker('rm', '--force', 'control-app-1');
      await project.docker('network', 'rm', 'control_default');
    });

    test('sealed, neither the app nor the agent reaches any, and the agent reaches the app and the gateway', async () => {
      const project = Project.with({
        services: { app: prober('sealed-app') },
        verify: probe('sealed-verifier'),
        options,
      });
      const run = await project.run([
        probe('sealed-agent'),
        'for app in app app.test localhost:3000; do wget -qO- $app; done',
        'wget -O- 127.0.0.1:19876/v1/models',
        'cat /proc/net/if_inet6',
      ]);
      expect(run.outputs).toEqual(['done\n', 'done\n'.repeat(3), expect.stringContaining('401'), '']);
      expect(run.verdicts[0].output).toBe('done\n');
      expect(heard()).not.toContain('sealed');
      expect(run.refusals).toContainEqual(
        expect.objectContaining({ kind: 'dns', target: 'sealed-agent.outside.test', afterStep: 1 }),
      );
      expect(project.events('sandbox')[0].isolation.networks).toEqual([
        { name: 'default', internal: true, ipv6: false, hostAddress: false },
      ]);
    });

    test("what stands in for the host's network and name reaches none of them", async () => {
      const services = {
        app: { ...prober('sealed-caller'), extra_hosts: ['host.docker.internal:host-gateway'] },
        server: { ...prober('sealed-server'), network_mode: 'host', restart: 'always' },
        agent: { network_mode: 'host', ipc: 'host' },
      };
      const run = await Project.with({ services, options }).run([
        probe('sealed-agent'),
        'wget -qO- localhost host.docker.internal:3000',
        'wget -qO- host.docker.internal:8099/sealed',
      ]);
      expect(run.outputs).toEqual(['done\n', 'done\n'.repeat(2), expect.stringContaining('Connection refused')]);
      expect(heard()).not.toContain('sealed');
    });

    test('a lifted refusal really opens the seal, and every report says so', async () => {
      const job = { image: BUSYBOX, network_mode: 'host', command: `wget -qO- ${HOST}:8099/lifted` };
      const project = Project.with({ services: { job }, options, files: { 'script.yml': { turns: [] } } });
      expectFailure(
        await project.belljar(['run', 'task.md', '--script', 'script.yml']),
        2,
        'job.network_mode',
        '--unseal job.network_mode',
      );
      const run = await project.run(['sleep 1'], ['--unseal', 'job.network_mode']);
      expect(run.unsealed).toEqual(['job.network_mode']);
      expect(heard()).toContain('http /lifted');
      for (const report of [['show', run.id], ['ls'], ['diff', run.id, run.id]])
        expect((await project.belljar(report)).stdout).toContain('NOT SEALED: job.network_mode');
      expectFailure(await project.belljar(['replay', run.id, '--recorded']), 2, '--unseal job.network_mode');
    });

    test("more sandboxes are up at once than the engine's address pool holds, and none reaches another", async () => {
      const project = Project.with({
        services: { app: webService() },
        limits: { commandSeconds: 550 },
        options,
        files: { 'script.yml': { turns: [{ bash: 'sleep 540' }] } },
      });
      const plainNetworks = async () => {
        for (const name of ['one', 'two']) await project.docker('network', 'create', name);
      };
      await expect(plainNetworks()).rejects.toThrow(/address pool/);

      const running = project.start(['run', 'task.md', '--script', 'script.yml', '--repeat', '3', '--jobs', '3']);
      try {
        await until(() => running.output.stderr.split('1  bash').length > 3 || running.output.stdout);
        expect(running.output.stdout).toBe('');
        const apps = project.ids().map((id) => `belljar-${id}-app-1`);
        const addresses = (
          await project.docker(
            'inspect',
            '--format',
            '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}',
            ...apps,
          )
        ).split('\n');
        expect(new Set(addresses).size).toBe(3);
        const sweep = `for to in ${addresses.join(' ')}; do timeout 20 wget -qO /dev/null $to 2>/dev/null && echo $to & done; wait`;
        // Each agent reaches its own app, which is the control, and no other.
        const reached = await Promise.all(
          project.ids().map((id) => project.docker('exec', `belljar-${id}-agent-1`, 'sh', '-c', sweep)),
        );
        expect(reached).toEqual(addresses);
      } finally {
        running.child.kill('SIGINT');
        await running.done;
      }
      expect(await project.leftovers()).toEqual([]);
    });
  },
);
