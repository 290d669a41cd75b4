// Replay on a project of the usual kind. BELLJAR_TEST_REPLAYS says how often each unchanged run is replayed.

import { expect, test } from 'bun:test';
import { Project } from '../../support/belljar.ts';

const REPLAYS = Number(process.env.BELLJAR_TEST_REPLAYS ?? 1);
const CONFIG = 'repo/packages/api/src/config.js';

/** Single values that look like noise, each with the step that shows it. */
const CHANGES = [
  [9, CONFIG, 'sessionMinutes: 60', 'sessionMinutes: 61'],
  [11, CONFIG, "'guest'", "'admin'"],
  [12, CONFIG, 'resetSeconds: 30', 'resetSeconds: 0'],
  [13, 'compose.yml', 'TZ: UTC', 'TZ: Asia/Kolkata'],
  [14, CONFIG, '41025', '41026'],
  [15, CONFIG, 'Kq3xT9', 'Zr7uY4'],
  [16, CONFIG, '1767225600', '1767312000'],
  [17, CONFIG, "'500ms'", "'5ms'"],
  [18, 'db/schema.sql', '2031-03-14 09:30', '2031-03-15 09:30'],
  [19, 'db/schema.sql', '71829a3b4c5d', '71829a3b4c5e'],
];

const differing = ({ pairs }) => pairs.flatMap(({ a, differs }) => (differs.length > 0 ? a : []));

async function recordAndReplay(task, script) {
  const project = Project.example('monorepo');
  const run = await project.json(['run', task, '--script', script]);
  expect(run).toMatchObject({ status: 0, outcome: 'passed', totals: { steps: 24 } });
  for (let count = 0; count < REPLAYS; count++) {
    const replay = await project.json(['replay', run.id]);
    const shown = replay.same ? '' : (await project.belljar(['diff', run.id, replay.id])).stdout;
    expect({ status: replay.status, shown }).toEqual({ status: 0, shown: '' });
  }
  return { project, run };
}

test('24 ordinary steps replay as the same, and ten changes that look like noise are each found', async () => {
  const { project, run } = await recordAndReplay('task.md', 'script.yml');
  for (const [, file, before, after] of CHANGES) project.write({ [file]: project.read(file).replace(before, after) });
  const replay = await project.json(['replay', run.id, '--controls', '1']);
  expect(replay).toMatchObject({ status: 1, flaky: [], firstDivergence: { a: 9, cause: 'environment' } });
  expect(differing(replay)).toEqual(CHANGES.map(([step]) => step));
}, 1_800_000);

test('the same steps, taken by the real Claude Code, replay as the same', async () => {
  await recordAndReplay('claude-code.md', 'claude-code.script.yml');
}, 1_800_000);
