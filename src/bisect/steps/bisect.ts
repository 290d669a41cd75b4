// `bisect RUN`: checks the work after some of a run's steps, each time in a fresh sandbox.

import { diffSettings, type SettingChange } from '../../diff/settings.ts';
import type { ServerChoice } from '../../gateway/upstreams/server.ts';
import { InputError } from '../../lib/errors.ts';
import { plural } from '../../lib/text.ts';
import { allowingAs, planAgain, type SandboxSource } from '../../replay/original.ts';
import { replaySource } from '../../replay/stand-ins.ts';
import { type ModelSource, withCheckModel } from '../../run/model-source.ts';
import type { Session } from '../../run/session.ts';
import { isBrowserTest } from '../../settings/task-spec.ts';
import { readRecording } from '../../transcript/recording.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { checkingAfter } from '../cut.ts';
import { conditionsOf, type TrialLog, Trials } from '../trials.ts';
import { keyOf, type Result, resultOf, troubleOf, wordsFor } from '../verdicts.ts';
import { type StepFinding, searchSteps } from './search.ts';

export interface StepOptions extends SandboxSource {
  every?: boolean;
  /** Try only the states before and after these steps. */
  at?: number[];
  jobs?: number;
  /** For a check that asks a model. */
  scripts: string[];
  server: ServerChoice;
}

export interface StepBisection extends TrialLog {
  original: Run;
  finding: StepFinding;
  /** How many states the run has. */
  states: number;
  /** Only the steps of --at were tried. */
  isFixed: boolean;
  /** In the order of the steps. */
  probes: { point: number; result?: Result; run: Run }[];
  /** How the project differs now from what was recorded. */
  changed: SettingChange[];
}

export function requireChecked({ header: { id, task }, steps }: Run): void {
  if (!task.verify && !task.benchmark) {
    const wayOut = isBrowserTest(task)
      ? 'its agent judges it'
      : `give it one with: belljar regrade ${id} --verify COMMAND`;
    throw new InputError(`The task of ${id} has no check, so there is no verdict to follow: ${wayOut}.`);
  }
  if (steps.length === 0) throw new InputError(`${id} has no step, so there is nothing to bisect.`);
}

export function requireSteps({ steps }: Run, at: number[], most = steps.length): void {
  if (at.some((step) => step > most))
    throw new InputError(`The run has ${plural(steps.length, 'step')}, so --at takes 1 to ${most}.`);
}

/** Whether nothing else was at work when the step after this one began, but for the calls that it is a part of. */
function isAtRest(steps: Step[], { n, turn }: Step): boolean {
  const next = steps[n];
  if (!next) return true;
  const callers = new Set<number>();
  for (
    let caller = next.parentStep;
    caller !== null && !callers.has(caller);
    caller = steps[caller - 1]?.parentStep ?? null
  )
    callers.add(caller);
  const isOver = (step: Step): boolean => !step.result || step.result.time <= next.time || callers.has(step.n);
  return next.turn !== turn && steps.slice(0, n).every(isOver);
}

/** An external agent makes several calls at once. A step that the built-in one never finished is not replayed. */
function pointsOf({ steps, header }: Run): number[] {
  const ends = steps.filter((step) => (header.task.command ? isAtRest(steps, step) : (step.result ?? step.decision)));
  return [0, ...ends.map(({ n }) => n)];
}

/** The checks before that point are repeated, since they may have changed the app. */
function checkedAfter(point: number, source: ModelSource, { verdicts, verdictBy, steps }: Run): ModelSource {
  if (verdictBy && point === steps.length) return source;
  const earlier = verdicts.findLast(({ afterStep }) => afterStep < point);
  return {
    ...checkingAfter(source, point),
    attempts: (earlier?.attempt ?? 0) + 1,
    earlierVerdict: (attempt, afterStep) =>
      afterStep < point ? source.earlierVerdict?.(attempt, afterStep) : undefined,
  };
}

export async function bisectSteps(original: Run, given: Session, options: StepOptions): Promise<StepBisection> {
  const { every = false, at = [], jobs = 1, scripts, server } = options;
  const session = allowingAs(original, given);
  const { noise, ...planned } = await planAgain(original, session, options);
  const plan = planned.task.benchmark
    ? planned
    : { ...planned, task: { ...planned.task, verifyAtLimit: true as const } };
  const recording = await readRecording(original.file);
  await using trials = new Trials([original], ['steps', conditionsOf(plan, scripts)], session, jobs);

  const probes: StepBisection['probes'] = [];
  const probe = async (point: number, number: number): Promise<string | undefined> => {
    const resultIn = (run: Run): Result | undefined =>
      run.steps.length === point && run.verdictBy ? resultOf(run) : undefined;
    const run = (await trials.run({
      name: `${point} ${number}`,
      label: point === 0 ? 'before step 1' : `after step ${point}`,
      outcome(run) {
        const result = resultIn(run);
        return result
          ? `the check ${wordsFor(result)}`
          : `unresolved after step ${run.steps.length}. ${troubleOf(run)}`;
      },
      async prepare() {
        const source = checkedAfter(point, replaySource(original, recording, noise), original);
        return { plan, source: withCheckModel(source, plan.task, scripts, server, original) };
      },
    })) as Run;
    const result = resultIn(run);
    probes.push({ point, result, run });
    return result && keyOf(result);
  };

  const points = pointsOf(original);
  const recorded = original.verdictBy ? resultOf(original) : undefined;
  const around = at.flatMap((step) => [
    points.findLast((point) => point < step),
    points.find((point) => point >= step),
  ]);
  // Where the run's own check said something else, the verdict has turned since.
  const otherwise = original.verdicts
    .filter(({ passed }) => passed !== recorded?.passed)
    .map(({ afterStep }) => afterStep);
  const hints = points.filter((point) => every || (at.length > 0 ? around : otherwise).includes(point));
  const question = { points, recorded: recorded && keyOf(recorded), hints, isFixed: at.length > 0, jobs };
  const finding = await searchSteps(question, probe);
  if (finding.kind !== 'unresolved') trials.finish();
  const [first] = probes;
  const changed = first
    ? diffSettings(original, first.run).settings.filter(({ name }) => name !== 'task.verifyAtLimit')
    : [];
  return {
    ...trials.log,
    original,
    finding,
    states: points.length,
    isFixed: question.isFixed,
    probes: probes.sort((a, b) => a.point - b.point),
    changed,
  };
}
