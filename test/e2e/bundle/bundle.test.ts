import { beforeAll, describe, expect, test } from 'bun:test';
import { createHash, generateKeyPairSync } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { bash, KEY, loopbackApi, says, streamed } from '../../support/api.ts';
import {
  BUSYBOX,
  DEBIAN,
  expectFailure,
  must,
  Project,
  script,
  start,
  task,
  until,
  webService,
} from '../../support/belljar.ts';
import { canStartEngine, emptyEngine } from '../../support/engine.ts';
import { ROOT } from '../../support/files.ts';

const FIX = 'wget -qO- localhost:3000 > a.txt';
const PASSWORD = String.raw`DB_PASSWORD="it's \"\$ecret\" #1"`;

describe('a project in a bundle', () => {
  const keys = generateKeyPairSync('ed25519');
  const serve =
    'cat /built /shared/page /run/secrets/token > /www/index.html; echo "$$DB_PASSWORD" | md5sum >> /www/index.html; httpd -f -h /www';
  const home = new Project(
    {
      'app/compose.yml': {
        services: {
          web: {
            ...webService('', {
              image: undefined,
              build: { context: '.', args: ['STAMP'] },
              command: ['sh', '-c', serve],
            }),
            env_file: 'web.env',
            secrets: ['token'],
            ports: ['3000:80'],
            volumes: ['../shared:/shared'],
          },
        },
        secrets: { token: { file: 'token.txt' } },
      },
      'app/Dockerfile': `FROM ${BUSYBOX}\nRUN mkdir /www && echo built > /built\n`,
      'app/web.env': PASSWORD,
      'app/token.txt': 'token-of-the-app',
      'app/task.md': task({ workspace: 'tests', image: BUSYBOX, verify: 'grep built a.txt && test -f kept.log' }),
      '.gitignore': '*.log\n',
      'app/tests/kept.log': 'tracked\n',
      'shared/page': 'shared\n',
      'script.yml': script([FIX, 'touch ignored.log']),
      'key.pem': keys.privateKey.export({ type: 'pkcs8', format: 'pem' }),
      'public.pem': keys.publicKey.export({ type: 'spki', format: 'pem' }),
    },
    { env: { STAMP: 'only at home' } },
  );
  let [run, made] = [];
  beforeAll(async () => {
    await must(['sh', '-c', 'git init -q && git add -f app/tests'], { cwd: home.folder });
    run = await home.json(['run', 'app/task.md', '--script', 'script.yml']);
    made = await home.json(['bundle', 'create', 'app/task.md', '--run', run.id, '--sign', 'key.pem', '-o', 'in.tar']);
  });

  test('it prints its digest, and names the secret files that it leaves out', async () => {
    expect(run.outcome).toBe('passed');
    expect(made).toMatchObject({
      sha256: createHash('sha256')
        .update(fs.readFileSync(home.path('in.tar')))
        .digest('hex'),
      secretFiles: ['app/web.env', 'app/token.txt'],
      variables: ['DB_PASSWORD', 'TOKEN'],
      environment: ['STAMP'],
    });
    const names = await must(['tar', '-tf', home.path('in.tar')]);
    expect(names).toContain('files/app/Dockerfile');
    expect(names).not.toMatch(/web\.env|token\.txt|key\.pem/);
    expect(await home.json(['bundle', 'check', 'in.tar', '--key', 'public.pem'])).toMatchObject({
      ok: true,
      signature: 'verified',
    });
  });

  test.skipIf(!canStartEngine)(
    'in a room with no route, it loads, replays, runs and audits; the evidence comes back',
    async () => {
      await using engine = await emptyEngine();
      const desk = new Project({
        'empty.tar': Buffer.alloc(1024),
        'room.env': `${PASSWORD}\nTOKEN=token-of-the-app\n`,
      });
      await must(['tar', '-xf', home.path('in.tar'), 'belljar'], { cwd: desk.folder });
      const room = new Project({}, { program: [...engine.onHost, desk.path('belljar')], env: engine.env });
      expect(await must([...engine.onHost, 'ip', 'route', 'show', 'default'])).toBe('');

      expectFailure(await room.belljar(['bundle', 'load', home.path('in.tar')]), 2, 'DB_PASSWORD, TOKEN', '--env-file');
      expect([fs.readdirSync(room.folder), await room.docker('images', '-q')]).toEqual([[], '']);
      // The room has an image of its own under a name that the bundle uses.
      const own = await room.docker('import', desk.path('empty.tar'), BUSYBOX);
      const load = ['bundle', 'load', home.path('in.tar'), '--env-file', desk.path('room.env')];
      expect(await room.belljar(load)).toMatchObject({
        status: 0,
        stderr: expect.stringContaining(`${BUSYBOX} keeps its tag`),
      });
      expect(await room.docker('inspect', '--format', '{{.Id}}', BUSYBOX)).toBe(own);
      expect((await room.belljar(load)).status).toBe(0);

      const replayed = await room.json(['replay', run.id, '--offline']);
      expect(replayed).toMatchObject({ same: true, settings: [{ name: 'web.build.args.STAMP' }] });
      const server = start([...engine.onHost, process.execPath, join(ROOT, 'test/support/model-server.ts'), FIX]);
      using _server = { [Symbol.dispose]: () => server.child.kill() };
      const url = `http://127.0.0.1:${await until(() => server.output.stdout.trim())}`;
      const fresh = await room.json(['run', 'app/task.md', '--offline', '--base-url', url, '--model', 'local']);
      expect(fresh).toMatchObject({ outcome: 'passed', model: { id: 'local', source: 'live' } });
      const rulesOf = (project, id) => project.events('run', id)[0].environment.workspace;
      expect(rulesOf(room, fresh.id)).toEqual(rulesOf(home, run.id));
      expect(await room.json(['audit', fresh.id])).toMatchObject({ complete: true, status: 0 });

      const out = desk.path('out.tar');
      const noEngine = { DOCKER_HOST: 'unix:///none' };
      expect(await room.json(['bundle', 'create', '--run', '.belljar', '-o', out], noEngine)).toMatchObject({
        images: [],
        runs: { length: 3 },
      });
      expect((await home.belljar(['bundle', 'load', out], noEngine)).status).toBe(0);
      expect(await home.json(['integrity', fresh.id])).toMatchObject({ ok: true });
    },
  );

  test('files that are in the way stop the load, and stay as they are', async () => {
    const room = new Project({ 'app/task.md': 'Mine.', 'room.env': 'DB_PASSWORD=a\nTOKEN=b\n' });
    fs.symlinkSync(home.path('app'), room.path('shared'));
    const refused = await room.belljar(['bundle', 'load', home.path('in.tar'), '--env-file', 'room.env']);
    expectFailure(refused, 2, 'Nothing was loaded', room.path('app/task.md'), room.path('shared'));
    expect([fs.readdirSync(room.folder).sort(), room.read('app/task.md')]).toEqual([
      ['app', 'room.env', 'shared'],
      'Mine.',
    ]);
  });

  test('secret files go in only when asked, and never with the API key', async () => {
    const args = ['bundle', 'create', 'app/task.md', '--include-secrets', '-o'];
    expect(await home.json([...args, 'all.tar'])).toMatchObject({ variables: [] });
    expect(await must(['tar', '-xOf', home.path('all.tar'), 'files/app/token.txt'])).toBe('token-of-the-app');
    home.write({ 'app/web.env': `ANTHROPIC_API_KEY=${KEY}\n` });
    expectFailure(await home.belljar([...args, 'keyed.tar']), 2, 'holds your API key');
    expect(fs.readdirSync(home.folder).filter((name) => name.startsWith('keyed'))).toEqual([]);
  });
});

test('no secret file, signing key or earlier bundle rides along with a bind mount or a build', async () => {
  const pem = () => generateKeyPairSync('ed25519').privateKey.export({ type: 'pkcs8', format: 'pem' });
  const build = { context: 'app', dockerfile: '../recipes/Dockerfile' };
  const compose = {
    services: {
      app: { build, command: 'sleep 999', volumes: ['./site:/site'] },
      off: { image: BUSYBOX, profiles: ['off'], secrets: ['unused'] },
    },
    secrets: { unused: { file: 'site/unused.txt' } },
  };
  const project = Project.with({
    files: {
      'compose.yml': compose,
      'recipes/Dockerfile': `FROM ${BUSYBOX}\n`,
      'app/.dockerignore': 'private\n',
      'app/private/notes': 'mine',
      'app/.env.production': 'LIVE=1\n',
      'app/.env.example': 'LIVE=\n',
      'site/unused.txt': 'secret',
      'site/tls.key': pem(),
      'site/signing.pem': pem(),
    },
  });
  const create = (...args) =>
    project.json(['bundle', 'create', 'task.md', '--sign', 'site/signing.pem', '-o', ...args]);
  await create('site/first.tar');
  expect(await create('second.tar')).toMatchObject({
    variables: ['SITE_TLS_KEY', 'LIVE'],
    stderr: expect.stringContaining('first.tar is a bundle'),
  });
  expect((await must(['tar', '-tf', project.path('second.tar')])).match(/(?<=^files\/).*/gm).sort()).toEqual([
    'app/.dockerignore',
    'app/.env.example',
    'compose.yml',
    'recipes/Dockerfile',
    'site',
    'task.md',
    'tests/a.txt',
  ]);
  await project.run([]);
  expectFailure(await create('third.tar', '--run', 'latest'), 2, 'got the signing key');
  const unsigned = await project.belljar(['bundle', 'create', 'task.md', '--run', 'latest', '-o', 'third.tar']);
  expect(unsigned.stderr).toMatch(/site\/tls.key, BUT the run \S+ holds a copy/);
});

test.skipIf(!canStartEngine || process.arch !== 'x64')(
  "for another platform it packs that one's executable and images, or fails",
  async () => {
    await using engine = await emptyEngine();
    const program = [...engine.onHost, join(ROOT, 'dist/belljar')];
    // Only the header of an executable is looked at.
    const files = { arm: Buffer.from(`7f454c46${'00'.repeat(14)}b700`, 'hex'), 'empty.tar': Buffer.alloc(1024) };
    const project = Project.with({ image: 'registry.test/agent', files, options: { program, env: engine.env } });
    const create = (...args) =>
      project.belljar(['bundle', 'create', 'task.md', '--platform', 'linux/arm64', '-o', 'b.tar', ...args]);
    expectFailure(await create(), 2, 'belljar-linux-arm64', '--executable');
    await project.docker('import', project.path('empty.tar'), 'registry.test/agent');
    expectFailure(await create('--executable', 'arm'), 3, 'is for linux/amd64, and none for linux/arm64');
    const layer = `sha256:${createHash('sha256').update(files['empty.tar']).digest('hex')}`;
    project.write({
      'config.json': { os: 'linux', architecture: 'arm64', config: {}, rootfs: { type: 'layers', diff_ids: [layer] } },
      'manifest.json': [{ Config: 'config.json', Layers: ['empty.tar'], RepoTags: ['registry.test/agent:latest'] }],
    });
    await must(['sh', '-c', 'tar -c config.json manifest.json empty.tar | docker load'], {
      cwd: project.folder,
      env: engine.env,
    });
    expect(await create('--executable', 'arm')).toMatchObject({ status: 0 });
    for (const action of ['check', 'load'])
      expectFailure(
        await project.belljar(['bundle', action, 'b.tar']),
        2,
        'is for linux/arm64, and this is linux/amd64',
      );
  },
);

test('--offline lists all that is missing before it starts anything', async () => {
  const project = Project.with({
    image: 'registry.test/agent',
    services: { db: { image: 'registry.test/db' }, app: { build: '.' }, here: { image: DEBIAN } },
    files: { Dockerfile: `FROM ${BUSYBOX}` },
  });
  const refused = await project.belljar(['run', 'task.md', '--offline']);
  expectFailure(
    refused,
    2,
    'registry.test/agent',
    'registry.test/db',
    'that "app" builds',
    'the public API is refused',
  );
  expect(refused.stderr).not.toMatch(/pulling|building|belljar-agent/);
  expect(project.ids()).toEqual([]);
});

test('a local server gets no key, caching or thinking, and doctor tries it', async () => {
  using api = loopbackApi(({ model, messages }) =>
    streamed(model === 'able' && messages.length === 1 ? bash('true') : says('Hi.')),
  );
  const project = Project.with({ model: 'able' });
  const url = ['--base-url', `${api.env.ANTHROPIC_BASE_URL}/v1/`];
  expect(await project.json(['run', 'task.md', ...url])).toMatchObject({ steps: 1 });
  const [{ url: path, headers, body }] = api.requests;
  expect([new URL(path).pathname, headers['x-api-key'], body.max_tokens]).toEqual(['/v1/messages', undefined, 4096]);
  expect(Object.keys(body).sort()).toEqual(['max_tokens', 'messages', 'model', 'stream', 'system', 'tools']);
  expect(body.tools.map(({ name }) => name)).toContain('bash');
  expect(body.tools.every((tool) => tool.input_schema && !tool.type)).toBe(true);

  const model = async (...args) =>
    (await project.json(['doctor', ...args])).checks.find(({ name }) => name === 'model');
  expect(await model('task.md', ...url)).toMatchObject({ state: 'ok', detail: expect.stringContaining('calls tools') });
  expect(await model('--model', 'chatty', ...url)).toMatchObject({ state: 'warning' });
  expect(await model('--base-url', 'http://127.0.0.1:1')).toMatchObject({ state: 'broken' });
  expect(await model()).toBeUndefined();
});
