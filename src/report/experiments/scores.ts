// Pass rates and mean rewards, in the words that a suite, an experiment and the viewer share.

import { armName, type Score, type Side } from '../../diff/sides.ts';
import type { Estimate } from '../../diff/statistics.ts';
import { markdownText, oneLine, plural, table } from '../../lib/text.ts';
import type { Run } from '../../transcript/run.ts';
import { markdownTable } from '../comparisons/diff.ts';
import { checkModelLabels } from '../grading.ts';
import { rewardNumber } from '../rewards.ts';
import { PLAIN, type Style } from '../style.ts';
import { modelLabel, OUTCOME_COLOUR, openings } from '../summary.ts';

/** A check may give a reward for each of its tests. */
export const MAX_REWARD_NAMES = 12;

export const percent = (share: number): string => `${Math.round(share * 100)}%`;

export const interval = ({ value, low, high }: Estimate, unit: (value: number) => string): string =>
  `${unit(value)} (${low === null ? 'no interval' : `95%: ${unit(low)} to ${unit(high)}`})`;

export function outcomes(runs: Run[], style: Style): string {
  return [...Map.groupBy(runs, ({ outcome, running }) => (running ? 'running' : outcome))]
    .map(([name, some]) => style[OUTCOME_COLOUR[name === 'running' ? 'interrupted' : name]](`${some.length} ${name}`))
    .join(', ');
}

export const outcomeRows = ({ members, unfinished, rate, passed, runs }: Score, style: Style): string[][] => [
  ['outcomes', outcomes(members, style) + (unfinished > 0 ? `; ${unfinished} unfinished, left out below` : '')],
  ...(rate ? [['pass rate', `${passed} of ${runs}: ${interval(rate, percent)}`]] : []),
];

export function rewardRows({ rewards, noReward }: Score): string[][] {
  const more = rewards.length - MAX_REWARD_NAMES;
  return [
    ...rewards
      .slice(0, MAX_REWARD_NAMES)
      .map((each) => [
        `mean ${oneLine(each.name, 40)}`,
        `${interval(each, rewardNumber)} over ${plural(each.runs, 'run')}`,
      ]),
    ...(more > 0 ? [['other rewards', `${more} more, which "belljar diff --json" lists`]] : []),
    ...(noReward > 0 ? [['no reward', `${plural(noReward, 'run')}, counted as 0`]] : []),
  ];
}

/** The model, and for a trial of Harbor its agent. */
export function workerLabel({ header: { model, imported } }: Run): string {
  if (!imported?.trial) return modelLabel(model);
  return model.source === 'none'
    ? `${oneLine(model.id)} (no model, imported)`
    : `${oneLine(imported.trial.agent, 40)} with ${modelLabel(model)}`;
}

/** Whose runs these are, and how far they can be trusted. */
export function whose({ side, members }: Pick<Side, 'side' | 'members'>): string[] {
  const batch = members.some((run) => armName(run) === side) ? [] : [oneLine(side)];
  const judges = Object.entries({ agent: 'the agent', script: 'its saved script' }).filter(([by]) =>
    members.some(({ verdictBy }) => verdictBy === by),
  );
  const judged = judges.length > 0 ? [`judged by ${judges.map(([, who]) => who).join(' or ')}`] : [];
  judged.push(...new Set(members.flatMap(checkModelLabels)));
  return [
    ...judged,
    ...batch,
    ...new Set(members.map(workerLabel)),
    ...new Set(members.flatMap((run) => openings(run, { isBrief: true }))),
  ];
}

/** A title and rows for each side that has rewards from several tasks. */
export const sideTables = (sides: Side[], style: Style): { title: string; rows: string[][] }[] =>
  sides
    .filter(({ tasks, rewards }) => tasks > 1 && rewards.length > 0)
    .map((side) => ({
      title: [`All ${side.tasks} tasks`, ...whose(side)].join(', '),
      rows: [...outcomeRows(side, style), ...rewardRows(side)],
    }));

export const sidesText = (sides: Side[], style: Style): string[] =>
  sideTables(sides, style).map(({ title, rows }) => `${style.bold(title)}\n${table(rows)}`);

export const sidesMarkdown = (sides: Side[]): string[] =>
  sideTables(sides, PLAIN).flatMap(({ title, rows }) => [
    `### ${markdownText(title)}`,
    markdownTable([['', ''], ...rows]),
  ]);
