import { Halt, Unfinished } from '../errors.ts';
import type { Limits, Price, Totals } from '../transcript/events.ts';
import { type Reply, totalTokens } from '../transcript/messages.ts';
import { addUsage } from '../transcript/run.ts';
import { costOf, priceOf } from './prices.ts';

/** Dollars that several runs draw on. */
export interface Budget {
  usd: number;
  spent: number;
}

/** Counts what a run uses, and halts it at a limit. */
export class Meter {
  readonly #totals: Totals = { steps: 0, inputTokens: 0, outputTokens: 0, usd: 0, ms: 0 };
  #began = Date.now();
  readonly #limits: Limits;
  readonly #prices: Record<string, Price>;
  readonly #halt: (reason: Halt) => void;
  readonly #budget: Budget | undefined;
  /** What counts against the limits. Its dollars are those that are known, so they bind even when the total is not. */
  #used = { steps: 0, tokens: 0, usd: 0, ms: 0 };
  #suspended = false;
  #clock: { since: number; timer: ReturnType<typeof setTimeout> } | undefined;

  constructor(limits: Limits, prices: Record<string, Price>, halt: (reason: Halt) => void, budget?: Budget) {
    this.#limits = limits;
    this.#prices = prices;
    this.#halt = halt;
    this.#budget = budget;
  }

  get totals(): Totals {
    return { ...this.#totals, ms: Date.now() - this.#began };
  }

  get isLive(): boolean {
    return !this.#suspended;
  }

  get steps(): number {
    return this.#totals.steps;
  }

  /** While a recording is served, no limit applies, and nothing is drawn from the budget. */
  suspend(): void {
    this.#suspended = true;
    this.stopClock();
  }

  /** The limits count from here, and so does the cost. */
  goLive(): void {
    this.#suspended = false;
    this.#used = { steps: 0, tokens: 0, usd: 0, ms: 0 };
    this.#totals.usd = 0;
    this.startClock();
  }

  /** Takes time that was not the run's own off its total. */
  discount(ms: number): void {
    this.#began += ms;
  }

  startClock(): void {
    if (this.#suspended || this.#clock) return;
    const { minutes } = this.#limits;
    const expire = (): void =>
      this.#halt(new Halt('limit', `The run took ${minutes} minutes, which is limits.minutes.`));
    this.#clock = { since: Date.now(), timer: setTimeout(expire, Math.max(0, minutes * 60_000 - this.#used.ms)) };
  }

  stopClock(): void {
    if (!this.#clock) return;
    clearTimeout(this.#clock.timer);
    this.#used.ms += Date.now() - this.#clock.since;
    this.#clock = undefined;
  }

  [Symbol.dispose](): void {
    this.suspend();
  }

  /** Returns the reply's cost. */
  charge(model: string, reply: Reply): number | null {
    const usd = costOf(reply.usage, priceOf(model, this.#prices) ?? priceOf(reply.model ?? '', this.#prices));
    const { input, output } = totalTokens(reply.usage);
    addUsage(this.#totals, { reply, usd });
    this.#used.tokens += input + output;
    this.#used.usd += usd ?? 0;
    if (this.#budget && !this.#suspended) this.#budget.spent += usd ?? 0;
    return usd;
  }

  allowRequest(): void {
    if (this.#suspended) return;
    const { tokens, usd } = this.#used;
    if (tokens >= this.#limits.tokens)
      throw new Halt('limit', `The run used ${tokens} tokens, and limits.tokens is ${this.#limits.tokens}.`);
    if (usd > 0 && usd >= this.#limits.usd)
      throw new Halt('limit', `The run cost $${usd.toFixed(4)}, and limits.usd is ${this.#limits.usd}.`);
    if (this.#budget && this.#budget.spent >= this.#budget.usd) {
      throw new Unfinished(
        'limit',
        `The experiment has spent $${this.#budget.spent.toFixed(4)} of its budget of $${this.#budget.usd}.`,
      );
    }
  }

  allowSteps(count: number): void {
    const { steps } = this.#limits;
    if (this.#suspended || this.#used.steps + count <= steps) return;
    throw new Halt('limit', `The agent wanted more than ${steps} steps, which is limits.steps.`);
  }

  /** Returns the new step's number. */
  takeStep(): number {
    this.allowSteps(1);
    this.#used.steps++;
    return ++this.#totals.steps;
  }
}
