import type { Run, Step } from '../transcript/run.ts';
import { type Cause, inReadingOrder, wasCutShort } from './divergence.ts';
import { type Grouper, type Likeness, largestFirst } from './grouping.ts';
import type { Judge } from './judge.ts';
import { looksOfEffects, looksOfSetup } from './looks.ts';

/** Runs that agree up to some step, and how they go on. */
export interface Branch {
  runs: Run[];
  /** The steps that all of them take next, as the first of them has them. */
  steps: Step[];
  /** Why the branches part. Null where there are none. */
  cause: Cause | null;
  branches: Branch[];
}

/** As between two runs: one that a limit stopped did not choose to stop. */
function causeOfActions(groups: Run[][], stepOf: (run: Run) => Step | undefined): Cause {
  const choices = groups.filter((group) => group.some((run) => stepOf(run) || !wasCutShort(run)));
  return choices.length > 1 ? 'model' : 'unknown';
}

export function branchTree(runs: Run[], judge: Judge, grouper: Grouper): Branch {
  const stepsByRun = new Map(runs.map((run) => [run, inReadingOrder(run.steps)]));

  const grow = (members: Run[], from: number): Branch => {
    const steps = stepsByRun.get(members[0] as Run) ?? [];
    for (let at = from; ; at++) {
      const stepOf = (run: Run): Step | undefined => stepsByRun.get(run)?.[at];
      const effects = (a: Run, b: Run): string[] => {
        const [stepA, stepB] = [stepOf(a), stepOf(b)];
        return stepA && stepB ? judge.effects(a, stepA, b, stepB) : [];
      };
      const actionOf = (run: Run): string | undefined => {
        const step = stepOf(run);
        return step && judge.action(step);
      };
      const byAction = largestFirst(Map.groupBy(members, actionOf).values());
      const byEffects: Likeness<Run> = {
        alike: (a, b) => effects(a, b).length === 0,
        looks: (run) => looksOfEffects(run, stepOf(run), judge),
      };
      const groups = byAction.length > 1 ? byAction : grouper.groups(members, byEffects);
      const [[first] = [], [second] = []] = groups;
      if (first && second) {
        const ofEffects = (): Cause => (effects(first, second).includes('decision') ? 'person' : 'environment');
        const cause = byAction.length > 1 ? causeOfActions(groups, stepOf) : ofEffects();
        return { runs: members, steps: steps.slice(from, at), cause, branches: groups.map((group) => grow(group, at)) };
      }
      if (at >= steps.length) return { runs: members, steps: steps.slice(from), cause: null, branches: [] };
    }
  };

  const setups = grouper.groups(runs, {
    alike: (a, b) => judge.setup(a, b) === undefined,
    looks: (run) => looksOfSetup(run, judge),
  });
  return setups.length > 1
    ? { runs, steps: [], cause: 'setup', branches: setups.map((group) => grow(group, 0)) }
    : grow(runs, 0);
}
