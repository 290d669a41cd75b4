import { expect, test } from 'bun:test';
import { BUSYBOX, DEBIAN, healthcheck, Project, webService } from '../../support/belljar.ts';

const POSTGRES = 'belljar-test-postgres:1';

test('a built app, PostgreSQL, a migration job, a writable bind mount and two networks', async () => {
  const serve =
    'PATH=$$(echo /usr/lib/postgresql/*/bin):$$PATH; initdb -N -A trust /tmp/db && echo "host all all all trust" >> /tmp/db/pg_hba.conf && exec postgres -D /tmp/db -h "*" -k /tmp';
  const client = { environment: { PGHOST: 'database', PGUSER: 'postgres' }, networks: ['back'] };
  const services = {
    db: {
      image: POSTGRES,
      user: 'postgres',
      container_name: 'database',
      restart: 'always',
      command: ['sh', '-c', serve],
      networks: ['back'],
      healthcheck: healthcheck('pg_isready -h 127.0.0.1'),
    },
    migrate: {
      ...client,
      image: POSTGRES,
      command: 'psql -v ON_ERROR_STOP=1 -f /schema.sql',
      volumes: ['./schema.sql:/schema.sql:ro'],
      depends_on: { db: { condition: 'service_healthy' } },
    },
    app: {
      ...client,
      build: 'app',
      user: 'nobody',
      networks: ['back', 'front'],
      ports: ['8080:8000'],
      volumes: ['./uploads:/uploads'],
      depends_on: { migrate: { condition: 'service_completed_successfully' } },
      healthcheck: healthcheck('curl -f localhost:8000'),
    },
    agent: { image: DEBIAN, networks: ['front'] },
  };
  const files = {
    'compose.yml': { services, networks: { front: {}, back: {} } },
    'schema.sql': "create table notes (text text); insert into notes values ('migrated');",
    'app/Dockerfile': `FROM ${POSTGRES}\nCMD psql -Atc 'select * from notes' >> /uploads/notes && exec python3 -m http.server -d /uploads\n`,
    'uploads/notes': 'uploaded\n',
  };
  const project = Project.with({ image: undefined, files, verify: 'curl -s localhost:8080/notes | grep migrated' });
  const run = await project.run(
    ['curl -s localhost:8080/notes', 'getent hosts app >/dev/null; echo $?; getent hosts db; echo $?'],
    ['--repeat', '2'],
  );
  expect(run).toMatchObject({ outcome: 'passed', outputs: ['uploaded\nmigrated\n', '0\n2\n'] });
  expect(run.stderr.match(/building app/g)).toHaveLength(1);
  expect(project.read('uploads/notes')).toBe('uploaded\n');
  expect((await project.belljar(['show', run.id, '--logs', 'migrate'])).stdout).toBe('CREATE TABLE\nINSERT 0 1\n');
  expect(await project.leftovers()).toEqual([]);
});

test("an app that serves the workspace sees the agent's fix, and verify passes through localhost", async () => {
  const app = { ...webService(), command: 'httpd -f -h /site', volumes: ['./tests:/site:ro'], ports: ['80:80'] };
  const project = Project.with({
    services: { app },
    files: { 'tests/index.html': 'broken' },
    verify: 'wget -qO- http://localhost | grep mended',
  });
  const run = await project.run([{ say: 'Looks fine.' }, 'echo mended > index.html']);
  expect(run.verdicts.map(({ passed }) => passed)).toEqual([false, true]);
});

test('namespaces, volumes_from, secrets, configs, profiles, env files and the override file keep working', async () => {
  const idle = { image: BUSYBOX, command: 'sleep 999' };
  const real = `belljar-test-real-${crypto.randomUUID()}`;
  const page = 'cat /run/secrets/a /run/secrets/b /etc/c /d /shared/e; echo $$FROM_OVERRIDE $$FROM_ENV_FILE';
  const compose = {
    services: {
      lonely: {
        image: BUSYBOX,
        network_mode: 'none',
        command: 'sh -c "ls /sys/class/net > /shared/e"',
        volumes: ['data:/shared'],
      },
      pod: { ...idle, ports: ['3000:80'] },
      side: webService(`$$(${page})`, {
        network_mode: 'service:pod',
        volumes_from: ['lonely'],
        depends_on: { lonely: { condition: 'service_completed_successfully' } },
        secrets: ['a', 'b'],
        configs: [{ source: 'c', target: '/etc/c' }, 'd'],
        environment: { FROM_ENV_FILE: '${VALUE}' },
        profiles: ['extra'],
      }),
      unwanted: { ...idle, privileged: true },
    },
    volumes: { data: { external: true, name: real } },
    secrets: { a: { file: 'a' }, b: { environment: 'B' } },
    configs: { c: { file: 'c' }, d: { content: 'D$$' } },
  };
  const files = {
    'compose.yml': compose,
    'compose.override.yml': { services: { side: { environment: { FROM_OVERRIDE: 'over' } } } },
    a: 'A',
    c: 'C',
    'my.env': 'VALUE=value\nB=B',
  };
  const project = Project.with({ files, envFile: 'my.env', profiles: ['extra'] });
  const inReal = (line) =>
    project.docker('run', '--rm', '--pull=never', '--network=none', '-v', `${real}:/v`, BUSYBOX, 'sh', '-c', line);
  await inReal('echo mine > /v/e');
  await using _volume = { [Symbol.asyncDispose]: () => project.docker('volume', 'rm', '--force', real) };
  const run = await project.run(['wget -qO- localhost:3000', 'wget -qO- side.test'], ['--services', 'side']);
  expect(run.outputs).toEqual(['ABCD$lo\nover value\n', 'ABCD$lo\nover value\n']);
  expect(await inReal('cat /v/e')).toBe('mine');
});

test('containers get limits on memory and processes', async () => {
  const project = Project.with({ services: { app: webService() } });
  const running = await project.startRun(['sleep 100']);
  expect(
    await project.docker(
      'inspect',
      '--format',
      '{{.HostConfig.Memory}} {{.HostConfig.PidsLimit}}',
      `belljar-${running.id}-app-1`,
    ),
  ).toBe(`${2 ** 32} 4096`);
  running.child.kill('SIGINT');
  await running.done;
});

test("a single file under another mount is the service's own: not shared with the agent, and not blocked by read-only", async () => {
  const volumes = ['./tests:/app', './.env:/app/.env:ro', './conf:/conf:ro', './local.ini:/conf/local.ini:ro'];
  const files = { '.env': 'DB_PASSWORD=private', 'conf/local.ini': 'default', 'local.ini': 'local' };
  const project = Project.with({
    services: { app: webService('$$(wc -c < /app/.env) $$(cat /conf/local.ini)', { volumes }) },
    files,
  });
  expect((await project.run(['wget -qO- app; cat .env'])).outputs).toEqual(['19 local\n']);
  expect(await project.belljar(['show', 'latest', '--patch'])).toMatchObject({ status: 0, stdout: '' });
  expect(await project.leftovers()).toEqual([]);
});

test('a service that fails during the run is named', async () => {
  const late = {
    image: BUSYBOX,
    command: 'sh -c "until [ -e /w/go ]; do sleep 0.1; done; exit 7"',
    volumes: ['./tests:/w'],
  };
  const run = await Project.with({ services: { late } }).run(['touch go; sleep 2']);
  expect(run.failedServices).toEqual([{ service: 'late', failure: 'exited with status 7' }]);
});

test("an agent's image that would copy the project's own files in is refused", async () => {
  const project = Project.with({
    image: undefined,
    services: { agent: { build: '.' } },
    files: { Dockerfile: `FROM ${BUSYBOX}\nCOPY . /src\n` },
  });
  expect(await project.run([]).catch(String)).toMatch(
    /\(2\).*Add \.belljar, task\.md, compose\.yml, script\.yml to .*\.dockerignore/s,
  );
  project.write({ '.dockerignore': '.belljar\n*.md\n*.yml\n' });
  expect((await project.run(['ls /src'])).outputs).toEqual(['Dockerfile\ntests\n']);
});

test.concurrent("a config's own content reaches a service that nothing waits for", async () => {
  const app = webService('$$(cat /motto)', { configs: ['motto'] });
  const project = Project.with({
    files: { 'compose.yml': { services: { app }, configs: { motto: { content: 'hi' } } } },
  });
  expect((await project.run(['wget -qO- app'])).outputs).toEqual(['hi\n']);
});
