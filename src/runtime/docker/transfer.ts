// Images on their way out of an engine, and into another.

import { buffer, text } from 'node:stream/consumers';
import { SystemError } from '../../lib/errors.ts';
import { isRecord, tryParse } from '../../lib/json.ts';
import { type Entry, packed, unpacked } from '../../lib/tar.ts';
import type { Image, ImageStore } from '../images.ts';
import { connect, type Engine, request } from './engine.ts';
import { chooseHelperImage } from './helper-image.ts';
import { bundleTag, findByName, findImage, findSame, platformTag, tagImage } from './images.ts';
import { fitsPlatform, parsePlatform } from './platform.ts';

/** Each platform needs a "docker save" of its own: the containerd store has several under one id. */
function saveQueries(engine: Engine, images: (Image & { platform?: string })[]): object[] {
  const byPlatform = Map.groupBy(images, ({ platform }) =>
    platform && !fitsPlatform(engine.platform, platform) ? JSON.stringify(parsePlatform(platform)) : '',
  );
  return [...byPlatform].map(([platform, group]) => ({
    names: [...new Set(group.map(({ id }) => id))],
    ...(platform && { platform }),
  }));
}

/** The entries of one archive as "docker save" writes it, which holds a shared layer once. */
async function* savedImages(engine: Engine, queries: object[]): AsyncGenerator<Entry> {
  const seen = new Set(['oci-layout']);
  const manifests: unknown[] = [];
  let index: { manifests?: unknown[] } | undefined;
  for (const query of queries) {
    for await (const entry of unpacked(await request<NodeJS.ReadableStream>(engine, '/images/get', query, true))) {
      const { name, type, size, linkname } = entry.header;
      if (name === 'manifest.json') manifests.push(...JSON.parse(await text(entry)));
      else if (name === 'index.json') {
        const more = JSON.parse(await text(entry));
        index = { ...more, manifests: [...(index?.manifests ?? []), ...(more.manifests ?? [])] };
      } else if (type === 'file' && !seen.has(name)) yield { header: { name, size }, content: entry };
      else {
        entry.resume();
        if (type === 'symlink' && !seen.has(name)) yield { header: { name, type, linkname } };
      }
      seen.add(name);
    }
  }
  const json = (name: string, value: unknown): Entry => ({
    header: { name },
    content: Buffer.from(JSON.stringify(value)),
  });
  yield json('manifest.json', manifests);
  // The classic store's index lacks some of the images that have no tag, and the containerd store would read only that.
  if (!index?.manifests || index.manifests.length < manifests.length) return;
  yield json('index.json', index);
  yield json('oci-layout', { imageLayoutVersion: '1.0.0' });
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

async function nameImage(
  engine: Engine,
  id: string,
  { name, platform, ...bundled }: Parameters<ImageStore['name']>[1],
): Promise<boolean> {
  const isForeign = platform && !fitsPlatform(engine.platform, platform);
  await tagImage(engine, id, bundleTag(bundled.id) + (isForeign ? `-${parsePlatform(platform).architecture}` : ''));
  if (!name) return true;
  const holder = await findByName(engine, name, platform);
  const tag = isForeign ? platformTag(name, platform) : name;
  if (holder || (await findImage(engine, tag)))
    return holder !== undefined && (holder.id === id || holder.content === bundled.content);
  if (!tag.includes('@')) await tagImage(engine, id, tag);
  return true;
}

export async function dockerImages(): Promise<ImageStore> {
  const engine = await connect();
  return {
    platform: engine.platform,
    async helper() {
      const { name } = chooseHelperImage(engine.platform);
      const found = await findByName(engine, name, engine.platform);
      return found && { name, ...found };
    },
    find: (image) => findSame(engine, image, image.platform),
    save: (images) => savedImages(engine, saveQueries(engine, images)),
    load: (entries) => loadImages(engine, entries),
    name: (id, image) => nameImage(engine, id, image),
  };
}
