import { createHash, type Hash, type KeyObject } from 'node:crypto';
import { closeSync, createReadStream, openSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import process from 'node:process';
import { buffer } from 'node:stream/consumers';
import { type Entry, packed } from '../lib/tar.ts';
import { CHECKSUM } from '../store/loaded-bundles.ts';
import { signText } from '../transcript/signature.ts';
import { blobDigestOf, END_BYTES, MANIFEST, type Manifest, signedText } from './manifest.ts';

export interface Transfer {
  signal: AbortSignal;
  /** Called with the bytes so far. */
  advance(bytes: number): void;
}

export function fileOnDisk(name: string, path: string, isExecutable = false): Entry {
  const { size } = statSync(path);
  // A transcript may still be growing.
  const content = size === 0 ? Buffer.alloc(0) : createReadStream(path, { end: size - 1 });
  return { header: { name, size, mode: isExecutable ? 0o755 : 0o644 }, content };
}

export async function* hashing(
  content: AsyncIterable<Uint8Array> | Uint8Array[],
  hash: Hash,
): AsyncGenerator<Uint8Array> {
  for await (const chunk of content) {
    hash.update(chunk);
    yield chunk;
  }
}

async function* withManifest(entries: AsyncIterable<Entry>, about: Omit<Manifest, 'digests'>): AsyncGenerator<Entry> {
  const digests: Manifest['digests'] = {};
  for await (const { header, content } of entries) {
    const hash = createHash('sha256');
    if (Buffer.isBuffer(content)) hash.update(content);
    yield { header, content: !content || Buffer.isBuffer(content) ? content : hashing(content, hash) };
    if (content && !blobDigestOf(header.name)) digests[header.name] = hash.digest('hex');
  }
  yield { header: { name: MANIFEST }, content: Buffer.from(JSON.stringify({ ...about, digests }, null, 1)) };
}

/** Streams the entries into one tar archive, which appears under its name only when it is whole. */
export async function writeBundle(
  file: string,
  entries: AsyncIterable<Entry>,
  about: Omit<Manifest, 'digests'>,
  signingKey: KeyObject | undefined,
  { signal, advance }: Transfer,
): Promise<{ sha256: string; bytes: number }> {
  const draft = `${file}.${process.pid}.part`;
  const descriptor = openSync(draft, 'wx', 0o600);
  try {
    const hash = createHash('sha256');
    let [bytes, held] = [0, Buffer.alloc(0)];
    const put = (chunk: Buffer): void => {
      writeFileSync(descriptor, chunk);
      hash.update(chunk);
      bytes += chunk.length;
    };
    // The blocks that would end the archive are held back, as the checksum is still to come.
    for await (const chunk of packed(withManifest(entries, about))) {
      signal.throwIfAborted();
      const all = chunk.length >= END_BYTES ? chunk : Buffer.concat([held, chunk]);
      if (all === chunk) put(held);
      put(all.subarray(0, -END_BYTES));
      held = all.subarray(-END_BYTES);
      advance(bytes);
    }
    const sha256 = hash.copy().digest('hex');
    const content = Buffer.from(
      JSON.stringify({ sha256, signature: signingKey && signText(signingKey, signedText(sha256)) }),
    );
    put(await buffer(packed([{ header: { name: CHECKSUM }, content }])));
    renameSync(draft, file);
    return { sha256: hash.digest('hex'), bytes };
  } finally {
    closeSync(descriptor);
    rmSync(draft, { force: true });
  }
}
