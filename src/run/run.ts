// A run's life: record what it starts from, start the sandbox, let the agent work, verify, and remove everything.

import type { Budget } from '../gateway/meter.ts';
import { Meter } from '../gateway/meter.ts';
import { allDone, unlessAborted, within } from '../lib/async.ts';
import { explained, messageOf } from '../lib/errors.ts';
import { VERSION } from '../lib/version.ts';
import { ApiFailure } from '../protocols/errors.ts';
import type { Sandbox } from '../runtime/sandbox.ts';
import { newId, type Store } from '../store/store.ts';
import type { Ending } from '../transcript/ending.ts';
import { Halt } from '../transcript/ending.ts';
import type { Body } from '../transcript/events.ts';
import { FORMAT } from '../transcript/events.ts';
import type { Run } from '../transcript/run.ts';
import { readRun } from '../transcript/run.ts';
import { markRunning } from '../transcript/running.ts';
import { TranscriptWriter } from '../transcript/writer.ts';
import { failureBySavedTest } from '../verify/saved-test.ts';
import type { CheckContext } from '../verify/verifier.ts';
import { endingFor } from './ending.ts';
import type { ModelSource } from './model-source.ts';
import type { Plan } from './plan.ts';
import { openRunContext } from './run-context.ts';
import { LAST_LOOK_MS, sandboxSpecOf } from './sandbox-spec.ts';
import type { Session } from './session.ts';
import { checkContextOf, work } from './work.ts';

/** A run's place in an experiment. */
export interface ExperimentSlot {
  id: string;
  experiment: Body<'run'>['experiment'];
  budget?: Budget;
}

export async function executeRun(
  plan: Plan,
  source: ModelSource,
  session: Session,
  slot?: ExperimentSlot,
): Promise<Run> {
  const { store, runtime, signal: interrupt } = session;
  const { task } = plan;
  interrupt.throwIfAborted();

  // The transcript comes first, so that all that follows is on record, a crash included.
  const id = slot?.id ?? newId();
  using progress = session.progress.watch();
  using _running = markRunning(store.runFolder(id));
  using transcript = new TranscriptWriter(folderOf(id, source, store), store.pool, (event) => progress.event(event));
  for (const [digest, blobs] of plan.files.blobs) transcript.blobs.adopt(blobs, digest);
  transcript.write('run', headerOf(id, plan, source, slot));

  // A limit, a person or a failure may halt the run at any moment.
  const halting = new AbortController();
  const halt = (reason: unknown): void => halting.abort(reason);
  const signal = AbortSignal.any([interrupt, halting.signal]);
  using meter = new Meter(task.limits, task.prices, halt, slot?.budget);

  const earlierRemovals = session.removals?.soFar();
  const sandbox = runtime.sandbox(sandboxSpecOf(id, plan));
  try {
    let context: CheckContext | undefined;
    let ending: Ending;
    try {
      progress.phase('starting the sandbox');
      const started = await sandbox.start(signal, (why) => progress.phase(`waiting for room: ${why}`));
      meter.discount(started.waitedMs ?? 0);
      transcript.write('sandbox', started.description);
      started.helper.lost.then(halt);

      // The agent gets its shell, the watch on its files, and the gateway to its model.
      const given = { sandbox: started, transcript, meter, halt, signal, progress };
      const upstream = source.upstream(started.description);
      const opened = await openRunContext(id, plan, upstream, source.person ?? session.person, given);
      context = checkContextOf(opened, source, progress);

      // It works, and its work is checked.
      ending = await unlessAborted(work(context, source), signal);
      await context.hooks?.finished?.();
    } catch (error) {
      const cause = signal.aborted ? signal.reason : error;
      const bySavedTest =
        task.playback && lacksModel(cause, source) && (await failureBySavedTest(transcript.file, messageOf(cause)));
      ending = bySavedTest || (await endingFor(cause, sandbox, session.progress));
    }
    halt(new Halt('interrupted', 'The run is over.'));

    // However it ended, the last changes to files and the services' logs are recorded.
    const patience = interrupt.aborted ? LAST_LOOK_MS.interrupted : LAST_LOOK_MS.otherwise;
    const endedEarly = ending.outcome === 'error' || ending.outcome === 'interrupted';
    try {
      await within(patience, lastLook(sandbox, context, transcript), () =>
        Promise.reject(new Error('The last scan of the workspace took too long.')),
      );
      // These outcomes do not tell whether the last scan worked, and an audit must know.
      if (endedEarly && context) transcript.write('files', { from: 0, to: meter.steps, final: true, changes: [] });
    } catch (error) {
      // A verdict on a run whose last changes are unknown would claim too much.
      if (!endedEarly) ending = await endingFor(error, sandbox, session.progress);
    }
    transcript.end({ ...ending, reasonCode: ending.reasonCode ?? null, totals: meter.totals }, session.signingKey);
  } finally {
    progress.phase('removing the sandbox');
    const removal = Promise.resolve(sandbox[Symbol.asyncDispose]()).catch((error) => {
      session.progress.say(explained(error).message);
      session.progress.trace?.(error);
    });
    // Waiting for the earlier ones keeps removals from piling up on a slow engine.
    await earlierRemovals;
    if (session.removals && sandbox.isApart) session.removals.add(removal);
    else await removal;
  }
  return readRun(transcript.file);
}

/** Controls and trials lie apart, so that they are not listed, and are never the latest run. */
function folderOf(id: string, { controlOf, trialOf }: ModelSource, store: Store): string {
  if (trialOf) return store.trialFolder(trialOf, id);
  return controlOf ? store.controlFolder(controlOf, id) : store.runFolder(id);
}

/** The later format only where a reader of the first would misread the run, or replay it as another. */
function formatOf({ api, task, environment }: Plan, parent: ModelSource['parent']): Body<'run'>['format'] {
  const later = [
    api !== 'anthropic',
    task.benchmark,
    task.baseline,
    task.checkApis,
    task.verifyIn,
    task.verifyAtLimit,
    task.system !== undefined,
    parent?.relation === 'regrade',
    environment.held,
    environment.downloads,
  ];
  return later.some(Boolean) ? FORMAT : 1;
}

export function headerOf(id: string, plan: Plan, { kind, parent }: ModelSource, slot?: ExperimentSlot): Body<'run'> {
  const { task, origin, environment } = plan;
  const api = plan.api === 'anthropic' ? undefined : plan.api;
  const model = { id: plan.model, source: kind, api };
  return {
    format: formatOf(plan, parent),
    id,
    belljar: VERSION,
    task,
    origin,
    model,
    parent: parent ?? null,
    experiment: slot?.experiment,
    environment,
  };
}

/** Whether the run stopped for want of a model, or replays one that did. */
const lacksModel = (cause: unknown, { recordedEnd }: ModelSource): boolean =>
  cause instanceof ApiFailure ||
  (recordedEnd?.verdictBy === 'script' && cause instanceof Halt && cause.reasonCode === 'recording-ends');

async function lastLook(
  sandbox: Sandbox,
  context: CheckContext | undefined,
  transcript: TranscriptWriter,
): Promise<void> {
  const keepLogs = async (): Promise<void> => {
    for (const { service, content, cut, failure } of await sandbox.logs()) {
      if (content.length > 0 || failure)
        transcript.write('log', { source: 'service', service, blob: transcript.blobs.put(content), cut, failure });
    }
  };
  const unrecorded = context?.atEnd.map(async (record) => record()) ?? [];
  await allDone([...unrecorded, context?.watcher.finish(context.meter.steps), keepLogs(), context?.servers.close()]);
}
