import type { KeyObject } from 'node:crypto';
import { closeSync, mkdirSync, openSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Blobs } from './blobs.ts';
import { chainLine } from './chain.ts';
import type { Body, Event, EventType } from './events.ts';
import { signText } from './signature.ts';
import { spill } from './spill.ts';

export const TRANSCRIPT = 'transcript.jsonl';

/** Appends events to a run's transcript. Each is in the file when `write` returns, so a crash loses none. */
export class TranscriptWriter {
  readonly file: string;
  readonly blobs: Blobs;
  readonly #listener: (event: Event) => void;
  #descriptor: number | undefined;
  #failure: unknown;
  #seq = 0;
  #hash = '';

  constructor(folder: string, pool?: Blobs, listener: (event: Event) => void = () => {}) {
    mkdirSync(folder, { recursive: true });
    this.file = join(folder, TRANSCRIPT);
    this.blobs = new Blobs(join(folder, 'blobs'), pool);
    this.#listener = listener;
    this.#descriptor = openSync(this.file, 'ax');
  }

  write<T extends EventType>(type: T, body: Body<T>): void {
    this.#append(type, new Date().toISOString(), body);
  }

  /** Writes an event from elsewhere, with its own time if it has one, into this chain. */
  copy({
    type,
    time,
    seq: _seq,
    hash: _hash,
    spilled: _spilled,
    ...body
  }: { type: string; time: string } & Record<string, unknown>): void {
    this.#append(type, time || new Date().toISOString(), body);
  }

  #append(type: string, time: string, body: object): void {
    // After a failed write the file may end in half a line. Anything appended would turn that into damage.
    if (this.#failure) throw this.#failure;
    if (this.#descriptor === undefined) return;
    const stamp = { type, seq: this.#seq + 1, time };
    const { line, hash } = chainLine(this.#hash, { ...stamp, ...spill(body, this.blobs) });
    try {
      writeFileSync(this.#descriptor, line);
    } catch (error) {
      this.#failure = error;
      throw error;
    }
    this.#seq++;
    this.#hash = hash;
    this.#listener({ ...stamp, ...body, hash } as Event);
  }

  /** Writes the end line and, with a key, its signature. Whatever is written later is dropped. */
  end(body: Body<'end'>, signingKey?: KeyObject): void {
    this.write('end', body);
    if (signingKey) this.write('signature', signText(signingKey, `run ${this.#hash}`));
    this[Symbol.dispose]();
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}
