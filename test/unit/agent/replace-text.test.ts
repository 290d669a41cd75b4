import { expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { replaceExactly, replaceKeepingLineEnds } from '../../../src/agent/builtin/replace-text.ts';

test.each([
  ['LF text in a CRLF file', 'a\r\nb\r\nc\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\nc\r\n'],
  ['one line that becomes two', 'a\r\nb\r\n', 'a', '$&\ny', '$&\r\ny\r\nb\r\n'],
  ['the last line, which has no end', 'a\r\nb', 'b', 'x\ny', 'a\r\nx\r\ny'],
  ['text that starts with a line end', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
  ['CRLF text replaced by LF text', 'a\r\nb\r\n', 'a\r\nb', 'x\ny', 'x\r\ny\r\n'],
  ['a file with both, each line keeping its own', 'a\nb\r\nc\nd\r\n', 'b\nc\n', 'B\nC\nE\n', 'a\nB\r\nC\nE\nd\r\n'],
  ['text that only its line ends tell apart', 'a\r\nb a\nb', 'a\nb', 'x', 'a\r\nb x'],
  ['a change of nothing but the line end', 'a\r\nb\r\n', 'a\r\n', 'a\n', 'a\nb\r\n'],
  ['CRLF put into an LF file', 'a\nb\n', 'a', 'x\r\ny', 'x\r\ny\nb\n'],
])('%s', (_name, content, old, replacement, expected) => {
  expect(replaceKeepingLineEnds(content, old, replacement)).toEqual({ occurrences: 1, content: expected });
});

test('an edit of a CRLF file comes to the same as that of its LF twin, and so does a refusal', async () => {
  const text = (minLength) => fc.string({ unit: fc.constantFrom('a', 'b', '\n'), minLength, maxLength: minLength + 4 });
  const crlf = (lf) => lf?.replaceAll('\n', '\r\n');
  await fc.assert(
    fc.property(text(4), text(1), text(0), (content, old, replacement) => {
      fc.pre(content.includes('\n'));
      const twin = replaceExactly(content, old, replacement);
      fc.pre(twin.occurrences < 2 || replaceExactly(crlf(content), old, replacement).occurrences !== 1);
      expect(replaceKeepingLineEnds(crlf(content), old, replacement)).toEqual({ ...twin, content: crlf(twin.content) });
    }),
    { numRuns: 3000 },
  );
});
