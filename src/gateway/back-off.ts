import { pause } from '../lib/async.ts';
import { askedWait } from '../protocols/errors.ts';
import type { Upstream } from './upstream.ts';

const LONGEST_MS = 60_000;

/** One for all the runs of an experiment: when the API limits the rate of one, they all wait. */
export class BackOff {
  #until = 0;
  #strikes = 0;

  around(upstream: Upstream): Upstream {
    return async (request) => {
      const isHeld = Date.now() < this.#until;
      // Each wakes at its own moment, so that they do not all come back at once.
      while (Date.now() < this.#until && !request.signal.aborted) {
        await pause((this.#until - Date.now()) * (1 + Math.random() / 4), request.signal).catch(() => {});
      }
      if (isHeld) request.held?.();
      const response = await upstream(request);
      if (response.status === 429 || response.status === 529) {
        const wait = askedWait(response.headers) ?? 500 * 2 ** this.#strikes;
        if (Date.now() >= this.#until) this.#strikes++;
        this.#until = Math.max(this.#until, Date.now() + Math.min(wait, LONGEST_MS));
      } else if (response.ok) this.#strikes = 0;
      return response;
    };
  }
}
