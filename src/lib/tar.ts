import { Readable } from 'node:stream';
import * as tar from 'tar-stream';

/** Every copied file has this time, so that listings are the same in every run. */
export const COPIED_AT = new Date('2020-01-01T00:00:00Z');
const CHUNK_BYTES = 2 ** 18;

export interface Entry {
  header: Partial<tar.Header> & { name: string };
  content?: Buffer | AsyncIterable<Uint8Array>;
}

async function fill(pack: tar.Pack, entries: Iterable<Entry> | AsyncIterable<Entry>): Promise<void> {
  for await (const { header, content = Buffer.alloc(0) } of entries) {
    const written = Promise.withResolvers<void>();
    const done = (error?: Error | null): void => (error ? written.reject(error) : written.resolve());
    const stamped = { mtime: COPIED_AT, ...header };
    if (Buffer.isBuffer(content)) pack.entry(stamped, content, done).on('error', done);
    else {
      const sink = pack.entry(stamped, done).on('error', done);
      for await (const chunk of content) {
        if (!sink.write(chunk))
          await Promise.race([new Promise((drained) => sink.once('drain', () => drained(null))), written.promise]);
      }
      sink.end(undefined);
    }
    await written.promise;
  }
  pack.finalize();
}

/** A tar stream of the entries, in chunks large enough that many small files do not mean many small writes. */
export function packed(entries: Iterable<Entry> | AsyncIterable<Entry>): Readable {
  const pack = tar.pack();
  fill(pack, entries).catch((error) => pack.destroy(error));
  async function* chunks(): AsyncGenerator<Buffer> {
    let held: Buffer[] = [];
    let size = 0;
    for await (const chunk of pack as AsyncIterable<Buffer>) {
      held.push(chunk);
      size += chunk.length;
      if (size < CHUNK_BYTES) continue;
      yield Buffer.concat(held);
      [held, size] = [[], 0];
    }
    if (size > 0) yield Buffer.concat(held);
  }
  return Readable.from(chunks(), { objectMode: false });
}

export function unpacked(
  archive: NodeJS.ReadableStream,
): AsyncIterable<{ header: tar.Header } & AsyncIterable<Buffer> & { resume(): void }> {
  const extract = tar.extract();
  archive.on('error', (error) => extract.destroy(error)).pipe(extract as unknown as NodeJS.WritableStream);
  return extract as unknown as ReturnType<typeof unpacked>;
}
