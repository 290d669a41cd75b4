// Images on their way out of an engine, and into another.

import { buffer, text } from 'node:stream/consumers';
import { SystemError } from '../../lib/errors.ts';
import { isRecord, tryParse } from '../../lib/json.ts';
import { type Entry, packed, unpacked } from '../../lib/tar.ts';
import type { ImageStore } from '../sandbox.ts';
import { connect, type Engine } from './engine.ts';
import { chooseHelperImage } from './helper-image.ts';
import { findImage, tagImage } from './images.ts';

/** The entries of one "docker save", which holds a shared layer once. */
async function* savedImages({ docker }: Engine, ids: string[]): AsyncGenerator<Entry> {
  // dockerode's own call saves one image at a time.
  const path = `/images/get?${ids.map((id) => `names=${id}`).join('&')}`;
  const archive = await new Promise<NodeJS.ReadableStream>((resolve, reject) =>
    docker.modem.dial({ path, method: 'GET', isStream: true, statusCodes: { 200: true } }, (error, stream) =>
      error ? reject(error) : resolve(stream as NodeJS.ReadableStream),
    ),
  );
  for await (const entry of unpacked(archive)) {
    const { name, type, size, linkname } = entry.header;
    if (type !== 'file') entry.resume();
    if (type === 'file') yield { header: { name, size }, content: entry };
    else if (type === 'symlink') yield { header: { name, type, linkname } };
  }
}

/** The engine would move any tag that the archive names. */
async function* withoutTags(entries: AsyncIterable<Entry>): AsyncGenerator<Entry> {
  const untagged = (key: string, value: unknown): unknown =>
    /^(repotags|annotations)$/i.test(key) ? undefined : value;
  for await (const entry of entries) {
    const { name, type } = entry.header;
    if (name.includes('/') || /^([0-9a-f]{64}\.json|oci-layout)$/.test(name)) yield entry;
    else if (type === 'file' && entry.content && !Buffer.isBuffer(entry.content)) {
      const json = JSON.stringify(tryParse(String(await buffer(entry.content))), untagged);
      if (name === 'manifest.json' || name === 'index.json')
        yield { header: { name }, content: Buffer.from(json ?? '') };
    }
  }
}

async function loadImages({ docker }: Engine, entries: AsyncIterable<Entry>): Promise<void> {
  const lines = (await text(await docker.loadImage(packed(withoutTags(entries)), { quiet: true }))).split('\n');
  const failure = lines.map(tryParse).find((line) => isRecord(line) && line.error);
  if (isRecord(failure)) throw new SystemError(`The engine did not take the images: ${failure.error}`);
}

async function nameImage(engine: Engine, id: string, name: string | undefined): Promise<boolean> {
  // A tag of belljar's own keeps "docker image prune" from taking it.
  await tagImage(engine, id, `belljar-bundle:${id.slice(7, 19)}`);
  if (!name) return true;
  const holder = await findImage(engine, name);
  if (!holder && !name.includes('@')) await tagImage(engine, id, name);
  return (holder ?? id) === id;
}

export async function dockerImages(): Promise<ImageStore> {
  const engine = await connect();
  return {
    platform: engine.platform,
    helper: chooseHelperImage(engine.platform).name,
    find: (reference) => findImage(engine, reference),
    save: (ids) => savedImages(engine, ids),
    load: (entries) => loadImages(engine, entries),
    name: (id, name) => nameImage(engine, id, name),
  };
}
