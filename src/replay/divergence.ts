import { inReadingOrder } from '../diff/divergence.ts';
import { Judge } from '../diff/judge.ts';
import { type Run, readRun, type Step } from '../transcript/run.ts';

/** Where the re-executed part differs from the recording. */
export async function divergence(
  { original, before, noise }: { original: Run; before: Step[]; noise: string[] },
  transcript: string,
): Promise<string | undefined> {
  const fresh = await readRun(transcript);
  const judge = new Judge([original, fresh], { noise });
  const repeated = inReadingOrder(fresh.steps);
  const step = inReadingOrder(before).find((recorded, at) => {
    const again = repeated[at];
    // The call that started a subagent has no result while that one works.
    return again?.result && recorded.result && judge.effects(original, recorded, fresh, again).length > 0;
  });
  const verdict = fresh.verdicts.find(
    (again, at) => original.verdicts[at] && !judge.sameVerdict(original, original.verdicts[at], fresh, again),
  );
  if (verdict && (!step || verdict.afterStep < step.n)) return `the check after step ${verdict.afterStep}`;
  return step && `step ${step.n}`;
}
