// What a recording plays in place of the model and the person.

import type { Person } from '../agent/oversight.ts';
import { normaliser } from '../diff/noise.ts';
import { recordedUpstream } from '../gateway/upstreams/recorded.ts';
import type { ModelSource } from '../run/model-source.ts';
import type { Recording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';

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

export function recordedSource(original: Run, recording: Recording, noise: string[]): Pick<ModelSource, 'upstream'> {
  return {
    upstream: (sandbox) =>
      recordedUpstream(recording, normaliser([original, { header: original.header, sandbox }], noise, [Date.now()])),
  };
}
