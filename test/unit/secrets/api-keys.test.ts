import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { restore, withhold } from '../../../src/bundle/secrets.ts';
import { refuseApiKeyInBuilds } from '../../../src/compose/contexts.ts';
import { apiKeysInEnvFile } from '../../../src/compose/env-file.ts';
import { resolveProject } from '../../../src/compose/resolve.ts';
import { ApiKeys, apiKeysAmong, isApiKeyName, PLACEHOLDER_KEY } from '../../../src/secrets/api-keys.ts';
import { folder } from '../../support/files.ts';

const made = (number) => `made-up-0123456789-${number}`;
const resolved = (files) => resolveProject({}, folder(files), 'agent', new ApiKeys([]));

test("a provider's key is known by its name, and an app's own secret is not taken for one", () => {
  const keys = [
    'OPENAI_API_KEY',
    'GEMINI_API_KEY',
    'GOOGLE_API_KEY',
    'AZURE_OPENAI_API_KEY',
    'VITE_OPENAI_KEY',
    'openai-api-key',
  ];
  const others = [
    'API_KEY',
    'OPENAI_BASE_URL',
    'OPENAI_API_KEY_FILE',
    'OPENAI_MAX_TOKENS',
    'GOOGLE_MAPS_API_KEY',
    'TACO_API_KEY',
  ];
  expect([...keys, ...others].filter(isApiKeyName)).toEqual(keys);
});

test('keys in the Compose file, its env files and its secrets become the placeholder, under any name', async () => {
  const environment = {
    OPENAI_API_KEY: null,
    IN_URL: 'https://example.test/?key=${GEMINI_API_KEY}',
    MISTRAL_API_KEY: made(3),
    MODEL_SECRET: `sk-proj-${'a1'.repeat(20)}`,
    GROQ_API_KEY: 'dummy',
    XAI_API_KEY: null,
    API_KEY: made(5),
  };
  const { config, variables, apiKeys } = await resolved({
    'compose.yml': {
      services: { app: { image: 'a', environment, command: ['--key', made(3)], secrets: ['a', 'openrouter-api-key'] } },
      secrets: { a: { environment: 'OPENAI_API_KEY' }, 'openrouter-api-key': { file: 'secret' } },
    },
    '.env': `OPENAI_API_KEY="${made(1)}" # mine\nexport GEMINI_API_KEY=${made(2)}\n`,
    secret: `${made(4)}\n`,
  });
  expect(config.services.app).toMatchObject({
    command: ['--key', PLACEHOLDER_KEY],
    environment: {
      ...environment,
      OPENAI_API_KEY: PLACEHOLDER_KEY,
      IN_URL: `https://example.test/?key=${PLACEHOLDER_KEY}`,
      MISTRAL_API_KEY: PLACEHOLDER_KEY,
      MODEL_SECRET: PLACEHOLDER_KEY,
    },
  });
  expect(variables).toEqual({ OPENAI_API_KEY: PLACEHOLDER_KEY });
  expect([4, 5].map((number) => apiKeys.foundIn(made(number)))).toEqual([true, false]);
});

test('a key in an env file is found on a line that no longer counts', () => {
  const shaped = `sk-proj-${'a1'.repeat(20)}`;
  const text = `# OPENAI_API_KEY=${made(1)}\rXAI_API_KEY="${made(2)}"\nXAI_API_KEY=\nA=1 # was ${shaped}\n`;
  expect(new Set(apiKeysInEnvFile(Buffer.from(text)))).toEqual(new Set([made(1), made(2), shaped]));
});

test("a template's stand-in is not searched for, since manuals quote it", () => {
  const standIns = [
    'sk-your-openai-api-key-here',
    'sk-ant-api03-xxxxxxxxxx',
    '<insert key>',
    'sk-no-key-required',
    'test-api-key',
  ];
  expect(apiKeysAmong([...standIns, PLACEHOLDER_KEY, made(1)].map((value) => ['OPENAI_API_KEY', value]))).toEqual([
    made(1),
  ]);
});

test.each([
  [{ context: '.' }, 'could copy it into an image'],
  [{ context: 'app', secrets: ['openai_key'] }, "Take it out of the build's secrets"],
])('the build %j does not get a secret that is a key', async (build, message) => {
  const building = async (secret) => {
    const services = { app: { build, secrets: ['openai_key'] } };
    const project = await resolved({ 'compose.yml': { services, secrets: { openai_key: { file: 's' } } }, s: secret });
    return refuseApiKeyInBuilds(project, project.config);
  };
  await expect(building(made(1))).rejects.toThrow(message);
  expect(await building('dummy')).toBeUndefined();
});

test('a bundle asks for no key, and writes the placeholder where one was', () => {
  const root = folder({ '.env': `OPENAI_API_KEY=${made(1)}\nA=1\n`, s: made(2), room: 'A=2' });
  const withheld = withhold([
    { path: '.env', file: join(root, '.env') },
    { path: 's', file: join(root, 's'), secret: 'gemini_api_key' },
  ]);
  expect([...restore(withheld, join(root, 'room')).values()].map(String)).toEqual([
    `OPENAI_API_KEY=${PLACEHOLDER_KEY}\nA=2\n`,
    PLACEHOLDER_KEY,
  ]);
});
