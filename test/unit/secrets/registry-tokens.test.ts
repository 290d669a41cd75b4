import { expect, test } from 'bun:test';
import { hideRegistryTokens } from '../../../src/secrets/registry-tokens.ts';

const hidden = (name, text) => String(hideRegistryTokens(name, Buffer.from(text)));
const variable = (text) => `\${${text}}`;

test.each([
  ['.npmrc', '//npm.test/:_authToken=SECRET\r\nfund=false\r\n'],
  ['.npmrc', '; //npm.test/:_authToken = "SECRET"'],
  ['.npmrc', '_auth=SECRET\n//npm.test/:_password=SECRET\n'],
  ['.npmrc', 'registry=https://SECRET@npm.test/'],
  ['.yarnrc', '"//npm.test/:_authToken" "SECRET"'],
  ['.yarnrc.yml', "npmScopes: { acme: { npmAuthToken: SECRET, npmAuthIdent: 'SECRET' } }"],
  ['bunfig.toml', 'acme = { token = "SECRET", url = "https://npm.test/" }'],
])('%s loses its credentials, and nothing else: %j', (name, text) => {
  for (const secret of ['me:bWFkZS11cA==', variable('TOKEN:-made-up')])
    expect(hidden(name, text.replaceAll('SECRET', secret))).toBe(text.replaceAll('SECRET', 'hidden'));
  const withVariable = text.replaceAll('SECRET', variable('NPM_TOKEN'));
  expect(hidden(name, withVariable)).toBe(withVariable);
});

test('other files stay as they are', () => {
  expect(hidden('README.md', '_authToken=example')).toBe('_authToken=example');
});
