import { statSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import * as zlib from 'node:zlib';
import type { Entry } from 'yauzl';
import { InputError, messageOf } from '../lib/errors.ts';
import { isTooDeep, TOO_DEEP, tryParse } from '../lib/json.ts';
import { MAX_BAD_LINES, MAX_UNPACKED_BYTES, readChunks, readLines, tooLarge } from '../transcript/lines.ts';
import type { Problem } from '../transcript/run.ts';

export const MAX_DOCUMENT_BYTES = 256 * 2 ** 20;
/** A tiny record takes far more memory than its bytes. */
const MAX_RECORDS = 1_000_000;
/** After this many bad lines with not one object among them, a file is taken for something else. */
const MAX_LEADING_JUNK = 50;

/** A file's JSON: the one value of a document, or the values of its lines, or those of an archive's or a folder's entries. */
export interface LogJson {
  file: string;
  values: { line: number; value: unknown; entry?: string }[];
}

export type Parsed = LogJson & { problems: Problem[] };

/** Python writes NaN and Infinity, which are not JSON. */
export function parseLeniently(text: string): unknown {
  const strict = tryParse(text);
  if (strict !== undefined || !/NaN|Infinity/.test(text)) return strict;
  let inString = false;
  return tryParse(
    text.replace(/\\.|"|-?Infinity|NaN/g, (token) => {
      if (token === '"') inString = !inString;
      return inString || /^["\\]/.test(token) ? token : 'null';
    }),
  );
}

function add(parsed: Parsed, line: number, text: string, entry?: string): void {
  const value = parseLeniently(text);
  const problem = value === undefined ? 'is not JSON' : isTooDeep(value) ? TOO_DEEP : undefined;
  if (problem) parsed.problems.push({ line, problem: line > 0 ? problem : `${entry ?? 'it'} ${problem}` });
  else parsed.values.push({ line, value, ...(entry && { entry }) });
}

function limitRecords(file: string, count: number): void {
  if (count > MAX_RECORDS) throw tooLarge(file, '1,000,000 records');
}

export async function readWhole(file: string): Promise<string> {
  const chunks: string[] = [];
  let size = 0;
  for await (const chunk of readChunks(file)) {
    size += Buffer.byteLength(chunk);
    if (size > MAX_DOCUMENT_BYTES) throw tooLarge(file, '256 MiB for one document');
    chunks.push(chunk);
  }
  return chunks.join('');
}

async function readDocument(file: string): Promise<Parsed> {
  const parsed: Parsed = { file, values: [], problems: [] };
  add(parsed, 0, await readWhole(file));
  return parsed;
}

/** JSON documents that stand among other text, each with the line on which it starts. */
export function parseEach(file: string, documents: { line: number; text: string }[]): Parsed {
  const parsed: Parsed = { file, values: [], problems: [] };
  limitRecords(file, documents.length);
  for (const { line, text } of documents) add(parsed, line, text);
  return parsed;
}

/** These JSON files of a folder, as the entries of an archive. */
export async function readFolder(folder: string, entries: string[]): Promise<Parsed> {
  const parsed: Parsed = { file: folder, values: [], problems: [] };
  limitRecords(folder, entries.length);
  let size = 0;
  for (const entry of entries) {
    try {
      const text = await readWhole(join(folder, entry));
      size += text.length;
      add(parsed, 0, text, entry);
    } catch (error) {
      parsed.problems.push({ line: 0, problem: messageOf(error) });
    }
    if (size > MAX_UNPACKED_BYTES) throw tooLarge(folder, '1 GiB');
  }
  return parsed;
}

/** JSON lines or, when the first line only opens a value, one document. */
async function readValues(file: string): Promise<Parsed> {
  const parsed: Parsed = { file, values: [], problems: [] };
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > MAX_UNPACKED_BYTES) throw tooLarge(file, '1 GiB');
  for await (const lines of readLines(file))
    for (const { number, text } of lines) {
      const isFirst = parsed.values.length + parsed.problems.length === 0;
      add(parsed, number, text);
      if (isFirst && parsed.values.length === 0 && /^\s*[[{]/.test(text.slice(0, 100))) {
        const document = await readDocument(file);
        if (document.values.length > 0 || text.length < 3) return document;
      }
      if (parsed.values.length === 0 && parsed.problems.length > MAX_LEADING_JUNK) return parsed;
      if (parsed.problems.length > MAX_BAD_LINES) throw tooLarge(file, '100,000 lines that cannot be read');
      limitRecords(file, parsed.values.length);
    }
  return parsed;
}

export async function readJson(file: string): Promise<Parsed> {
  const parsed = await readValues(file);
  // `claude --output-format json`, like `jq --slurp`, puts the records in one list.
  const [only] = parsed.values;
  if (!Array.isArray(only?.value) || parsed.values.length > 1) return parsed;
  limitRecords(file, only.value.length);
  return { ...parsed, values: only.value.map((value) => ({ line: only.line, value })) };
}

function unpack(packed: Buffer, method: number, size: number): Buffer {
  // The declared size is the most that is unpacked, so a false one cannot get past the limits.
  const options = { maxOutputLength: Math.max(1, size) };
  if (method === 0) return packed;
  if (method === 8) return zlib.inflateRawSync(packed, options);
  if (method === 93 && !zlib.zstdDecompressSync)
    throw new Error("it is packed with Zstandard, which needs Node 22.15 or later, or belljar's executable");
  if (method === 93) return zlib.zstdDecompressSync(packed, options);
  throw new Error(`it uses compression method ${method}, and belljar reads 0, 8 and 93`);
}

/** The JSON files of a zip whose names match. Of two with one name, the later counts. */
export async function readZip(file: string, wanted: RegExp): Promise<Parsed> {
  const { openPromise } = await import('yauzl');
  const parsed: Parsed = { file, values: [], problems: [] };
  const zip = await openPromise(file, { autoClose: false }).catch((error) => {
    throw new InputError(`${file} is not a whole zip file: ${messageOf(error)}`);
  });
  try {
    limitRecords(file, zip.entryCount);
    const entries: Entry[] = [];
    for await (const entry of zip.eachEntry()) if (wanted.test(entry.fileName)) entries.push(entry);
    if (entries.some(({ uncompressedSize }) => uncompressedSize > MAX_DOCUMENT_BYTES))
      throw tooLarge(file, '256 MiB for one JSON document');
    if (
      entries.reduce((sum, entry) => sum + Math.max(entry.uncompressedSize, entry.compressedSize), 0) >
      MAX_UNPACKED_BYTES
    )
      throw tooLarge(file, '1 GiB, unpacked');
    for (const entry of new Map(entries.map((each) => [each.fileName, each])).values()) {
      try {
        const packed = await buffer(await zip.openReadStreamPromise(entry, { decodeFileData: false }));
        add(parsed, 0, unpack(packed, entry.compressionMethod, entry.uncompressedSize).toString(), entry.fileName);
      } catch (error) {
        parsed.problems.push({ line: 0, problem: `${entry.fileName} cannot be unpacked: ${messageOf(error)}` });
      }
    }
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`${file} is a damaged zip file: ${messageOf(error)}`);
  } finally {
    zip.close();
  }
  return parsed;
}
