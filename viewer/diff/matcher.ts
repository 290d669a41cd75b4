import { type Matcher, otherSetup, sawFiles } from '../../src/diff/divergence.ts';
import type { RunView } from '../../src/view/page.ts';

/** Reads the command line's rulings off the marks that it left in the page. */
export const BY_MARKS: Matcher<RunView> = {
  action: ({ marks }) => marks?.action ?? '',
  effects: (a, stepA, b, stepB) =>
    (['decision', 'result', 'files'] as const).filter(
      (aspect) => stepA.marks?.[aspect] !== stepB.marks?.[aspect] && (aspect !== 'files' || sawFiles(a, b)),
    ),
  sameVerdict: (_a, one, _b, other) => one?.mark === other?.mark,
  sameTurn: (_a, one, _b, other) => one?.mark === other?.mark,
  hasPatch: ({ patch }) => patch !== 0,
  samePatch: (a, b) => a.marks?.patch === b.marks?.patch || a.marks?.patchByActions === b.marks?.patchByActions,
  setup: (a, b) => otherSetup(a.marks?.setup ?? {}, b.marks?.setup ?? {}),
};
