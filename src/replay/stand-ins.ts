// What a recording plays in place of the model and the person.

import type { RunContext } from '../agent/agent.ts';
import type { ReplayHooks } from '../agent/builtin/agent.ts';
import type { Person } from '../agent/oversight.ts';
import { normaliser } from '../diff/noise.ts';
import { type RecordedReplies, recordedReplies } from '../gateway/upstreams/recorded.ts';
import { type ModelSource, replayedCheck } from '../run/model-source.ts';
import type { Halt } from '../transcript/ending.ts';
import type { Body } from '../transcript/events.ts';
import type { Recording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';
import { haltAtEnd, recordedEnd, recordedStage, timedOutAfter } from './recorded-end.ts';

/** Decides as the person did in the recorded run. `otherwise` is asked what that run did not ask. */
export function recordedPerson(decisions: Run['decisions'], otherwise?: Person): Person {
  const left = [...decisions];
  return async (question, signal) => {
    const at = left.findIndex(({ about, step }) => about === question.about && step === question.step);
    const [recorded] = at < 0 ? [] : left.splice(at, 1);
    // A step that needed no approval then may need one now, if the step that earned the trust changed nothing.
    return recorded ?? otherwise?.(question, signal) ?? { choice: question.about === 'step' ? 'approve' : 'absent' };
  };
}

export const repliesOf = (
  original: Run,
  recording: Recording,
  noise: string[],
  sandbox: Body<'sandbox'>,
): RecordedReplies =>
  recordedReplies(
    recording,
    normaliser([original, { header: original.header, sandbox }], noise, [Date.now()]),
    Boolean(original.header.task.command),
  );

/** Has the built-in agent send the recorded requests, whatever its own results were, and stop where they stop. */
function replayHooks(original: Run, recording: Recording, { meter, transcript }: RunContext): ReplayHooks {
  // The recording's own end stands in for the limits.
  meter.suspend();
  const interjections = original.decisions.filter(({ about }) => about === 'fork');
  let stage = recordedStage(original, recording, 0);
  const end = (): Halt => stage.stop ?? haltAtEnd(original);
  return {
    atStage(index) {
      stage = recordedStage(original, recording, index);
    },
    timedOutAfter: (step) => timedOutAfter(original, step),
    async request() {
      const next = stage.requests.shift();
      if (next === undefined) throw end();
      if (interjections[0]?.step === meter.steps)
        transcript.write('decision', {
          about: 'fork',
          step: meter.steps,
          choice: 'answer',
          message: interjections.shift()?.message,
        });
      return recording.history.request(next);
    },
    beforeStep(n, phase) {
      const step = n > stage.lastStep ? undefined : original.steps[n - 1];
      if (phase === 'call' ? !step : !step?.result && !step?.decision) throw end();
    },
  };
}

export const inheritedVerdicts =
  ({ verdicts }: Run): NonNullable<ModelSource['earlierVerdict']> =>
  (attempt, afterStep) =>
    verdicts.find((verdict) => verdict.inherited && verdict.attempt === attempt && verdict.afterStep === afterStep);

export const replaySource = (original: Run, recording: Recording, noise: string[]): ModelSource => ({
  kind: original.header.task.baseline ? 'none' : 'replayed',
  upstream: (sandbox) => repliesOf(original, recording, noise, sandbox).upstream,
  check: replayedCheck(original, noise),
  parent: { id: original.header.id, relation: 'replay' },
  recordedEnd: recordedEnd(original, recording),
  hooks: (context) => (context.task.command ? undefined : replayHooks(original, recording, context)),
  person: recordedPerson(original.decisions),
  earlierVerdict: inheritedVerdicts(original),
  attempts: (original.verdictBy && original.verdicts.at(-1)?.attempt) || undefined,
});
