// A trial is a run that a bisection makes. Trials lie in their bisection's folder, where a later command finds them again.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { armDigest } from '../experiment/arms.ts';
import { spentBy } from '../experiment/take-over.ts';
import type { Budget } from '../gateway/meter.ts';
import { limited } from '../lib/async.ts';
import { unlessBadInput } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { canonical } from '../lib/json.ts';
import { portable } from '../lib/paths.ts';
import { ownerIsAlive, ownLabel } from '../lib/process-owner.ts';
import { plural } from '../lib/text.ts';
import { readText } from '../lib/text-file.ts';
import type { ModelSource } from '../run/model-source.ts';
import type { Plan } from '../run/plan.ts';
import { executeRun } from '../run/run.ts';
import { inSeries } from '../run/series.ts';
import type { Session } from '../run/session.ts';
import { type Bisection, readBisections, writeBisection } from '../store/bisection.ts';
import { isFinished } from '../store/experiment.ts';
import { newId } from '../store/store.ts';
import { type Run, readRun } from '../transcript/run.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';

export interface Trial {
  /** The same in every command that asks the same question. */
  name: string;
  /** What it tries, and what came of it, for the progress. */
  label: string;
  outcome(run: Run): string;
  /** Undefined calls the trial off. */
  prepare(): Promise<{ plan: Plan; source: ModelSource } | undefined>;
}

/** What every bisection tells of its trials. */
export interface TrialLog {
  id: string;
  folder: string;
  trials: { label: string; result: string; run: Run }[];
  /** How many of them an interrupted command had made. */
  resumed: number;
}

/** An error may have been the engine's or the API's, so that trial is made again. */
const cameToItsEnd = (run: Run): boolean =>
  run.ended && run.problems.length === 0 && (isFinished(run) || run.reasonCode === 'recording-ends');

/** What the trials of one plan depend on. */
export const conditionsOf = (plan: Plan, scripts: string[]): unknown => [
  armDigest(plan),
  plan.environment,
  scripts.map((file) => sha256(readText(file, 'script'))),
];

export class Trials implements AsyncDisposable {
  readonly log: TrialLog;
  readonly #session: Session & AsyncDisposable;
  readonly #bisection: Bisection;
  readonly #inTurn: ReturnType<typeof limited>;

  /** Goes on with the latest unfinished bisection of the same `runs` and `conditions`, or starts one. */
  constructor(runs: Run[], conditions: unknown, session: Session, jobs = 1) {
    const { store, progress, where } = session;
    const question = sha256(canonical([runs.map((run) => run.hash ?? run.header.hash), conditions, where.runtime]));
    const earlier = readBisections(store).findLast((each) => each.question === question && !ownerIsAlive(each.owner));
    const files = runs.map(({ file }) => portable(store.base, file));
    this.#bisection =
      earlier && !earlier.finished
        ? { ...earlier, owner: ownLabel(), answer: undefined }
        : { format: 1, id: newId(), question, runs: files, owner: ownLabel(), finished: false, trials: [] };
    this.#session = inSeries(session);
    this.#inTurn = limited(jobs);
    this.log = { id: this.#bisection.id, folder: store.bisectionFolder(this.#bisection.id), trials: [], resumed: 0 };
    for (const { header } of runs) store.claim(header.id);
    const { length } = this.#bisection.trials;
    if (length > 0) progress.say(`going on with an unfinished bisection, which had started ${plural(length, 'trial')}`);
  }

  /** The dollars that earlier commands have spent on it. */
  async spent(): Promise<number> {
    let sum = 0;
    for (const { id } of this.#bisection.trials) {
      const run = await this.#read(id);
      if (run) sum += spentBy(run);
    }
    return sum;
  }

  run(trial: Trial, budget?: Budget): Promise<Run | undefined> {
    return this.#inTurn(async () => {
      const { signal, progress } = this.#session;
      signal.throwIfAborted();
      const known = this.#bisection.trials.findLast(({ name }) => name === trial.name);
      const earlier = known && (await this.#read(known.id));
      const isResumed = earlier !== undefined && cameToItsEnd(earlier);
      const run = isResumed ? earlier : await this.#execute(trial, budget);
      signal.throwIfAborted();
      if (!run) return undefined;
      if (isResumed) this.log.resumed++;
      const result = trial.outcome(run);
      const count = this.log.trials.push({ label: trial.label, result, run });
      progress.say(`trial ${count}, ${trial.label}: ${result}${isResumed ? ' (from before)' : ''}`);
      return run;
    });
  }

  /** The same question is then asked anew the next time. */
  finish(): void {
    this.#bisection.finished = true;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#session[Symbol.asyncDispose]();
    this.#bisection.owner = undefined;
    if (this.#bisection.trials.length > 0) writeBisection(this.#bisection, this.#session.store);
  }

  async #execute({ name, prepare }: Trial, budget?: Budget): Promise<Run | undefined> {
    const prepared = await prepare();
    if (!prepared) return undefined;
    const [id, bisection] = [newId(), this.#bisection];
    bisection.trials.push({ name, id });
    writeBisection(bisection, this.#session.store);
    const source = { ...prepared.source, trialOf: bisection.id };
    return executeRun(prepared.plan, source, this.#session, { id, experiment: undefined, budget });
  }

  async #read(id: string): Promise<Run | undefined> {
    const file = join(this.#session.store.trialFolder(this.#bisection.id, id), TRANSCRIPT);
    if (!existsSync(file)) return undefined;
    // It may have been killed before its first line.
    return readRun(file).catch(unlessBadInput);
  }
}
