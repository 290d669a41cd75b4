import { inert } from '../lib/text.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { Image, Page, Text } from './page.ts';

const TEXT_BUDGET = 16 * 2 ** 20;
const LONGEST_TEXT = 128 * 1024;
const SHORTEST_CUT = 400;
const IMAGE_BUDGET = 24 * 2 ** 20;
/** SVG is markup, and never shown. */
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;

/** The greatest length to which texts can be cut, so that they fit the budget together. */
export function fairLength(lengths: number[], budget: number): number {
  let left = budget;
  for (const [at, length] of lengths.toSorted((a, b) => a - b).entries()) {
    const share = Math.floor(left / (lengths.length - at));
    if (length > share) return share;
    left -= length;
  }
  return Number.POSITIVE_INFINITY;
}

function shortened(text: string, length: number): string {
  if (text.length <= length) return text;
  const gap = `\n[… ${(text.length - length).toLocaleString('en-US')} characters are not in this page; "belljar show" has them …]\n`;
  return text.slice(0, length / 2) + gap + text.slice(-length / 2);
}

/** A page's texts and screenshots: each stored once, and all within a budget. */
export class Contents {
  readonly #texts = new Map<string, Text>([['', 0]]);
  readonly #images = new Map<string, { place: Image; mediaType: string; blobs: Blobs }>();

  text(content: string): Text {
    const text = content.trimEnd();
    if (!this.#texts.has(text)) this.#texts.set(text, this.#texts.size);
    return this.#texts.get(text) ?? 0;
  }

  image({ blob, mediaType }: { blob: string; mediaType: string }, blobs: Blobs): Image {
    const image = this.#images.get(blob) ?? { place: this.#images.size, mediaType, blobs };
    this.#images.set(blob, image);
    return image.place;
  }

  finish(): Pick<Page, 'texts' | 'images'> {
    const texts = [...this.#texts.keys()];
    const lengths = texts.map(({ length }) => Math.min(length, LONGEST_TEXT));
    const length = Math.max(SHORTEST_CUT, Math.min(LONGEST_TEXT, fairLength(lengths, TEXT_BUDGET)));
    let room = IMAGE_BUDGET;
    // From the end, where a run shows how it turned out.
    const images = [...this.#images].reverse().map(([blob, { mediaType, blobs }]) => {
      const content = room > 0 && IMAGE_TYPES.test(mediaType) ? blobs.tryRead(blob)?.toString('base64') : undefined;
      room -= content?.length ?? 0;
      return content && room >= 0 ? `data:${mediaType};base64,${content}` : null;
    });
    return { texts: texts.map((text) => inert(shortened(text, length))), images: images.reverse() };
  }
}
