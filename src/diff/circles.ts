import { sha256 } from '../lib/hash.ts';
import { canonical } from '../lib/json.ts';
import type { FileChange } from '../transcript/events.ts';
import type { Normalise } from './noise.ts';

const LONGEST_CYCLE = 10;

export interface ProposedCall {
  step: number;
  thread: number;
  tool: string;
  input: unknown;
}

/** Notices a cycle of steps that comes round again and again, with the same results and the same files. */
export class CircleFinder {
  readonly #repeats: number;
  readonly #normalise: Normalise;
  readonly #threads = new Map<number, { step: number; action: string; effect: () => string }[]>();

  constructor(repeats: number, normalise: Normalise) {
    this.#repeats = repeats;
    this.#normalise = normalise;
  }

  /** Says what the circle is, once this step has closed it for the last allowed time. */
  add({ step, thread, tool, input }: ProposedCall, output: () => string, changes: FileChange[]): string | undefined {
    let digest: string | undefined;
    // Most steps repeat no action, so their output is never looked at.
    const effect = (): string =>
      (digest ??= sha256(this.#normalise(output()) + changes.map(({ path, after }) => path + after?.digest).join()));
    const recent = [
      ...(this.#threads.get(thread) ?? []),
      { step, action: `${tool} ${canonical(input)}`, effect },
    ].slice(-LONGEST_CYCLE * this.#repeats);
    this.#threads.set(thread, recent);
    for (let length = 1; length <= LONGEST_CYCLE && length * this.#repeats <= recent.length; length++) {
      const span = recent.slice(-length * this.#repeats);
      if (!span.every(({ action }, at) => action === span[at % length]?.action)) continue;
      if (!span.every((each, at) => each.effect() === span[at % length]?.effect())) continue;
      const what = length === 1 ? 'the same step' : `the same ${length} steps`;
      return `${what} ${this.#repeats} times from step ${span[0]?.step}, with no new result or file change`;
    }
    return undefined;
  }
}
