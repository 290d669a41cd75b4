import { isUtf8 } from 'node:buffer';
import { createHash, type Hash } from 'node:crypto';

export interface Captured {
  /** For the model and the transcript: the cut is marked, and bytes that are not UTF-8 are replaced. */
  text: string;
  cut: number;
  /** The bytes that were kept, when `text` could not hold them. */
  raw?: Buffer;
  /** Of all the output, when some was cut. */
  digest?: string;
  /** When some was cut: all of it, or as much as is kept for comparisons. */
  longer?: { bytes: Buffer; cut: number };
}

const COMPARED_BYTES = 4 * 2 ** 20;

const isContinuation = (byte: number | undefined): boolean => byte !== undefined && byte >> 6 === 0b10;

/** Keeps the start and the end of any amount of output. */
export class BoundedOutput {
  readonly #half: number;
  readonly #head: Buffer[] = [];
  #tail: Buffer[] = [];
  #tailSize = 0;
  #size = 0;
  readonly #hash: Hash | undefined;
  readonly #longer: BoundedOutput | undefined;

  constructor(limit: number, isHashed = true) {
    this.#half = Math.floor(limit / 2);
    this.#hash = isHashed ? createHash('sha256') : undefined;
    this.#longer = limit < COMPARED_BYTES ? new BoundedOutput(COMPARED_BYTES, false) : undefined;
  }

  add(chunk: Buffer): void {
    this.#longer?.add(chunk);
    const room = Math.max(0, this.#half - this.#size);
    this.#size += chunk.length;
    this.#hash?.update(chunk);
    if (room > 0) this.#head.push(Buffer.from(chunk.subarray(0, room)));
    if (chunk.length <= room) return;
    this.#tail.push(chunk.subarray(room));
    this.#tailSize += chunk.length - room;
    if (this.#tailSize < 4 * this.#half) return;
    this.#tail = [Buffer.concat(this.#tail).subarray(-this.#half)];
    this.#tailSize = this.#half;
  }

  kept(): { bytes: Buffer; cut: number } {
    let head = Buffer.concat(this.#head);
    let tail = Buffer.concat(this.#tail).subarray(-this.#half);
    if (head.length + tail.length < this.#size) {
      // Cut between characters: drop the one that each edge may have split.
      let end = head.length;
      while (end > head.length - 3 && isContinuation(head[end - 1])) end--;
      if ((head[end - 1] ?? 0) >= 0xc0 && !isUtf8(head.subarray(end - 1))) head = head.subarray(0, end - 1);
      for (let dropped = 0; dropped < 3 && isContinuation(tail[0]); dropped++) tail = tail.subarray(1);
    }
    const cut = this.#size - head.length - tail.length;
    const bytes = Buffer.concat([head, Buffer.from(cut > 0 ? `\n[belljar cut ${cut} bytes here]\n` : ''), tail]);
    return { bytes, cut };
  }

  result(): Captured {
    const { bytes, cut } = this.kept();
    return {
      text: bytes.toString(),
      cut,
      ...(cut > 0 && { digest: this.#hash?.copy().digest('hex'), longer: this.#longer?.kept() }),
      ...(!isUtf8(bytes) && { raw: bytes }),
    };
  }
}
