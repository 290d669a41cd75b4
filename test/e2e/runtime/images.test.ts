import { afterAll, describe, expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  BUSYBOX,
  EXECUTABLE,
  expectFailure,
  must,
  Project,
  script,
  start,
  task,
  until,
} from '../../support/belljar.ts';
import { clientConfig, ENGINES } from '../../support/engine.ts';
import { filesUnder, folder } from '../../support/files.ts';

const REGISTRY = 'localhost:5000';
/** For two platforms. Both hold this machine's programs, so they need no emulator, and /arch says which one it is. */
const BOTH = `${REGISTRY}/both:1`;
const [OWN, OTHER] = process.arch === 'x64' ? ['amd64', 'arm64'] : ['arm64', 'amd64'];
const hasRegistry = Bun.which('docker-registry') !== null;

const stack = new AsyncDisposableStack();
afterAll(() => stack.disposeAsync());

/** Starts a registry on the engine's host, and leaves BOTH there, and none of it on the engine. */
async function addRegistry(engine) {
  const storage = { filesystem: { rootdirectory: folder() } };
  const cwd = folder({ 'registry.yml': { version: 0.1, http: { addr: REGISTRY }, storage } });
  const { child, output } = start([...engine.onHost, 'docker-registry', 'serve', 'registry.yml'], { cwd });
  stack.defer(() => child.kill('SIGKILL'));
  await until(() => output.stderr.includes('listening on'));
  const publish = `docker export $(docker create --name source ${BUSYBOX}) > base.tar; docker rm source
    for arch in ${OWN} ${OTHER}; do
      echo $arch > arch; cp base.tar layer.tar; tar -rf layer.tar arch
      cat > config.json <<END
{ "os": "linux", "architecture": "$arch", "config": { "Env": ["PATH=/bin"] },
  "rootfs": { "type": "layers", "diff_ids": ["sha256:$(sha256sum < layer.tar | cut -c -64)"] } }
END
      echo '[{ "Config": "config.json", "Layers": ["layer.tar"], "RepoTags": ["${BOTH}-'$arch'"] }]' > manifest.json
      tar -c config.json manifest.json layer.tar | docker load
      docker push ${BOTH}-$arch; docker rmi ${BOTH}-$arch
    done
    docker manifest create --insecure ${BOTH} ${BOTH}-${OWN} ${BOTH}-${OTHER}
    docker manifest push --insecure --purge ${BOTH}`;
  await must([...engine.onHost, 'sh', '-ec', publish], {
    cwd,
    env: { ...engine.env, DOCKER_CONFIG: folder() },
  });
}

const started = new Map();
/** One engine of each kind serves the whole file. */
function shared(startEngine) {
  const prepare = async () => {
    const engine = stack.use(await startEngine());
    await engine.take(BUSYBOX);
    if (hasRegistry) await addRegistry(engine);
    return engine;
  };
  if (!started.has(startEngine)) started.set(startEngine, prepare());
  return started.get(startEngine);
}

const serving = (file, more) => ({
  command: ['sh', '-c', `mkdir /www; cp ${file} /www/index.html; exec httpd -f -h /www`],
  ...more,
});
const fetching = (...hosts) =>
  hosts.map((host) => `until wget -qO- ${host} 2>/dev/null; do sleep 0.1; done`).join('; ');

for (const [name, isAbsent, startEngine] of ENGINES)
  describe.skipIf(isAbsent)(`on ${name}`, () => {
    const options = async () => ({ env: (await shared(startEngine)).env });

    test('tasks that share a build share one image, which changes only when its files do', async () => {
      const build = { context: 'app', provenance: 'mode=max', platforms: ['linux/amd64', 'linux/arm64'] };
      const files = {
        'app/Dockerfile': `FROM ${BUSYBOX}\nCOPY page /\n`,
        'app/page': 'first\n',
        'other.md': task({ workspace: 'tests', image: BUSYBOX }),
        'script.yml': script([fetching('app')]),
      };
      const project = Project.with({ services: { app: serving('/page', { build }) }, files, options: await options() });
      const suite = await project.json(['run', 'task.md', 'other.md', '--script', 'script.yml']);
      expect([suite.status, suite.stderr.match(/building app/g).length]).toEqual([0, 1]);
      const [first] = project.ids();
      expect(await project.json(['replay', first])).toMatchObject({ same: true, settings: [] });
      expect(new Set(project.ids().map((id) => project.events('run', id)[0].environment.images.app.id)).size).toBe(1);

      project.write({ 'app/page': 'second\n' });
      expect(await project.json(['replay', first, '--controls', '0'])).toMatchObject({
        same: false,
        settings: [{ name: 'app.imageId' }],
      });
      // The later build has taken the name, and the earlier image is still there.
      expect(await project.json(['replay', first, '--recorded'])).toMatchObject({ same: true, settings: [] });
      expect(await project.docker('images', '-q', 'belljar-building')).toBe('');
    });

    test('a build that differs each time is still one image for a suite', async () => {
      const files = {
        Dockerfile: `FROM ${BUSYBOX}\nRUN cat /proc/sys/kernel/random/uuid > /page\n`,
        'other.md': task({ workspace: 'tests', image: BUSYBOX }),
        'script.yml': script([fetching('app')]),
      };
      const app = serving('/page', { build: { context: '.', no_cache: true } });
      const project = Project.with({ services: { app }, files, options: await options() });
      expect((await project.belljar(['run', 'task.md', 'other.md', '--script', 'script.yml'])).status).toBe(0);
      const [a, b] = await Promise.all(project.ids().map((id) => project.json(['show', id])));
      expect(a.steps[0].output).toMatch(/^[\w-]{36}\n$/);
      expect(b.steps[0].output).toBe(a.steps[0].output);
    });

    test("the client's proxies reach a build, and no container or file of a run", async () => {
      const { env } = await options();
      const proxy = 'http://user:proxy-password@proxy.test:3128';
      const proxies = {
        default: { httpProxy: proxy, httpsProxy: proxy, allProxy: proxy, noProxy: 'proxy-exempt.test' },
      };
      const app = {
        build: '.',
        environment: { NO_PROXY: 'mine' },
        command: [
          'sh',
          '-c',
          'mkdir /www; { cat /built; env | grep -i proxy; } | tee /www/index.html; httpd -f -h /www',
        ],
        depends_on: ['agent'],
      };
      const project = Project.with({
        services: { app, agent: { image: BUSYBOX } },
        verify: '! env | grep -i proxy',
        files: { Dockerfile: `FROM ${BUSYBOX}\nRUN echo "$HTTP_PROXY" | md5sum > /built\n` },
        options: { env: { ...env, DOCKER_CONFIG: clientConfig({ proxies }, env) } },
      });
      const run = await project.run([fetching('app'), 'env | grep -i proxy']);
      expect(run).toMatchObject({
        outcome: 'passed',
        outputs: [`${Bun.MD5.hash(`${proxy}\n`, 'hex')}  -\nNO_PROXY=mine\n`, ''],
      });
      const stored = filesUnder(project.path('.belljar')).map((file) => readFileSync(file, 'latin1'));
      expect(stored.join()).not.toMatch(/proxy-password|proxy-exempt/);

      const plain = ['compose', '--project-directory', project.folder, '-p', 'control'];
      expect(await project.docker(...plain, 'run', '--rm', 'agent', 'env')).toContain(`HTTP_PROXY=${proxy}`);
    });

    test.skipIf(!hasRegistry)(
      "each service and the check get their own platform, and the user's tag keeps its image",
      async () => {
        const platform = `linux/${OTHER}`;
        const services = {
          agent: { image: BOTH, platform },
          built: serving('/arch', { build: '.', platform }),
          own: serving('/arch', { image: BOTH }),
        };
        const project = Project.with({
          image: undefined,
          services,
          verify: 'cat /arch',
          files: { Dockerfile: `FROM ${BOTH}-${OTHER}\nENV BUILT=yes\n` },
          options: await options(),
        });
        const turns = [`cat /arch; ${fetching('built', 'own')}`];
        const expected = { outputs: [`${OTHER}\n${OTHER}\n${OWN}\n`], verdicts: [{ output: `${OTHER}\n` }] };
        const run = await project.run(turns);
        expect(run).toMatchObject(expected);
        expect(await project.docker('run', '--rm', '--pull=never', BOTH, 'cat', '/arch')).toBe(OWN);
        expect(await project.run(turns, ['--offline'])).toMatchObject(expected);
        expect(await project.json(['replay', run.id, '--recorded'])).toMatchObject({ same: true, settings: [] });

        project.write({ 'compose.yml': { services: { agent: { image: BOTH, platform: 'linux/s390x' } } } });
        expectFailure(await project.belljar(['run', 'task.md', '--script', 'script.yml']), 3, 'none for linux/s390x');
      },
    );

    test.skipIf(!hasRegistry)(
      'push takes an image that was built here, and leaves one that a registry has',
      async () => {
        const [built, pulled] = [`${REGISTRY}/never-pushed:1`, `${BOTH}-${OWN}`];
        const project = Project.with({
          image: built,
          services: { app: { image: pulled } },
          files: { Dockerfile: `FROM ${BUSYBOX}\nENV BUILT=yes\n` },
          options: await options(),
        });
        await project.docker('build', '--tag', built, project.folder);
        await project.docker('pull', pulled);
        expect((await project.belljar(['push', 'task.md', '--repository', `${REGISTRY}/team`])).status).toBe(0);
        expect(Object.keys(JSON.parse(project.read('.belljar/pushed.json')).images)).toEqual([built]);
      },
    );
  });

const [MACHINE, RECENT] = ENGINES;
const CLASSIC = [
  'a recent engine with the classic store',
  RECENT[1],
  () => RECENT[2]('--feature=containerd-snapshotter=false'),
];

for (const [[from, isAbsent, startHome], [to, isRoomAbsent, startRoom]] of [
  [MACHINE, RECENT],
  [RECENT, MACHINE],
  [CLASSIC, RECENT],
])
  test.skipIf(isAbsent || isRoomAbsent || !hasRegistry)(
    `a bundle goes from ${from} to ${to}, and a run comes back`,
    async () => {
      const services = {
        built: serving('/page', { build: 'app' }),
        own: serving('/arch', { image: BOTH }),
        other: serving('/arch', { image: BOTH, platform: `linux/${OTHER}` }),
      };
      const dockerfile = `FROM ${BUSYBOX}\nRUN cat /proc/sys/kernel/random/uuid > /page\nEXPOSE 80\nVOLUME /data\nLABEL a=b\nHEALTHCHECK --interval=1s CMD true\n`;
      const { env } = await shared(startHome);
      const home = Project.with({ services, files: { 'app/Dockerfile': dockerfile }, options: { env } });
      const run = await home.run([fetching('built', 'own', 'other')]);
      expect(run.outputs).toEqual([expect.stringMatching(`^.{36}\n${OWN}\n${OTHER}\n$`)]);
      const bundle = join(folder(), 'in.tar');
      await must([...EXECUTABLE, 'bundle', 'create', 'task.md', '--run', run.id, '-o', bundle], {
        cwd: home.folder,
        env,
      });

      await using engine = await startRoom();
      const room = new Project({}, { env: engine.env });
      expect(await room.belljar(['bundle', 'load', bundle])).toMatchObject({
        status: 0,
        stderr: expect.not.stringContaining('keeps its tag'),
      });
      expect((await room.belljar(['bundle', 'load', bundle])).stderr).not.toContain('loading the images');
      await room.docker('image', 'prune', '--force');
      for (const how of ['--offline', '--recorded'])
        expect(await room.json(['replay', run.id, how])).toMatchObject({ same: true, settings: [] });
      const idIn = (project, id) => project.events('run', id)[0].environment.images.built.id;
      const fresh = await room.run([fetching('built', 'own', 'other')], ['--offline']);
      expect(idIn(room, fresh.id)).not.toBe(idIn(home, run.id));

      await must([...EXECUTABLE, 'bundle', 'create', '--run', fresh.id, '-o', `${bundle}.back`], { cwd: room.folder });
      expect((await home.belljar(['bundle', 'load', `${bundle}.back`])).status).toBe(0);
      expect(await home.json(['replay', fresh.id, '--recorded'])).toMatchObject({ same: true, settings: [] });
    },
  );
