import { expect, test } from 'bun:test';
import { readFileSync, writeFileSync } from 'node:fs';
import { readRun } from '../../../src/transcript/run.ts';
import { writeRun } from '../../support/transcript.ts';

const outputOf = (at) => `step ${at} €\n${'x'.repeat(50_000)}`;
const spoiled = (bytes) =>
  Buffer.from(bytes).fill(0xff, bytes.indexOf('step 190') + 20, bytes.indexOf('step 190') + 21);

test.each([
  ['as it was written', (bytes) => bytes, 0, true],
  ['as UTF-16', (bytes) => Buffer.from(`\uFEFF${bytes}`, 'utf16le'), 0, false],
  ['with a byte that is not UTF-8', spoiled, 1, false],
])('a transcript too large to keep in memory is read whole, %s', async (_name, save, problems, staysInFile) => {
  const file = writeRun(Array.from({ length: 200 }, (_, at) => ({ command: 'cat', output: outputOf(at) })));
  writeFileSync(file, save(readFileSync(file)));
  const run = await readRun(file);
  expect(run.problems).toHaveLength(problems);
  expect(run.steps.filter(({ result }, at) => result.output !== outputOf(at))).toHaveLength(problems);
  expect('get' in Object.getOwnPropertyDescriptor(run.steps.at(-1).result, 'output')).toBe(staysInFile);
});
