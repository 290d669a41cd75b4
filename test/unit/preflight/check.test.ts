import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { checkProject } from '../../../src/preflight/check.ts';
import { task } from '../../support/belljar.ts';
import { folder } from '../../support/files.ts';

function check(compose, { files, runtime, ...settings } = {}) {
  const root = folder({ 'compose.yml': compose, 'task.md': task(settings), ...files });
  return checkProject(join(root, 'task.md'), {}, { runtime, store: join(root, '.belljar') });
}
const lines = (changes, pattern) =>
  changes
    .map(({ service, attribute, reason }) => `${service}.${attribute}: ${reason}`)
    .filter((line) => pattern.test(line));
const image = 'registry.test/app';

test('a service with a port and no health check is a warning, and no other is', async () => {
  const healthcheck = { test: 'true' };
  const services = {
    published: { image, ports: ['3000:80'] },
    exposed: { image, expose: [5432] },
    disabled: { image, expose: [1], healthcheck: { disable: true } },
    none: { image, expose: [2], healthcheck: { test: ['NONE'] } },
    checked: { image, expose: [3], healthcheck },
    worker: { image, depends_on: { job: { condition: 'service_completed_successfully' } } },
    job: { image, expose: [4] },
    pod: { image, expose: [5] },
    guest: { image, network_mode: 'service:pod', healthcheck },
    agent: { image, expose: [6] },
  };
  const { warnings } = await check({ services });
  expect(warnings.map((warning) => warning.split(' and no health check')[0])).toEqual([
    'disabled has port 1',
    'exposed has port 5432',
    'none has port 2',
    'published has port 80',
  ]);
});

test('a bind overlaps the workspace only where the agent gets some of its files', async () => {
  const files = { 'w/app/a.js': '', 'w/app/a.test.js': '', 'w/tests/b.js': '', 'other/c': '' };
  const overlapping = async (only) => {
    const volumes = ['.:/a', './w:/b', './w/app:/c', './other:/d'];
    const { changes } = await check({ services: { app: { image, volumes } } }, { files, workspace: 'w', only });
    return lines(changes, /will not see the agent's edits/).map((line) => line.split(' ')[1]);
  };
  expect(await overlapping(undefined)).toEqual(['.', 'w/app']);
  expect(await overlapping(['tests'])).toEqual(['.']);
  expect(await overlapping(['**/*.test.js'])).toEqual(['.', 'w/app']);
});

test('each API key that gets a placeholder is listed, and never shown', async () => {
  const [key, other] = ['made-up-4711-0815-2342', 'made-up-1234-5678-9012'];
  const app = {
    image,
    environment: { OPENAI_API_KEY: key, URL: `http://llm.test/?key=${key}`, PLAIN: 'plain' },
    command: ['serve', key],
    secrets: ['gemini_api_key', 'password'],
    volumes: ['./app:/app'],
  };
  const secrets = { gemini_api_key: { file: 'gemini' }, password: { file: 'password' } };
  const files = {
    gemini: other,
    password: 'hunter2',
    'app/.env.local': `GROQ_API_KEY=${other}`,
    'w/.env.test': `XAI_API_KEY=${key}`,
  };
  const checked = await check({ services: { app }, secrets }, { files, workspace: 'w' });
  expect(lines(checked.changes, /placeholder/).map((line) => line.split(' gets ')[0])).toEqual([
    'app.environment: OPENAI_API_KEY',
    'app.environment: URL',
    'app.command: an argument',
    'app.volumes: the key in app/.env.local',
    'app.secrets: the key in gemini',
    'null.workspace: the key in w/.env.test',
  ]);
  expect(JSON.stringify(checked)).not.toContain('made-up');
});

test("an agent's service with no image takes the default one, and any other service still needs its own", async () => {
  const agent = { environment: { A: 'b' } };
  const secrets = { s: { environment: 'S' } };
  const { compose } = await check({ services: { agent, app: { image, secrets: ['s'] } }, secrets });
  expect(compose.services.agent).toMatchObject({ ...agent, image: 'belljar-agent:1' });
  const included = await check({ include: ['more.yml'] }, { files: { 'more.yml': { services: { agent } } }, image });
  expect(included.compose.services.agent).toMatchObject({ ...agent, image });
  expect(await check({ services: { agent, app: agent } }).catch(String)).toContain('"app" has neither an image');
});

test('a build context that does not exist is a warning, wherever it would lie', async () => {
  const { warnings, refusals } = await check({
    services: { a: { build: 'gone' }, b: { build: '../gone' }, c: { build: '..' } },
  });
  expect(warnings).toEqual([
    'a cannot be built, as gone does not exist.',
    'b cannot be built, as ../gone does not exist.',
  ]);
  expect(refusals).toMatchObject([{ service: 'c', attribute: 'build' }]);
});

test('a pod refuses an image mount, and a shared subpath of the agent, by name', async () => {
  const services = {
    app: { image, volumes: [{ type: 'image', source: image, target: '/data' }, 'data:/v'] },
    agent: { image, volumes: [{ type: 'volume', source: 'data', target: '/part', volume: { subpath: 'part' } }] },
  };
  expect((await check({ services, volumes: { data: {} } })).refusals).toEqual([]);
  expect(lines((await check({ services, volumes: { data: {} } }, { runtime: 'kubernetes' })).refusals, /./)).toEqual([
    'agent.volumes: the container for the check cannot have the subpath at /part',
    'app.volumes: a pod cannot have the image mount at /data',
  ]);
});
