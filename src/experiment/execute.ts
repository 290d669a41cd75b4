import { TestHistory } from '../browser-tests/history.ts';
import { BackOff } from '../gateway/back-off.ts';
import type { Budget } from '../gateway/meter.ts';
import { inParallel } from '../lib/async.ts';
import { type BelljarError, explained } from '../lib/errors.ts';
import { ownLabel } from '../lib/process-owner.ts';
import { oneLine, plural } from '../lib/text.ts';
import type { Skipped } from '../report/experiments/suite.ts';
import type { ModelSource } from '../run/model-source.ts';
import { executeRun } from '../run/run.ts';
import { inSeries } from '../run/series.ts';
import type { Session } from '../run/session.ts';
import {
  currentMembers,
  type Design,
  type Experiment,
  isFinished,
  type Member,
  memberOf,
  writeExperiment,
} from '../store/experiment.ts';
import { newId } from '../store/store.ts';
import { Halt } from '../transcript/ending.ts';
import type { Run } from '../transcript/run.ts';
import type { Arm } from './arms.ts';
import { armDigest } from './arms.ts';
import type { ScheduleOptions } from './request.ts';
import { takeOver } from './take-over.ts';

export interface Results {
  /** Absent for a single run. */
  experiment?: Experiment;
  /** The last run of each slot, from before a resume too. */
  members: Member[];
  /** Slots that have no finished run. */
  open: number;
  /** Runs that could not even be recorded. */
  failures: BelljarError[];
  skipped?: Skipped[];
}

/** The runs of an experiment wait for a busy API together, and so do their checks. */
export function sharing(source: ModelSource, backOff: BackOff, budget: Budget): ModelSource {
  const { check } = source;
  return {
    ...source,
    budget,
    upstream: (sandbox) => backOff.around(source.upstream(sandbox)),
    check:
      check &&
      ((request, afterStep) => {
        const answerer = check(request, afterStep);
        return { ...answerer, upstream: backOff.around(answerer.upstream) };
      }),
  };
}

function noteIdleScript({ opening, gradings, outcome, verdictBy }: Run, progress: Session['progress']): void {
  if (opening || gradings.length > 0 || !isFinished({ outcome })) return;
  const why =
    verdictBy === 'script' ? "the test's saved script passed. --fresh wakes the agent" : 'the model was never asked';
  progress.say(`note: --script was not used, as ${why}`);
}

/** A check names its model only when it asks, so no price can be demanded beforehand. */
function noteUnpricedCheck({ gradings }: Run, progress: Session['progress']): void {
  const unpriced = gradings.find(({ usd, countedUsd }) => usd === null && countedUsd === undefined);
  if (unpriced)
    progress.say(
      `warning: --budget-usd does not count the check's requests to ${oneLine(unpriced.model ?? '')}, as its price is unknown. Add it to "prices".`,
    );
}

/** Runs each arm `design.repeat` times. More than one run makes an experiment, which `resumed` continues. */
export async function executeArms(
  arms: Arm[],
  design: Design,
  opened: Session,
  options: ScheduleOptions,
  resumed?: Experiment,
): Promise<Results> {
  await using session = inSeries(opened);
  const { store, progress, signal, signingKey } = session;
  const total = arms.length * design.repeat;
  const experiment: Experiment = resumed ?? {
    format: 1,
    id: `exp-${newId()}`,
    time: new Date().toISOString(),
    design,
    arms: arms.map(({ plan }) => armDigest(plan)),
    runs: [],
  };
  const spent = resumed ? await takeOver(resumed, arms, session) : 0;
  experiment.design = design;
  experiment.budgetUsd = options.budgetUsd ?? experiment.budgetUsd;
  experiment.requireSamePatch = options.requireSamePatch ?? experiment.requireSamePatch;
  experiment.owner = ownLabel();
  const save = (): void =>
    total > 1 ? writeExperiment(store.experimentFile(experiment.id), experiment, signingKey) : undefined;
  const finished = (): Member[] => currentMembers(experiment).filter(isFinished);
  save();
  if (total > 1) progress.say(`experiment ${experiment.id}: ${plural(total - finished().length, 'run')} to go`);

  const budget: Budget = { usd: experiment.budgetUsd ?? Number.POSITIVE_INFINITY, spent };
  const backOff = new BackOff();
  const done = new Set(finished().map(({ slot }) => slot));
  const failures: BelljarError[] = [];
  // Arms take turns, so that an experiment which stops early has as much of one as of another.
  const slots = Array.from({ length: total }, (_, slot) => slot).filter((slot) => !done.has(slot));
  const fill = async (slot: number): Promise<void> => {
    if (signal.aborted || budget.spent >= budget.usd) return;
    const { plan, sources } = arms[slot % arms.length] as Arm;
    const source = sources(Math.floor(slot / arms.length));
    const member: Member = { id: newId(), slot };
    try {
      experiment.runs.push(member);
      save();
      const inExperiment = { id: member.id, experiment: total > 1 ? { id: experiment.id, slot } : undefined, budget };
      const run = await executeRun(plan, sharing(source, backOff, budget), session, inExperiment);
      Object.assign(member, memberOf(run, slot));
      save();
      new TestHistory(store).add(run);
      if (design.scripts.length > 0) noteIdleScript(run, progress);
      if (Number.isFinite(budget.usd)) noteUnpricedCheck(run, progress);
      await options.onRun?.(run);
      if (total > 1) progress.say(`${finished().length} of ${total} runs finished`);
    } catch (error) {
      if (error instanceof Halt) return;
      failures.push(explained(error));
      progress.trace?.(error);
    }
  };
  const levels = Map.groupBy(slots, (slot) => arms[slot % arms.length]?.plan.task.level ?? 0);
  for (const [, level] of [...levels].sort(([a], [b]) => a - b)) await inParallel(level, options.jobs ?? 1, fill);
  experiment.owner = undefined;
  save();
  return {
    experiment: total > 1 ? experiment : undefined,
    members: currentMembers(experiment),
    open: total - finished().length,
    failures,
  };
}
