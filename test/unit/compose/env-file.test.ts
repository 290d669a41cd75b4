import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as fc from 'fast-check';
import { compose } from '../../../src/compose/cli.ts';
import { unescapeDollars } from '../../../src/compose/config.ts';
import { parseEnvFile, readEnvFile, valuesOf, writeValue } from '../../../src/compose/env-file.ts';
import { ApiKeys } from '../../../src/secrets/api-keys.ts';
import { CORPUS, filesUnder, folder, hasCorpus } from '../../support/files.ts';

const SHELL = { SET: 'from shell', EMPTY: '' };

/** What real Compose makes of an env file, or undefined if it rejects it. */
async function byCompose(text) {
  const cwd = folder({ 'compose.yml': { services: { a: { image: 'a', env_file: 'vars' } } }, vars: text });
  const { status, stdout } = await compose(['-p', 'a', 'config', '--format', 'json'], { cwd, env: SHELL });
  if (status !== 0) return undefined;
  // Compose takes a line that starts with "=" for a variable with no name.
  const { '': _, ...environment } = JSON.parse(stdout).services.a.environment ?? {};
  return Object.fromEntries(Object.entries(environment).map(([name, value]) => [name, unescapeDollars(value)]));
}

function byBelljar(text) {
  const { variables, problems } = parseEnvFile(text, { ...new ApiKeys().childEnvironment(), ...SHELL });
  return problems.length > 0 ? undefined : valuesOf(variables);
}

test('escapes, comments and variables mean what they mean to Compose', async () => {
  const lines = [
    [String.raw`"a\"b\\c#d\n\t\$SET\x\0101"`, 'a"b\\c#d\n\t$SET\\xA'],
    [String.raw`'a\n\'$SET' # why`, "a\\n'$SET"],
    ['pa#ss\\n # why', 'pa#ss\\n'],
    ['`a`', '`a`'],
    ['"two\nlines"', 'two\nlines'],
    ['$SET, ${V3} and $$5 $ 6$UNSET', 'from shell, `a` and $5 $ 6'],
    ['${EMPTY-a}|${EMPTY:-b${UNSET:-c}}|${SET:+d}|${UNSET+e}', '|bc|d|'],
  ];
  const text = `\uFEFF# first\r\n${lines.map(([written], at) => `V${at}=${written}\r\n`).join('')}export A.b : c\nSET\nUNSET\n`;
  const meant = { ...Object.fromEntries(lines.map(([, value], at) => [`V${at}`, value])), 'A.b': 'c', SET: SHELL.SET };
  expect([byBelljar(text), await byCompose(text)]).toEqual([meant, meant]);
});

test.each([
  ['A=1\nB="open\n', 'vars:2: the quote in B is never closed'],
  ['A=1\n\nmy secret\n', 'vars:3: this is not a line of NAME=VALUE'],
  ['A=${UNSET:?}\n', 'vars:1: in A, the variable UNSET has no value'],
  ['A=a${!\n', 'vars:1: in A, "${" starts no variable'],
])('%j is refused, as it is by Compose', async (text, message) => {
  expect(() => readEnvFile(join(folder({ vars: text }), 'vars'), 'env file', {})).toThrow(message);
  expect(await byCompose(text)).toBeUndefined();
});

test('generated values are read as Compose reads them, and any value can be written', async () => {
  const pieces = [
    'a',
    'n',
    '0',
    '1',
    'é',
    ' ',
    '\t',
    '#',
    '\\',
    '"',
    "'",
    '$',
    '=',
    '{',
    '}',
    '$SET',
    '${SET}',
    '${NO:-',
    '\n',
  ];
  const text = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 8 });
  const texts = [...(await fc.sample(text, { numRuns: 1500, seed: 1 }))];
  const isOneVariable = (written) => Object.keys(byBelljar(`V=${written}\n`) ?? {}).join() === 'V';
  const written = texts.flatMap((text) => [text, `"${text}"`, `'${text}'`]).filter(isOneVariable);
  const fileOf = (values) => values.map((value, at) => `V${at}=${value}\n`).join('');
  expect(written.length).toBeGreaterThan(3000);
  const read = byBelljar(fileOf(written));
  expect(Object.keys(read ?? {})).toHaveLength(written.length);
  expect(read).toEqual(await byCompose(fileOf(written)));
  expect(await byCompose(fileOf(texts.map(writeValue)))).toEqual(
    Object.fromEntries(texts.map((text, at) => [`V${at}`, text])),
  );
});

test.skipIf(!hasCorpus)("real projects' env files are read as Compose reads them", async () => {
  const files = filesUnder(join(CORPUS, 'compose')).filter((file) => basename(file).includes('.env'));
  expect(files.length).toBeGreaterThan(20);
  for (const file of files) {
    const text = readFileSync(file, 'utf8');
    expect([file, byBelljar(text)]).toEqual([file, await byCompose(text)]);
  }
});
