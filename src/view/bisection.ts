import { resolve } from 'node:path';
import { wilson } from '../diff/statistics.ts';
import { inert, oneLine } from '../lib/text.ts';
import { settingLines } from '../report/comparisons/answer.ts';
import type { Bisection } from '../store/bisection.ts';
import type { Store } from '../store/store.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import type { BisectionView, Key } from './page.ts';

const QUESTIONS = { setting: 'Which setting?', step: 'Which step?', decision: 'Which decision?' };

export const subjectsOf = ({ runs }: Bisection, store: Store): string[] =>
  runs.map((file) => resolve(store.base, file));

export const trialFile = ({ id }: Bisection, trial: string, store: Store): string =>
  resolve(store.trialFolder(id, trial), TRANSCRIPT);

/** `keyOf` gives the key of a transcript that the page can open. */
export function bisectionView(
  bisection: Bisection,
  store: Store,
  keyOf: (file: string) => Key | undefined,
): BisectionView {
  const { id, answer } = bisection;
  const { settings = [], steps = [], points = [], notes = [], trials = [] } = answer ?? {};
  return {
    key: id,
    id,
    question: answer ? QUESTIONS[answer.question] : 'A bisection',
    isFound: answer?.word === 'found',
    sentence: inert(answer?.sentence ?? 'It has no answer yet: it was interrupted, or still goes on.'),
    command: inert(answer?.command ?? ''),
    notes: notes.map(inert),
    settings: settingLines({ settings, notComparable: [] }),
    steps,
    points: points.filter(({ runs }) => runs > 0).map((point) => ({ ...point, ...wilson(point) })),
    isSampled: answer?.question === 'decision',
    runs: subjectsOf(bisection, store).map((file) => ({ id: oneLine(store.nameOf(file)), key: keyOf(file) })),
    trials: trials.map((trial) => ({
      ...trial,
      label: oneLine(trial.label, 300),
      result: oneLine(trial.result, 300),
      key: keyOf(trialFile(bisection, trial.id, store)),
    })),
  };
}
