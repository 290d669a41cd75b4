import { expect, test } from 'bun:test';
import { existsSync, rmSync } from 'node:fs';
import { BUSYBOX, DEBIAN, expectFailure, Project } from '../../support/belljar.ts';
import { commit, git } from '../../support/git.ts';

const LOG = 'git log --format=%s; git status --short';

test("the agent gets the workspace's history, and so do the check and a replay", async () => {
  const project = Project.with({
    image: undefined,
    services: { agent: { image: DEBIAN, user: 'nobody' } },
    history: true,
    protect: ['kept'],
    verify: 'git show HEAD~:a.txt | grep one',
  });
  expectFailure(await project.belljar(['check', 'task.md']), 2, 'is not in a git repository');
  await git(project.folder, 'init');
  await git(project.folder, 'remote', 'add', 'origin', 'https://me:private@git.test/x');
  await commit(project.folder, 'first', { 'tests/kept': '', outside: 'private' });
  await commit(project.folder, 'private', { outside: 'more' });
  await commit(project.folder, 'second', { 'tests/a.txt': 'two\n' });
  const search = '{ git cat-file --batch-all-objects --batch; cat .git/config; } | grep -ac';
  const run = await project.run([LOG, `${search} private; ${search} two`, 'git log --format=%H']);
  expect(run).toMatchObject({ outcome: 'passed', finalScan: [] });
  expect((await project.belljar(['show', run.id])).stdout).toContain('git history: 2 commits');
  expect(run.outputs.slice(0, 2)).toEqual(['second\nfirst\n', '0\n1\n']);

  await git(project.folder, 'commit', '--amend', '-m', 'amended');
  await git(project.folder, 'config', 'core.autocrlf', 'true');
  project.write({ 'tests/a.txt': 'two\r\n', 'tests/new': '' });
  const later = await project.run([LOG, 'git show --format= --name-only'], ['--verify', 'true']);
  expect(later.outputs).toEqual(['The workspace, as the task gave it\namended\nfirst\n', 'new\n']);
  expect((await project.json(['diff', run.id, later.id])).settings.map(({ name }) => name)).toContain('history');

  rmSync(project.path('.git'), { recursive: true });
  for (const flags of [[], ['--recorded']])
    expect(await project.json(['replay', run.id, '--exact', ...flags])).toMatchObject({ same: true, settings: [] });

  const { pack } = project.events('run', run.id)[0].environment.workspace.history;
  const blob = `blobs/${pack.slice(0, 2)}/${pack}`;
  await project.belljar(['export', run.id, '--redact', '--output', 'shared']);
  expect(await project.json(['integrity', 'shared'])).toMatchObject({ ok: true });
  expect(existsSync(project.path('shared', blob))).toBe(false);
  rmSync(project.path('.belljar/runs', run.id, blob));
  expectFailure(await project.belljar(['replay', run.id]), 2, pack);
});

test('an image with no git is an error, and not a run without the history', async () => {
  const project = Project.with({ image: BUSYBOX, history: true });
  await git(project.folder, 'init');
  await commit(project.folder, 'first');
  expect(await project.run(['true'])).toMatchObject({
    outcome: 'error',
    steps: [],
    reason: expect.stringContaining("needs git in the agent's image"),
  });
  expect(await project.run(['true'], ['--no-history'])).toMatchObject({ outcome: 'unverified' });
});
