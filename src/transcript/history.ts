import { InputError } from '../errors.ts';
import type { JsonPath } from '../json.ts';
import type { Blobs } from './blobs.ts';
import type { Body } from './events.ts';
import type { Message, ModelRequest } from './messages.ts';

type Markers = Body<'request'>['cache'];
type Marked = { cache_control?: unknown; content?: unknown };

/** Takes the cache markers off a list of blocks, messages or tools. They move between requests; the rest does not. */
export function withoutMarkers<T>(list: T, at: JsonPath, found: Markers): T {
  if (!Array.isArray(list)) return list;
  return list.map((item: Marked | null, index) => {
    if (item?.cache_control === undefined && !Array.isArray(item?.content)) return item;
    const { cache_control: value, ...rest } = item;
    if (value !== undefined) found.push({ at: [...at, index], value });
    if (Array.isArray(rest.content)) rest.content = withoutMarkers(rest.content, [...at, index, 'content'], found);
    return rest;
  }) as T;
}

/** Rebuilds whole requests, without cache markers, from request events given in order. */
export class History {
  readonly #events = new Map<number, Body<'request'>>();
  readonly #blobs: Blobs;

  constructor(blobs: Blobs) {
    this.#blobs = blobs;
  }

  add(event: Body<'request'>): void {
    if (event.parent !== null && (event.parent >= event.request || !this.#events.has(event.parent))) {
      throw new InputError(`Request ${event.request} of the transcript continues one that is not before it.`);
    }
    this.#events.set(event.request, event);
  }

  has(request: number): boolean {
    return this.#events.has(request);
  }

  messages(request: number): Message[] {
    const parts: Message[][] = [];
    let wanted = Number.POSITIVE_INFINITY;
    for (let event = this.#events.get(request); event && wanted > 0; event = this.#events.get(event.parent ?? -1)) {
      if (wanted > event.keep) parts.push(event.append.slice(0, wanted - event.keep));
      wanted = Math.min(wanted, event.keep);
    }
    return parts.reverse().flat();
  }

  /** Everything of a request but its messages. */
  setup(request: number): Partial<ModelRequest> {
    const event = this.#events.get(request);
    const stored = (digest: string | undefined): unknown => digest && JSON.parse(this.#blobs.read(digest).toString());
    return { ...event?.params, system: stored(event?.system), tools: stored(event?.tools) } as Partial<ModelRequest>;
  }
}
