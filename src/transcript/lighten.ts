// A long transcript does not fit in memory. Past a budget, its large texts stay in the file, and are read when asked for.

import { closeSync, openSync, readSync } from 'node:fs';
import { InputError } from '../errors.ts';
import { isRecord, tryParse } from '../json.ts';
import type { Envelope } from './events.ts';
import { blobsBeside, type Entry } from './reader.ts';
import { unspill } from './spill.ts';

const BUDGET_BYTES = 8 * 2 ** 20;
const SMALL_BYTES = 1024;

interface Place {
  offset: number;
  length: number;
  hash: string;
}

/** Used again for each line that fits: a new buffer for each would pile up faster than it is collected. */
const scratch = Buffer.alloc(2 ** 18);

function textAt(file: string, offset: number, length: number): string {
  const [descriptor, bytes] = [openSync(file, 'r'), length <= scratch.length ? scratch : Buffer.allocUnsafe(length)];
  try {
    return bytes.toString('utf8', 0, readSync(descriptor, bytes, 0, length, offset));
  } finally {
    closeSync(descriptor);
  }
}

/** Returns the function to call with each event, once it is part of its run, and with the run's last step. */
export function lightener(file: string): (entry: Entry & { kind: 'event' }, step: object | undefined) => void {
  let kept = 0;
  let isPlain: boolean | undefined;
  let last: { place: Place; event: Record<string, unknown> } | undefined;
  const eventAt = (place: Place): Record<string, unknown> => {
    if (last?.place === place) return last.event;
    const event = tryParse(textAt(file, place.offset, place.length));
    if (!isRecord(event) || event.hash !== place.hash)
      throw new InputError(`${file} changed while it was read. Try again.`);
    unspill(event as Envelope, blobsBeside(file));
    last = { place, event };
    return event;
  };
  const defer = (holder: object, key: string, place: Place): void =>
    void Object.defineProperty(holder, key, { enumerable: true, get: () => eventAt(place)[key] });

  return ({ event, offset, length }, step) => {
    const size = event.type === 'result' ? Math.max(length, event.output.length) : event.type === 'call' ? length : 0;
    if (size < SMALL_BYTES) return;
    kept += size;
    if (kept < BUDGET_BYTES) return;
    // In a file that is compressed or re-encoded, no line can be found again.
    isPlain ??= textAt(file, 0, 2) === '{"';
    const holder = event.type === 'result' ? event : step;
    if (isPlain && holder)
      defer(holder, event.type === 'result' ? 'output' : 'input', { offset, length, hash: event.hash });
  };
}
