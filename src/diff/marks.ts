import { sha256 } from '../lib/hash.ts';
import type { Body } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import type { Turn } from '../transcript/turns.ts';
import { SETUP_PARTS, type Setup, type SetupPart, wordOf } from './divergence.ts';
import { Judge } from './judge.ts';
import { changedElsewhere, filesLeft, netChanges, patchOf } from './patch.ts';

/** An alignment reads this much of an action. Of the rest, it only matters whether it is equal. */
const ACTION_CHARACTERS = 2000;
/** So many of a bucket are tried, so that runs which all differ do not cost each one's comparison with each. */
const MAX_TRIED = 12;

export interface StepMarks {
  action: string;
  decision: number;
  result: number;
  files: number;
}

/** Two patches are the same when they are equal, or when the same actions made them and only chance differs. */
export interface RunMarks {
  patch: number;
  patchByActions: number;
  setup: Setup;
}

/** Numbers the parts of runs so that alike ones get the same number. Only parts that share a bucket can be alike. */
class Numbering<Part> {
  readonly #buckets = new Map<string, { run: Run; part: Part; mark: number }[]>();
  readonly #alike: (a: Run, partA: Part, b: Run, partB: Part) => boolean;
  #count = 0;

  constructor(alike: (a: Run, partA: Part, b: Run, partB: Part) => boolean = () => true) {
    this.#alike = alike;
  }

  of(names: string[], run: Run, part: Part): number {
    const buckets = names.map((name, at) => {
      const key = at + (name.length > 64 ? sha256(name) : name);
      return this.#buckets.get(key) ?? this.#buckets.set(key, []).get(key) ?? [];
    });
    const tried = new Set(buckets.flatMap((bucket) => bucket.slice(-MAX_TRIED)));
    const known = [...tried].find((first) => this.#alike(first.run, first.part, run, part));
    const entry = known ?? { run, part, mark: ++this.#count };
    for (const bucket of buckets) if (!bucket.includes(entry)) bucket.push(entry);
    return entry.mark;
  }
}

/** Boils the judge's rulings down to numbers, so that any two of many runs can be compared later, without their files. */
export class Marker {
  readonly #judge: Judge;
  readonly #texts = new Numbering<null>();
  readonly #results = new Numbering<Step>((...steps) => this.#judge.result(...steps).same);
  readonly #files = new Numbering<Step>((...steps) => this.#judge.files(...steps).same);
  readonly #verdicts = new Numbering<Body<'verdict'>>((...verdicts) => this.#judge.sameVerdict(...verdicts));
  readonly #turns = new Numbering<Turn>((...turns) => this.#judge.sameTurn(...turns));
  readonly #patches = new Numbering<null>(
    (a, _, b) => this.#judge.patch(a, b).same && this.#judge.elsewhere(a, b).same,
  );
  readonly #setups = new Numbering<SetupPart>((a, part, b) => this.#judge.setupPart(part, a, b).same);

  constructor(runs: Run[]) {
    this.#judge = new Judge(runs, {});
  }

  step(run: Run, step: Step): StepMarks {
    const [action, { result }, changes] = [this.#judge.action(step), step, netChanges(step.files)];
    const [place, paths] = [`${step.n} ${action}`, changes.map(({ path }) => path).join()];
    return {
      action: action.length > ACTION_CHARACTERS ? action.slice(0, ACTION_CHARACTERS) + sha256(action) : action,
      decision: this.#texts.of([wordOf(step.decision)], run, null),
      result: result ? this.#results.of([this.#judge.normalise(result.output), place], run, step) : 0,
      files: paths ? this.#files.of([filesLeft(changes), place, paths], run, step) : 0,
    };
  }

  verdict(run: Run, verdict: Body<'verdict'>): number {
    return this.#verdicts.of([this.#judge.normalise(verdict.output), String(verdict.passed)], run, verdict);
  }

  turn(run: Run, turn: Turn): number {
    return this.#turns.of([turn.key], run, turn);
  }

  run(run: Run): RunMarks {
    const actions = this.#judge.actions(run);
    const [setup, patch] = [this.#judge.setupOf(run), filesLeft(patchOf(run)) + changedElsewhere(run).join()];
    const known = SETUP_PARTS.filter((part) => setup[part] !== undefined);
    return {
      patch: this.#texts.of([patch], run, null),
      patchByActions: this.#patches.of([patch + actions, actions], run, null),
      setup: Object.fromEntries(known.map((part) => [part, this.#setups.of([part + setup[part], part], run, part)])),
    };
  }
}
