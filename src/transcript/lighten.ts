// A long transcript does not fit in memory. Past a budget, its large texts stay in the file, and are read when asked for.

import { closeSync, openSync, readSync } from 'node:fs';
import { InputError } from '../lib/errors.ts';
import { isRecord, tryParse } from '../lib/json.ts';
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

function lineAt(file: string, { offset, length, hash }: Place): Record<string, unknown> | undefined {
  const event = tryParse(textAt(file, offset, length));
  return isRecord(event) && event.hash === hash ? event : undefined;
}

/** Returns the function to call with each entry, once its event is part of the run, and with the run's last step. */
export function lightener(file: string): (entry: Entry, step: object | undefined) => void {
  let kept = 0;
  let isInPlace: boolean | undefined;
  let last: { place: Place; event: Record<string, unknown> } | undefined;
  const eventAt = (place: Place): Record<string, unknown> => {
    if (last?.place === place) return last.event;
    const event = lineAt(file, place);
    if (!event) throw new InputError(`${file} changed while it was read. Try again.`);
    unspill(event as Envelope, blobsBeside(file));
    last = { place, event };
    return event;
  };
  const defer = (holder: object, key: string, place: Place): void =>
    void Object.defineProperty(holder, key, { enumerable: true, get: () => eventAt(place)[key] });

  return (entry, step) => {
    if (entry.kind === 'damaged') isInPlace = undefined;
    if (entry.kind !== 'event') return;
    const { event, offset, length } = entry;
    const size = event.type === 'result' ? Math.max(length, event.output.length) : event.type === 'call' ? length : 0;
    if (size < SMALL_BYTES) return;
    kept += size;
    if (kept < BUDGET_BYTES) return;
    // No line can be found again in a file that is compressed or re-encoded, or after bytes that are not UTF-8.
    const place = { offset, length, hash: event.hash };
    isInPlace ??= lineAt(file, place) !== undefined;
    const holder = event.type === 'result' ? event : step;
    if (isInPlace && holder) defer(holder, event.type === 'result' ? 'output' : 'input', place);
  };
}
