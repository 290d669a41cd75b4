import type { Person } from '../agent/oversight.ts';
import { isPublicApi, type ServerChoice } from '../gateway/upstreams/server.ts';
import { InputError } from '../lib/errors.ts';
import { plural } from '../lib/text.ts';
import { protocolOf } from '../protocols/index.ts';
import { type ChosenModel, chooseModel, isForeign } from '../run/choose-model.ts';
import { type ModelSource, replayedCheck } from '../run/model-source.ts';
import { modelName } from '../settings/apis.ts';
import { findControls } from '../store/controls.ts';
import { readRecording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';
import { builtInHandOver, externalHandOver, type ForkBase, type ForkPoint } from './hand-over.ts';
import { readOriginal } from './original.ts';
import { inheritedVerdicts, recordedPerson, repliesOf } from './stand-ins.ts';

export function forkSource(base: ForkBase, live: ModelSource, person: Person | undefined): ModelSource {
  const { point, original, recording, noise, before } = base;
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
  const goLive = (): void => {
    isLive = true;
  };
  const external = original.header.task.command ? externalHandOver(base, goLive) : undefined;
  return {
    kind: live.kind,
    check: replayedCheck(original, noise, { live, isLive: () => isLive }),
    parent: { id: original.header.id, relation: 'fork', at: before.length + 1 },
    earlierVerdict: (...at) => (isLive ? undefined : inheritedVerdicts(original)(...at)),
    person: (question, signal) => (isLive ? anew : recordedOrAnew)(question, signal),
    recordedEnd: external?.recordedEnd,
    hooks: external?.hooks ?? ((context) => builtInHandOver(base, context, goLive)),
    upstream(sandbox) {
      const [recorded, fresh] = [repliesOf(original, recording, noise, sandbox), live.upstream(sandbox)];
      return async (request) => {
        if (!isLive && request.body && request.endpoint === 'reply') await external?.asks(recorded.find(request.body));
        return (isLive ? fresh : recorded.upstream)(request);
      };
    },
  };
}

/** A run that can be forked at this point, with its controls. */
export async function readForked({ run, at, message }: ForkPoint): Promise<Run> {
  const original = await readOriginal(run);
  await findControls([original]);
  const { steps, header } = original;
  if (header.task.command && message)
    throw new InputError(
      'An external agent keeps its own conversation, so belljar cannot add a message to it. Leave --message out.',
    );
  if (header.task.baseline)
    throw new InputError(`No model took part in a run of ${header.task.baseline}, so it cannot be forked.`);
  if (at > steps.length + 1)
    throw new InputError(
      `The run has ${plural(steps.length, 'step')}, so --at takes 1 to ${steps.length + 1}. The last continues it.`,
    );
  return original;
}

/** The model that a fork goes on with. Its history is in the recorded API's shape, and belljar never translates. */
export function forkedModel({ header }: Run, name: string | undefined, server: ServerChoice): ChosenModel {
  const { id, api = 'anthropic' } = header.model;
  if (name === undefined) return { model: id, api };
  const [chosen, protocol] = [chooseModel({ model: name, api }), protocolOf({ api })];
  if (chosen.api === api && !(isForeign(chosen) && isPublicApi(protocol, server))) return chosen;
  throw new InputError(
    `${header.id} speaks ${protocol.title}, and so must its forks, but ${name} does not. Name a model of that API, or compare the two from the start: belljar run TASK --model ${modelName(header.model)} --model ${name}`,
  );
}

/** The request whose reply holds this step, or the one that follows the last step. */
export const turnAt = (step: number, { steps }: Run): number => steps[step - 1]?.turn ?? (steps.at(-1)?.turn ?? 0) + 1;

export async function forkBase(point: ForkPoint, original: Run, noise: string[]): Promise<ForkBase> {
  const { steps, file } = original;
  const turn = turnAt(point.at, original);
  const before = steps.filter((step) => step.turn < turn);
  return { point, original, recording: await readRecording(file), noise, turn, before };
}
