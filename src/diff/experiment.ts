import { canonical } from '../lib/json.ts';
import { isFinished } from '../store/experiment.ts';
import type { Batch, Run } from '../transcript/run.ts';
import { type Baseline, baselinesOf } from './baselines.ts';
import { type Branch, branchTree } from './branches.ts';
import { compare, type Ignored } from './compare.ts';
import { hasNoLog, taskNamer } from './counted.ts';
import type { Divergence } from './divergence.ts';
import { Grouper } from './grouping.ts';
import { type CompareOptions, Judge } from './judge.ts';
import { likenessOfPatches } from './looks.ts';
import { changedElsewhere, patchOf } from './patch.ts';
import type { RewardMean } from './rewards.ts';
import type { SettingChange } from './settings.ts';
import { type Score, type Side, scorer, sidesOf } from './sides.ts';
import {
  difference,
  differenceOfMeans,
  type Estimate,
  type Interval,
  passAllK,
  passAtK,
  type Spread,
  spread,
} from './statistics.ts';

/** The runs of one task on one side: a model, or an experiment. */
export interface Cell extends Score {
  task: string;
  side: string;
  byK: { k: number; passAtK: number; passAllK: number }[];
  spreads: Record<'steps' | 'tokens' | 'usd', Spread | null>;
  tree: Branch;
  patches: Run[][];
  /** Runs that are alike may stand apart in `tree` or `patches`. */
  approximate: boolean;
}

export interface RewardContrast {
  name: string;
  tasks: { task: string; a: RewardMean; b: RewardMean; difference: Estimate }[];
  /** `withinNoise` is null where there is no interval. */
  overall: Estimate & { withinNoise: boolean | null };
}

export interface Contrast {
  a: string;
  b: string;
  tasks: { task: string; a: Cell; b: Cell; difference: Interval }[];
  overall: Interval & { withinNoise: boolean };
  rewards: RewardContrast[];
}

export interface ExperimentSummary {
  same: boolean;
  /** The earliest one, between the first run of a task and any other. */
  firstDivergence: (Divergence & { runs: [string, string] }) | null;
  settings: SettingChange[];
  /** What was taken for chance between the first run of a task and each other `run`. */
  ignored: (Ignored & { run: string })[];
  cells: Cell[];
  sides: Side[];
  baselines: Baseline[];
  contrast: Contrast | null;
}

function cellOf(task: string, side: string, score: Score, judge: Judge): Cell {
  const { members, runs } = score;
  const finished = members.filter(isFinished);
  const ks = [...new Set([1, 2, 3, 5, 10, runs])].filter((k) => k >= 1 && k <= runs).sort((a, b) => a - b);
  const ofModel = finished.filter(({ header }) => header.model.source !== 'none');
  const tokensOf = ({ totals, header }: Run): number | null =>
    totals.inputTokens + totals.outputTokens || (header.imported ? null : 0);
  // Another tool's log holds no files, which is not the same as changing none.
  const withFiles = finished.filter(({ header }) => !header.imported);
  const grouper = new Grouper();
  return {
    task,
    side,
    ...score,
    byK: ks.map((k) => ({ k, passAtK: passAtK(score, k), passAllK: passAllK(score, k) })),
    spreads: {
      steps: spread(finished.map((run) => (hasNoLog(run) ? null : run.totals.steps))),
      tokens: spread(ofModel.map(tokensOf)),
      usd: spread(ofModel.map(({ totals }) => totals.usd)),
    },
    tree: branchTree(finished.length > 0 ? finished : members, judge, grouper),
    patches: grouper.groups(withFiles, likenessOfPatches(judge)),
    approximate: grouper.isApproximate,
  };
}

const includesZero = ({ low, high }: Interval): boolean => low <= 0 && high >= 0;

function rewardContrasts(both: Contrast['tasks']): RewardContrast[] {
  const pairs = both.flatMap(({ task, ...cells }) =>
    cells.a.rewards.flatMap((a) => {
      const b = cells.b.rewards.find(({ name }) => name === a.name);
      return b ? [{ task, a, b, difference: differenceOfMeans([[a, b]]) }] : [];
    }),
  );
  return [...Map.groupBy(pairs, ({ a }) => a.name)].map(([name, tasks]) => {
    const overall = differenceOfMeans(tasks.map(({ a, b }) => [a, b]));
    return { name, tasks, overall: { ...overall, withinNoise: overall.low === null ? null : includesZero(overall) } };
  });
}

function contrastOf(cells: Cell[]): Contrast | null {
  const [a, b, third] = new Set(cells.map(({ side }) => side));
  if (a === undefined || b === undefined || third !== undefined) return null;
  const tasks = [...Map.groupBy(cells, ({ task }) => task)].flatMap(([task, both]) => {
    const [cellA, cellB] = [a, b].map((side) => both.find((cell) => cell.side === side && cell.runs > 0));
    return cellA && cellB ? [{ task, a: cellA, b: cellB, difference: difference([[cellA, cellB]]) }] : [];
  });
  if (tasks.length === 0) return null;
  const overall = difference(tasks.map((each) => [each.a, each.b]));
  return { a, b, tasks, overall: { ...overall, withinNoise: includesZero(overall) }, rewards: rewardContrasts(tasks) };
}

/** Sums up many runs, task by task. Two experiments, or else two models, are set against each other. */
export function summarise(batches: Batch[], options: CompareOptions = {}): ExperimentSummary {
  const runs = batches.flatMap((batch) => batch.runs);
  const [taskOf, score, sides] = [taskNamer(runs), scorer(runs), sidesOf(batches)];
  const cells = sides.flatMap(({ side, members: own }) =>
    [...Map.groupBy(own, taskOf)].map(([task, members]) =>
      cellOf(task, side, score(members), new Judge(members, options)),
    ),
  );

  const comparisons = [...Map.groupBy(runs, taskOf).values()].flatMap(([first, ...others]) =>
    first ? others.map((other) => compare(first, other, options)) : [],
  );
  const place = ({ at, a, b }: Divergence): number => (at === 'setup' ? -1 : (a ?? b ?? Number.MAX_SAFE_INTEGER));
  const [firstDivergence = null] = comparisons
    .flatMap(({ firstDivergence: found, a, b }) =>
      found ? [{ ...found, runs: [a.header.id, b.header.id] as [string, string] }] : [],
    )
    .sort((x, y) => place(x) - place(y));
  const settings = [
    ...new Map(comparisons.flatMap((each) => each.settings).map((change) => [canonical(change), change])).values(),
  ];
  const ignored = comparisons.flatMap(({ ignored: own, b }) => own.map((each) => ({ run: b.header.id, ...each })));
  return {
    same: firstDivergence === null,
    firstDivergence,
    settings,
    ignored,
    cells,
    sides,
    baselines: baselinesOf(runs),
    contrast: contrastOf(cells),
  };
}

/** The tasks whose runs did not all end with the very same patch. */
export function tasksWithOtherPatches(runs: Run[]): string[] {
  const exact = (run: Run): string =>
    canonical([patchOf(run).map(({ path, after }) => [path, after?.mode, after?.digest]), changedElsewhere(run)]);
  return [...Map.groupBy(runs, taskNamer(runs))]
    .filter(([, members]) => new Set(members.map(exact)).size > 1)
    .map(([task]) => task);
}
