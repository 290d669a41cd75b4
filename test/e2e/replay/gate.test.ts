import { expect, test } from 'bun:test';
import { cpSync, readFileSync, renameSync, rmSync } from 'node:fs';
import { expectFailure, Project, script, webService } from '../../support/belljar.ts';

test.concurrent('an experiment is a gate: a change fails it, and --update accepts that with no transcript edited', async () => {
  const files = { 'reads.yml': script(['wget -qO- app']), 'idles.yml': script(['true']) };
  const project = Project.with({ services: { app: webService('one') }, files });
  const { lines: runs } = await project.json('run task.md --repeat 2 --script reads.yml --script idles.yml'.split(' '));
  const recorded = () => runs.map(({ transcript }) => readFileSync(transcript, 'utf8'));
  const [before, args] = [recorded(), ['replay', runs[0].experiment, '--jobs', '2', '--controls', '0']];
  const states = async (...more) => {
    const { status, lines } = await project.json([...args, ...more]);
    return [status, ...runs.map(({ id }) => lines.find(({ original }) => original === id).state)];
  };
  expect(await states()).toEqual([0, 'same', 'same']);

  project.write({ 'compose.yml': { services: { app: webService('<two>') } } });
  const { status, stdout } = await project.belljar([...args, '--junit', 'out.xml', '--summary', 'out.md']);
  expect({ status, stdout }).toEqual({
    status: 1,
    stdout: expect.stringMatching(/different .*step 1.*app\.command.*1 different, 1 same/s),
  });
  expect(project.read('out.xml')).toMatch(
    /tests="2" failures="1" errors="0".*<failure message="different.*&#60;two&#62;/s,
  );
  expect(project.read('out.md')).toStartWith('**1 different, 1 same**');

  expect(await states('--update')).toEqual([0, 'updated', 'same']);
  expect(await states()).toEqual([0, 'same', 'same']);
  expect(recorded()).toEqual(before);
  expect(await project.json(['integrity', runs[0].experiment])).toMatchObject({ status: 0 });
  project.write({ 'compose.yml': { services: { app: webService('one') } } });
  expect(await project.json(['replay', runs[0].id, '--controls', '0'])).toMatchObject({ status: 1, same: false });
});

test.concurrent('a folder of runs gates its project in a fresh checkout, and a damaged run fails only itself', async () => {
  const project = Project.with({ services: { app: webService('one') } });
  const run = await project.run(['wget -qO- app']);
  const replay = (name, ...more) => project.json(['replay', name, '--controls', '0', ...more]);
  for (const _ of [1, 2]) expect((await replay('.belljar')).lines).toMatchObject([{ original: run.id, same: true }]);

  cpSync(project.path('.belljar/runs', run.id), project.path('recordings/first'), { recursive: true });
  rmSync(project.path('.belljar'), { recursive: true });
  project.write({ 'compose.yml': { services: { app: webService('two') } } });
  expect(await replay('recordings')).toMatchObject({ status: 1, state: 'different', asRecorded: false });
  expect(await replay('recordings', '--recorded')).toMatchObject({ status: 0, asRecorded: true });
  expect(await replay('recordings', '--update')).toMatchObject({ status: 0, state: 'updated' });

  rmSync(project.path('.belljar'), { recursive: true });
  project.write({ 'recordings/second/transcript.jsonl': 'damaged\n', 'empty/notes.txt': '' });
  expect(await replay('recordings')).toMatchObject({ status: 2, lines: [{ state: 'same' }, { state: 'error' }] });
  expect(await replay('recordings/first')).toMatchObject({ status: 0, asRecorded: false });
  renameSync(project.path('task.md'), project.path('moved.md'));
  rmSync(project.path('recordings/second/transcript.jsonl'));
  project.write({ 'recordings/second/blobs/a': '' });
  expect((await replay('recordings')).lines).toMatchObject([
    { state: 'error', error: expect.stringContaining('Name it with --task') },
    { state: 'error', error: expect.stringContaining('is missing') },
  ]);
  expectFailure(await replay('empty'), 2, 'holds no run');
});
