import { expect, test } from 'bun:test';
import { summarise } from '../../../src/diff/experiment.ts';
import { difference, passAllK, passAtK, spread, wilson } from '../../../src/diff/statistics.ts';
import { BackOff } from '../../../src/gateway/back-off.ts';
import { experimentText } from '../../../src/report/experiments/experiment.ts';
import { experimentCsv } from '../../../src/report/experiments/experiment-csv.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { makeRun } from '../../support/transcript.ts';

const rounded = ({ low, high }) => [low, high].map((bound) => Number(bound.toFixed(4)));

// The worked examples of R. G. Newcombe, Statistics in Medicine 17 (1998): 857-872, method 3, and 873-890, method 10.
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
])('%d of %d has the published Wilson interval', (passed, runs, ...bounds) => {
  expect(rounded(wilson({ passed, runs }))).toEqual(bounds.slice(0, 2));
});

test.each([
  [56, 70, 48, 80, 0.0524, 0.3339],
  [9, 10, 3, 10, 0.1705, 0.809],
  [5, 56, 0, 29, -0.0381, 0.1926],
  [0, 10, 0, 20, -0.1611, 0.2775],
])('%d of %d less %d of %d has the published interval', (b, ofB, a, ofA, low, high) => {
  expect(
    rounded(
      difference([
        [
          { passed: a, runs: ofA },
          { passed: b, runs: ofB },
        ],
      ]),
    ),
  ).toEqual([low, high]);
});

test('pass@k and pass^k equal the shares of all subsets of k runs', () => {
  const [runs, passed, passing] = [7, 3, 0b111];
  for (let k = 1; k <= runs; k++) {
    const subsets = [...Array(2 ** runs).keys()].filter((bits) => bits.toString(2).replaceAll('0', '').length === k);
    expect(passAtK({ passed, runs }, k)).toBeCloseTo(
      subsets.filter((bits) => bits & passing).length / subsets.length,
      10,
    );
    expect(passAllK({ passed, runs }, k)).toBeCloseTo(
      subsets.filter((bits) => !(bits & ~passing)).length / subsets.length,
      10,
    );
  }
});

test('a spread with an unknown value is unknown', () => {
  expect([spread([4, 1, 2, 9]), spread([1, null])]).toEqual([{ min: 1, median: 3, max: 9 }, null]);
});

test('two experiments differ beyond noise only when the evidence is enough', async () => {
  const batch = async (name, passed, runs) => ({
    name,
    runs: await Promise.all(
      Array.from({ length: runs }, (_, at) =>
        makeRun([], { outcome: at < passed ? 'passed' : 'failed', task: { name: '=1+1' } }),
      ),
    ),
  });
  const clear = summarise([await batch('old', 3, 10), await batch('new', 9, 10)]);
  expect(experimentText(clear, PLAIN)).toContain('+60 (95%: +17 to +81) points. B passes more often.');
  expect(experimentCsv(clear)).toContain("\n'=1+1,old,new");
  expect(summarise([await batch('old', 1, 3), await batch('new', 3, 3)]).contrast.overall.withinNoise).toBe(true);
});

test('the tree tells a model that chose otherwise from an environment that answered otherwise', async () => {
  const get = (output) => ({ command: 'get', output });
  const runs = await Promise.all(
    [['ls', get('200')], ['ls', get('200')], ['ls', get('500')], ['ls']].map((steps) => makeRun(steps)),
  );
  const text = experimentText(summarise([{ name: '', runs }]), PLAIN).replace(/ {2}\d{8}-.*/g, '');
  expect(text).toContain(
    [
      '1 step in common; 4 runs part here, cause: model',
      '├─ step 2: bash  get; 3 runs part here, cause: environment',
      '│  ├─ step 2: 200  => 2 unverified',
      '│  └─ step 2: 500  => 1 unverified',
      '└─ no more steps  => 1 unverified',
    ].join('\n'),
  );
});

test("one run's rate limit holds the others back", async () => {
  const reached = async (status) => {
    const backOff = new BackOff();
    const giveUp = new AbortController();
    await backOff.around(async () => new Response('', { status, headers: { 'retry-after': '50' } }))({
      signal: giveUp.signal,
    });
    let asked = false;
    const other = backOff.around(async () => {
      asked = true;
      return new Response('');
    })({ signal: giveUp.signal });
    const before = asked;
    giveUp.abort();
    await other;
    return before;
  };
  expect([await reached(429), await reached(200)]).toEqual([false, true]);
});
