// The real agents, forked in mid-run against a scripted model.

import { expect, test } from 'bun:test';
import { expectFailure, Project, script, webService } from '../../support/belljar.ts';
import { hasImage } from '../../support/engine.ts';

const hasAgents = await hasImage('belljar-agents:1');

async function forksInMidRun(settings) {
  const start = ['echo early > /tmp/state', 'wget -qO- app || curl -s app'];
  const project = Project.with({
    ...settings,
    services: { app: webService('one') },
    verify: 'grep -x early result',
    limits: { attempts: 1 },
    // Its first turns would fail the check, if they were asked for.
    files: { 'then.yml': script(['false', 'false', 'cp /tmp/state result', { say: 'Done.' }]) },
  });
  const run = await project.run([...start, 'echo wrong > result', { say: 'Done.' }]);
  expect(run.outcome).toBe('failed');
  const args = ['fork', run.id, '--at', '3', '--script', 'then.yml'];
  const { id, status } = await project.json(args);
  const fork = await project.json(['show', id]);
  expect({ ...fork, status }).toMatchObject({
    status: 0,
    outcome: 'passed',
    parent: { id: run.id, relation: 'fork', at: 3 },
    steps: [{ input: run.steps[0].input }, { output: expect.stringContaining('one') }, { files: [{ path: 'result' }] }],
  });
  return { project, args, run, fork };
}

test.concurrent('Claude Code is forked in mid-run, unless a step before has changed', async () => {
  const { project, args, fork } = await forksInMidRun({ agent: 'claude-code', image: 'belljar-claude-code:1' });
  expect(await project.json(['bisect', fork.id, '--at', '3', '--jobs', '2'])).toMatchObject({ status: 0, step: 3 });
  project.write({ 'compose.yml': { services: { app: webService('two') } } });
  expect(await project.json(args)).toMatchObject({
    outcome: 'blocked',
    steps: 2,
    reason: expect.stringContaining('at step 2'),
  });
  expectFailure(await project.belljar([...args, '--message', 'A hint.']), 2, 'Leave --message out');
});

test.concurrent.skipIf(!hasAgents)('Codex is forked in mid-run, and the fork replays', async () => {
  const { project, fork } = await forksInMidRun({ agent: 'codex', model: 'gpt-6.3-astra', image: 'belljar-agents:1' });
  expect(await project.json(['replay', fork.id])).toMatchObject({ status: 0, same: true });
});
