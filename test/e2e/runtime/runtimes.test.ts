// What every runtime's sandbox must do.

import { afterAll, describe, expect, test } from 'bun:test';
import { chmodSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, DEBIAN, expectFailure, Project, webService } from '../../support/belljar.ts';
import { hasCluster, onCluster } from '../../support/cluster.ts';
import { gvisorEngine, RECENT_SYSTEM, underGvisor } from '../../support/engine.ts';
import { ROOT } from '../../support/files.ts';

let gvisor = null;
async function onGvisor(project) {
  gvisor ??= gvisorEngine().then(async (engine) => {
    await engine.take(DEBIAN);
    // Or each of the tests that start together would make the helper's image.
    await underGvisor(Project.with(), engine).run([]);
    return engine;
  });
  return underGvisor(project, await gvisor);
}
afterAll(async () => (await gvisor)?.[Symbol.asyncDispose]());

const RUNTIMES = [
  ['Docker', true, async (project) => project],
  ['a recent Docker with gVisor', Boolean(RECENT_SYSTEM), onGvisor],
  ['Kubernetes', hasCluster, onCluster],
];
const AGENT = readFileSync(join(ROOT, 'test/support/agent.py'), 'utf8');

for (const [name, isHere, on] of RUNTIMES)
  describe.skipIf(!isHere)(`a sandbox on ${name}`, () => {
    test.concurrent('has a lasting shell, records files, reaches services by every name, and leaves nothing', async () => {
      const large = Buffer.alloc(9 * 2 ** 20 + 1, 'abc');
      const made = Project.with({
        // Long output is slow under gVisor.
        limits: { commandSeconds: on === onGvisor ? 60 : 8 },
        services: { my_app: webService('hello', { ports: ['3000:80'], container_name: 'shop' }) },
        files: { 'tests/large': large, 'tests/süb dir/run': 'echo ran', 'tests/empty': '' },
      });
      chmodSync(made.path('tests/süb dir/run'), 0o755);
      symlinkSync('a.txt', made.path('tests/link'));
      const project = await on(made);
      const run = await project.run([
        'export KEPT="a $HOME"; cd süb*; ./run; cat ../link ../empty; md5sum < ../large',
        'echo $KEPT > new; pwd',
        'for host in my_app my_app.test shop localhost:3000; do wget -qO- http://$host/; done',
        'nslookup outside.test >/dev/null; echo before; sleep 999',
        'head -c 20000000 /dev/zero; exit 3',
      ]);
      expect(run.outputs.slice(0, 3)).toEqual([
        `ran\none\n${Bun.MD5.hash(large, 'hex')}  -\n`,
        '/workspace/süb dir\n',
        'hello\n'.repeat(4),
      ]);
      expect(run.steps.map(({ files }) => files)).toEqual([[], [{ path: 'süb dir/new', change: 'added' }], [], [], []]);
      expect(run.steps.slice(3)).toMatchObject([
        { timedOut: true, output: expect.stringContaining('before') },
        { exitCode: 3 },
      ]);
      expect(run.refusals.map(({ target }) => target)).toContain('outside.test');
      expect(await project.leftovers()).toEqual([]);
    });

    test.concurrent('starts services in order, with their jobs, volumes, secrets, configs and variables', async () => {
      const dockerfile = `FROM ${BUSYBOX}\nRUN mkdir /data && echo seed > /data/log && chown -R 1234 /data && echo root > /data/own && chmod 600 /data/own\nUSER 1234\n`;
      const data = { volumes: ['data:/data'] };
      const services = {
        db: {
          ...data,
          build: '.',
          command: ['sh', '-c', 'sleep 1; echo db >> /data/log; touch /data/up; sleep 999'],
          healthcheck: { test: 'test -f /data/up', interval: '200ms', retries: 999 },
        },
        job: {
          ...data,
          image: BUSYBOX,
          command: ['sh', '-c', 'echo job >> /data/log'],
          depends_on: { db: { condition: 'service_healthy' } },
        },
        once: { image: BUSYBOX, command: 'echo just once' },
        app: webService('', {
          command: [
            'sh',
            '-c',
            'mkdir /www; { cat /data/own /data/log /run/secrets/token /motto /site/page; echo "$$PRICE $$DB_PASSWORD"; } > /www/index.html; exec httpd -f -h /www',
          ],
          volumes: ['data:/data:ro', './site:/site'],
          environment: { PRICE: '$$(5)', DB_PASSWORD: 'pa$$word' },
          secrets: ['token'],
          configs: ['motto'],
          depends_on: { job: { condition: 'service_completed_successfully' }, once: { condition: 'service_started' } },
        }),
      };
      const compose = {
        services,
        volumes: { data: {} },
        secrets: { token: { file: 'token' } },
        configs: { motto: { content: 'motto\n' } },
      };
      const project = await on(
        Project.with({
          files: { 'compose.yml': compose, Dockerfile: dockerfile, token: 'token\n', 'site/page': 'page\n' },
        }),
      );
      const run = await project.run(['wget -qO- app']);
      expect(run).toMatchObject({
        outputs: ['root\nseed\ndb\njob\ntoken\nmotto\npage\n$(5) pa$word\n'],
        failedServices: [],
      });
      expect((await project.json(['show', run.id, '--logs', 'once'])).log).toBe('just once');
    });

    test.concurrent('checks in a fresh container each time, with the original protected files', async () => {
      const project = await on(
        Project.with({
          dockerfile: 'Dockerfile',
          image: undefined,
          protect: ['*.spec'],
          verify:
            'test ! -e /tmp/mark && test ! -e mark && touch /tmp/mark mark && id -u && cat *.spec && grep two a.txt',
          files: { Dockerfile: `FROM ${BUSYBOX}\nUSER 1234\n`, 'tests/a.spec': 'original\n' },
        }),
      );
      const run = await project.run([
        'touch /tmp/mark; echo forged > b.spec; echo forged > a.spec',
        { say: 'Done.' },
        'echo two > a.txt',
      ]);
      expect(run.outputs[0]).toContain('Permission denied');
      expect(run.verdicts).toMatchObject([
        { passed: false, output: '1234\noriginal\n' },
        { passed: true, output: '1234\noriginal\ntwo\n' },
      ]);
    });

    test.concurrent.each([
      [{ command: ['sh', '-c', 'echo no luck; exit 7'] }, 'exited with status 7'],
      [
        {
          command: ['sh', '-c', 'echo no luck; sleep 999'],
          healthcheck: { test: 'false', interval: '100ms', retries: 1 },
        },
        'is unhealthy',
      ],
    ])('names a service that fails, with its log (%#)', async (broken, what) => {
      const condition = broken.healthcheck ? 'service_healthy' : 'service_completed_successfully';
      const services = {
        broken: { image: BUSYBOX, ...broken },
        app: webService('', { depends_on: { broken: { condition } } }),
      };
      const project = await on(Project.with({ services }));
      expectFailure(await project.run(['true']), 3, `"broken" ${what}`, 'no luck');
      expect(await project.leftovers()).toEqual([]);
    });

    test.concurrent('serves an external agent', async () => {
      const project = await on(
        Project.with({
          image: DEBIAN,
          command: 'python3 agent.py',
          verify: 'grep two a.txt',
          files: { 'tests/agent.py': AGENT },
        }),
      );
      const run = await project.run(['echo two > a.txt; git log --oneline | wc -l']);
      expect(run).toMatchObject({
        outcome: 'passed',
        steps: [{ mode: 'reported', output: '1\n', files: [{ path: 'a.txt' }] }],
      });
    });

    test.concurrent('keeps an entrypoint, runs setup with env, and lets root work as usual', async () => {
      const look = 'echo $PWD $FROM_ENTRYPOINT $DB_PASSWORD; cat made; stat -c %u made';
      const entrypoint = ['sh', '-c', 'sleep 1; export FROM_ENTRYPOINT=yes; exec "$$@"', 'sh'];
      const project = await on(
        Project.with({
          services: { agent: { image: BUSYBOX, entrypoint } },
          entrypoint: true,
          env: { DB_PASSWORD: 'a$b' },
          setup: 'echo $FROM_ENTRYPOINT > made; chown 1234 made; chmod 600 made',
          verify: look,
        }),
      );
      const run = await project.run([look]);
      expect([run.outputs[0], run.verdicts[0].output]).toEqual(Array(2).fill('/workspace yes a$b\nyes\n1234\n'));
    });

    test.concurrent('gives a replay its control', async () => {
      const project = await on(Project.with());
      const run = await project.run(['head -c 12 /dev/urandom | md5sum']);
      expect(await project.json(['replay', run.id])).toMatchObject({ same: true, controls: { length: 1 } });
    });

    test.concurrent('is removed on Ctrl-C', async () => {
      const project = await on(Project.with());
      const running = await project.startRun(['sleep 999']);
      expect(await project.leftovers()).not.toEqual([]);
      running.child.kill('SIGINT');
      expect([(await running.done).status, await project.leftovers()]).toEqual([130, []]);
    });
  });
