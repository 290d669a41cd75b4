import { describe, expect, test } from 'bun:test';
import { appendFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { loadTask } from '../../../src/task/loaders/index.ts';
import { surveyWorkspace } from '../../../src/task/workspace.ts';
import { Ignored } from '../../../src/workspace/ignore.ts';
import { listWorkspace } from '../../../src/workspace/listing.ts';
import { must, task } from '../../support/belljar.ts';
import { folder, writeFiles } from '../../support/files.ts';

const SETTINGS = ['user.name=t', 'user.email=t@example.test', 'protocol.file.allow=always'];
const git = (cwd, ...args) => must(['git', ...SETTINGS.flatMap((each) => ['-c', each]), ...args], { cwd });

async function repository(files) {
  const root = folder(files);
  await git(root, 'init');
  await git(root, 'add', '--force', '.');
  await git(root, 'commit', '-m', 'a');
  return root;
}

/** What git itself tracks or would add, in a repository and in those inside it. */
async function gitsFiles(root) {
  const paths = (await git(root, 'ls-files', '-z', '-co', '--exclude-standard')).split('\0').filter(Boolean);
  const inside = async (path) =>
    (await Bun.file(join(root, path)).exists())
      ? [path]
      : (await gitsFiles(join(root, path))).map((inner) => join(path, inner));
  return (await Promise.all(paths.map(inside))).flat().sort();
}

/** The copy's files. The recorded rules, by which the run's changes are judged, must not ignore any. */
async function copied(root) {
  const { files, ignored } = await listWorkspace(root, undefined, []);
  const recorded = new Ignored(JSON.parse(JSON.stringify(ignored.recorded())));
  expect(files.filter((path) => recorded.has(path))).toEqual([]);
  return files.sort();
}

describe('the copy has the files that git has', () => {
  const TRACKED = { '.gitignore': '*.log\n', 'kept.log': '' };

  test("in a worktree, with the repository's info/exclude", async () => {
    const [main, tree] = [await repository({ 'tests/a': '' }), join(folder(), 'tree')];
    await git(main, 'worktree', 'add', tree);
    writeFiles(tree, { 'tests/private': '' });
    expect(await copied(join(tree, 'tests'))).toEqual(['a', 'private']);
    appendFileSync(join(main, '.git/info/exclude'), 'private\n');
    expect(await copied(join(tree, 'tests'))).toEqual(['a']);
    expect(await copied(tree)).toEqual(await gitsFiles(tree));
  });

  test.each(['lib', 'vendor/lib'])('in the submodule %s, which has rules of its own', async (path) => {
    const root = await repository({ '.gitignore': '*.tmp\nvendor/\n' });
    await git(root, 'submodule', 'add', '--force', await repository({ ...TRACKED, 'in/a.tmp': '' }), path);
    appendFileSync(join(root, '.git/modules', path, 'info/exclude'), 'private\n');
    writeFiles(join(root, path), { 'new.tmp': '', 'new.log': '', private: '', '../outer.tmp': '' });
    const own = ['.gitignore', 'in/a.tmp', 'kept.log', 'new.tmp'];
    expect(await copied(join(root, path))).toEqual(own);
    expect(await copied(root)).toEqual(['.gitignore', '.gitmodules', ...own.map((file) => `${path}/${file}`)]);
    expect(await copied(root)).toEqual(await gitsFiles(root));
  });

  test('in a repository inside a plain folder', async () => {
    const root = folder();
    await git(root, 'clone', await repository(TRACKED), 'clone');
    expect(await copied(writeFiles(root, { 'clone/new.log': '' }))).toEqual(['clone/.gitignore', 'clone/kept.log']);
  });

  test('where a .git is no repository, and a note says so', async () => {
    const root = writeFiles(await repository(TRACKED), { 'sample/a': '', 'sample/new.log': '' });
    mkdirSync(join(root, 'sample/.git'));
    expect(await copied(root)).toEqual(await gitsFiles(root));
    expect((await listWorkspace(root, undefined, [])).ignored.problems).toEqual([
      expect.stringContaining('git cannot list the files of'),
    ]);
  });

  test('with core.ignoreCase, and with core.excludesFile', async () => {
    const root = writeFiles(await repository({ ...TRACKED, mine: 'private' }), { 'NEW.LOG': '', 'in/private': '' });
    await git(root, 'config', 'core.ignoreCase', 'false');
    expect(await copied(root)).toEqual(['.gitignore', 'NEW.LOG', 'in/private', 'kept.log', 'mine']);
    await git(root, 'config', 'core.ignoreCase', 'true');
    await git(root, 'config', 'core.excludesFile', 'mine');
    expect(await copied(root)).toEqual(await gitsFiles(root));
    expect(await copied(join(root, 'in'))).toEqual([]);
  });

  test.skipIf(process.getuid?.() !== 0)('in a repository that another user owns', async () => {
    const root = writeFiles(await repository(TRACKED), { 'new.log': '' });
    const owners = await gitsFiles(root);
    await must(['chown', '-R', 'nobody', root]);
    expect(await copied(root)).toEqual(owners);
    expect(owners).toContain('kept.log');
  });
});

describe.each(['protect', 'only'])('a glob in "%s"', (key) => {
  async function warnings(glob) {
    const root = folder({ 'tests/note.txt': '', 'tests/unit/a.ts': '' });
    writeFiles(root, { 'task.md': task({ workspace: 'tests', [key]: glob.replace('ROOT', root) }) });
    const project = { folder: root, root, inspect: (real) => ({ real }) };
    return (await surveyWorkspace(loadTask(join(root, 'task.md')), project, [])).warnings;
  }

  test.each(['note.txt', './unit/', '**/*.ts'])('%s is taken', async (glob) =>
    expect(await warnings(glob)).toEqual([]),
  );

  test.each([
    ['tests/note.txt', 'write ["note.txt"]'],
    ['./tests/**/*.ts', 'write ["**/*.ts"]'],
    ['**/tests/unit', 'write ["unit"]'],
    ['tests', 'write ["."]'],
    ['../tests/unit', 'write ["unit"]'],
    ['/workspace/note.txt', 'write ["note.txt"]'],
    ['ROOT/tests/note.txt', 'write ["note.txt"]'],
    ['unit\\a.ts', 'write ["unit/a.ts"]'],
    ['note.txt, unit', 'write ["note.txt","unit"]'],
    ['../src', 'leads out of the workspace'],
    ['!note.txt', 'makes no exception'],
  ])('%s is refused', (glob, message) => expect(warnings(glob)).rejects.toThrow(message));

  test.each([
    ['conftest.py', ''],
    ['*.ts', ', but **/*.ts would'],
  ])('%s gets a warning', async (glob, more) =>
    expect(await warnings(glob)).toEqual([`in "${key}", ${glob} matches no file of the workspace${more}`]),
  );
});
