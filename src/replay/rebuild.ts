// The state before a step of a run, or at its end, made again by executing the steps before it.

import type { RunContext } from '../agent/agent.ts';
import type { ReplayHooks } from '../agent/builtin/agent.ts';
import { unlessAborted } from '../lib/async.ts';
import { InputError, messageOf, SystemError } from '../lib/errors.ts';
import { plural } from '../lib/text.ts';
import type { RunProgress } from '../report/progress.ts';
import type { ModelSource } from '../run/model-source.ts';
import { checkContextOf, work } from '../run/work.ts';
import { Halt } from '../transcript/ending.ts';
import type { Run } from '../transcript/run.ts';
import { divergence } from './divergence.ts';

export interface Moment {
  original: Run;
  /** The step before which to stop. Absent for the end of the run. */
  at?: number;
  source: ModelSource;
  noise: string[];
}

export function requireStep({ steps, header }: Run, at: number | undefined): void {
  if (at === undefined) return;
  if (at > steps.length + 1)
    throw new InputError(
      `The run has ${plural(steps.length, 'step')}. Leave --at out for its end, or give 1 to ${steps.length + 1}.`,
    );
  // An external agent gets all the calls of a reply at once.
  const first = steps.find(({ turn }) => turn === steps[at - 1]?.turn);
  if (header.task.command && first && first.n !== at)
    throw new InputError(
      `The agent made steps ${first.n} and ${at} at once, so there is no state between them. Use --at ${first.n}, or a later step.`,
    );
}

/** Leaves the agent waiting at the moment, so that its shell and its servers stay as they are. Returns where it works. */
export async function rebuild(
  opened: RunContext,
  { original, at, source, noise }: Moment,
  progress: RunProgress,
): Promise<RunContext> {
  const reached = Promise.withResolvers<void>();
  const arrived = new Halt('interrupted', 'The state is rebuilt.');
  const hold = async (step: number): Promise<void> => {
    if (at === undefined || step < at) return;
    reached.resolve();
    await new Promise(() => {});
  };
  const context = checkContextOf({ ...opened, hold }, source, progress);
  const { hooks } = context;
  const beforeStep: ReplayHooks['beforeStep'] = (step, phase) => {
    if (step === at) throw arrived;
    hooks?.beforeStep?.(step, phase);
  };
  context.hooks = hooks && { ...hooks, beforeStep };

  let [current, stagesLeft] = [opened, original.stages.length];
  context.onStage = (entered) => {
    [current, stagesLeft] = [entered, stagesLeft - 1];
  };
  // The check would change a container that it runs in, so the state at the end is the one before it.
  const isLastInPlace = (): boolean =>
    Boolean(original.verdicts.at(-1)?.inPlace) && stagesLeft <= 0 && context.meter.steps >= original.steps.length;
  context.beforeCheck = async () => {
    if (isLastInPlace()) throw arrived;
  };

  const working = work(context, source);
  const failure = await unlessAborted(Promise.race([working, reached.promise]), context.signal).then(
    () => undefined,
    (error) => error,
  );
  const before = original.steps.slice(0, at && at - 1);
  if (context.meter.steps < before.length)
    throw new SystemError(
      `The state could not be rebuilt past step ${context.meter.steps}. ${failure ? `${messageOf(failure)} ` : ''}"belljar replay" shows where the run differs now.`,
    );
  if (failure && !(failure instanceof Halt) && original.outcome !== 'error')
    progress.note(`this state may not be the recorded one: ${messageOf(failure)}`);
  const unfinished = before.find(({ result, decision }) => !result && !decision);
  if (unfinished && !original.header.task.command)
    progress.note(`the run ended during step ${unfinished.n}, so this is the state before that step`);
  const where = await divergence({ original, before, noise }, context.transcript.file);
  if (where)
    progress.note(`this state may not be the recorded one: ${where} gave another result. "belljar replay" shows how`);
  return current;
}
