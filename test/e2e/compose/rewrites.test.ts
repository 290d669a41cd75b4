// What a project asks of its host, and gets from the run instead.

import { describe, expect, test } from 'bun:test';
import { existsSync } from 'node:fs';
import { BUSYBOX, DEBIAN, Project, webService } from '../../support/belljar.ts';
import { hasCluster, onCluster } from '../../support/cluster.ts';
import { completed, part, serving } from '../../support/services.ts';

async function expectSameReplay(project, run) {
  expect(await project.json(['replay', run.id, '--recorded'])).toMatchObject({ status: 0, same: true });
  expect(await project.leftovers()).toEqual([]);
}

for (const [name, isHere, on] of [
  ['Docker', true, async (project) => project],
  ['Kubernetes', hasCluster, onCluster],
])
  describe.skipIf(!isHere)(`on ${name}`, () => {
    test.concurrent("the host's network, names and shared memory are the run's own", async () => {
      const depends_on = { web: { condition: 'service_healthy' } };
      const services = {
        web: webService('hello', { ports: ['8080:80'] }),
        caller: serving('wget -qO- $$URL; wget -qO- machine.test:8080', 81, {
          environment: { URL: 'http://host.docker.internal:8080' },
          extra_hosts: ['machine.test:host-gateway'],
          depends_on,
        }),
        server: serving('wget -qO- localhost:8080', 82, {
          network_mode: 'host',
          restart: 'always',
          hostname: 'mine',
          depends_on,
        }),
        job: { image: BUSYBOX, command: 'sh -c "sleep 4; echo ended > /out/job"', volumes: ['out:/out'] },
        agent: {
          network_mode: 'host',
          ipc: 'host',
          volumes: ['out:/out'],
          depends_on: { server: depends_on.web, job: completed },
        },
      };
      const fill = 'head -c 100000000 /dev/zero > /dev/shm/large && rm /dev/shm/large';
      const files = { 'compose.yml': { services, volumes: { out: {} } } };
      const project = await on(Project.with({ files, verify: `${fill} && wget -qO- localhost:8080` }));
      const run = await project.run([
        'cat /out/job; wget -qO- localhost:8080 caller:81 localhost:82',
        `${fill}; echo $?`,
        // In a pod, every service has the agent's loopback.
        ...(name === 'Docker'
          ? ['for port in 8080 19876; do nc host.docker.internal $port </dev/null 2>/dev/null; echo $?; done']
          : []),
      ]);
      expect(run).toMatchObject({ outcome: 'passed', unsealed: [] });
      expect(run.outputs.slice(0, 2)).toEqual([`ended\n${'hello\n'.repeat(4)}`, '0\n']);
      if (name === 'Docker') expect(run.outputs[2]).toBe('0\n1\n');
      await expectSameReplay(project, run);
    });

    test.concurrent('a service that is not root gets empty stand-ins, subpaths, and files inside other mounts', async () => {
      const gone = `/belljar-test-${crypto.randomUUID()}`;
      const volumes = [
        './site:/w',
        './inner.txt:/w/inner.txt',
        '/dev/null:/w/masked',
        './site:/fixed:ro',
        './inner.txt:/fixed/masked:ro',
        '/dev/null:/etc/quiet.log',
        '/etc/localtime:/etc/localtime:ro',
        `${gone}:/gone`,
        part('bound', 'sub', '/bound'),
        part('parts', 'a', '/a'),
      ];
      const script =
        'cat /w/inner.txt /w/masked /fixed/masked /bound/f; echo x > /etc/quiet.log; ls /a; cat /gone/f; touch /gone/g';
      const services = {
        job: {
          image: BUSYBOX,
          command: 'sh -c "echo shared > /there/f; touch /a/mine /b/other"',
          volumes: [`${gone}:/there`, part('parts', 'a', '/a'), part('parts', 'b', '/b')],
        },
        app: serving(script, 8000, { user: '1234', volumes, tmpfs: ['/tmp'], depends_on: { job: completed } }),
      };
      const bound = { driver_opts: { type: 'none', o: 'bind', device: './site' } };
      const files = {
        'compose.yml': { services, volumes: { bound, parts: {} } },
        'site/masked': 'seen\n',
        'site/sub/f': 'sub\n',
        'inner.txt': 'inner\n',
      };
      const project = await on(Project.with({ files }));
      const run = await project.run(['wget -qO- app:8000']);
      expect([run.reason, run.outputs]).toEqual([null, ['inner\ninner\nsub\nmine\nshared\n']]);
      expect(existsSync(gone)).toBe(false);
      await expectSameReplay(project, run);
    });
  });

test.concurrent("an image mount is a read-only copy of the image's files, for a service, the agent and the check", async () => {
  const mount = (source, subpath, target) => ({ type: 'image', source, target, image: { subpath } });
  const services = {
    data: { build: 'data', command: 'true' },
    app: serving('ls /whole/bin/busybox; cat /made/f', 80, {
      volumes: [mount(BUSYBOX, undefined, '/whole'), mount('data', 'link', '/made')],
    }),
    agent: { volumes: [mount(DEBIAN, 'etc', '/debian')] },
  };
  const files = { 'data/Dockerfile': `FROM ${BUSYBOX}\nRUN mkdir /d && echo built > /d/f && ln -s /d /link` };
  const project = Project.with({ services, files, verify: 'test -s /debian/debian_version' });
  const run = await project.run(['wget -qO- app; touch /debian/new']);
  expect(run).toMatchObject({
    outcome: 'passed',
    outputs: ['/whole/bin/busybox\nbuilt\ntouch: /debian/new: Read-only file system\n'],
  });
  expect(Object.values(project.events('run')[0].environment.images).map(({ name }) => name)).toContain(DEBIAN);
  await expectSameReplay(project, run);

  project.write({ 'compose.yml': { services: { agent: { volumes: [mount(BUSYBOX, 'bin/busybox', '/file')] } } } });
  expect(await project.run([])).toMatchObject({
    outcome: 'error',
    reason: expect.stringContaining('has no folder /bin/busybox'),
  });
  expect(await project.leftovers()).toEqual([]);
});
