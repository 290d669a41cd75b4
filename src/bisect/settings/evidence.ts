// The replays of each mix, and what they show of a symptom.

import { allDone } from '../../lib/async.ts';
import type { Run } from '../../transcript/run.ts';
import type { Gives } from './narrow.ts';
import type { Symptom } from './symptoms.ts';

/** With `chance`, the replays agree with both runs. With `unresolved`, one did not get that far. */
export type Agreement = 'yes' | 'no' | 'chance' | 'flaky' | 'unresolved';

/** So many replays of an end must give its result. A value can repeat by luck, so a disagreement takes as many. */
export const STEADY = 4;

/** Makes one more replay of a mix. `number` counts those of that mix. */
export type Replayer<T> = (set: T[], symptom: Symptom, lastStep: number | undefined, number: number) => Promise<Run>;

export class Evidence<T> {
  readonly #all: T[];
  readonly #ends: Record<'good' | 'bad', Run>;
  readonly #replay: Replayer<T>;
  readonly #made = new Map<string, { lastStep?: number; run: Promise<Run> }[]>();

  constructor(all: T[], good: Run, bad: Run, replay: Replayer<T>) {
    this.#all = all;
    this.#ends = { good, bad };
    this.#replay = replay;
  }

  /** All that go far enough to show the symptom, after making as many as it takes to have `least`. */
  replays(set: T[], symptom: Symptom, least = 1, { lastStep }: Pick<Symptom, 'lastStep'> = symptom): Promise<Run[]> {
    const chosen = new Set(set);
    const name = this.#all.map((each) => Number(chosen.has(each))).join('');
    const made = this.#made.get(name) ?? [];
    this.#made.set(name, made);
    const far = (): typeof made =>
      made.filter(
        (each) => (each.lastStep ?? Number.POSITIVE_INFINITY) >= (symptom.lastStep ?? Number.POSITIVE_INFINITY),
      );
    while (far().length < least) made.push({ lastStep, run: this.#replay(set, symptom, lastStep, made.length) });
    return allDone(far().map(({ run }) => run));
  }

  /** Whether a mix gives the result of that run. It is replayed again while it does not, in case that is chance. */
  async agrees(set: T[], end: 'good' | 'bad', symptom: Symptom, least = 1, most = STEADY): Promise<Agreement> {
    const replays = await this.replays(set, symptom, least);
    if (!replays.every(symptom.isDecidedIn)) return 'unresolved';
    const { same, flaky } = symptom.judge(this.#ends[end], replays);
    if (flaky) return 'flaky';
    if (same) return symptom.judge(this.#ends[end === 'good' ? 'bad' : 'good'], replays).same ? 'chance' : 'yes';
    return replays.length >= most ? 'no' : this.agrees(set, end, symptom, replays.length + 1, most);
  }

  /** Once both ends agree with their runs. */
  async gives(set: T[], symptom: Symptom): Promise<Gives> {
    const [replay] = (await this.replays(set, symptom)) as [Run];
    if (!symptom.isDecidedIn(replay)) return 'unresolved';
    const amongEnds = async (least: number): Promise<Gives | undefined> => {
      const ends = await allDone([[], this.#all].map((end) => this.replays(end, symptom, least)));
      const [isGood, isBad] = ends.map((own) => symptom.judge(replay, own.filter(symptom.isDecidedIn)).same);
      return isGood === isBad ? undefined : isGood ? 'good' : 'bad';
    };
    // What sets it apart from both may be chance that the ends have not shown yet, or that only this mix has.
    const found = (await amongEnds(1)) ?? (await amongEnds(STEADY));
    if (found) return found;
    for (const end of ['bad', 'good'] as const) if ((await this.agrees(set, end, symptom, 2, 2)) === 'yes') return end;
    return 'other';
  }
}
