import type { Native, Protocol } from '../protocols/protocol.ts';

/** The messages of the built-in agent that have passed the gateway. Each is checked once, however often it is sent. */
export class CheckedMessages {
  readonly #protocol: Protocol;
  /** By the agent's object: a copy as the API would get it, and its size with the comma after it. */
  #passed = new WeakMap<Native, { copy: Native; bytes: number }>();
  #model: unknown;

  constructor(protocol: Protocol) {
    this.#protocol = protocol;
  }

  /**
   * Puts `messages` into a request that came without them. `isAllowed` gets the request with the new ones alone.
   * Returns the whole, and the bytes that the messages add to it.
   */
  complete(
    request: Native,
    messages: Native[],
    isAllowed: (request: Native) => boolean,
  ): { whole: Native; bytes: number; hasPassed: boolean } {
    const field = this.#protocol.messagesField;
    // What a message may hold can depend on the model.
    if (request.model !== this.#model) [this.#passed, this.#model] = [new WeakMap(), request.model];
    const fresh = new Map<Native, { copy: Native; bytes: number }>();
    let bytes = messages.length > 0 ? -1 : 0;
    const copies = messages.map((message) => {
      let known = this.#passed.get(message);
      if (!known) {
        const json = JSON.stringify(message);
        known = { copy: JSON.parse(json), bytes: Buffer.byteLength(json) + 1 };
        fresh.set(message, known);
      }
      bytes += known.bytes;
      return known.copy;
    });
    const hasPassed = isAllowed({ ...request, [field]: [...fresh.values()].map(({ copy }) => copy) });
    if (hasPassed) for (const [message, known] of fresh) this.#passed.set(message, known);
    return { whole: { ...request, [field]: copies }, bytes, hasPassed };
  }
}
