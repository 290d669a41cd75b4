import { canonical } from '../lib/json.ts';
import { oneLine } from '../lib/text.ts';
import { rewardLabel } from '../report/rewards.ts';
import type { Rewards } from '../transcript/rewards.ts';
import type { Run } from '../transcript/run.ts';

export interface Result {
  passed: boolean;
  rewards?: Rewards;
}

/** What its check said last. Undefined if there was none, or if the run broke down. */
export function resultOf({ verdictBy, outcome, rewards, verdicts, reasonCode }: Run): Result | undefined {
  if (verdictBy) return { passed: outcome === 'passed', rewards };
  const brokeDown = outcome === 'error' || (outcome === 'interrupted' && reasonCode !== 'recording-ends');
  const last = verdicts.findLast(({ attempt }) => attempt > 0);
  return last && !brokeDown ? { passed: last.passed, rewards: last.rewards } : undefined;
}

export const keyOf = ({ passed, rewards = {} }: Result): string => canonical([passed, rewards]);

/** "passes", or "fails (reward 0.5)". */
export function wordsFor(result: Result): string {
  const reward = rewardLabel(result);
  return (result.passed ? 'passes' : 'fails') + (reward && ` (${reward})`);
}

/** Why a trial says nothing. */
export const troubleOf = ({ reason, outcome }: Run): string => oneLine(reason?.split('\n')[0] ?? outcome, 300);
