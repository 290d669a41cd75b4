// What `bisect RUN --forks K` found, in words.

import { wilson } from '../../diff/statistics.ts';
import { plural, table } from '../../lib/text.ts';
import { interval, percent } from '../../report/experiments/scores.ts';
import { stepText } from '../../report/show.ts';
import type { Style } from '../../report/style.ts';
import { costLabel, modelLabel } from '../../report/summary.ts';
import type { Step } from '../../transcript/run.ts';
import type { Answer } from '../report.ts';
import { runInWords, stepInWords } from '../steps/answer.ts';
import type { ForkBisection } from './bisect.ts';
import type { Point } from './turning.ts';

const tally = ({ passed, runs }: Point): string => `${passed} of ${runs}`;
const points = (share: number): string => `${share > 0 ? '+' : ''}${Math.round(share * 100)}`;

export function forksAnswer(found: ForkBisection): Answer {
  const { original, turn, rises, gap, trials, spentUsd, estimate } = found;
  const { model } = trials[0]?.run.header ?? original.header;
  const steps = turn ? original.steps.slice(turn.before.step - 1, turn.after.step - 1) : [];
  const [first] = steps as [Step?];
  const isOneReply = steps.every((step) => step.turn === first?.turn);
  const isFound = turn !== undefined && !turn.isNoise;
  const which = first && (steps.length > 1 ? `steps ${first.n} to ${steps.at(-1)?.n}` : stepInWords(first));
  const figures =
    turn &&
    `forks with ${modelLabel(model)} pass ${tally(turn.before)} times from before ${steps.length > 1 ? 'them' : 'it'}, and ${tally(turn.after)} from after, a change of ${interval(turn.change, points).replace(' (', ' points (')}`;
  const [run, moves] = [runInWords(original), rises ? 'rise' : 'fall'];
  const sentence = isFound
    ? `The ${run} was ${rises ? 'won' : 'lost'} ${isOneReply ? 'at' : 'somewhere in'} ${which}: ${figures}.`
    : turn
      ? `In ${run}, the largest ${moves} of the pass rate is within noise. It is at ${which}: ${figures}.`
      : found.points.filter(({ runs }) => runs > 0).length < 2
        ? `In ${run}, no step was found, as fewer than two steps have a fork that finished.`
        : `In ${run}, no step was found: with ${modelLabel(model)}, the pass rate does not ${moves} from one step tried to the next, and any difference is within noise.`;

  const paragraphs = (style: Style): string[] => {
    const rows = found.points.map((point) => [
      `  ${point.step > original.steps.length ? 'the end' : `step ${point.step}`}`,
      tally(point),
      point.runs > 0 ? interval(wilson(point), percent) : '',
    ]);
    return [
      [
        style.bold(`Forks with ${modelLabel(model)}:`),
        table([['  anew from', 'passed', 'pass rate'], ...rows], (cell, row) => (row === 0 ? style.dim(cell) : cell)),
        `${plural(trials.length, 'fork')}, ${costLabel(spentUsd, model)}`,
      ].join('\n'),
      ...(isFound && isOneReply ? steps.map((step) => stepText(original, step, style)) : []),
    ];
  };
  return {
    answer: isFound ? 'found' : gap ? 'incomplete' : 'noise',
    sentence: gap ? `${sentence} This is incomplete: ${gap}` : sentence,
    flags: gap ? [] : found.points.flatMap(({ step }) => ['--at', String(step)]),
    notes: [
      gap && 'The same command goes on from here, with a larger budget if that is spent.',
      turn && (turn.isNoise || !isOneReply) && !gap && 'More --forks give narrower intervals.',
    ].filter((note) => typeof note === 'string'),
    paragraphs,
    picture: {
      question: 'decision',
      steps: isFound ? steps.map(({ n }) => n) : [],
      points: found.points.map(({ step, passed, runs }) => ({ afterStep: step - 1, passed, runs })),
    },
    json: {
      step: isFound && isOneReply ? first?.n : null,
      steps: isFound ? steps.map(({ n }) => n) : [],
      withinNoise: !isFound,
      change: turn ? { from: turn.before.step, to: turn.after.step, ...turn.change } : null,
      points: found.points.map((point) => ({ ...point, rate: point.runs > 0 ? wilson(point) : null })),
      model,
      complete: !gap,
      estimateUsd: estimate.usd,
      usd: spentUsd,
    },
  };
}
