import { dirname, join } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../lib/errors.ts';
import { formatPath, isRecord, isTooDeep, MAX_DEPTH, TOO_DEEP, tryParse } from '../lib/json.ts';
import { protocolOf } from '../protocols/index.ts';
import type { Protocol } from '../protocols/protocol.ts';
import { Blobs } from './blobs.ts';
import { followsFrom } from './chain.ts';
import { Envelope, type Event, type EventOf, eventSchema, FORMAT } from './events.ts';
import { type Line, MAX_BAD_LINES, readLines, tooLarge } from './lines.ts';
import { unspill } from './spill.ts';

export type Entry = { line: number } & (
  | { kind: 'event'; event: Event; offset: number; length: number }
  /** An event of a type that a later release added. */
  | { kind: 'unknown'; event: Envelope }
  | { kind: 'damaged'; problem: string }
  /** Half a last line: the run was killed while it wrote. */
  | { kind: 'torn' }
);

export function blobsBeside(transcript: string): Blobs {
  return new Blobs(join(dirname(transcript), 'blobs'));
}

function refuseLaterFormat(file: string, value: unknown): void {
  if (!isRecord(value) || value.type !== 'run' || typeof value.format !== 'number' || value.format <= FORMAT) return;
  throw new InputError(`${file} has format ${value.format}, and this belljar reads up to ${FORMAT}. Upgrade belljar.`);
}

function parseBody(
  envelope: Envelope,
  { number: line, offset, length }: Line,
  blobs: Blobs,
  protocol: Protocol,
): Entry {
  try {
    unspill(envelope, blobs);
  } catch (error) {
    return { line, kind: 'damaged', problem: `cannot be read whole. ${messageOf(error)}` };
  }
  const event = eventSchema(envelope.type, protocol)?.safeParse(envelope);
  if (!event) return { line, kind: 'unknown', event: envelope };
  if (event.success) return { line, kind: 'event', event: event.data as Event, offset, length };
  const field = formatPath(event.error.issues[0]?.path ?? []);
  return { line, kind: 'damaged', problem: `is a "${envelope.type}" event with a bad "${field}"` };
}

const ENVELOPE = z.compile(Envelope);

/** Streams a transcript in batches, checking the hash chain. A line that fails the check is reported, and then still read. */
export async function* readEntryBatches(file: string): AsyncGenerator<Entry[]> {
  const blobs = blobsBeside(file);
  let previous: string | undefined = '';
  let protocol: Protocol | undefined;
  const entriesOf = (read: Line): Entry | Entry[] => {
    const { number: line, text, ended } = read;
    const [value, before] = [tryParse(text), previous];
    if (before === '') refuseLaterFormat(file, value);
    previous = undefined;
    if (value === undefined) return ended ? { line, kind: 'damaged', problem: 'is not JSON' } : { line, kind: 'torn' };
    if (text.length > 2 * MAX_DEPTH && isTooDeep(value)) return { line, kind: 'damaged', problem: TOO_DEEP };
    if (!ENVELOPE.safeParse(value).success) return { line, kind: 'damaged', problem: 'is not a belljar event' };
    previous = (value as Envelope).hash;
    const entry = parseBody(value as Envelope, read, blobs, protocol ?? protocolOf({}));
    if (entry.kind === 'event' && entry.event.type === 'run') protocol ??= protocolOf(entry.event.model);
    if (before === undefined || followsFrom(before, text)) return entry;
    return [
      { line, kind: 'damaged', problem: 'fails its hash: it was changed, or lines before it were dropped or moved' },
      entry,
    ];
  };
  let damaged = 0;
  for await (const lines of readLines(file)) {
    const entries = lines.flatMap(entriesOf);
    for (const { kind } of entries) if (kind === 'damaged') damaged++;
    if (damaged > MAX_BAD_LINES) throw tooLarge(file, '100,000 lines that cannot be read');
    yield entries;
  }
}

export async function* readEntries(file: string): AsyncGenerator<Entry> {
  for await (const entries of readEntryBatches(file)) yield* entries;
}

/** Its first line alone, if that is a run's. */
export async function readHeader(file: string): Promise<EventOf<'run'> | undefined> {
  for await (const entry of readEntries(file))
    return entry.kind === 'event' && entry.event.type === 'run' ? entry.event : undefined;
  return undefined;
}
