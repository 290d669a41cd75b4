import { expect, test } from 'bun:test';
import { partingOf } from '../../../src/bisect/settings/parting.ts';
import { verdictSymptom } from '../../../src/bisect/settings/symptoms.ts';
import { compare } from '../../../src/diff/compare.ts';
import { makeRun } from '../../support/transcript.ts';

test('only another action is put down to the model', async () => {
  const good = await makeRun(['a', 'b'], { outcome: 'passed', verdicts: [true] });
  const parting = async (steps, options) => partingOf(compare(good, await makeRun(steps, options)));
  expect(await parting(['a', 'c'])).toEqual({ by: 'model', step: 2 });
  expect(await parting(['a'], { outcome: 'failed', verdicts: [false] })).toEqual({ by: 'model', step: 2 });
  expect(await parting(['a'], { outcome: 'limit' })).toEqual({ by: 'stop', step: 2, side: 'BAD' });
  expect(await parting([], { outcome: 'error' })).toEqual({ by: 'stop', step: 1, side: 'BAD' });

  const triedAgain = await makeRun(['a', 'b', 'c'], { outcome: 'failed', verdicts: [false, false] });
  triedAgain.verdicts[0].afterStep = 2;
  expect(partingOf(compare(good, triedAgain))).toBeUndefined();
});

test('a reward counts as that of the run which it is near', async () => {
  const [good, bad, nearBad, between] = await Promise.all(
    [0.9, 0.1, 0.13, 0.5].map((reward) =>
      makeRun([], { outcome: 'failed', verdicts: [false], end: { rewards: { reward } } }),
    ),
  );
  const { judge } = verdictSymptom(good, bad, []);
  expect([nearBad, between, good].map((run) => judge(bad, [run]).same)).toEqual([true, false, false]);
});
