// Two models, or two experiments, against each other.

import type { Cell, Contrast, RewardContrast } from '../../diff/experiment.ts';
import type { RewardMean } from '../../diff/rewards.ts';
import { oneLine, plural } from '../../lib/text.ts';
import { rewardNumber } from '../rewards.ts';
import { interval, MAX_REWARD_NAMES } from './scores.ts';

export interface ContrastTable {
  verdict: string;
  rows: string[][];
}

const points = (share: number): string => `${share > 0 ? '+' : ''}${Math.round(share * 100)}`;
const signed = (value: number): string => `${value > 0 ? '+' : ''}${rewardNumber(value)}`;

function contrastRows({ tasks }: Contrast): string[][] {
  const share = ({ passed, runs }: Cell): string => `${passed} of ${runs}`;
  return [
    ['task', 'A', 'B', 'B less A, in points'],
    ...tasks.map(({ task, a, b, difference }) => [oneLine(task), share(a), share(b), interval(difference, points)]),
  ];
}

function contrastVerdict({ a, b, overall }: Contrast): string {
  const meaning = overall.withinNoise
    ? 'The difference is within noise.'
    : `${overall.value > 0 ? 'B' : 'A'} passes more often.`;
  return `A is ${oneLine(a)}, and B is ${oneLine(b)}. Overall, B less A is ${interval(overall, points)} points. ${meaning}`;
}

function rewardTable({ name, tasks, overall }: RewardContrast): ContrastTable {
  const meanOf = ({ value, runs }: RewardMean): string => `${rewardNumber(value)} over ${plural(runs, 'run')}`;
  const meaning =
    overall.withinNoise === null
      ? 'The runs are too few, or too alike, to tell it from noise.'
      : overall.withinNoise
        ? 'The difference is within noise.'
        : `${overall.value > 0 ? 'B' : 'A'} scores higher.`;
  return {
    verdict: `In mean ${oneLine(name, 40)}, B less A is ${interval(overall, signed)}. ${meaning}`,
    rows: [
      ['task', 'A', 'B', `B less A, in ${oneLine(name, 40)}`],
      ...tasks.map(({ task, a, b, difference }) => [oneLine(task), meanOf(a), meanOf(b), interval(difference, signed)]),
    ],
  };
}

/** That of the pass rates, and then one for each reward. One that only repeats the pass rates is left out. */
export function contrastTables(contrast: Contrast | null): ContrastTable[] {
  if (!contrast) return [];
  const isPassRate = (name: string, { members }: Cell): boolean =>
    members.every(({ rewards, outcome }) => (rewards?.[name] ?? 0) === Number(outcome === 'passed'));
  const rewards = contrast.rewards.filter(
    ({ name }) => !contrast.tasks.every(({ a, b }) => isPassRate(name, a) && isPassRate(name, b)),
  );
  return [
    { verdict: contrastVerdict(contrast), rows: contrastRows(contrast) },
    ...rewards.slice(0, MAX_REWARD_NAMES).map(rewardTable),
  ];
}
