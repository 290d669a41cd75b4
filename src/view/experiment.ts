import type { Branch } from '../diff/branches.ts';
import { summarise } from '../diff/experiment.ts';
import type { Score } from '../diff/sides.ts';
import { wilson } from '../diff/statistics.ts';
import { oneLine } from '../lib/text.ts';
import { taskLists } from '../report/experiments/baselines.ts';
import { contrastTables } from '../report/experiments/contrast.ts';
import { branchLabel, cellTitle, figures, hasTree, patchLabel } from '../report/experiments/experiment.ts';
import { sideTables, whose } from '../report/experiments/scores.ts';
import { rewardNumber } from '../report/rewards.ts';
import { PLAIN } from '../report/style.ts';
import type { Batch, Run } from '../transcript/run.ts';
import type { BranchView, ExperimentView, Rate } from './page.ts';
import { differingSettings } from './settings.ts';

const rateOf = ({ rate, passed, runs }: Score): Rate | null => rate && { ...rate, passed, runs };

export function experimentView(batches: Batch[]): ExperimentView {
  const { cells, contrast, sides, baselines } = summarise(batches);
  const runs = batches.flatMap((batch) => batch.runs);
  const places = new Map(runs.map((run, at) => [run, at]));
  const placesOf = (some: Run[]): number[] => some.flatMap((run) => places.get(run) ?? []);
  const branchView = (branch: Branch, parent?: Branch): BranchView => ({
    ...branchLabel(branch, parent),
    cause: branch.cause,
    runs: placesOf(branch.runs),
    branches: branch.branches.map((each) => branchView(each, branch)),
  });
  const all = {
    passed: cells.reduce((sum, cell) => sum + cell.passed, 0),
    runs: cells.reduce((sum, cell) => sum + cell.runs, 0),
  };
  return {
    overall: cells.length > 1 && all.runs > 0 && !contrast ? { ...wilson(all), ...all } : null,
    groups: cells.map((cell) => ({
      title: cellTitle(cell),
      task: oneLine(cell.task),
      side: cell.side,
      runs: placesOf(cell.members),
      rate: rateOf(cell),
      reward: cell.rewards
        .slice(0, 1)
        .map(({ name, value }) => `${oneLine(name, 40)} ${rewardNumber(value)}`)
        .join(),
      figures: figures(cell, PLAIN),
      tree: hasTree(cell) ? branchView(cell.tree) : null,
      patches: cell.patches.map((some) => ({ label: patchLabel(some), runs: placesOf(some) })),
    })),
    columns: sides.map((side) => ({ side: side.side, title: whose(side).join(', '), rate: rateOf(side) })),
    ...differingSettings(
      runs,
      batches.every(({ name }) => !name),
    ),
    sides: sideTables(sides, PLAIN),
    taskLists: taskLists(baselines),
    contrasts: contrastTables(contrast),
  };
}
