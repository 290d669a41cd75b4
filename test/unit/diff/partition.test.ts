import { expect, test } from 'bun:test';
import { summarise } from '../../../src/diff/experiment.ts';
import { partition } from '../../../src/diff/partition.ts';
import { makeRun } from '../../support/transcript.ts';

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const sizes = (groups) => groups.map(({ length }) => length);

test('up to 100 items, alike ones meet whatever they look like', () => {
  const groups = partition(
    upTo(100),
    (a, b) => a % 50 === b % 50,
    (n) => [String(n)],
  );
  expect(sizes(groups)).toEqual(Array(50).fill(2));
});

test('many items that all differ cost a bounded number of comparisons each', () => {
  let comparisons = 0;
  const groups = partition(
    upTo(1000),
    () => ++comparisons < 0,
    (n) => [String(n), 'the same'],
  );
  expect(groups).toHaveLength(1000);
  expect(comparisons).toBeLessThan(12_000);
});

test('one of many finds a large group, and a small one that looks like it', () => {
  const kind = (n) => (n % 3 === 0 ? 'large' : n % 300);
  const groups = partition(
    upTo(600),
    (a, b) => kind(a) === kind(b),
    (n) => [String(n % 3 === 0 ? n : kind(n))],
  );
  expect(sizes(groups)).toEqual([200, ...Array(200).fill(2)]);
});

test("a large experiment's runs are grouped by result and by patch, chance aside", async () => {
  const runs = [];
  for (const n of upTo(120)) {
    const text = `${n % 60} rows, id ${crypto.randomUUID()}\n`;
    runs.push(await makeRun([{ command: 'make', output: text, files: { 'made.txt': text } }]));
  }
  const [{ tree, patches }] = summarise([{ name: '', runs }]).cells;
  expect(sizes(patches)).toEqual(Array(60).fill(2));
  expect(sizes(tree.branches.map(({ runs }) => runs))).toEqual(Array(60).fill(2));
});
