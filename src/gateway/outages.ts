/** A silence is a stall when it is longer than this, and twice as long as any after which the API went on. */
const SHORTEST_STALL_MS = 1000;

/** One request, as it goes. */
export interface Try {
  /** It was held back until now, because the API was busy. */
  held(): void;
  /** A part of the reply came. A ping is none. */
  heard(): void;
  answered(): void;
  failed(cause: string): void;
  /** It ended in a way that says nothing of the API's health. */
  dropped(): void;
}

/** Measures the time that a run loses to the API: from the start of a request that fails to the start of one that works. */
export class Outages {
  readonly #now: () => number;
  readonly #open = new Set<{ heard: number }>();
  #pastMs = 0;
  #failingSince: number | undefined;
  /** Time before this is accounted for, so that parallel requests do not count it twice. */
  #settled = 0;
  #longestSilence = 0;
  #cause = '';

  constructor(now: () => number = Date.now) {
    this.#now = now;
  }

  /** With the outage or the stall that still lasts. */
  get lost(): { ms: number; cause: string } {
    const now = this.#now();
    const heard = Math.min(now, ...[...this.#open].map((each) => each.heard));
    const isStalled = now - heard > Math.max(SHORTEST_STALL_MS, 2 * this.#longestSilence);
    const since = this.#failingSince ?? (isStalled ? Math.max(heard, this.#settled) : now);
    const stall = `it sent nothing for ${Math.round((now - heard) / 1000)} seconds`;
    return {
      ms: this.#pastMs + now - since,
      cause: isStalled && this.#failingSince === undefined ? stall : this.#cause,
    };
  }

  begin(): Try {
    const open = { heard: this.#now() };
    let began = open.heard;
    this.#open.add(open);
    const fail = (cause: string): void => {
      this.#failingSince ??= Math.max(began, this.#settled);
      this.#cause = cause;
    };
    const heard = (): void => {
      this.#longestSilence = Math.max(this.#longestSilence, this.#now() - open.heard);
      open.heard = this.#now();
      if (this.#failingSince === undefined || began < this.#failingSince) return;
      this.#pastMs += began - this.#failingSince;
      this.#settled = began;
      this.#failingSince = undefined;
    };
    return {
      held: () => {
        fail(this.#cause || 'it was busy');
        began = open.heard = this.#now();
      },
      heard,
      answered: () => {
        heard();
        this.#open.delete(open);
      },
      failed: (cause) => {
        fail(cause);
        this.#open.delete(open);
      },
      dropped: () => void this.#open.delete(open),
    };
  }
}
