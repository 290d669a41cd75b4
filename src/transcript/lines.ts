import { createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { pipeline, type Transform } from 'node:stream';
import * as zlib from 'node:zlib';
import { InputError, messageOf } from '../lib/errors.ts';
import { decodingStream } from '../lib/text-file.ts';

const MAX_LINE_BYTES = 256 * 2 ** 20;
export const MAX_UNPACKED_BYTES = 2 ** 30;
/** Each line that cannot be read is kept, to be reported. */
export const MAX_BAD_LINES = 100_000;
const NEWLINE = 0x0a;
const isBlank = (code: number): boolean => code === 0x20 || code === 0x0d || code === 0x09;

export interface Line {
  number: number;
  text: string;
  /** Its start and its length, in bytes of UTF-8. That is its place in the file, unless the file was compressed or re-encoded. */
  offset: number;
  length: number;
  /** False for a last line with no newline after it. */
  ended: boolean;
}

export function tooLarge(file: string, limit: string): InputError {
  return new InputError(`${file} holds more than the limit of ${limit}. Split it.`);
}

async function unpackerOf(file: string): Promise<Transform | undefined> {
  await using handle = await open(file);
  const start = (await handle.read(Buffer.alloc(4), 0, 4, 0)).buffer.toString('hex');
  if (start.startsWith('1f8b')) return zlib.createGunzip({ chunkSize: 2 ** 16 });
  // Codex packs its older logs with Zstandard, which Node has from 22.15.
  return start === '28b52ffd' ? zlib.createZstdDecompress?.({ chunkSize: 2 ** 16 }) : undefined;
}

/** The limit is kept here, before any reader can drop bytes that it has no use for. */
async function* unzipped(file: string): AsyncGenerator<Buffer> {
  const unpacker = await unpackerOf(file);
  const stream = createReadStream(file, { highWaterMark: 2 ** 16 });
  if (!unpacker) return yield* stream;
  let size = 0;
  for await (const chunk of pipeline(stream, unpacker, () => {})) {
    size += chunk.length;
    if (size > MAX_UNPACKED_BYTES) throw tooLarge(file, '1 GiB, unpacked');
    yield chunk;
  }
}

/** A file's text, whether it was saved plain, with a byte order mark, as UTF-16 or gzipped. */
export async function* readChunks(file: string): AsyncGenerator<string> {
  try {
    yield* pipeline(unzipped(file), decodingStream(), () => {});
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`Cannot read ${file}: ${messageOf(error)}`);
  }
}

/** The whole blank lines at `start`. A character at a time is far quicker than a line at a time, for a long stretch of them. */
function blankLines(chunk: string, start: number): { count: number; end: number } {
  let count = 0;
  let end = start;
  for (let at = start; at < chunk.length; at++) {
    const code = chunk.charCodeAt(at);
    if (code === NEWLINE) {
      count++;
      end = at + 1;
    } else if (!isBlank(code)) break;
  }
  return { count, end };
}

function trimmed(line: string): string {
  let end = line.length;
  while (end > 0 && isBlank(line.charCodeAt(end - 1))) end--;
  return line.slice(0, end);
}

/** The lines that are not blank, a batch for each chunk of the file. Only U+000A ends one: U+2028 is legal inside a JSON string. */
export async function* readLines(file: string): AsyncGenerator<Line[]> {
  let [begun, begunBytes] = ['', 0];
  let [number, offset] = [1, 0];
  for await (const chunk of readChunks(file)) {
    const bytesIn = Buffer.byteLength(chunk) === chunk.length ? (text: string) => text.length : Buffer.byteLength;
    const lines: Line[] = [];
    let start = 0;
    for (let end = chunk.indexOf('\n'); end >= 0; end = chunk.indexOf('\n', start), number++) {
      const rest = chunk.slice(start, end);
      const [whole, length] = [begun + rest, begunBytes + bytesIn(rest)];
      const text = trimmed(whole);
      if (text) lines.push({ number, text, offset, length: length - whole.length + text.length, ended: true });
      const blank = blankLines(chunk, end + 1);
      number += blank.count;
      offset += length + blank.end - end;
      start = blank.end;
      begun = '';
      begunBytes = 0;
    }
    yield lines;
    begun += chunk.slice(start);
    begunBytes += bytesIn(chunk.slice(start));
    if (begunBytes > MAX_LINE_BYTES)
      throw new InputError(`${file}:${number}: the line is longer than the limit of 256 MiB.`);
  }
  const text = trimmed(begun);
  if (text) yield [{ number, text, offset, length: Buffer.byteLength(text), ended: false }];
}
