import { expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { compare } from '../../../src/diff/compare.ts';
import { alignRuns } from '../../../src/diff/divergence.ts';
import { Store } from '../../../src/store/store.ts';
import { readRun } from '../../../src/transcript/run.ts';
import { fairLength } from '../../../src/view/contents.ts';
import { pageOf } from '../../../src/view/fill.ts';
import { BY_MARKS } from '../../../viewer/diff/matcher.ts';
import { folder } from '../../support/files.ts';
import { makeRun, writeRun } from '../../support/transcript.ts';

const step = fc.record({
  command: fc.constantFrom('npm test', 'npm test -- one', 'ls'),
  output: fc.constantFrom('ok in 1.5s', 'ok in 2.5s', 'failed'),
  exitCode: fc.constantFrom(0, 0, 1),
  files: fc.constantFrom({}, {}, { a: 'took 1s' }, { a: 'took 2s' }, { a: 'other' }),
});
const answerOf = ({ firstDivergence, samePatch, pairs }) => ({
  firstDivergence,
  samePatch,
  pairs: pairs.map(({ a, b, differs }) => [a?.n, b?.n, differs]),
});

test('the page aligns any two of its runs just as "belljar diff" does', async () => {
  const run = fc.tuple(fc.array(step, { maxLength: 3 }), fc.boolean(), fc.constantFrom('Do.', 'Do.', 'Undo.'));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 2 }), fc.tuple(run, run, run), async (start, given) => {
    const runs = await Promise.all(
      given.map(([steps, passed, goal]) => makeRun([...start, ...steps], { verdicts: [passed], task: { goal } })),
    );
    const page = JSON.parse(JSON.stringify(await pageOf([{ name: '', runs }], { store: new Store(folder()) })));
    for (const [a, b] of [
      [0, 1],
      [2, 0],
      [1, 2],
    ])
      expect(answerOf(alignRuns(page.runs[a], page.runs[b], BY_MARKS))).toEqual(answerOf(compare(runs[a], runs[b])));
  });
  await fc.assert(property, { seed: 7, numRuns: 80 });
});

test('short texts stay whole, and long ones share what is left', () => {
  expect(fairLength([10, 500, 900], 210)).toBe(100);
  expect(fairLength([10, 500], 510)).toBe(Number.POSITIVE_INFINITY);
});

test("the page of a replay shows its recording's values, and that of a redacted copy takes nothing from the store", async () => {
  const store = new Store(folder());
  const write = (id, secret, header) =>
    writeRun([{ command: 'env', output: `key=${secret}` }], {
      at: store.runFolder(id),
      task: { noise: ['key=\\S+'] },
      header: { id, ...header },
    });
  write('first', 'hunter2');
  for (const redacted of [undefined, true]) {
    const run = await readRun(
      write(`replay-${redacted}`, 'other', { parent: { id: 'first', relation: 'replay' }, redacted }),
    );
    expect(JSON.stringify(await pageOf([{ name: '', runs: [run] }], { store })).includes('hunter2')).toBe(!redacted);
  }
});
