import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { nameToText, type Read, type Scan, textToName } from './protocol.ts';

/** The agent's processes run on while we look, so any file may be gone by the time we get to it. */
export function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function namesIn(folder: string): string[] {
  const names = unlessGone(() => fs.readdirSync(textToName(folder))) ?? [];
  if (!names.some((name) => name.includes('\uFFFD'))) return names;
  const raw = unlessGone(() => fs.readdirSync(textToName(folder), 'buffer')) ?? [];
  return raw.map((name) => nameToText(Buffer.from(name)));
}

/** Chunks of a file, or a link's target. Stops at the size that the file had, however fast it grows. */
function* contentOf(path: string | Buffer): Generator<Buffer> {
  if (fs.lstatSync(path).isSymbolicLink()) {
    yield Buffer.from(fs.readlinkSync(path, 'buffer'));
    return;
  }
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    for (let left = fs.fstatSync(descriptor).size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, 2 ** 20));
      const length = fs.readSync(descriptor, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The host asks for a batch of bounded size, but a file may have grown since it was scanned. */
const MAX_BODY_BYTES = 128 * 2 ** 20;

export function readFiles(root: string, files: { path: string; keep: boolean }[]): { result: Read[]; body: Buffer } {
  const kept: Buffer[][] = [];
  let room = MAX_BODY_BYTES;
  const read = ({ path, keep }: (typeof files)[number]): Read => {
    const hash = createHash('sha256');
    const chunks: Buffer[] = [];
    let size = 0;
    for (const chunk of contentOf(textToName(`${root}/${path}`))) {
      hash.update(chunk);
      size += chunk.length;
      if (keep && size <= room) chunks.push(chunk);
    }
    const omitted = !keep || size > room;
    if (!omitted) {
      kept.push(chunks);
      room -= size;
    }
    return { size, digest: hash.digest('hex'), omitted };
  };
  const result = files.map((file) => unlessGone(() => read(file)) ?? null);
  return { result, body: Buffer.concat(kept.flat()) };
}

const SMALL = { files: 32, bytes: 2 ** 18 };

/** Most steps change a few small files. They go along with the scan, which saves the host a second call. */
export function withSmallFiles(root: string, scan: Scan): { result: Scan; body?: Buffer } {
  const { changed } = scan;
  if (changed.length > SMALL.files || changed.reduce((sum, { size }) => sum + size, 0) > SMALL.bytes)
    return { result: scan };
  const { result: read, body } = readFiles(
    root,
    changed.map(({ path }) => ({ path, keep: true })),
  );
  return { result: { ...scan, read }, body };
}
