import { expect, test } from 'bun:test';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { readLines } from '../../../src/transcript/lines.ts';
import { folder } from '../../support/files.ts';

test('each line is found again at its place in the file, wherever a chunk ends', async () => {
  const piece = fc.constantFrom(
    'a',
    'é',
    '😀',
    ' ',
    '\r',
    '\n',
    '\n',
    '\u2028',
    'x'.repeat(30_001),
    '€'.repeat(20_001),
  );
  const property = fc.asyncProperty(fc.array(piece, { maxLength: 30, size: 'max' }), async (pieces) => {
    const text = pieces.join('');
    const lines = (await Array.fromAsync(readLines(join(folder({ file: text }), 'file')))).flat();
    const expected = text.split('\n').map((line, at) => [at + 1, line.replace(/[ \r]+$/, '')]);
    expect(lines.map((line) => [line.number, line.text])).toEqual(expected.filter(([, line]) => line));
    const bytes = Buffer.from(text);
    for (const { offset, length, text } of lines) expect(bytes.toString('utf8', offset, offset + length)).toBe(text);
  });
  await fc.assert(property, { seed: 21, numRuns: 150 });
});
