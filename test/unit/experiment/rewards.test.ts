import { expect, test } from 'bun:test';
import { summarise } from '../../../src/diff/experiment.ts';
import { mean, wilson } from '../../../src/diff/statistics.ts';
import { experimentMarkdown, experimentText } from '../../../src/report/experiments/experiment.ts';
import { experimentCsv } from '../../../src/report/experiments/experiment-csv.ts';
import { suiteText } from '../../../src/report/experiments/suite.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { passes } from '../../../src/transcript/rewards.ts';
import { experimentView } from '../../../src/view/experiment.ts';
import { makeRun } from '../../support/transcript.ts';

/** `earns` is a reward, several by name, `none` or `error`. */
function runOf(earns, name = 'task', baseline = undefined) {
  const rewards = typeof earns === 'number' ? { reward: earns } : earns;
  const ending = { none: { outcome: 'failed', end: { noReward: 'It wrote none.' } }, error: { outcome: 'error' } }[
    earns
  ] ?? { outcome: passes(rewards) ? 'passed' : 'failed', end: { rewards } };
  const header = baseline && { model: { id: baseline, source: 'none' } };
  return makeRun([], { ...ending, task: { name, baseline }, header });
}
const batch = async (name, earnings) => ({ name, runs: await Promise.all(earnings.map((each) => runOf(each))) });

test('rewards of 0 and 1 have the interval of their pass rate', () => {
  const [found, rate] = [mean([1, 0, 0, 1, 1], true), wilson({ passed: 3, runs: 5 })];
  for (const part of ['value', 'low', 'high']) expect(found[part]).toBeCloseTo(rate[part], 10);
});

// The sleep data of Student, Biometrika 6 (1908): 1-25, with the interval that R's t.test gives.
test("other numbers have Student's interval, and none if they do not vary", () => {
  const { value, low, high } = mean([1.2, 2.4, 1.3, 1.3, 0, 1, 1.8, 0.8, 4.6, 1.4], false);
  expect([value, low, high].map((each) => each.toFixed(3))).toEqual(['1.580', '0.700', '2.460']);
  expect(mean([7, 7], false)).toEqual({ value: 7, low: null, high: null });
});

test('no reward is a zero and an error is nothing, and both are shown apart', async () => {
  const found = summarise([await batch('a', [1, 0.5, 'none', 'error'])]);
  expect(found.cells).toMatchObject([{ runs: 3, unfinished: 1, noReward: 1, rewards: [{ value: 0.5, runs: 3 }] }]);
  for (const text of [experimentText(found, PLAIN), experimentMarkdown(found)])
    expect(text).toMatch(/1 unfinished, left out.*mean reward[ |]+0\\?\.5 .*no reward[ |]+1 run, counted as 0/s);
  expect(experimentCsv(found)).toMatch(/no_reward,reward_mean,reward_low,reward_high\n.*,1,0\.5,0\.\d+,0\.\d+$/);
});

test("a name that a run lacks is a zero, but one that only another task has is not its task's", async () => {
  const runs = await Promise.all([runOf({ x: 1, y: 0.5 }), runOf({ x: 0 }), runOf({ z: 1 }, 'other')]);
  const [{ rewards }] = summarise([{ name: '', runs }]).sides;
  expect(rewards.map(({ name, value, runs }) => [name, value, runs])).toEqual([
    ['x', 0.5, 2],
    ['y', 0.25, 2],
    ['z', 1, 1],
  ]);
});

test('two sides that never pass can differ in their means', async () => {
  const { contrast } = summarise([await batch('a', Array(12).fill(0.1)), await batch('b', Array(12).fill(0.9))]);
  expect(contrast.overall.withinNoise).toBe(true);
  expect(contrast.rewards).toMatchObject([{ overall: { value: expect.closeTo(0.8), withinNoise: false } }]);
});

test('runs with no rewards get no mean', async () => {
  const runs = await Promise.all(['passed', 'failed'].map((outcome) => makeRun([], { outcome })));
  expect(experimentText(summarise([{ name: '', runs }]), PLAIN)).not.toContain('reward');
});

test('oracle and nop name the broken tasks, but none that only lacked a host or a sandbox', async () => {
  const earnings = { sound: 1, broken: 0, silent: 'none', offline: 0, unbuilt: 'error' };
  const runs = await Promise.all([
    ...Object.entries(earnings).map(([task, earns]) => runOf(earns, task, 'oracle')),
    runOf(0, 'sound', 'nop'),
    runOf(1, 'free', 'nop'),
  ]);
  runs[3].blockedRequests.push({ kind: 'dns', target: 'mirror.test', reason: '', afterStep: 0 });
  const lists = experimentView([{ name: '', runs }]).taskLists;
  expect(lists.map(({ title, rows }) => [title, ...rows.map(([task]) => task)].join(' | '))).toEqual([
    'The solution passes: 1 of 5 tasks',
    'Broken, as the solution does not pass: 2 of 5 tasks | broken | silent',
    expect.stringMatching(/^Not known to be broken.*--allow-host.* \| offline$/),
    expect.stringMatching(/^Could not be run.* \| unbuilt$/),
    'Doing nothing fails, as it should: 1 of 2 tasks',
    'Passes with no work: 1 of 2 tasks | free',
  ]);
  for (const { title } of lists) expect(suiteText(runs, [], PLAIN)).toContain(title);
});
