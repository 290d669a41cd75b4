import { createPublicKey } from 'node:crypto';
import { existsSync } from 'node:fs';
import { inParallel } from '../async.ts';
import type { Skipped } from '../catalog/catalog.ts';
import { TestHistory } from '../catalog/history.ts';
import { type BelljarError, explained, Halt, InputError } from '../errors.ts';
import { BackOff } from '../gateway/back-off.ts';
import type { Budget } from '../gateway/meter.ts';
import { canonical } from '../json.ts';
import { OWNER_LABEL, ownerIsAlive, runLabels } from '../owner.ts';
import { plural } from '../text.ts';
import { sha256 } from '../transcript/blobs.ts';
import {
  currentMembers,
  type Design,
  type Experiment,
  isFinished,
  type Member,
  writeExperiment,
} from '../transcript/experiment.ts';
import { type Run, readRun } from '../transcript/run.ts';
import { newId } from '../transcript/store.ts';
import { checkExperiment } from './integrity.ts';
import type { Context, Plan } from './plan.ts';
import { requireLike } from './resume.ts';
import { type Casting, conduct } from './run.ts';

/** One task with one model. `casting` is asked once for each repeat. */
export interface Arm {
  plan: Plan;
  casting(repeat: number): Casting;
}

export interface ScheduleOptions {
  jobs?: number;
  budgetUsd?: number;
  requireSamePatch?: boolean;
  onRun?(run: Run): unknown;
}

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

const startOf = ({ plan: { task, model, environment } }: Arm): string =>
  sha256(
    canonical([
      { ...task, playback: undefined, quarantined: undefined },
      model,
      environment.workspace.tree,
      environment.compose,
      environment.copies,
    ]),
  );

const memberOf = ({ header, outcome, unfinished, hash }: Run, slot: number): Member => ({
  id: header.id,
  slot,
  outcome,
  unfinished,
  hash,
});

function noteIdleScript({ opening, outcome, verdictBy }: Run, progress: Context['progress']): void {
  if (opening || !isFinished({ outcome })) return;
  const why =
    verdictBy === 'script' ? "the test's saved script passed. --fresh wakes the agent" : 'the model was never asked';
  progress.say(`note: --script was not used, as ${why}`);
}

/** Takes over an experiment that stopped, and returns what it has spent. A run may have ended just before a kill. */
async function takeOver(experiment: Experiment, arms: Arm[], context: Context): Promise<number> {
  const { store, progress, signingKey } = context;
  // A new signature must not vouch for a list that somebody has changed.
  const checks = await checkExperiment(
    store.experimentFile(experiment.id),
    store,
    signingKey && createPublicKey(signingKey),
  );
  const broken = checks.find(({ ok, state }) => !ok && state !== 'cut short');
  if (broken)
    throw new InputError(
      `${experiment.id} cannot be resumed, as ${broken.transcript} is ${broken.state}: ${broken.problem}. Start a new experiment.`,
    );
  if (ownerIsAlive(experiment.owner))
    throw new InputError(`The experiment ${experiment.id} is still running. Wait for it, or stop it first.`);
  // An experiment keeps the rule for a check of several lines that it began with.
  for (const [at, arm] of arms.entries()) {
    const plan = { ...arm.plan, task: { ...arm.plan.task, verifyStops: undefined } };
    if (!arm.plan.task.verifyStops || startOf({ ...arm, plan }) !== experiment.arms[at]) continue;
    arm.plan = plan;
    progress.say(
      `note: as when ${experiment.id} began, the check of "${plan.task.name}" goes on past a line that fails. In a new experiment it stops there`,
    );
  }
  const changed = arms.find((arm, at) => startOf(arm) !== experiment.arms[at]);
  if (changed) {
    throw new InputError(
      `The task, workspace or Compose project of "${changed.plan.task.name}" has changed since ${experiment.id} began, so its runs would not be comparable. Undo that, or start a new experiment.`,
    );
  }
  let spent = 0;
  const members: Member[] = [];
  for (const member of experiment.runs) {
    const run = existsSync(store.transcript(member.id))
      ? await readRun(store.transcript(member.id)).catch(() => undefined)
      : undefined;
    if (run) requireLike(run, (arms[member.slot % arms.length] as Arm).plan, experiment.id);
    spent += run?.totals.usd ?? 0;
    if (member.outcome) members.push(member);
    else if (run) members.push(memberOf(run, member.slot));
  }
  experiment.runs = members;
  return spent;
}

/** Runs each arm `design.repeat` times. More than one run makes an experiment, which `resumed` continues. */
export async function schedule(
  arms: Arm[],
  design: Design,
  context: Context,
  options: ScheduleOptions,
  resumed?: Experiment,
): Promise<Results> {
  const { store, progress, signal, signingKey } = context;
  const total = arms.length * design.repeat;
  const experiment: Experiment = resumed ?? {
    format: 1,
    id: `exp-${newId()}`,
    time: new Date().toISOString(),
    design,
    arms: arms.map(startOf),
    runs: [],
  };
  const spent = resumed ? await takeOver(resumed, arms, context) : 0;
  experiment.design = design;
  experiment.budgetUsd = options.budgetUsd ?? experiment.budgetUsd;
  experiment.requireSamePatch = options.requireSamePatch ?? experiment.requireSamePatch;
  experiment.owner = runLabels(experiment.id)[OWNER_LABEL];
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
    const { plan, casting } = arms[slot % arms.length] as Arm;
    const cast = casting(Math.floor(slot / arms.length));
    const member: Member = { id: newId(), slot };
    try {
      experiment.runs.push(member);
      save();
      const seat = { id: member.id, experiment: total > 1 ? { id: experiment.id, slot } : undefined, budget };
      const run = await conduct(
        plan,
        { ...cast, upstream: (sandbox) => backOff.around(cast.upstream(sandbox)) },
        context,
        seat,
      );
      Object.assign(member, memberOf(run, slot));
      save();
      new TestHistory(store).add(run);
      if (cast.source === 'scripted') noteIdleScript(run, progress);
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
