// The moment at which a fork stops following its recording, and goes live.

import type { RunContext } from '../agent/agent.ts';
import type { ReplayHooks } from '../agent/builtin/agent.ts';
import { redirected } from '../agent/builtin/client/conversation.ts';
import type { RecordedEnd } from '../agent/external/agent.ts';
import { pause } from '../lib/async.ts';
import type { Design } from '../store/experiment.ts';
import { type Halt, Unfinished } from '../transcript/ending.ts';
import type { Exchange, Recording } from '../transcript/recording.ts';
import type { Run, Step } from '../transcript/run.ts';
import { divergence } from './divergence.ts';
import { recordedEnd, recordedStage, timedOutAfter } from './recorded-end.ts';

export type ForkPoint = NonNullable<Design['fork']>;

/** A run, cut at the start of a turn. */
export interface ForkBase {
  point: ForkPoint;
  original: Run;
  recording: Recording;
  noise: string[];
  /** The request at which the fork goes live. */
  turn: number;
  before: Step[];
}

const POLL_MS = 50;

const diverged = ({ original }: ForkBase, where: string, wayOut: string): Halt =>
  new Unfinished(
    'blocked',
    `The re-executed part differs from ${original.header.id} at ${where}, so the fork did not go live. "belljar diff" shows how. ${wayOut}`,
  );

async function requireSameSoFar(base: ForkBase, { transcript }: RunContext): Promise<void> {
  const where = base.point.force ? undefined : await divergence(base, transcript.file);
  if (where)
    throw diverged(
      base,
      where,
      'If that is chance, "belljar replay" measures it, and the next fork knows. To go on all the same, use --force.',
    );
}

async function requireLive(base: ForkBase, { meter, transcript }: RunContext): Promise<void> {
  if (!meter.isLive)
    throw diverged(base, (await divergence(base, transcript.file)) ?? 'its end', 'Fork at an earlier step.');
}

/** The built-in agent sends the recorded requests, so the model gets the recorded history. */
export function builtInHandOver(base: ForkBase, context: RunContext, goLive: () => void): ReplayHooks {
  const { point, original, recording, turn } = base;
  const { meter, transcript, model, protocol, task } = context;
  let stage = recordedStage(original, recording, 0);
  meter.suspend();
  return {
    atStage(index) {
      stage = recordedStage(original, recording, index);
    },
    timedOutAfter: (step) => timedOutAfter(original, step),
    beforeStep(step) {
      if (!meter.isLive && stage.stop && step > stage.lastStep) throw stage.stop;
    },
    async request(own) {
      if (meter.isLive) return own;
      const next = stage.requests.shift();
      if (next !== undefined && next < turn) return recording.history.request(next);
      if (stage.stop && turn > stage.lastRequest) throw stage.stop;
      await requireSameSoFar(base, context);

      // A run that crashed or hit a limit never made this request, so its last results are the fresh ones.
      const last = recording.history.has(turn) ? recording.history.request(turn) : own;
      const request = redirected(last, { protocol, model, replyTokens: task.limits.replyTokens }, point.message);
      if (point.message)
        transcript.write('decision', { about: 'fork', step: meter.steps, choice: 'answer', message: point.message });
      meter.goLive();
      goLive();
      return request;
    },
    finished: () => requireLive(base, context),
  };
}

export interface ExternalHandOver {
  /** Of a benchmark's stages before the fork's own, which end as they were recorded. */
  recordedEnd?: RecordedEnd;
  hooks(context: RunContext): ReplayHooks;
  /** The agent asks for a reply, and the recording holds this one for it. Goes live if the moment has come. */
  asks(recorded: Exchange | undefined): Promise<void>;
}

/** An external agent builds its own requests, in an order of its own where its conversations run side by side. */
export function externalHandOver(base: ForkBase, goLive: () => void): ExternalHandOver {
  const { original, recording, turn, before } = base;
  const ownStage = original.stages.findLastIndex(({ afterRequest }) => afterRequest < turn);
  const end = recordedEnd(original, recording);
  const turnsWithCalls = new Set(original.steps.map((step) => step.turn));
  let [stage, context]: [number, RunContext?] = [0];
  let handing: Promise<void> | undefined;

  const handOver = async (run: RunContext): Promise<void> => {
    await run.watcher.idle();
    await requireSameSoFar(base, run);
    run.meter.goLive();
    goLive();
  };
  return {
    recordedEnd: ownStage > 0 ? { ...end, stages: end.stages?.slice(0, ownStage) } : undefined,
    hooks(opened) {
      const { meter, task, halt, signal } = opened;
      context = opened;
      meter.suspend();
      // No limit holds until then, and the agent may hang.
      pause(original.totals.ms + task.limits.minutes * 60_000, signal).then(
        () => meter.isLive || halt(diverged(base, `step ${meter.steps}`, 'The agent got no further in time.')),
        () => {},
      );
      return {
        atStage(index) {
          stage = index;
        },
        finished: () => requireLive(base, opened),
      };
    },
    async asks(recorded) {
      if (!context || stage < ownStage) return;
      const { meter, signal } = context;
      // A later reply with no call, such as a title, may be asked for early. It must not start the fork.
      const isDue =
        recorded && (recorded.request === turn || (recorded.request > turn && turnsWithCalls.has(recorded.request)));
      if (recorded ? !isDue : meter.steps < before.length) return;
      while (meter.steps < before.length) await pause(POLL_MS, signal);
      handing ??= handOver(context);
      await handing;
    },
  };
}
