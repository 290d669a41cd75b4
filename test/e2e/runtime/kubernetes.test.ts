import { describe, expect, test } from 'bun:test';
import { join } from 'node:path';
import { KEY } from '../../support/api.ts';
import { BUSYBOX, expectFailure, Project, script, start, until, webService } from '../../support/belljar.ts';
import { hasCluster, onCluster, onNode } from '../../support/cluster.ts';
import { ROOT } from '../../support/files.ts';

describe.skipIf(!hasCluster)('on the cluster', () => {
  test.concurrent('a run recorded on Docker replays as the same on Kubernetes, and the reverse', async () => {
    const docker = Project.example('shop');
    const cluster = await onCluster(docker);
    const across = async (from, to, ...flags) => {
      const { id, outcome } = await from.json(['run', 'task.md', '--script', 'fix.script.yml']);
      expect(outcome).toBe('passed');
      expect(await to.json(['replay', id, ...flags])).toMatchObject({ same: true, settings: [] });
    };
    await Promise.all([across(docker, cluster, '--recorded'), across(cluster, docker)]);
  });

  test.concurrent("a sealed pod reaches neither the node nor another run's pod, and an unsealed control reaches both", async () => {
    const witness = start([...onNode, process.execPath, join(ROOT, 'test/support/witness.ts'), '127.0.0.1']);
    using _witness = { [Symbol.dispose]: () => witness.child.kill() };
    await until(() => witness.output.stdout.includes('ready'));
    const project = await onCluster(Project.with({ services: { app: webService('the other run') } }));
    const other = await project.startRun(['sleep 999'], ['--policy-only'], { ANTHROPIC_API_KEY: KEY });
    const objects = await project.kubectl('get', 'pods,secrets,networkpolicies', '-o', 'json');
    const [pod, secret, policy] = JSON.parse(objects).items;
    expect(objects).not.toContain(KEY);
    // A Secret's values are listed in base64.
    const values = Object.values(secret.data).map((value) => atob(value));
    expect([values.length > 0, values.some((value) => value.includes(KEY))]).toEqual([true, false]);
    expect(policy.spec).toEqual({
      podSelector: { matchLabels: pod.metadata.labels },
      policyTypes: ['Ingress', 'Egress'],
    });

    const probes = [
      ...['10.244.0.1:8099', '10.99.0.1:8099', pod.status.podIP].map((host) => `timeout 5 wget -qO- http://${host}/`),
      'ip link set eth0 up',
      'ls /var/run/secrets/kubernetes.io',
    ];
    // Nothing enforces the policy here, so a pod with its link up is the control.
    const [sealed, control] = [await project.run(probes), await project.run(probes, ['--policy-only'])];
    expect(sealed.steps.map(({ isError }) => isError)).toEqual(Array(5).fill(true));
    expect(sealed.outputs.slice(3)).toEqual([
      expect.stringContaining('Operation not permitted'),
      expect.stringContaining('No such file'),
    ]);
    expect(control.outputs.slice(0, 3)).toEqual(['reached\n', 'reached\n', 'the other run\n']);
    expect(project.events('sandbox', sealed.id)).toMatchObject([{ isolation: { links: [] } }]);
    expect((await project.belljar(['show', control.id])).stdout).toContain("only the cluster's NetworkPolicy seals it");

    await project.kubectl('delete', 'pod', pod.metadata.name, '--wait=false');
    expectFailure(await other.done, 3, 'was deleted or evicted', '--resume');
  });

  test.concurrent("secrets in commands and health checks work, and are not in the pod's text", async () => {
    const secret = 'hunter2-$$(x)';
    const app = webService('', {
      environment: { DB_PASSWORD: secret },
      command: ['sh', '-c', `mkdir /www && echo '${secret}' > /www/index.html && exec httpd -f -h /www`],
      healthcheck: { test: ['CMD', 'grep', '-F', secret, '/www/index.html'], interval: '1s', retries: 300 },
    });
    const project = await onCluster(Project.with({ services: { app } }));
    const running = await project.startRun(['wget -qO- app', 'sleep 999']);
    expect(await project.kubectl('get', 'pods', '-o', 'json')).not.toContain('hunter2');
    running.child.kill('SIGINT');
    await running.done;
    expect((await project.json(['show', running.id])).steps[0].output).toBe('hunter2-$(x)\n');
  });

  test.concurrent('a start that the order in a pod spoils says why', async () => {
    const app = webService('', { depends_on: { job: { condition: 'service_completed_successfully' } } });
    const fails = async (services, ...texts) =>
      expectFailure(await (await onCluster(Project.with({ services: { app, ...services } }))).run([]), 3, ...texts);
    await fails(
      { job: { image: BUSYBOX, command: 'false' }, db: { image: BUSYBOX, command: 'sleep 999' } },
      'not started yet: db.',
    );
    await fails(
      {
        job: { image: BUSYBOX, command: 'sleep 999', depends_on: ['once'] },
        once: { image: BUSYBOX, command: 'true' },
      },
      '"once" ended',
      'service_completed_successfully',
    );
  });

  test.concurrent('where NET_ADMIN is forbidden, it says so, and --policy-only runs', async () => {
    const project = await onCluster(Project.with({ verify: 'true' }));
    await project.kubectl('label', 'namespace', project.namespace, 'pod-security.kubernetes.io/enforce=baseline');
    expectFailure(await project.run([]), 3, 'NET_ADMIN', '--policy-only');
    expect(await project.leftovers()).toEqual([]);
    expect(await project.run([], ['--policy-only'])).toMatchObject({ outcome: 'passed' });
  });

  test.concurrent('a failed pull, an eviction and a lost stream each end the run with their cause', async () => {
    const project = await onCluster(Project.with());
    expectFailure(
      await project.run([], ['--image', 'localhost:5987/absent']),
      3,
      'could not pull the image localhost:5987/absent',
    );

    const evicted = await project.startRun(['sleep 999']);
    project.write({
      'eviction.json': { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name: `belljar-${evicted.id}` } },
    });
    await project.kubectl(
      'create',
      '--raw',
      `/api/v1/namespaces/${project.namespace}/pods/belljar-${evicted.id}/eviction`,
      '-f',
      project.path('eviction.json'),
    );
    expectFailure(await evicted.done, 3, 'evicted');

    const cut = await project.startRun(['sleep 999']);
    const sockets = (await start([...onNode, 'ss', '-tnpH', 'dport = :6443']).done).stdout.split('\n');
    for (const line of sockets.filter((each) => each.includes(`pid=${cut.child.pid},`)))
      await start([...onNode, 'ss', '-K', `sport = :${line.match(/127\.0\.0\.1:(\d+)/)[1]}`]).done;
    expectFailure(await cut.done, 3, 'stream', 'was lost');
    expect(await project.leftovers()).toEqual([]);
  });

  test.concurrent('a pod waits for room under a quota, and that is not the time of its run', async () => {
    const project = await onCluster(Project.with({ files: { 'script.yml': script([]) } }));
    await project.kubectl('create', 'quota', 'full', '--hard=pods=0,secrets=0');
    await until(async () => (await project.kubectl('get', 'quota', 'full')).includes('0/0'));
    const running = project.start(['run', 'task.md', '--script', 'script.yml', '--json']);
    await until(() => running.output.stderr.includes('waiting for room: exceeded quota: full'));
    const freedAt = Date.now();
    await project.kubectl('delete', 'quota', 'full');
    expect((await running.done).status).toBe(0);
    const [end] = project.events('end');
    expect(end.totals.ms).toBeLessThan(Date.parse(end.time) - freedAt);
  });

  test.concurrent("gc removes a pod past its deadline, whoever's it is, and leaves a live run's", async () => {
    const project = await onCluster(Project.with());
    const running = await project.startRun(['sleep 999']);
    expect((await project.json(['gc'])).removed).toEqual([]);
    running.child.kill('SIGKILL');
    await project.kubectl('annotate', 'pods,networkpolicies', '--all', '--overwrite', 'belljar.owner=another machine');
    expect((await project.json(['gc'])).removed).toEqual([]);
    expect(Number(await project.kubectl('get', 'pods', '-o', 'jsonpath={..activeDeadlineSeconds}'))).toBeWithin(
      1800,
      3600,
    );
    await project.kubectl('patch', 'pod', `belljar-${running.id}`, '-p', '{"spec": {"activeDeadlineSeconds": 1}}');
    await until(async () => (await project.json(['gc'])).removed.length > 0);
    expect(await project.leftovers()).toEqual([]);
  });

  test('16 runs with room for 10 survive deleted pods and a killed client, and leave no pod', async () => {
    const project = await onCluster(
      Project.with({ verify: 'test -f done', files: { 'script.yml': script(['sleep 1; touch done']) } }),
    );
    const first = project.start([
      'run',
      'task.md',
      '--script',
      'script.yml',
      '--repeat',
      '16',
      '--jobs',
      '12',
      '--json',
    ]);
    await until(
      () => /waiting for room: .*Too many pods/.test(first.output.stderr) && first.output.stderr.includes('1  bash'),
    );
    const running = (await project.kubectl('get', 'pods', '--field-selector=spec.nodeName=node', '-o', 'name')).split(
      '\n',
    );
    expect(running.length).toBeLessThanOrEqual(10);
    await project.kubectl('delete', '--wait=false', ...running.slice(-4));
    await until(() => first.output.stderr.includes('deleted or evicted') && first.output.stdout.includes('"passed"'));
    first.child.kill('SIGKILL');
    await first.done;
    expect(await project.leftovers()).not.toEqual([]);

    expect((await project.belljar(['run', '--resume', '--jobs', '12'])).status).toBe(0);
    expect(await project.json(['diff', 'latest'])).toMatchObject({ groups: [{ passed: 16, runs: 16, unfinished: 0 }] });
    expect(await project.leftovers()).toEqual([]);
  });
});

test('check refuses what one pod cannot express, with the way out', async () => {
  const image = 'registry.test/app';
  const services = {
    one: { image, ports: ['3000:80'] },
    two: { image, expose: [80], user: 'nobody', scale: 2, ulimits: { nofile: 100 } },
    hidden: { image, network_mode: 'none' },
    built: { build: '.' },
  };
  const project = Project.with({ services, files: { Dockerfile: `FROM ${BUSYBOX}` } });
  const { refusals, changes, status } = await project.json(['check', 'task.md', '--runtime', 'kubernetes']);
  expect([status, refusals.map(({ service, attribute }) => `${service}.${attribute}`).sort()]).toEqual([
    2,
    ['agent.image', 'built.build', 'hidden.networks', 'two.ports', 'two.scale', 'two.user'],
  ]);
  expect(changes).toContainEqual({ service: 'two', attribute: 'ulimits', reason: 'has no effect in a pod' });
  expect(await project.json(['check', 'task.md'])).toMatchObject({ ok: true });
});

test('a missing kubeconfig, a wrong context and a cluster that is down each get a clear message', async () => {
  const cluster = { name: 'lab', cluster: { server: 'https://127.0.0.1:1' } };
  const config = {
    clusters: [cluster],
    users: [{ name: 'me', user: {} }],
    contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'me' } }],
  };
  const project = new Project({ config });
  const gc = (file, ...flags) =>
    project.belljar(['gc', '--runtime', 'kubernetes', ...flags], { KUBECONFIG: project.path(file) });
  expectFailure(await gc('none'), 2, 'Check KUBECONFIG');
  expectFailure(await gc('config', '--context', 'lob'), 2, 'Did you mean "lab"?');
  expectFailure(await gc('config', '--context', 'lab'), 3, 'No Kubernetes cluster answers at https://127.0.0.1:1');
  expectFailure(await project.belljar(['gc', '--namespace', 'a']), 2, 'need --runtime kubernetes');
});
