import { expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { withReadableNames } from '../../../src/report/git-patch.ts';
import { readRun } from '../../../src/transcript/run.ts';
import { writeTree } from '../../../src/transcript/tree.ts';
import { Workspaces } from '../../../src/view/workspace.ts';
import { filesAt } from '../../../viewer/run/files.ts';
import { makeRun, openTranscript } from '../../support/transcript.ts';

function statesOf(run, isServed = false) {
  const workspaces = new Workspaces();
  const changes = workspaces.of(run);
  const { files, trees } = workspaces.finish(isServed);
  return (point) =>
    Object.fromEntries(
      [...filesAt(changes, point, trees)].map(([path, at]) => [path, files[at].text ?? files[at].absent]),
    );
}

test('the files at each point are those that the steps up to it left', async () => {
  const edits = fc.dictionary(fc.constantFrom('a', 'b/c', 'ä'), fc.constantFrom('one', 'two', '', null), {
    noNullPrototype: true,
  });
  const property = fc.asyncProperty(fc.array(edits, { maxLength: 5 }), async (steps) => {
    const files = { a: 'start' };
    const at = statesOf(
      await makeRun(
        steps.map((each) => ({ command: 'edit', files: each })),
        { files },
      ),
    );
    for (const [point, each] of [{}, ...steps].entries()) {
      Object.assign(files, each);
      expect(at(point)).toEqual(Object.fromEntries(Object.entries(files).filter(([, text]) => text !== null)));
    }
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

test("setup's changes are there from the start, a full scan's at the end, and a stage starts from the files that it finds", async () => {
  const { writer, stateOf } = openTranscript();
  const added = (path) => [{ path, change: 'added', before: null, after: stateOf(path) }];
  const stage = (afterStep, path) =>
    writer.write('stage', {
      afterStep,
      tree: writeTree({ folders: [], files: [{ path, ...stateOf(path) }] }, writer.blobs),
    });
  stage(0, 'first');
  writer.write('files', { from: 1, to: 1, changes: added('one') });
  writer.write('files', { from: 0, to: 1, final: true, changes: added('gone') });
  stage(1, 'second');
  writer.write('files', { from: 2, to: 2, changes: added('two') });
  writer.write('files', { from: 0, to: 2, final: true, changes: added('late') });
  expect(Object.keys(statesOf(await readRun(writer.file))(3))).toEqual(['second', 'two', 'late']);
  stage(2, 'third');
  writer.write('files', { from: 0, to: 2, final: true, changes: added('with no step') });
  const at = statesOf(await readRun(writer.file));
  expect([0, 1, 2, 3].map((point) => Object.keys(at(point)).join())).toEqual([
    'first',
    'first,one',
    'second,two',
    'third,with no step',
  ]);

  const prepared = openTranscript();
  prepared.writer.write('setup', { passed: true, output: '', refused: [], changes: added('made') });
  expect(statesOf(await readRun(prepared.writer.file))(0)).toEqual({ made: expect.stringContaining('is missing') });
});

test('a written page leaves out an unchanged file that may hold a secret, or that does not fit', async () => {
  const token = `ghp_${'a'.repeat(30)}`;
  const large = Object.fromEntries([1, 2, 3].map((n) => [`large${n}`, String(n).repeat(900_000 + n)]));
  const files = {
    'app/.env.local': 'A=1',
    'ci.sh': token,
    'db.json': '"postgres://app:S3cret@db/x"',
    'a.py': 'db_password = "hunter2"',
    'b.yml': 'password: hunter2',
    'code.ts': 'let password: string',
    'plain.txt': 'plain',
    '.env': 'B=1',
    ...large,
  };
  const run = await makeRun([{ command: 'edit', files: { '.env': 'B=2' } }], { files });
  const secret = expect.stringContaining('may hold a secret');
  expect(statesOf(run)(1)).toEqual({
    ...files,
    'app/.env.local': secret,
    ...Object.fromEntries(['ci.sh', 'db.json', 'a.py', 'b.yml'].map((name) => [name, secret])),
    '.env': 'B=2',
    large3: expect.stringContaining('did not fit'),
  });
  expect(statesOf(run, true)(1)).toMatchObject({ 'plain.txt': undefined, '.env': 'B=2' });
});

test("a name in git's quotes is made readable, unless it would then mislead", () => {
  const header = (name) => withReadableNames(`diff --git "a/${name}" "b/${name}"\n-"\\303\\244"`);
  expect(header('\\303\\244 \\"x\\"')).toBe('diff --git a/ä "x" b/ä "x"\n-"\\303\\244"');
  for (const name of ['a\\012b', '\\033[2J', '\\342\\200\\256', '\\377']) expect(header(name)).toContain(`"a/${name}"`);
});
