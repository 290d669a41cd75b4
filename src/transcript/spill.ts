import { InputError } from '../lib/errors.ts';
import { mapStrings } from '../lib/json.ts';
import type { Blobs } from './blobs.ts';
import type { Envelope } from './events.ts';

const INLINE_CHARACTERS = 64 * 1024;
const PREVIEW_CHARACTERS = 200;

/** Moves an event's long strings to blobs. Their places are listed apart, so no content can pose as a reference. */
export function spill<T extends object>(body: T, blobs: Blobs): T & Pick<Envelope, 'spilled'> {
  const spilled: NonNullable<Envelope['spilled']> = [];
  const short = mapStrings(body, (text, at) => {
    const isImage = at.at(-1) === 'data' && at.at(-2) === 'source' && text.length > PREVIEW_CHARACTERS;
    if ((text.length <= INLINE_CHARACTERS && !isImage) || !text.isWellFormed()) return text;
    spilled.push({ at, blob: blobs.put(text) });
    return `${text.slice(0, PREVIEW_CHARACTERS).toWellFormed()}[… the rest is in a blob]`;
  });
  return spilled.length > 0 ? { ...short, spilled } : body;
}

/** Puts spilled strings back, in place. */
export function unspill(event: Envelope, blobs: Blobs): void {
  for (const { at, blob } of event.spilled ?? []) {
    let holder: Record<PropertyKey, unknown> = {};
    let node: unknown = event;
    for (const key of at) {
      if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) break;
      holder = node as typeof holder;
      node = holder[key];
    }
    const key = at.at(-1);
    if (key === undefined || typeof holder[key] !== 'string') throw new InputError('It names a blob for no string.');
    holder[key] = blobs.read(blob).toString();
  }
}
