import { expect, test } from 'bun:test';
import { bash, loopbackApi, says, streamed } from '../../support/api.ts';
import { DEBIAN, expectFailure, Project, script, webService } from '../../support/belljar.ts';
import { db, POSTGRES, sql } from '../../support/postgres.ts';

const fork = async (project, args, env) => {
  const { id, status } = await project.json(['fork', ...args], env);
  return { ...(await project.json(['show', id])), status };
};

test("a row that an early step wrote to the app's database is there after the fork", async () => {
  const project = Project.with({
    image: POSTGRES,
    services: { db },
    files: { 'then.yml': script(['unused', sql('select * from notes')]) },
  });
  const run = await project.run([sql("create table notes as select 'early'"), sql('drop table notes')]);
  const forked = await fork(project, [run.id, '--at', '2', '--script', 'then.yml']);
  expect(forked).toMatchObject({
    parent: { id: run.id, relation: 'fork', at: 2 },
    steps: [{ output: 'SELECT 1\n' }, { output: 'early\n' }],
  });
});

test('the model gets the recorded history byte for byte, and another model gets it without the thinking', async () => {
  const thinking = { type: 'thinking', thinking: 'Hm.', signature: 'signed' };
  const replies = [[thinking, bash('mktemp')], [bash('echo a'), bash('echo b')], [says('Done.')]];
  using api = loopbackApi(({ messages }) =>
    streamed(...replies[messages.filter(({ role }) => role === 'assistant').length]),
  );
  const project = Project.with({ image: DEBIAN });
  const run = await project.run(null, [], api.env);
  const recorded = api.requests[1];

  const same = await fork(project, [run.id, '--at', '3'], api.env);
  expect(same.parent.at).toBe(2);
  expect(same.steps[0].output).not.toBe(run.outputs[0]);
  expect(JSON.stringify(api.requests[3].body.messages)).toBe(JSON.stringify(recorded.body.messages));
  expect(api.requests[3].body).toEqual(recorded.body);

  const other = await fork(
    project,
    [run.id, '--at', '2', '--model', 'claude-haiku-4-5', '--message', 'A hint.'],
    api.env,
  );
  const [goal, turn, results] = recorded.body.messages;
  expect(api.requests[5].body).toMatchObject({
    model: 'claude-haiku-4-5',
    messages: [goal, { content: turn.content.slice(1) }, results, { content: 'A hint.' }],
  });
  expect(await project.json(['replay', other.id])).toMatchObject({ status: 0, same: true });
  expect(await project.json(['diff', run.id, other.id])).toMatchObject({ firstDivergence: { cause: 'person' } });
});

test('a fork whose first steps diverge stops and says where, unless it is forced', async () => {
  const project = Project.with({ services: { app: webService('one') } });
  const run = await project.run(['true', 'wget -qO- app', 'true']);
  project.write({ 'compose.yml': { services: { app: webService('two') } } });
  const args = [run.id, '--at', '3', '--script', 'script.yml'];
  expect(await fork(project, args)).toMatchObject({
    status: 1,
    totals: { steps: 2 },
    reason: expect.stringMatching(/at step 2.*--force/),
  });
  expect(await fork(project, [...args, '--force'])).toMatchObject({ status: 0, totals: { steps: 3 } });
  expectFailure(await project.belljar(['fork', run.id, '--at', '5', '--script', 'script.yml']), 2, '--at takes 1 to 4');
});

test('a run that hit a limit or was killed is continued, with its signed thinking intact, and forks repeat', async () => {
  const turns = [{ think: 'First.', bash: 'touch /tmp/1' }, { think: 'Second.', bash: 'touch /tmp/2' }, 'ls /tmp'];
  const project = Project.with({ limits: { steps: 2 } });
  const limited = await project.run(turns);
  const { lines } = await project.json([
    'fork',
    limited.id,
    '--at',
    '3',
    '--script',
    'script.yml',
    '--repeat',
    '2',
    '--jobs',
    '2',
  ]);
  expect(lines).toMatchObject([
    { outcome: 'unverified', steps: 3, experiment: lines[1].experiment },
    { outcome: 'unverified', parent: { id: limited.id } },
  ]);

  const killed = await project.startRun([turns[0], 'sleep 3; echo slept']);
  killed.child.kill('SIGKILL');
  await killed.done;
  expect(await fork(project, [killed.id, '--at', '3', '--script', 'script.yml'])).toMatchObject({
    outcome: 'unverified',
    steps: [{}, { output: 'slept\n' }],
  });
});
