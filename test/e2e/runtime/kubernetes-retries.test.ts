import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { Project, start, until } from '../../support/belljar.ts';
import { hasCluster, onCluster, onNode } from '../../support/cluster.ts';
import { folder, ROOT } from '../../support/files.ts';

test.skipIf(!hasCluster)(
  'a run passes when the first answer to each request is lost, with room for just one pod',
  async () => {
    const project = await onCluster(Project.with({ verify: 'grep two a.txt' }));
    await project.kubectl('create', 'quota', 'one', '--hard=pods=1,secrets=1');
    await until(async () => (await project.kubectl('get', 'quota', 'one', '-o', 'jsonpath={.status.used}')) !== '');
    const plain = start([...onNode, 'kubectl', 'proxy', '--port=0', '--reject-paths=^$'], { env: project.env });
    using _plain = { [Symbol.dispose]: () => plain.child.kill() };
    const [, port] = await until(() => plain.output.stdout.match(/:(\d+)\n/));
    const lossy = start([...onNode, process.execPath, join(ROOT, 'test/support/lossy-proxy.ts'), port]);
    using _lossy = { [Symbol.dispose]: () => lossy.child.kill() };
    const server = `http://127.0.0.1:${await until(() => lossy.output.stdout.trim())}`;
    const config = {
      'current-context': 'it',
      contexts: [{ name: 'it', context: { cluster: 'it' } }],
      clusters: [{ name: 'it', cluster: { server, 'insecure-skip-tls-verify': true } }],
    };

    const run = await project.run(['echo two > a.txt'], [], { KUBECONFIG: join(folder({ config }), 'config') });
    expect(run).toMatchObject({ status: 0, outcome: 'passed' });
    for (const request of [/POST .*\/pods$/m, /POST .*\/secrets$/m, /PATCH /, /DELETE .*\/pods\//])
      expect(lossy.output.stdout).toMatch(request);
    expect(await project.leftovers()).toEqual([]);
  },
);
