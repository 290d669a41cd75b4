// The three searches, against made-up sandboxes.

import { describe, expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { mostSteps, nextStep, turnOf } from '../../../src/bisect/forks/turning.ts';
import { Evidence } from '../../../src/bisect/settings/evidence.ts';
import { search } from '../../../src/bisect/settings/search.ts';
import { verdictSymptom } from '../../../src/bisect/settings/symptoms.ts';
import { searchSteps } from '../../../src/bisect/steps/search.ts';
import { fisher } from '../../../src/diff/statistics.ts';
import { makeRun } from '../../support/transcript.ts';

const upTo = (count) => Array.from({ length: count }, (_, at) => at);

function coin(seed) {
  let tosses = 0;
  return () => Bun.hash(`${seed} ${tosses++}`) % 2n === 0n;
}

async function share(count, isSo) {
  let hits = 0;
  for (const _ of upTo(count)) hits += Number(await isSo());
  return hits / count;
}

describe('of settings', async () => {
  const passing = await makeRun([], { outcome: 'passed', verdicts: [true] });
  const failing = await makeRun([], { outcome: 'failed', verdicts: [false] });
  const broken = await makeRun([], { outcome: 'error' });

  /** `world` says how a mix fails: with true, with the check's output, or with null by not starting. */
  async function bisect(count, world) {
    const runOf = (how) =>
      how === null
        ? broken
        : !how
          ? passing
          : { ...failing, verdicts: [{ ...failing.verdicts[0], output: String(how) }] };
    const changes = upTo(count);
    const bad = runOf(world(() => true) || true);
    let replays = 0;
    const evidence = new Evidence(changes, passing, bad, async (set) => {
      replays++;
      return runOf(world((each) => set.includes(each)));
    });
    const outcome = verdictSymptom(passing, bad, []);
    return { ...(await search({ changes, outcome, suspects: [], actsOtherwise: false }, evidence)), replays };
  }

  test('one cause among 16 takes at most 14 replays, wherever it is', async () => {
    for (const cause of upTo(16)) {
      const found = await bisect(16, (has) => has(cause));
      expect(found).toMatchObject({ kind: 'found', causes: [[cause]], isNeeded: true });
      expect(found.replays).toBeLessThanOrEqual(14);
    }
  });

  test('any set that matters only together is found', () =>
    fc.assert(
      fc.asyncProperty(fc.subarray(upTo(20), { minLength: 1, maxLength: 5 }), async (cause) => {
        expect((await bisect(20, (has) => cause.every(has))).causes).toEqual([cause]);
      }),
      { seed: 1, numRuns: 50 },
    ));

  test('two changes that start or work only together are not blamed', () =>
    fc.assert(
      fc.asyncProperty(
        fc.shuffledSubarray(upTo(8), { minLength: 3, maxLength: 3 }),
        fc.constantFrom(null, true),
        async ([cause, a, b], half) => {
          expect((await bisect(8, (has) => (has(a) !== has(b) ? half : has(cause)))).causes).toEqual([[cause]]);
        },
      ),
      { seed: 2, numRuns: 100 },
    ));

  test('among many such halves, the change with which the check fails as in BAD is found', async () => {
    const world = (has) => (upTo(6).some((at) => has(at) !== has(at + 6)) ? 'cannot import' : has(12) && 'wrong sum');
    expect(await bisect(13, world)).toMatchObject({
      causes: [[12]],
      symptom: { words: 'the check fails as it does in BAD' },
    });
  });

  test('a result that needs very many changes ends the search early, with a set that is enough', async () => {
    const needed = upTo(50).map((at) => 2 * at);
    const { causes, replays } = await bisect(100, (has) => needed.every(has));
    expect(causes[0]).toEqual(expect.arrayContaining(needed));
    expect(replays).toBeLessThan(70);
  });

  test('two causes that are each enough are both named', async () => {
    expect(await bisect(9, (has) => has(2) || has(7))).toMatchObject({ causes: [[2], [7]], isNeeded: false });
  });

  test('ends that do not hold are no finding', async () => {
    expect(await bisect(3, () => false)).toMatchObject({ kind: 'unexplained', end: 'bad' });
    expect(await bisect(3, () => true)).toMatchObject({ kind: 'unexplained', end: 'good' });
    expect(await bisect(3, (has) => (has(0) ? null : false))).toMatchObject({ kind: 'unresolved' });
  });

  test('a coin toss passes for a finding in under 1% of bisections', async () => {
    const toss = coin(3);
    const kinds = [];
    for (const _ of upTo(1000)) kinds.push((await bisect(13, toss)).kind);
    expect(kinds.filter((kind) => kind === 'found').length).toBeLessThan(10);
    expect(kinds.filter((kind) => kind === 'flaky').length).toBeGreaterThan(950);
  });
});

describe('of steps', () => {
  async function bisect(steps, verdictAfter, more = {}) {
    let trials = 0;
    const question = { points: upTo(steps + 1), hints: [], isFixed: false, jobs: 1, ...more };
    const probe = async (point) => {
      trials++;
      return verdictAfter(point);
    };
    return { ...(await searchSteps(question, probe)), trials };
  }

  test('each of 40 steps is found in at most 13 trials, and also with several jobs', async () => {
    for (const before of upTo(40)) {
      const verdictAfter = (point) => String(point > before);
      const found = await bisect(40, verdictAfter);
      expect(found).toMatchObject({ kind: 'found', before, after: before + 1 });
      expect(found.trials).toBeLessThanOrEqual(13);
      expect(await bisect(40, verdictAfter, { jobs: 4 })).toMatchObject({ before, after: before + 1 });
    }
  });

  test('the last turn is named, and points with no verdict leave a range', async () => {
    expect(await bisect(40, (point) => String(point >= 3 && point < 7))).toMatchObject({ before: 6, after: 7 });
    const gappy = (point) => ([12, 13].includes(point) ? undefined : String(point > 12));
    expect(await bisect(40, gappy)).toMatchObject({ kind: 'found', before: 11, after: 14 });
  });

  test('a coin toss passes for a finding in under 2% of bisections', async () => {
    const toss = coin(4);
    const isFound = async () => (await bisect(40, () => String(toss()), { recorded: 'false' })).kind === 'found';
    expect(await share(1000, isFound)).toBeLessThan(0.02);
  });
});

describe('of decisions', () => {
  function bisect(count, forks, passes, rises = false) {
    const steps = upTo(count).map((at) => at + 1);
    const pointAt = (step) => ({
      step,
      runs: forks,
      passed: upTo(forks).filter((number) => passes(step, number)).length,
    });
    let points = [1, count >> 1, count].map(pointAt);
    for (
      let step = nextStep(points, steps, rises);
      step && points.length < mostSteps(steps);
      step = nextStep(points, steps, rises)
    )
      points = [...points, pointAt(step)].sort((a, b) => a.step - b.step);
    return turnOf(points, rises);
  }

  test("Fisher's test gives the figures of the lady tasting tea", () => {
    expect(fisher({ passed: 4, runs: 4 }, { passed: 0, runs: 4 })).toBeCloseTo(1 / 70, 10);
    expect(fisher({ passed: 3, runs: 4 }, { passed: 1, runs: 4 })).toBeCloseTo(17 / 70, 10);
  });

  test('the step is found where half of the forks pass before it, or all after it', () => {
    for (const decides of upTo(20).map((at) => at + 1)) {
      const turn = { before: { step: decides }, after: { step: decides + 1 }, isNoise: false };
      expect(bisect(21, 10, (step, number) => step <= decides && number % 2 === 0)).toMatchObject(turn);
      expect(bisect(21, 5, (step) => step > decides, true)).toMatchObject(turn);
    }
  });

  test('a slow decline is a range of steps', () => {
    const { before, after, isNoise } = bisect(21, 20, (step, number) => number >= step - 1);
    expect({ isNoise, isRange: after.step - before.step > 1 }).toEqual({ isNoise: false, isRange: true });
  });

  test.each([3, 8, 20])('with %d forks, a coin toss passes for a finding in under 5% of bisections', async (forks) => {
    const toss = coin(forks);
    expect(await share(3000, () => bisect(41, forks, toss)?.isNoise === false)).toBeLessThan(0.05);
  });
});
