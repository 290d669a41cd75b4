// A replay that goes no further than a step.

import type { ModelSource } from '../run/model-source.ts';
import { Halt } from '../transcript/ending.ts';

function haltingAfter(source: ModelSource, last: number, halt: Halt): ModelSource {
  const reach = (step: number): void => {
    if (step > last) throw halt;
  };
  return {
    ...source,
    hold: async (step) => reach(step),
    hooks(context) {
      const hooks = source.hooks?.(context);
      return (
        hooks && {
          ...hooks,
          async request(own) {
            reach(context.meter.steps + 1);
            return hooks.request?.(own) ?? own;
          },
          beforeStep(step, phase) {
            reach(step);
            hooks.beforeStep?.(step, phase);
          },
        }
      );
    },
  };
}

/** It ends there, with no check. */
export function endingAfter(source: ModelSource, last: number): ModelSource {
  const halt = new Halt('interrupted', `This trial needs nothing after step ${last}.`, 'recording-ends');
  return {
    ...haltingAfter(source, last, halt),
    beforeCheck(afterStep) {
      if (afterStep >= last) throw halt;
    },
  };
}

/** The work until there is checked, as after a limit. A Markdown task needs `verifyAtLimit` for that. */
export function checkingAfter(source: ModelSource, last: number): ModelSource {
  const halt = new Halt('limit', `This trial checks the work after step ${last}.`);
  // An external agent's recording may end there, with no reply to hold back.
  const end = source.recordedEnd;
  return { ...haltingAfter(source, last, halt), recordedEnd: end && { ...end, halt: end.halt && halt } };
}
