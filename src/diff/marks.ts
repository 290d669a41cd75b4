import { canonical } from '../json.ts';
import { sha256 } from '../transcript/blobs.ts';
import type { Body, FileChange } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import { Judge } from './compare.ts';
import { inStoryOrder, type Setup, wordOf } from './divergence.ts';
import type { Normalise } from './noise.ts';
import { netChanges, patchOf, textOfFile } from './patch.ts';

/** An alignment reads this much of an action. Of the rest, it only matters whether it is equal. */
const ACTION_CHARACTERS = 2000;

export interface StepMarks {
  action: string;
  decision: number;
  result: number;
  files: number;
}

/** Two patches are the same when they are equal, or when the same actions made them and only noise differs. */
export interface RunMarks {
  patch: number;
  patchByActions: number;
  setup: Setup;
}

function filesLeft(changes: FileChange[], run: Run, normalise: Normalise): string {
  const describe = ({ path, change, after }: FileChange): string => {
    const text = textOfFile(after, run);
    return canonical([normalise(path), change, after?.mode, text === undefined ? after?.digest : normalise(text)]);
  };
  return changes.map(describe).sort().join();
}

/** Numbers things so that alike ones get the same number. Only things in one bucket can be alike. */
class Numbering<T> {
  readonly #buckets = new Map<string, { first: T; mark: number }[]>();
  readonly #alike: (a: T, b: T) => boolean;
  #count = 0;

  constructor(alike: (a: T, b: T) => boolean = () => true) {
    this.#alike = alike;
  }

  of(name: string, item: T): number {
    const key = name.length > 64 ? sha256(name) : name;
    const bucket = this.#buckets.get(key) ?? [];
    const known = bucket.find(({ first }) => this.#alike(first, item));
    if (known) return known.mark;
    bucket.push({ first: item, mark: ++this.#count });
    this.#buckets.set(key, bucket);
    return this.#count;
  }
}

/** Boils the judge's rulings down to numbers, so that any two of many runs can be compared later, without their files. */
export class Marker {
  readonly #judge: Judge;
  readonly #pids: Set<string>;
  readonly #texts = new Numbering<null>();
  readonly #results: Numbering<NonNullable<Step['result']>>;
  readonly #verdicts: Numbering<Body<'verdict'>>;

  constructor(runs: Run[]) {
    const judge = new Judge(runs, {});
    this.#judge = judge;
    this.#pids = new Set(runs.flatMap(({ steps }) => steps.flatMap(({ result }) => result?.pids?.map(String) ?? [])));
    this.#results = new Numbering((a, b) => a.isError === b.isError && judge.sameOutput(a, b));
    this.#verdicts = new Numbering((a, b) => judge.sameVerdict(a, b));
  }

  step(run: Run, step: Step): StepMarks {
    const { normalise, action: actionOf } = this.#judge;
    const [action, { result }] = [actionOf(step), step];
    // Outputs that differ by process ids, or by where they were cut, must meet in one bucket.
    const blurred = normalise(result?.output ?? '').replace(/\d+/g, (digits) =>
      this.#pids.has(digits) ? '#' : digits,
    );
    return {
      action: action.length > ACTION_CHARACTERS ? action.slice(0, ACTION_CHARACTERS) + sha256(action) : action,
      decision: this.#texts.of(wordOf(step.decision), null),
      result: result ? this.#results.of(result.digest ? blurred.slice(0, 1000) : blurred, result) : 0,
      files: this.#texts.of(filesLeft(netChanges(step.files), run, normalise), null),
    };
  }

  verdict(verdict: Body<'verdict'>): number {
    return this.#verdicts.of('', verdict);
  }

  run(run: Run): RunMarks {
    const { normalise, action } = this.#judge;
    const actions = inStoryOrder(run.steps).map((step) => action(step));
    const parts = Object.entries(this.#judge.setupOf(run));
    return {
      patch: this.#texts.of(filesLeft(patchOf(run), run, String), null),
      patchByActions: this.#texts.of(filesLeft(patchOf(run), run, normalise) + actions.join(), null),
      setup: Object.fromEntries(parts.map(([part, text]) => [part, text && String(this.#texts.of(text, null))])),
    };
  }
}
