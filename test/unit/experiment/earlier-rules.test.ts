import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { armDigest } from '../../../src/experiment/arms.ts';
import { underEarlierRules } from '../../../src/experiment/earlier-rules.ts';
import { readRun } from '../../../src/transcript/run.ts';
import { ROOT } from '../../support/files.ts';

test('an experiment of the first release is matched by the plan of its time, and a changed task by none', async () => {
  const { task, environment } = (await readRun(join(ROOT, 'test/fixtures/format-1/transcript.jsonl'))).header;
  const stored = armDigest({ task, environment, model: 'm' });
  const compose = structuredClone(environment.compose);
  compose.services[environment.agent].cap_drop = ['NET_RAW', 'MKNOD'];
  const today = {
    task: { ...task, ordinary: true, verifyStops: true },
    environment: { ...environment, compose },
    compose,
    model: 'm',
  };
  const matching = (plan) => underEarlierRules(plan).filter((variant) => armDigest(variant.plan) === stored);
  expect(matching(today)).toMatchObject([
    {
      plan: { compose: environment.compose },
      notes: [expect.stringContaining('no capabilities'), expect.stringContaining('goes on past a line')],
    },
  ]);
  expect(matching({ ...today, task: { ...today.task, goal: 'Another.' } })).toEqual([]);
});
