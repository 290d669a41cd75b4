import { createHash, type KeyObject } from 'node:crypto';
import { createReadStream, statSync } from 'node:fs';
import { posix } from 'node:path';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { BelljarError, codeOf, InputError, messageOf } from '../lib/errors.ts';
import { isRecord, tryParse } from '../lib/json.ts';
import { type Entry, unpacked } from '../lib/tar.ts';
import { CHECKSUM, TAIL_BYTES } from '../store/loaded-bundles.ts';
import { Halt } from '../transcript/ending.ts';
import { bySignature, type Integrity } from '../transcript/integrity.ts';
import { signs } from '../transcript/signature.ts';
import { ancestors } from '../transcript/tree.ts';
import * as format from './manifest.ts';
import { hashing, type Transfer } from './write.ts';

const MAX_MANIFEST_BYTES = 128 * 2 ** 20;
const STORE_ENTRY =
  /^store\/(experiments\/exp-[\w-]+\.json|runs\/\w[\w-]*\/(transcript\.jsonl|blobs\/[0-9a-f]{2}\/[0-9a-f]{64}))$/;

/** A bundle that is cut off, altered or unsafe. */
export class BadBundle extends InputError {
  constructor(file: string, problem: string) {
    super(`${file} is refused: ${problem}. Copy the bundle again, or have it made anew.`);
  }
}

export interface CheckedBundle {
  manifest: format.Manifest;
  sha256: string;
  bytes: number;
  signature: Integrity['signature'];
}

export type Visit = (entry: Entry & { content?: AsyncIterable<Uint8Array> }) => Promise<void>;

async function checksumOf(file: string, bytes: number): Promise<format.Checksum | undefined> {
  if (bytes < TAIL_BYTES || bytes % 512 !== 0) return undefined;
  const tail = await buffer(createReadStream(file, { start: bytes - TAIL_BYTES }));
  // The header's own sum counts its eight bytes as spaces.
  const sum = tail.subarray(0, 512).reduce((total, byte, at) => total + (at >= 148 && at < 156 ? 32 : byte), 0);
  const header = tail.toString('latin1', 0, 512);
  const isSound = header.startsWith(`${CHECKSUM}\0`) && Number.parseInt(header.slice(148), 8) === sum;
  return isSound ? format.Checksum.safeParse(tryParse(tail.toString('utf8', 512).replace(/\0+$/, ''))).data : undefined;
}

/** A link may go up, and then down. Going up after a name could leave through another link. */
export function linkStaysInside(path: string, target: string): boolean {
  const ups = /^(\.\.?(\/|$))*/.exec(target)?.[0].length ?? 0;
  const resolved = posix.join(posix.dirname(path), target);
  return (
    !/^\/|\\|^[a-z]:/i.test(target) && !target.slice(ups).split('/').includes('..') && !/^\.\.(\/|$)/.test(resolved)
  );
}

function flawOf({ name, type, linkname }: Entry['header'], seen: Map<string, unknown>): string | undefined {
  const [top = '', inner = ''] = name.split(/(?<=^[^/]*\/)/);
  const isProject = top === format.FOLDERS.files;
  if (!format.isInnerPath(name) || (isProject && !format.isProjectPath(inner))) return 'points outside the target';
  if (seen.has(name)) return 'occurs twice';
  if (ancestors(name).some((above) => (seen.get(above) ?? 'directory') !== 'directory'))
    return 'lies under a link or a file';
  if (isProject || top === format.FOLDERS.images) {
    if (type === 'symlink')
      return linkStaysInside(inner, linkname ?? '') ? undefined : 'is a link that points outside the target';
    return type === 'file' || (type === 'directory' && isProject) ? undefined : `is a ${type}`;
  }
  const blob = format.blobDigestOf(name);
  if (type === 'link' && blob && blob === format.blobDigestOf(linkname ?? '') && seen.has(linkname ?? ''))
    return undefined;
  const isKnown = STORE_ENTRY.test(name) || ['belljar', 'belljar.exe', format.MANIFEST].includes(name);
  return type === 'file' && isKnown ? undefined : 'has no place in a bundle';
}

function parseManifest(file: string, content: Buffer | undefined): format.Manifest {
  const value = tryParse(String(content));
  if (isRecord(value) && Number(value.format) > 1)
    throw new InputError(`${file} is from a later belljar. Use the executable in it: tar -xf ${file} belljar`);
  const manifest = format.Manifest.safeParse(value).data;
  if (!manifest) throw new BadBundle(file, 'its manifest is missing or damaged');
  return manifest;
}

/** Streams a bundle, and checks every byte. What `visit` is given is safe to write, but sound only once this returns. */
export async function readBundle(
  file: string,
  publicKey: KeyObject | undefined,
  transfer: Transfer,
  visit?: Visit,
): Promise<CheckedBundle> {
  const stat = statSync(file, { throwIfNoEntry: false });
  if (!stat?.isFile())
    throw new InputError(`There is no file ${file}. Name the file that "belljar bundle create" wrote.`);
  const checksum = await checksumOf(file, stat.size);
  if (!checksum)
    throw new BadBundle(file, 'it is cut off, compressed, or no bundle, as it does not end in its checksum');
  const { signature } = checksum;
  const signed = bySignature(
    signature !== undefined,
    (by) => signature !== undefined && signs(signature, format.signedText(checksum.sha256), by),
    publicKey,
  );
  if (!signed.ok) throw new BadBundle(file, signed.problem ?? '');

  const whole = createHash('sha256');
  async function* body(): AsyncGenerator<Uint8Array> {
    let bytes = 0;
    const end = (stat?.size ?? 0) - TAIL_BYTES - 1;
    for await (const chunk of hashing(createReadStream(file, { end, highWaterMark: 2 ** 18 }), whole)) {
      transfer.signal.throwIfAborted();
      bytes += chunk.length;
      transfer.advance(bytes);
      yield chunk;
    }
  }
  const seen = new Map<string, unknown>();
  const digests = new Map<string, string>();
  let manifestBytes: Buffer | undefined;
  const entries = unpacked(Readable.from(body(), { objectMode: false }))[Symbol.asyncIterator]();
  const next = (): ReturnType<typeof entries.next> =>
    entries.next().catch((error) => {
      if (error instanceof Halt || error instanceof BelljarError || codeOf(error)) throw error;
      throw new BadBundle(file, `it is altered (${messageOf(error)})`);
    });
  for (let found = await next(); !found.done; found = await next()) {
    const entry = found.value;
    const header = { ...entry.header, name: entry.header.name.replace(/\/$/, '') };
    const flaw = flawOf(header, seen);
    if (flaw) throw new BadBundle(file, `its entry ${JSON.stringify(header.name)} ${flaw}`);
    for (const above of ancestors(header.name)) seen.set(above, 'directory');
    seen.set(header.name, header.type);
    if (header.name === format.MANIFEST && header.size <= MAX_MANIFEST_BYTES) manifestBytes = await buffer(entry);
    else if (header.type === 'file') {
      const hash = createHash('sha256');
      const content = hashing(entry, hash);
      await visit?.({ header, content });
      for await (const _unread of content);
      const digest = hash.digest('hex');
      const named = format.blobDigestOf(header.name);
      if (named && named !== digest) throw new BadBundle(file, `${header.name} is altered`);
      if (!named) digests.set(header.name, digest);
    } else {
      entry.resume();
      await visit?.({ header });
    }
  }

  const manifest = parseManifest(file, manifestBytes);
  const altered = [...digests.keys(), ...Object.keys(manifest.digests)].find(
    (name) => digests.get(name) !== manifest.digests[name],
  );
  if (altered) throw new BadBundle(file, `${altered} is altered`);
  if (whole.copy().digest('hex') !== checksum.sha256)
    throw new BadBundle(file, 'it is altered, as it does not fit its checksum');
  const tail = await buffer(createReadStream(file, { start: stat.size - TAIL_BYTES }));
  return { manifest, sha256: whole.update(tail).digest('hex'), bytes: stat.size, signature: signed.signature };
}
