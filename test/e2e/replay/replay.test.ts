// Control replays: what they excuse, what they cost, and where they are kept.

import { expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { DEBIAN, Project, webService } from '../../support/belljar.ts';
import { ROOT } from '../../support/files.ts';

const AGENT = readFileSync(join(ROOT, 'test/support/agent.py'));
const TOKEN = 'head -c 12 /dev/urandom | od -An -tx1 | tr -d " \\n"';
const app = (page) => ({ 'compose.yml': { services: { app: webService(page) } } });

test.concurrent('a control shows a token to be chance, in output, files and the check, and hides nothing beside it', async () => {
  const project = Project.with({ files: app('guest'), verify: `echo checked $(${TOKEN})` });
  const run = await project.run([`echo "sid=$(${TOKEN}); role=$(wget -qO- app)"`, `(${TOKEN}) > key`]);
  const replay = await project.json(['replay', run.id]);
  expect(replay).toMatchObject({ status: 0, same: true, flaky: [], controls: { length: 1 } });
  expect(replay.ignored).toMatchObject([
    { step: 1, part: 'result', why: 'varies', a: run.outputs[0].match(/sid=(\w+)/)[1] },
    { step: 2, part: 'files', why: 'varies' },
    { step: null, part: 'check', why: 'varies' },
  ]);

  expect((await project.json(['ls'])).lines.map(({ id }) => id).sort()).toEqual([run.id, replay.id]);
  expect(await project.json(['show', 'latest'])).toMatchObject({ id: replay.id });
  expect(await project.json(['show', replay.controls[0]])).toMatchObject({ model: { source: 'replayed' } });
  expect(await project.json(['diff', run.id, 'latest'])).toMatchObject({ same: true, ignored: replay.ignored });
  expect(await project.json(['diff', run.id, 'latest', '--exact'])).toMatchObject({ same: false, ignored: [] });
  const { stdout } = await project.belljar(['diff', run.id, 'latest', '--ignored']);
  expect(stdout).toContain('Ignored 3 differences, with 1 control: 3 in values that vary between replays.');
  expect(stdout).toMatch(new RegExp(`step 1 +varies +${replay.ignored[0].a} -> ${replay.ignored[0].b}`));

  const many = await project.belljar(['diff', run.id, replay.id, replay.controls[0], '--ignored']);
  expect(many.stdout).toMatch(new RegExp(`${replay.id}, step 1 +varies +${replay.ignored[0].a}`));

  expect(await project.json(['replay', run.id, '--controls', '0'])).toMatchObject({ same: false, controls: [] });
  project.write(app('admin'));
  const changed = await project.json(['replay', run.id, '--controls', '2']);
  expect(changed).toMatchObject({ status: 1, flaky: [], controls: { length: 2 } });
  expect(changed.pairs.map(({ differs }) => differs)).toEqual([['result'], []]);
  expect(await project.leftovers()).toEqual([]);
});

test.concurrent('a replay with nothing in doubt runs no control', async () => {
  const project = Project.with();
  const run = await project.run(['date -u +%FT%T.%NZ; time sleep 0.1; hostname']);
  const replay = await project.json(['replay', run.id]);
  expect(replay).toMatchObject({ status: 0, same: true, controls: [] });
  expect(replay.ignored.length).toBeGreaterThan(0);
});

test.concurrent('a status or a count of tests that varies is flaky, and never the same', async () => {
  const count = 'echo $((RANDOM % 10000)) passed, $((RANDOM % 10000)) failed';
  const project = Project.with({ verify: count });
  const run = await project.run([TOKEN, count]);
  expect(await project.json(['replay', run.id])).toMatchObject({ status: 1, same: false, flaky: [2, null] });
  const { status, stdout } = await project.belljar(['diff', run.id, 'latest']);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^Flaky\..*Flaky between replays: step 2, the check/ms)]);
});

test.concurrent("an agent that takes its commands from the model's text is compared by what it sends back", async () => {
  const agent = `from agent import ask, subprocess
messages = [{"role": "user", "content": "Go."}]
while (text := ask(messages)[0]["text"]) != "Done.":
    messages += [{"role": "assistant", "content": text}, {"role": "user", "content": subprocess.getoutput(text)}]
`;
  const project = Project.with({
    image: DEBIAN,
    command: 'python3 -B texts.py',
    files: { ...app('guest'), 'tests/agent.py': AGENT, 'tests/texts.py': agent },
  });
  const run = await project.run([{ say: TOKEN }, { say: 'curl -s app' }, { say: 'Done.' }]);
  expect(run.steps).toEqual([]);
  expect(await project.json(['replay', run.id])).toMatchObject({ same: true, ignored: [{ part: 'turn' }] });
  project.write(app('admin'));
  expect(await project.json(['replay', run.id, '--controls', '1'])).toMatchObject({
    status: 1,
    firstDivergence: { cause: 'environment', turn: 3 },
  });
});

test.concurrent('a run in which nothing happened is not called the same', async () => {
  const project = Project.with();
  const run = await project.run([{ say: 'Done.' }]);
  const { status, stdout } = await project.belljar(['replay', run.id]);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/^Incomplete\./m)]);
});
