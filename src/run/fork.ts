import type { Stage } from '../agent/agent.ts';
import { type Guide, modelSettings } from '../agent/builtin.ts';
import type { Person } from '../agent/oversight.ts';
import { Judge } from '../diff/judge.ts';
import { type Halt, InputError, Unfinished } from '../errors.ts';
import { findControls } from '../transcript/controls.ts';
import type { Design } from '../transcript/experiment.ts';
import { type ModelRequest, withoutThinking } from '../transcript/messages.ts';
import { type Recording, readRecording } from '../transcript/recording.ts';
import { type Run, readRun, type Step } from '../transcript/run.ts';
import { cast, requirePerson, requirePrice } from './casting.ts';
import { openContext } from './context.ts';
import type { Arm } from './experiment.ts';
import type { Context } from './plan.ts';
import { planAgain, readOriginal, recordedCasting, recordedPerson, recordedRequest } from './replay.ts';
import type { Casting } from './run.ts';
import type { Located, RunOptions } from './tasks.ts';

export type ForkPoint = NonNullable<Design['fork']>;

/** A run, cut at the start of a turn. */
interface Trunk {
  point: ForkPoint;
  original: Run;
  recording: Recording;
  noise: string[];
  /** The request at which the fork goes live. */
  turn: number;
  before: Step[];
}

/** Where the re-executed part differs from the recording. */
async function divergence({ original, before, noise }: Trunk, transcript: string): Promise<string | undefined> {
  const fresh = await readRun(transcript);
  const judge = new Judge([original, fresh], { noise });
  const step = before.find((recorded, at) => {
    const again = fresh.steps[at];
    return again && recorded.result && judge.effects(original, recorded, fresh, again).length > 0;
  });
  const verdict = fresh.verdicts.find(
    (again, at) => original.verdicts[at] && !judge.sameVerdict(original, original.verdicts[at], fresh, again),
  );
  if (verdict && (!step || verdict.afterStep < step.n)) return `the check after step ${verdict.afterStep}`;
  return step && `step ${step.n}`;
}

function forkGuide(trunk: Trunk, { meter, transcript, model, brief }: Stage, goLive: () => void): Guide {
  const { point, original, recording, turn } = trunk;
  const requests = recording.exchanges
    .filter(({ error, request }) => !error && request < turn)
    .map(({ request }) => request);
  const diverged = (where: string, wayOut: string): Halt =>
    new Unfinished(
      'blocked',
      `The re-executed part differs from ${original.header.id} at ${where}, so the fork did not go live. "belljar diff" shows how. ${wayOut}`,
    );
  meter.suspend();
  return {
    async request(own) {
      if (meter.isLive) return own;
      const next = requests.shift();
      if (next !== undefined) return recordedRequest(recording, next);
      const where = point.force ? undefined : await divergence(trunk, transcript.file);
      if (where)
        throw diverged(
          where,
          'If that is chance, "belljar replay" measures it, and the next fork knows. To go on all the same, use --force.',
        );

      // A run that crashed or hit a limit never made this request, so its last results are the fresh ones.
      let request: ModelRequest = recording.history.has(turn) ? recordedRequest(recording, turn) : own;
      if (request.model !== model)
        request = {
          ...modelSettings(model, brief.limits.replyTokens),
          system: request.system,
          tools: request.tools,
          messages: withoutThinking(request.messages),
        };
      if (point.message) {
        transcript.write('decision', { about: 'fork', step: meter.steps, choice: 'answer', message: point.message });
        request.messages.push({ role: 'user', content: point.message });
      }
      meter.goLive();
      goLive();
      return request;
    },
    async finished() {
      if (!meter.isLive)
        throw diverged((await divergence(trunk, transcript.file)) ?? 'its end', 'Fork at an earlier step.');
    },
  };
}

function forkCasting(trunk: Trunk, live: Casting, person: Person | undefined): Casting {
  const { point, original, recording, noise, before } = trunk;
  let isLive = false;
  // What ended the original is decided anew. For a question that nobody answered, the message is the answer.
  const decided = original.decisions.filter(
    ({ step, choice }) => step <= before.length && choice !== 'absent' && choice !== 'end',
  );
  const anew: Person = async (question, signal) =>
    !isLive && point.message && question.about === 'question'
      ? { choice: 'answer', message: 'The answer follows.' }
      : (person?.(question, signal) ?? { choice: 'absent' });
  const recordedOrAnew = recordedPerson(decided, anew);
  return {
    source: live.source,
    parent: { id: original.header.id, relation: 'fork', at: before.length + 1 },
    person: (question, signal) => (isLive ? anew : recordedOrAnew)(question, signal),
    guide: (stage) =>
      forkGuide(trunk, stage, () => {
        isLive = true;
      }),
    upstream(sandbox) {
      const [recorded, fresh] = [recordedCasting(original, recording, noise).upstream(sandbox), live.upstream(sandbox)];
      return (request) => (isLive ? fresh : recorded)(request);
    },
  };
}

export async function forkArms(
  point: ForkPoint,
  { settings, models, scripts, repeat }: Located,
  options: RunOptions,
): Promise<{ arms: Arm[]; context: Context }> {
  const original = await readOriginal(point.run);
  await findControls([original]);
  const { steps, header } = original;
  if (header.task.command)
    throw new InputError(
      "Only the built-in agent's runs can be forked: an external agent's state is not in the transcript.",
    );
  if (point.at > steps.length + 1)
    throw new InputError(
      `The run has ${steps.length} steps, so --at takes 1 to ${steps.length + 1}. The last continues it.`,
    );
  const task = {
    ...header.task,
    approve: settings.approve ?? header.task.approve,
    limits: { ...header.task.limits, ...settings.limits },
    prices: { ...header.task.prices, ...settings.prices },
  };
  requirePerson(task, options.person);
  const live = cast(scripts, task.limits, options);

  const context = await openContext(options);
  const plan = await planAgain(original, context, { recorded: point.recorded, secrets: options.secrets });
  const turn = steps[point.at - 1]?.turn ?? (steps.at(-1)?.turn ?? 0) + 1;
  const trunk = {
    point,
    original,
    turn,
    recording: await readRecording(original.file),
    noise: plan.noise,
    before: steps.filter((step) => step.turn < turn),
  };
  const chosen = models.length > 0 ? models : [plan.model];
  const person = chosen.length * repeat === 1 || task.approve ? options.person : undefined;
  const arms = chosen.map((model): Arm => {
    requirePrice({ ...settings, model, prices: task.prices }, options.budgetUsd);
    return {
      plan: { ...plan, task, model, pinModel: false },
      casting: (number) => forkCasting(trunk, live(number), person),
    };
  });
  return { arms, context };
}
