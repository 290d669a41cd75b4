import { expect, test } from 'bun:test';
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { DEBIAN, expectFailure, must, Project } from '../../support/belljar.ts';
import { ROOT } from '../../support/files.ts';

test("an edit of a CRLF file and a new repository's files are applied, beside the user's own change", async () => {
  const original = 'one\r\ntwo\r\nthree\r\nfour\r\n';
  const project = Project.with({ image: DEBIAN, files: { 'tests/a.txt': original, 'tests/.gitignore': '!.*\n' } });
  const run = await project.run([
    { tool: 'edit_file', input: { path: 'a.txt', old_text: 'one\ntwo', new_text: '1\n1.5\n2' } },
    'git init -q sub 2>/dev/null; echo b > sub/b.txt; git -C sub add .',
  ]);
  expect(run.steps.map(({ files }) => files.map(({ path }) => path))).toEqual([['a.txt'], ['sub/b.txt']]);
  expect(run.finalScan).toContainEqual({ path: 'sub/.git/HEAD', change: 'added' });
  expect(await project.json(['replay', run.id])).toMatchObject({ same: true, controls: [] });
  const { stdout: input } = await project.belljar(['show', run.id, '--patch']);
  await must(['git', 'apply', '--check'], { cwd: project.path('tests'), input });

  project.write({ 'tests/a.txt': original.replace('two', 'mine') });
  expectFailure(await project.belljar(['apply', run.id, '--yes']), 2, 'a.txt: it has changed since the run, and your');
  expect(() => project.read('tests/sub/b.txt')).toThrow('ENOENT');
  project.write({ 'tests/a.txt': original.replace('four', 'mine') });
  const applied = await project.json(['apply', run.id, '--yes']);
  expect(applied).toMatchObject({ status: 0, merged: ['a.txt'], files: [{ path: 'a.txt' }, { path: 'sub/b.txt' }] });
  expect(applied.stderr).toContain('Not in the patch:\nadded sub/.git (ignored by git)\n\n');
  expect(applied.stderr).toContain('No check has seen that result.\n  a.txt\n');
  expect(project.read('tests/a.txt')).toBe('1\r\n1.5\r\n2\r\nthree\r\nmine\r\n');
});

test('a run of belljar 0.1.0 replays with its literal line ends and its inner .git, and can be applied', async () => {
  const project = new Project({ 'w/a.txt': 'one\r\ntwo\r\n' });
  cpSync(join(ROOT, 'test/fixtures/literal-line-ends'), project.path('old'), { recursive: true });
  expect(await project.json(['replay', 'old', '--exact'])).toMatchObject({ same: true });
  expect((await project.json(['show', 'latest'])).steps).toMatchObject([
    { output: expect.stringContaining('occurs 0 times') },
    { isError: false },
    { files: [{ path: 'sub/.git/HEAD' }, { path: 'sub/b.txt' }] },
  ]);
  expect((await project.belljar(['show', 'old', '--step', '3', '--patch'])).stdout).toMatch(/^(?!.*\.git\/).*b\.txt/s);
  expect(await project.json(['apply', 'old', '--yes', '--workspace', 'w'])).toMatchObject({
    files: [{ path: 'a.txt' }, { path: 'sub/b.txt' }],
  });
});

test("in a large workspace, writes through mmap and hard links are their step's, and one that is missed comes before the check", async () => {
  const files = Object.fromEntries(Array.from({ length: 600 }, (_, n) => [`tests/src/${n}`, 'old']));
  const mapping = (path, before = '') =>
    `python3 -c 'import mmap, os, time; m = mmap.mmap(os.open("${path}", os.O_RDWR), 0)${before}\nm[0:3] = b"new"`;
  const waiting = '\nopen("/tmp/mapped", "w")\nwhile not os.path.exists("/tmp/go"): time.sleep(0.02)';
  const project = Project.with({
    image: DEBIAN,
    files: { ...files, 'tests/.gitignore': 'dist\n' },
    verify: 'grep new src/595',
  });
  const run = await project.run([
    'sed -i s/old/new/ src/590',
    `${mapping('src/591')}'`,
    `${mapping('src/592', waiting)}; open("/tmp/done", "w"); time.sleep(999)' & until [ -e /tmp/mapped ]; do sleep 0.02; done`,
    'touch /tmp/go; until [ -e /tmp/done ]; do sleep 0.02; done',
    'ln src/593 link; echo new > link; rm link',
    'mkdir -p a/b dist; mv src/594 a/b; echo > dist/cli',
    'chmod +x dist/cli',
    'ln src/595 .git/link; echo new > .git/link',
  ]);
  expect(run.steps.map(({ files }) => files.map(({ path }) => path))).toEqual([
    ['src/590'],
    ['src/591'],
    [],
    ['src/592'],
    ['src/593'],
    ['a/b/594', 'src/594'],
    [],
    [],
  ]);
  const [[late], [verdict]] = [project.events('files').filter(({ final }) => final), project.events('verdict')];
  expect(run.finalScan).toEqual([
    { path: 'dist/cli', change: 'added' },
    { path: 'src/595', change: 'modified' },
  ]);
  expect(late.changes).toHaveLength(2);
  expect(late.seq).toBeLessThan(verdict.seq);
  expect((await project.belljar(['show', run.id, '--patch'])).stdout).toContain('+++ b/src/595');
});
