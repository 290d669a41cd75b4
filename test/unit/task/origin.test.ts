import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { taskWithin } from '../../../src/task/origin.ts';
import { folder } from '../../support/files.ts';

test("a copied run finds its task in the project, and neither that nor a flag's path leads out of it", () => {
  const root = folder({
    'task.md': 'Outside.',
    'compose.yml': '',
    'project/task.md': 'Inside.',
    'project/compose.yml': '',
  });
  const goalOf = (file, flags = {}) =>
    taskWithin(join(root, 'project'), { header: { origin: { file, flags } } })?.spec.goal;
  expect([goalOf('task.md'), goalOf('task.md', { compose: ['compose.yml'] })]).toEqual(['Inside.', 'Inside.']);
  expect([goalOf('../task.md'), goalOf('task.md', { compose: ['../compose.yml'] })]).toEqual([undefined, undefined]);
});
