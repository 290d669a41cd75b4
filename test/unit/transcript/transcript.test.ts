import { expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import { schemas } from '../../../scripts/schemas.ts';
import { InputError } from '../../../src/lib/errors.ts';
import { sha256 } from '../../../src/lib/hash.ts';
import { Blobs } from '../../../src/transcript/blobs.ts';
import { checkIntegrity } from '../../../src/transcript/integrity.ts';
import { readEntries } from '../../../src/transcript/reader.ts';
import { readRun } from '../../../src/transcript/run.ts';
import { readTree } from '../../../src/transcript/tree.ts';
import { filesUnder, folder, ROOT } from '../../support/files.ts';
import { openTranscript, writeRun } from '../../support/transcript.ts';

const STEPS = [
  'ls',
  { command: 'cat', output: 'a\u2028b €', files: { f: 'new' } },
  { command: 'big', output: 'x'.repeat(100_000) },
];

function sample() {
  const file = writeRun(STEPS, { files: { f: 'old' } });
  const text = fs.readFileSync(file, 'utf8');
  const rewritten = (content) => {
    fs.writeFileSync(file, content);
    return file;
  };
  return { file, text, lines: text.split(/(?<=\n)/), rewritten };
}

test('long text goes to a blob and comes back whole', async () => {
  const { file, text } = sample();
  expect(text.length).toBeLessThan(10_000);
  expect((await readRun(file)).steps.map(({ result }) => result.output)).toEqual([
    '',
    STEPS[1].output,
    STEPS[2].output,
  ]);
});

test.each([
  ['a byte order mark', (text) => `\uFEFF${text}`],
  ['CRLF', (text) => text.replaceAll('\n', '\r\n')],
  ['blank lines', (text) => text.replaceAll('\n', '\n\n')],
  ['no last newline', (text) => text.trimEnd()],
  ['UTF-16', (text) => Buffer.from(`\uFEFF${text}`, 'utf16le')],
  ['gzip', (text) => gzipSync(text)],
])('a transcript saved with %s reads the same', async (_name, change) => {
  const { file, text, rewritten } = sample();
  const clean = await readRun(file);
  expect(await readRun(rewritten(change(text)))).toEqual(clean);
  expect(await checkIntegrity(file)).toMatchObject({ ok: true });
});

test('a torn last line is an interrupted run, not a damaged one', async () => {
  const { text, lines, rewritten } = sample();
  const file = rewritten(text.slice(0, -20));
  expect(await readRun(file)).toMatchObject({ outcome: 'interrupted', problems: [], totals: { steps: 3 } });
  expect(await checkIntegrity(file)).toMatchObject({ ok: false, state: 'cut short', line: lines.length });
});

test('any changed, dropped or reordered line fails the check, which names the first bad one', async () => {
  const { lines, rewritten } = sample();
  const line = fc.nat(lines.length - 1);
  const changed = fc.tuple(line, fc.nat(), fc.constantFrom('x', '0', '"', '{')).map(([at, place, character]) => {
    const index = place % (lines[at].length - 1);
    return [at, lines.with(at, lines[at].slice(0, index) + character + lines[at].slice(index + 1))];
  });
  const dropped = line.map((at) => [at, lines.toSpliced(at, 1)]);
  const swapped = fc.tuple(line, line).map(([a, b]) => [Math.min(a, b), lines.with(a, lines[b]).with(b, lines[a])]);
  const property = fc.asyncProperty(fc.oneof(changed, dropped, swapped), async ([at, damaged]) => {
    fc.pre(damaged.join('') !== lines.join(''));
    expect(await checkIntegrity(rewritten(damaged.join('')))).toMatchObject({ ok: false, line: at + 1 });
  });
  await fc.assert(property, { seed: 4, numRuns: 500 });
});

test('a missing or altered blob fails the check', async () => {
  const count = filesUnder(join(sample().file, '../blobs')).length;
  expect(count).toBe(4);
  for (let at = 0; at < count * 2; at++) {
    const { file } = sample();
    const blob = filesUnder(join(file, '../blobs'))[at % count];
    fs.rmSync(blob);
    if (at >= count) fs.writeFileSync(blob, 'other');
    expect(await checkIntegrity(file)).toMatchObject({
      state: 'altered',
      problem: expect.stringContaining(at < count ? 'missing' : 'altered'),
    });
  }
});

test('damaged bytes never crash the reader', async () => {
  const { text, rewritten } = sample();
  const property = fc.asyncProperty(fc.nat(text.length), fc.nat(300), fc.uint8Array(), async (at, length, noise) => {
    const file = rewritten(
      Buffer.concat([Buffer.from(text.slice(0, at)), noise, Buffer.from(text.slice(at + length))]),
    );
    const result = await readRun(file).catch((error) => error);
    expect(result instanceof InputError || Array.isArray(result.steps)).toBe(true);
  });
  await fc.assert(property, { seed: 5, numRuns: 300 });
});

test('an unknown type of event is kept, and a later format is refused', async () => {
  const { writer } = openTranscript();
  writer.write('from-the-future', { detail: 1 });
  expect((await Array.fromAsync(readEntries(writer.file)))[1]).toMatchObject({ kind: 'unknown', event: { detail: 1 } });
  expect(await readRun(openTranscript({ header: { format: 99 } }).writer.file).catch(String)).toContain(
    'Upgrade belljar',
  );
});

test('a list of files cannot point outside its folder', () => {
  const blobs = new Blobs(folder());
  const read = (path) => () => readTree(blobs.put(JSON.stringify({ folders: [path], files: [] })), blobs);
  for (const path of ['../x', '/x', 'a/../../x']) expect(read(path)).toThrow('inside one folder');
  expect(read('a/..x')).not.toThrow();
});

test('runs share blobs as hard links, and damage to one does not spread to the next', () => {
  const root = folder();
  const put = (run) => {
    const blobs = new Blobs(join(root, run), new Blobs(join(root, 'pool')));
    return blobs.path(blobs.put('same'));
  };
  const [first, second] = [put('a'), put('b')];
  expect(fs.statSync(first).ino).toBe(fs.statSync(second).ino);
  fs.chmodSync(first, 0o644);
  fs.writeFileSync(first, 'evil');
  expect(sha256(fs.readFileSync(put('c')))).toBe(sha256('same'));
});

test('the published JSON Schemas are those of the code', () => {
  for (const [path, text] of Object.entries(schemas())) expect(fs.readFileSync(join(ROOT, path), 'utf8')).toBe(text);
});

test('a long transcript leaves its texts in the file, and still gives each one whole', async () => {
  const steps = Array.from({ length: 150 }, (_, n) => ({
    command: `echo ${n} ${'é'.repeat(2000)}`,
    output: `${n} €`.repeat(n % 2 ? 12_000 : 20_000),
  }));
  const file = writeRun(steps);
  const textsOf = (run) => run.steps.map(({ input, result }) => ({ command: input.command, output: result.output }));
  const [text, run] = [fs.readFileSync(file, 'utf8'), await readRun(file)];
  expect(textsOf(run)).toEqual(steps);

  for (const saved of [text.replaceAll('\n', '\r\n'), `\uFEFF${text}`, gzipSync(text)]) {
    fs.writeFileSync(file, saved);
    expect(textsOf(await readRun(file))).toEqual(steps);
  }
  expect(() => textsOf(run)).toThrow('changed while it was read');
});
