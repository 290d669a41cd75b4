import { expect, test } from 'bun:test';
import { summarise } from '../../../src/diff/experiment.ts';
import { experimentText } from '../../../src/report/experiments/experiment.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { makeRun } from '../../support/transcript.ts';

async function tree(...given) {
  const runs = await Promise.all(given.map(([steps, outcome]) => makeRun(steps, { outcome })));
  const text = experimentText(summarise([{ name: '', runs }]), PLAIN);
  return text.slice(text.search(/^\d+ steps? in common/m)).replace(/ {2}=>.*/g, '');
}

test('a run that a limit stopped did not choose to part from the others', async () => {
  const goesOn = [['ls', 'pwd'], 'failed'];
  expect(await tree(goesOn, goesOn, [['ls'], 'limit'])).toBe(
    '1 step in common; 3 runs part here, cause: unknown\n├─ step 2: bash  pwd\n└─ no more steps',
  );
  expect(await tree(goesOn, [['ls'], 'limit'], [['ls'], 'failed'])).toContain('cause: model');
  expect(await tree(goesOn, [['ls'], 'limit'], [['ls', 'id'], 'limit'])).toContain('cause: model');
});

test('branches whose steps differ only past the end of a label are labelled with that part', async () => {
  const long = `cd /workspace && ${'echo again; '.repeat(9)}touch`;
  expect(await tree([[`${long} a`]], [[`${long} a b`]], [[`${long} c`]], [['x'.repeat(99)]])).toContain(
    [
      '├─ step 1: bash  cd /workspace && echo …ain; touch a',
      '├─ step 1: bash  cd /workspace && echo …ain; touch a b',
      '├─ step 1: bash  cd /workspace && echo …gain; touch c',
      `└─ step 1: bash  ${'x'.repeat(63)}…`,
    ].join('\n'),
  );
});
