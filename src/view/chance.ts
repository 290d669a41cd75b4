// What a comparison took for chance, and what is flaky.

import { type Comparison, compare } from '../diff/compare.ts';
import { messageOf, unlessBadInput } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import { answer } from '../report/comparisons/answer.ts';
import { chanceLines, REASONS } from '../report/comparisons/chance.ts';
import { baselineOf } from '../store/baseline.ts';
import { findControls } from '../store/controls.ts';
import type { Store } from '../store/store.ts';
import { type Run, readRun, requireIntact } from '../transcript/run.ts';
import type { Chance, RunView } from './page.ts';

const MAX_LISTED = 2000;

/** `stepOf` turns a step of the first run into the one at which it is shown. */
export function chanceOf(comparison: Comparison, stepOf = (step: number | null): number | null => step): Chance {
  const { ignored, flaky } = comparison;
  return {
    lines: chanceLines(comparison, ignored.length <= MAX_LISTED),
    ignored: ignored.slice(0, MAX_LISTED).map(({ step, part, why, a, b }) => ({
      ...{ step: stepOf(step), part, why: REASONS[why] },
      ...{ a: oneLine(a, 120), b: oneLine(b, 120) },
    })),
    flaky: flaky.map(({ step }) => stepOf(step)),
  };
}

function replayView(recording: Run, replay: Run, isBaseline: boolean): RunView['replay'] {
  const comparison = compare(recording, replay);
  const steps = new Map(comparison.pairs.map(({ a, b }) => [a?.n, b?.n]));
  const chance = chanceOf(comparison, (step) => (step === null ? null : (steps.get(step) ?? null)));
  const { verdict, lines } = answer(comparison, comparison.judge.hasPatch(recording));
  const first = `Against its ${isBaseline ? 'baseline' : 'recording'}, ${oneLine(recording.header.id)}: ${[verdict, ...lines].join(' ')}`;
  return { ...chance, lines: [first, ...chance.lines] };
}

/** For each of the runs that is a replay, how it compares with what it replayed. */
export async function replayViews(runs: Run[], store: Store): Promise<Map<Run, RunView['replay']>> {
  // A redacted copy's page must take nothing from the store, where the secrets are.
  const replays = runs.filter(({ header, ended }) => header.parent?.relation === 'replay' && ended && !header.redacted);
  const views = new Map<Run, RunView['replay']>();
  const ids = new Set(replays.length > 0 ? store.ids() : []);
  for (const replay of replays) {
    const id = replay.header.parent?.id ?? '';
    const none = (why: string): RunView['replay'] => {
      return { lines: [`It was not compared with its recording. ${why}`], ignored: [], flaky: [] };
    };
    try {
      const original =
        runs.find(({ header }) => header.id === id) ?? (ids.has(id) ? await readRun(store.transcript(id)) : undefined);
      const baseline = original && (await baselineOf(original));
      // A baseline is itself a replay, and judges only those that came after it.
      const against = baseline && baseline.header.id < replay.header.id ? baseline : original;
      if (against && !replay.controls) await findControls([against, replay]);
      views.set(
        replay,
        against
          ? replayView(requireIntact(against), requireIntact(replay), against === baseline)
          : none('That is not in the store.'),
      );
    } catch (error) {
      unlessBadInput(error);
      views.set(replay, none(messageOf(error)));
    }
  }
  return views;
}
