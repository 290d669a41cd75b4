import { InputError } from '../lib/errors.ts';
import type { Native, Protocol } from '../protocols/protocol.ts';
import type { Blobs } from './blobs.ts';
import type { Body } from './events.ts';

/** Rebuilds whole requests, without cache markers, from request events given in order. */
export class History {
  readonly protocol: Protocol;
  readonly #events = new Map<number, Body<'request'>>();
  readonly #blobs: Blobs;
  /** The messages that were asked for last. The next request most often continues them. */
  #last: { request: number; messages: Native[] } | undefined;

  constructor(blobs: Blobs, protocol: Protocol) {
    this.protocol = protocol;
    this.#blobs = blobs;
  }

  add(event: Body<'request'>): void {
    if (event.parent !== null && (event.parent >= event.request || !this.#events.has(event.parent))) {
      throw new InputError(`Request ${event.request} of the transcript continues one that is not before it.`);
    }
    this.#events.set(event.request, event);
    this.#last = undefined;
  }

  has(request: number): boolean {
    return this.#events.has(request);
  }

  messages(request: number): Native[] {
    const event = this.#events.get(request);
    const messages =
      event && event.parent === this.#last?.request
        ? this.#last.messages.slice(0, event.keep).concat(event.append)
        : this.#gather(request);
    this.#last = { request, messages };
    return messages.slice();
  }

  #gather(request: number): Native[] {
    const parts: Native[][] = [];
    let wanted = Number.POSITIVE_INFINITY;
    for (let event = this.#events.get(request); event && wanted > 0; event = this.#events.get(event.parent ?? -1)) {
      if (wanted > event.keep) parts.push(event.append.slice(0, wanted - event.keep));
      wanted = Math.min(wanted, event.keep);
    }
    return parts.reverse().flat();
  }

  request(request: number): Native {
    const { params = {}, system, tools } = this.#events.get(request) ?? {};
    const stored = (digest: string | undefined): unknown => digest && JSON.parse(this.#blobs.read(digest).toString());
    return this.protocol.putTogether({
      params,
      system: stored(system),
      tools: stored(tools),
      messages: this.messages(request),
    });
  }
}
