import { expect, test } from 'bun:test';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { PLACEHOLDER_KEY } from '../../../src/secrets/api-keys.ts';
import { bash, KEY, loopbackApi, says, streamed } from '../../support/api.ts';
import { BUSYBOX, expectFailure, must, Project, webService } from '../../support/belljar.ts';
import { filesUnder } from '../../support/files.ts';

const CANARY = 'canary-that-is-no-secret';

function commandLines() {
  const read = (pid) => Promise.try(() => readFileSync(`/proc/${pid}/cmdline`, 'latin1')).catch(() => '');
  return Promise.all(readdirSync('/proc').filter(Number).map(read));
}

test('the key reaches the API, and no container, engine metadata, command line or run folder', async () => {
  const environment = {
    ANTHROPIC_API_KEY: null,
    IN_URL: 'x-${ANTHROPIC_API_KEY}',
    ALIAS: '${OTHER_NAME}',
    CANARY: '${CANARY}',
  };
  const app = webService('hi', {
    environment,
    env_file: '.env',
    volumes: ['.:/project'],
    labels: { key: '${ANTHROPIC_API_KEY}' },
  });
  const project = Project.with({
    services: { app },
    files: { '.env': `ANTHROPIC_API_KEY=${KEY}\nCOPY=${KEY}\n`, 'tests/c': CANARY },
  });
  const seen = {};
  using api = loopbackApi(async (_body, number) => {
    if (number === 0) return streamed(bash('env; cat /proc/*/environ c'));
    const ids = (await project.docker('ps', '-q', '--filter', `label=belljar.run=${project.ids()[0]}`)).split('\n');
    seen.metadata = await project.docker('inspect', ...ids);
    seen.files = await must([
      'sh',
      '-c',
      `for id in ${ids.join(' ')}; do docker export $id; docker cp $id:/project -; docker cp $id:/workspace -; done 2>/dev/null | grep -aoE '${KEY}|${CANARY}|belljar-placeholder-key'`,
    ]);
    seen.commands = (await commandLines()).join();
    return streamed(says(`A careless server echoes ${KEY}`));
  });
  const run = await project.run(null, [], { ...api.env, OTHER_NAME: KEY, CANARY });
  expect(run).toMatchObject({ outcome: 'unverified', model: { source: 'live' } });
  expect(api.requests[0].headers['x-api-key']).toBe(KEY);
  expect(api.requests[0].headers.authorization).toBeUndefined();

  seen.store = filesUnder(project.path('.belljar'))
    .map((file) => readFileSync(file, 'latin1'))
    .join();
  for (const place of ['metadata', 'files', 'store']) {
    expect([place, seen[place].includes(CANARY), seen[place].includes('belljar-placeholder-key')]).toEqual([
      place,
      true,
      true,
    ]);
  }
  expect(seen.commands.includes([...project.program, 'run', 'task.md'].join('\0'))).toBe(true);
  expect(Object.keys(seen).filter((place) => seen[place].includes(KEY))).toEqual([]);
});

test.each([
  ['the workspace', { files: { 'tests/notes': `key: ${KEY}` } }, 'tests/notes holds your API key'],
  [
    'a build',
    { files: { '.env': `X=${KEY}`, Dockerfile: `FROM ${BUSYBOX}\nCOPY . /` }, services: { app: { build: '.' } } },
    '.dockerignore',
  ],
])('a key that would be copied into %s is refused', async (_where, setup, message) => {
  using api = loopbackApi(() => streamed(says('Done.')));
  const project = Project.with(setup);
  expectFailure(await project.belljar(['run', 'task.md'], api.env), 2, message);
  expect(await project.belljar(['run', 'task.md'], { ...api.env, ANTHROPIC_API_KEY: `${KEY}-another` })).toMatchObject({
    status: 0,
  });
});

test('a key in the .env of the current folder is not used', async () => {
  const project = Project.with({ files: { '.env': `ANTHROPIC_API_KEY=${KEY}` } });
  using api = loopbackApi(() => streamed(says('Done.')));
  await project.run(null, [], { ANTHROPIC_BASE_URL: api.env.ANTHROPIC_BASE_URL });
  expect(api.requests.map(({ headers }) => headers['x-api-key'])).toStrictEqual([undefined]);
});

test("other providers' keys reach no container and no record, from the shell, env files or a secret", async () => {
  const [openai, gemini, groq] = [1, 2, 3].map((number) => `${KEY}-${number}`);
  const environment = { OPENAI_API_KEY: null, ALIAS: 'x-${GEMINI_API_KEY}', CANARY: null };
  const app = webService('$$(env; cat /run/secrets/*)', { environment, secrets: ['groq_api_key'] });
  const project = Project.with({
    files: {
      'compose.yml': { services: { app }, secrets: { groq_api_key: { file: 'groq' } } },
      '.env': `GEMINI_API_KEY=${gemini}`,
      groq,
      'tests/.env.local': `XAI_API_KEY=${KEY}-4\nA=1\n`,
    },
  });
  const env = { OPENAI_API_KEY: openai, CANARY };
  const { outputs } = await project.run(
    ['wget -qO- http://app | grep -E "KEY|ALIAS|CANARY|^belljar" | sort', 'cat .env.local'],
    [],
    env,
  );
  expect(outputs[1]).toBe(`XAI_API_KEY=${PLACEHOLDER_KEY}\nA=1\n`);
  expect(outputs[0]).toBe(
    `ALIAS=x-${PLACEHOLDER_KEY}\nCANARY=${CANARY}\nOPENAI_API_KEY=${PLACEHOLDER_KEY}\n${PLACEHOLDER_KEY}\n`,
  );
  expect(await project.json(['replay', 'latest', '--recorded'])).toMatchObject({ same: true });
  expect(filesUnder(project.path('.belljar')).filter((file) => readFileSync(file).includes(KEY))).toEqual([]);
});

test('--secrets reads a file as Compose did, for a replay and for a redacted export', async () => {
  const project = Project.with({
    image: undefined,
    services: { agent: { image: BUSYBOX, environment: { DB_PASSWORD: null } } },
    files: { '.env': `PART=part\n${String.raw`DB_PASSWORD="a\"b\\c#$PART" # note`}\n`, other: 'DB_PASSWORD=other' },
  });
  const run = await project.run(['env | sed -n s,^DB_PASSWORD=,,p']);
  expect(run.outputs).toEqual(['a"b\\c#part\n']);
  const replaying = (file) => project.json(['replay', run.id, '--recorded', '--secrets', file]);
  expect([await replaying('.env'), await replaying('other')]).toMatchObject([{ same: true }, { same: false }]);

  rmSync(project.path('task.md'));
  const exported = (file) => project.belljar(['export', run.id, '--format', 'atif', '--redact', '--secrets', file]);
  expect((await exported('other')).stdout).toContain('c#part');
  expect(await exported('.env')).toMatchObject({ status: 0, stdout: expect.not.stringContaining('c#') });
});
