// A sandbox for a person to look into. It is sealed and removed as a run's is, and nothing of it is kept.

import { type Profile, readState } from '../agent/shell/profile.ts';
import { Meter } from '../gateway/meter.ts';
import { unlessAborted } from '../lib/async.ts';
import { SystemError } from '../lib/errors.ts';
import { enterStage, prepareStage, startContainer } from '../run/benchmark/enter.ts';
import type { ModelSource } from '../run/model-source.ts';
import type { Plan } from '../run/plan.ts';
import { SetupFailure } from '../run/prepare.ts';
import { headerOf } from '../run/run.ts';
import { openRunContext } from '../run/run-context.ts';
import { sandboxSpecOf } from '../run/sandbox-spec.ts';
import type { Session } from '../run/session.ts';
import { checkContextOf } from '../run/work.ts';
import type { StartedSandbox } from '../runtime/sandbox.ts';
import { DAY_SECONDS } from '../settings/limits.ts';
import { scratchFolder } from '../store/scratch.ts';
import { newId } from '../store/store.ts';
import { TranscriptWriter } from '../transcript/writer.ts';
import type { CheckContext } from '../verify/verifier.ts';
import { type Moment, rebuild } from './rebuild.ts';

/** Where the agent stood. */
export interface Place {
  sandbox: StartedSandbox;
  /** Empty for the workspace. */
  folder: string;
  profile: Profile;
  /** The sandbox is as `setup` left it. */
  setupFailure?: SetupFailure;
}

const NO_MODEL: ModelSource = {
  kind: 'scripted',
  upstream: () => () => Promise.reject(new Error('There is no model.')),
};

async function atFirstStep(context: CheckContext): Promise<CheckContext> {
  const { benchmark } = context.task;
  const stage = benchmark?.stages[0];
  if (!benchmark || !stage) return context;
  const started = await startContainer(benchmark, context);
  const failure = await prepareStage(stage, started, context);
  if (failure) context.progress.note(failure);
  return enterStage(stage, started, context);
}

/** Starts the plan's sandbox, brings it to the moment if there is one, and removes it when `stay` has ended. */
export async function visit<T>(
  plan: Plan,
  moment: Moment | undefined,
  session: Session,
  stay: (place: Place) => Promise<T>,
): Promise<T> {
  const { store, runtime } = session;
  const [id, source] = [newId(), moment?.source ?? NO_MODEL];
  using progress = session.progress.watch();
  using scratch = scratchFolder(store, id);
  using transcript = new TranscriptWriter(scratch.path, store.pool, (event) => {
    if (event.type === 'call') progress.event(event);
  });
  for (const [digest, blobs] of plan.files.blobs) transcript.blobs.adopt(blobs, digest);
  transcript.write('run', headerOf(id, plan, source));

  // What halts the agent leaves the sandbox standing.
  const halting = new AbortController();
  const halt = (reason: unknown): void => halting.abort(reason);
  const lost = new AbortController();
  const signal = AbortSignal.any([session.signal, lost.signal]);
  using meter = new Meter(plan.task.limits, plan.task.prices, halt);
  meter.suspend();

  const spec = sandboxSpecOf(id, plan);
  await using sandbox = runtime.sandbox({ ...spec, lifeSeconds: spec.lifeSeconds + DAY_SECONDS });
  try {
    progress.phase('starting the sandbox');
    const started = await sandbox.start(signal, (why) => progress.note(`waiting for room: ${why}`));
    transcript.write('sandbox', started.description);
    started.helper.lost.then((reason) => lost.abort(reason));
    const given = { sandbox: started, transcript, meter, halt, signal, progress };
    let place: Place;
    try {
      const context = await openRunContext(id, plan, source.upstream(started.description), source.person, given);
      const { sandbox, shell, downloads } = moment
        ? await rebuild({ ...context, signal: AbortSignal.any([signal, halting.signal]) }, moment, progress)
        : await atFirstStep(checkContextOf(context, source, progress));
      place = { sandbox, ...(await readState(shell)) };
      // The agent's password for the proxy may have ended with its stage.
      if (downloads.agentHosts.length > 0)
        Object.assign(place.profile.variables, (await downloads.open(sandbox.agent, 'agent')).variables);
    } catch (error) {
      if (!(error instanceof SetupFailure)) throw error;
      place = { sandbox: started, folder: '', profile: error.profile, setupFailure: error };
    }
    // An agent that still waits for its model must not go on.
    started.helper.serve = () => new Promise(() => {});
    halt(new Error('A person has taken over.'));
    progress[Symbol.dispose]();
    return await unlessAborted(stay(place), signal);
  } catch (error) {
    session.signal.throwIfAborted();
    const diagnosis = await sandbox.diagnose().catch(() => undefined);
    throw diagnosis ? new SystemError(diagnosis) : error;
  }
}
