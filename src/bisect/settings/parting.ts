// Where two runs stop taking the same steps, and why.

import type { Comparison } from '../../diff/compare.ts';
import { wasCutShort } from '../../diff/divergence.ts';

export type Parting =
  | { by: 'model' | 'person'; step: number }
  /** That run got no further, for a limit or an error. */
  | { by: 'stop'; step: number; side: 'GOOD' | 'BAD' };

/** How many pairs of steps, from the first, are the same action with the same approval. */
export function sharedSteps({ pairs }: Comparison): number {
  const at = pairs.findIndex(({ differs }) => differs.includes('action') || differs.includes('decision'));
  return at < 0 ? pairs.length : at;
}

/** Undefined where they take the same steps, or one only goes on because its check failed. */
export function partingOf(comparison: Comparison): Parting | undefined {
  const shared = sharedSteps(comparison);
  const rest = comparison.pairs.slice(shared);
  const [first] = rest;
  if (!first) return undefined;
  const step = first.a?.n ?? first.b?.n ?? 0;
  const ended = (['a', 'b'] as const).find((side) => rest.every((pair) => !pair[side]));
  if (!ended) return { by: first.differs.includes('action') ? 'model' : 'person', step };
  const [shorter, longer] = ended === 'a' ? [comparison.a, comparison.b] : [comparison.b, comparison.a];
  const triedAgain = longer.verdicts.some(
    ({ attempt, afterStep, passed }) => attempt > 0 && afterStep === shared && !passed,
  );
  if (triedAgain && shorter.outcome === 'passed') return undefined;
  const isStopped = wasCutShort(shorter) || shorter.outcome === 'blocked' || triedAgain;
  return isStopped ? { by: 'stop', step, side: ended === 'a' ? 'GOOD' : 'BAD' } : { by: 'model', step };
}
