// A run's life: record what it starts from, start the sandbox, let the agent work, verify, and remove everything.

import type { Agent, Stage } from '../agent/agent.ts';
import type { Guide } from '../agent/builtin.ts';
import { ExternalAgent, type RecordedEnd } from '../agent/external.ts';
import { engineer, Kit } from '../agent/kit.ts';
import type { Person } from '../agent/oversight.ts';
import { allDone, unlessAborted, within } from '../async.ts';
import { isJudgedByAgent } from '../catalog/catalog.ts';
import { RECORDING_ENDS } from '../diff/divergence.ts';
import { ApiFailure, explained, Halt, messageOf, Unfinished } from '../errors.ts';
import type { Upstream } from '../gateway/gateway.ts';
import { API_SHARE, type Budget, Meter } from '../gateway/meter.ts';
import type { Progress } from '../report/progress.ts';
import type { Sandbox, SandboxSpec } from '../runtime/sandbox.ts';
import { type Body, FORMAT } from '../transcript/events.ts';
import { type Run, readRun } from '../transcript/run.ts';
import { markRunning } from '../transcript/running.ts';
import { newId } from '../transcript/store.ts';
import { TranscriptWriter } from '../transcript/writer.ts';
import { VERSION } from '../version.ts';
import { pathMatcher } from '../workspace/globs.ts';
import type { Context, Plan } from './plan.ts';
import { setStage } from './stage.ts';
import { failureByScript, runTest } from './test.ts';
import { type Ending, work } from './work.ts';

/** Who plays the model. Live, scripted and replayed runs differ in nothing else. */
export interface Casting {
  source: Body<'run'>['model']['source'];
  /** Given the addresses and names of the new sandbox. */
  upstream(sandbox: Body<'sandbox'>): Upstream;
  /** Why there is no model to ask. Only a test with a saved script runs without one. */
  missing?: string;
  parent?: Body<'run'>['parent'];
  /** The replay to which this run is a control. */
  controlOf?: string;
  guide?(stage: Stage): Guide;
  /** Stands in for the person of the context. */
  person?: Person;
  /** Fewer attempts than the task allows, when the recording holds no more. */
  attempts?: number;
  /** In a replay. */
  recordedEnd?: RecordedEnd;
}

/** A run's place in an experiment. */
export interface Seat {
  id: string;
  experiment: Body<'run'>['experiment'];
  budget?: Budget;
}

/** How long the last scan and the logs may take, after an interrupt and otherwise. */
const LAST_LOOK_MS = { interrupted: 5000, otherwise: 300_000 };

const DAY_SECONDS = 24 * 3600;

export async function conduct(plan: Plan, casting: Casting, context: Context, seat?: Seat): Promise<Run> {
  const { store, runtime, progress, signal: interrupt } = context;
  interrupt.throwIfAborted();
  const id = seat?.id ?? newId();
  const watch = progress.watch();
  using _watching = { [Symbol.dispose]: () => watch.done() };
  const folder = casting.controlOf ? store.controlFolder(casting.controlOf, id) : store.runFolder(id);
  using _running = markRunning(store.runFolder(id));
  using transcript = new TranscriptWriter(folder, store.pool, (event) => watch.event(event));
  for (const [digest, source] of plan.contents.blobs) transcript.blobs.adopt(source, digest);
  const { task, origin, environment } = plan;
  const model = { id: plan.model, source: casting.source };
  transcript.write('run', {
    format: FORMAT,
    id,
    belljar: VERSION,
    task,
    origin,
    model,
    parent: casting.parent ?? null,
    experiment: seat?.experiment,
    environment,
  });

  const halting = new AbortController();
  const halt = (reason: unknown): void => halting.abort(reason);
  using meter = new Meter(task.limits, task.prices, halt, seat?.budget);
  const signal = AbortSignal.any([interrupt, halting.signal]);
  const sandbox = runtime.sandbox(specOf(id, plan));
  try {
    let stage: Stage | undefined;
    let agent: Agent | undefined;
    let kit: Kit | undefined;
    let ending: Ending;
    try {
      watch.phase('starting the sandbox');
      const started = await sandbox.start(signal, (why) => watch.phase(`waiting for room: ${why}`));
      meter.discount(started.waitedMs ?? 0);
      transcript.write('sandbox', started.description);
      started.helper.lost.then(halt);
      const given = { sandbox: started, transcript, meter, halt, signal };
      stage = await setStage(id, plan, casting.upstream(started.description), casting.person ?? context.person, given);
      const guide = task.command ? undefined : casting.guide?.(stage);
      agent = task.command ? new ExternalAgent(stage, casting.recordedEnd) : undefined;
      kit = new Kit(stage);
      const attempts = casting.attempts ?? task.limits.attempts;
      const working = isJudgedByAgent(task)
        ? runTest(stage, kit, guide, watch, casting.missing)
        : work(agent ?? (await engineer(stage, kit, guide)), stage, attempts, watch);
      ending = await unlessAborted(working, signal);
      await guide?.finished?.();
    } catch (error) {
      const cause = signal.aborted ? signal.reason : error;
      const lacksModel =
        cause instanceof ApiFailure ||
        (casting.recordedEnd?.verdictBy === 'script' && messageOf(cause) === RECORDING_ENDS);
      const byScript =
        lacksModel && task.playback ? await failureByScript(transcript.file, messageOf(cause)) : undefined;
      ending = byScript ?? (await endingFor(cause, sandbox, progress));
    }
    halt(new Halt('interrupted', 'The run is over.'));

    agent?.finish?.();
    const patience = interrupt.aborted ? LAST_LOOK_MS.interrupted : LAST_LOOK_MS.otherwise;
    const looked = within(patience, lastLook(sandbox, stage, kit, transcript), () =>
      Promise.reject(new Error('The last scan of the workspace took too long.')),
    );
    const endedEarly = ending.outcome === 'error' || ending.outcome === 'interrupted';
    try {
      await looked;
      // These outcomes do not tell whether the last scan worked, and an audit must know.
      if (endedEarly && stage) transcript.write('files', { from: 0, to: stage.meter.steps, final: true, changes: [] });
    } catch (error) {
      // A verdict on a run whose last changes are unknown would claim too much.
      if (!endedEarly) ending = await endingFor(error, sandbox, progress);
    }
    transcript.end({ ...ending, totals: meter.totals }, context.signingKey);
  } finally {
    watch.phase('removing the sandbox');
    await Promise.resolve(sandbox[Symbol.asyncDispose]()).catch((error) => {
      progress.say(explained(error).message);
      progress.trace?.(error);
    });
  }
  return readRun(transcript.file);
}

async function endingFor(error: unknown, sandbox: Sandbox, progress: Progress): Promise<Ending> {
  if (error instanceof Halt)
    return {
      outcome: error.outcome,
      verdictBy: null,
      reason: error.message,
      ...(error instanceof Unfinished && { unfinished: true }),
    };
  progress.trace?.(error);
  const cause = await sandbox.diagnose().catch(() => undefined);
  return { outcome: 'error', verdictBy: null, reason: cause ?? explained(error).message };
}

async function lastLook(
  sandbox: Sandbox,
  stage: Stage | undefined,
  kit: Kit | undefined,
  transcript: TranscriptWriter,
): Promise<void> {
  const keepLogs = async (): Promise<void> => {
    for (const { service, content, cut, failure } of await sandbox.logs()) {
      if (content.length > 0 || failure)
        transcript.write('log', { source: 'service', service, blob: transcript.blobs.put(content), cut, failure });
    }
  };
  await allDone([stage?.watcher.finish(stage.meter.steps), keepLogs(), kit?.close()]);
}

function specOf(id: string, { task, compose, environment, contents }: Plan): SandboxSpec {
  const { agent, images, ports, unsealed } = environment;
  const { workspace, copies, content } = contents;
  const startSeconds = Math.max(30, Math.ceil(task.limits.minutes * 60));
  // The clock stands still for checks and a saved script, and while a person decides.
  const checks = task.precheck + Math.max(1, task.confirm) * task.limits.attempts;
  const isProtected = task.protect.length > 0 ? pathMatcher(task.protect) : undefined;
  return {
    id,
    compose,
    agent,
    images,
    ports,
    unsealed,
    workspace,
    copies,
    content,
    isProtected,
    startSeconds,
    lifeSeconds: Math.ceil(
      (2 + API_SHARE) * startSeconds +
        checks * task.limits.commandSeconds +
        (task.approve ? DAY_SECONDS : 0) +
        LAST_LOOK_MS.otherwise / 1000,
    ),
  };
}
