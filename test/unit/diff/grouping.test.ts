import { expect, test } from 'bun:test';
import { summarise } from '../../../src/diff/experiment.ts';
import { Grouper } from '../../../src/diff/grouping.ts';
import { experimentJson, experimentText } from '../../../src/report/experiments/experiment.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { makeRun } from '../../support/transcript.ts';

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const sizes = (groups) => groups.map(({ length }) => length);

function grouped(count, kind, likeness = {}) {
  const grouper = new Grouper();
  let comparisons = 0;
  const alike = (a, b) => ++comparisons > 0 && kind(a) === kind(b);
  const groups = grouper.groups(upTo(count), { alike, looks: (n) => [String(n)], ...likeness });
  return { sizes: sizes(groups), comparisons, isApproximate: grouper.isApproximate };
}

test('few items, or few groups, are sorted exactly, whatever they look like', () => {
  expect(grouped(100, (n) => n % 99)).toMatchObject({ sizes: [2, ...Array(98).fill(1)], isApproximate: false });
  expect(grouped(900, (n) => n % 30)).toMatchObject({ sizes: Array(30).fill(30), isApproximate: false });
});

test('many items that all differ cost a bounded number of comparisons each, and the answer says so', () => {
  const { sizes, comparisons, isApproximate } = grouped(1000, (n) => n);
  expect([sizes.length, isApproximate]).toEqual([1000, true]);
  expect(comparisons).toBeLessThan(32_000);
  const plainly = grouped(1000, (n) => n, { mayBeAlike: () => false });
  expect(plainly).toMatchObject({ comparisons: 0, isApproximate: false });
});

test('one of many finds a large group, and a small one that looks like it', () => {
  const kind = (n) => (n % 3 === 0 ? 'large' : n % 300);
  const looks = (n) => [String(n % 3 === 0 ? n : kind(n))];
  expect(grouped(600, kind, { looks }).sizes).toEqual([200, ...Array(200).fill(2)]);
});

test("a large experiment's runs are grouped by result and by patch, chance aside", async () => {
  const runs = [];
  for (const n of upTo(240)) {
    const text = `${n % 120} rows, id ${crypto.randomUUID()}\n`;
    runs.push(await makeRun([{ command: 'make', output: text, files: { 'made.txt': text } }]));
  }
  const [many, few] = [runs, runs.slice(0, 20)].map((some) => summarise([{ name: '', runs: some }]));
  const [{ tree, patches }] = many.cells;
  expect(sizes(patches)).toEqual(Array(120).fill(2));
  expect(sizes(tree.branches.map(({ runs }) => runs))).toEqual(Array(120).fill(2));
  expect([many, few].map((each) => experimentJson(each).groups[0].approximate)).toEqual([true, false]);
  expect([many, few].map((each) => /groups +approximate/.test(experimentText(each, PLAIN)))).toEqual([true, false]);
});
