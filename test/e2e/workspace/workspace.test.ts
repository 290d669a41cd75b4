import { expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { BUSYBOX, DEBIAN, must, Project, task } from '../../support/belljar.ts';
import { fingerprint } from '../../support/files.ts';

const LIST = 'find . -path ./.git -prune -o ! -type d -print | sort | tr "\\n" " "';
const git = (project, ...args) =>
  must(['git', '-c', 'user.name=t', '-c', 'user.email=t@example.test', ...args], { cwd: project.folder });

test("the copy leaves out the project's own files and what git ignores, and gets one fixed commit", async () => {
  const project = new Project({
    'task.md': task({}),
    'belljar.yml': 'limits: { steps: 9 }',
    'compose.yml': { include: ['more.yml'], services: { app: { image: BUSYBOX, env_file: 'config/app.vars' } } },
    'more.yml': { services: { job: { image: BUSYBOX } } },
    '.env': 'A=1',
    'config/app.vars': 'B=2',
    '.gitignore': '*.log\nbuild/\n',
    'src/.gitignore': '!kept.log\n',
    'src/kept.log': '',
    'src/dropped/x.log': '',
    'build/out': '',
    'build/tracked': '',
  });
  await git(project, 'init');
  await git(project, 'add', '--force', 'build/tracked');
  const [first, second] = [
    await project.run([LIST, 'git log --format=%H; git status --short']),
    await project.run([LIST, 'git log --format=%H']),
  ];
  expect(first.outputs[0]).toBe('./.gitignore ./build/tracked ./src/.gitignore ./src/kept.log ');
  expect(first.outputs[1]).toMatch(/^[0-9a-f]{40}\n$/);
  expect(second.outputs).toEqual(first.outputs);

  project.write({ 'build/deep/out': '', 'a.json': '' });
  const only = await project.run(
    [LIST],
    ['--only', 'build/deep', '--only', '*.json', '--only', 'compose.yml', '--only', 'src'],
  );
  expect(only.outputs[0]).toBe('./a.json ./build/deep/out ./src/.gitignore ./src/kept.log ');
});

test("the user's files are unchanged after the agent and the app delete all they can", async () => {
  const app = { image: BUSYBOX, command: 'sh -c "rm -rv /data/* && touch /data/new"', volumes: ['./data:/data'] };
  const depends_on = { app: { condition: 'service_completed_successfully' } };
  const project = Project.with({
    services: { app, agent: { image: BUSYBOX, volumes: ['./tests:/workspace', './data:/data'], depends_on } },
    files: { 'data/row': 'x' },
  });
  project.write({ 'script.yml': { turns: [{ bash: 'rm -rf /workspace/* /data/*; ls -A /workspace' }] } });
  const before = fingerprint(project.folder);
  const run = await project.json(['run', 'task.md', '--script', 'script.yml']);
  expect((await project.json(['show', run.id])).steps[0]).toMatchObject({
    output: '',
    files: [{ path: 'a.txt', change: 'deleted' }],
  });
  expect((await project.json(['show', run.id, '--logs', 'app'])).log).toContain("removed '/data/row'");
  expect(fingerprint(project.folder)).toEqual(before);
  project.write({ 'data/row': 'y' });
  expect(fingerprint(project.folder)).not.toEqual(before);
});

test('each step gets its own changes, however fast they come; ignored paths wait for the last scan', async () => {
  const project = Project.with({ files: { 'tests/.gitignore': 'node_modules/\n' } });
  const rapid = Array.from({ length: 20 }, (_, n) => `echo ${n % 10} > a.txt`);
  const run = await project.run([
    ...rapid,
    'touch a.txt',
    'mkdir -p node_modules/x; echo 1 > node_modules/x/i.js',
    'echo 2 > node_modules/x/j.js',
    'echo hidden >> .gitignore; touch hidden',
  ]);
  expect(run.steps.map(({ files }) => files.map(({ path }) => path).join())).toEqual([
    ...rapid.map(() => 'a.txt'),
    '',
    '',
    '',
    '.gitignore,hidden',
  ]);
  expect(run.finalScan).toEqual([
    { path: 'node_modules/x/i.js', change: 'added' },
    { path: 'node_modules/x/j.js', change: 'added' },
  ]);
});

test("git applies the patch at the repository's root: binary files, modes, links and odd names", async () => {
  const names = ['tests/sp ace', 'tests/naïve 日本', 'tests/qu"ote\\', 'tests/new\nline', `tests/${'long'.repeat(50)}`];
  const project = Project.with({
    image: DEBIAN,
    files: {
      ...Object.fromEntries(names.map((name) => [name, 'x\n'])),
      'tests/gone': '',
      'tests/crlf': 'a\r\n',
      outside: 'private',
    },
  });
  fs.symlinkSync('../outside', project.path('tests/up'));
  fs.symlinkSync(project.path('outside'), project.path('tests/absolute'));
  await must(['mkfifo', project.path('tests/pipe')]);
  await git(project, 'init');
  const edits = String.raw`for f in sp* na* qu* new* long*; do printf y >> "$f"; done; rm gone; chmod +x a.txt; printf 'b\r\n' >> crlf
    head -c 300 /dev/urandom > bin; printf '\033[2J' > escape; : > empty; ln -s /etc/passwd link; rm up; echo file > up; echo z > $'\xff'`;
  const summary =
    'find . -path ./.git -prune -o -type f -printf "%M " -exec md5sum {} \\; -o -type l -printf "%p %l\\n" | sed -E "s/^(.{4})\\S+/\\1/" | LC_ALL=C sort | md5sum';
  const run = await project.run(['cat up absolute', `${edits}; mkfifo fifo`, summary]);
  expect(run.outputs[0]).not.toContain('private');
  expect(run.stderr).toContain('pipe, socket or device, and is left out');

  const { stdout: patch } = await project.belljar(['show', 'latest', '--patch']);
  expect(patch).not.toContain('\x1b');
  await must(['git', 'apply', '--whitespace=nowarn'], { cwd: project.folder, input: patch });
  expect(await must(['bash', '-c', summary], { cwd: project.path('tests'), env: { LANG: 'C.UTF-8' } })).toBe(
    run.outputs[2].trim(),
  );
  expect(project.read('outside')).toBe('private');
});

test('an agent that is not root owns its workspace', async () => {
  const project = Project.with({
    image: undefined,
    services: { agent: { image: DEBIAN, user: 'nobody' } },
    verify: 'touch b && grep two a.txt',
  });
  expect(await project.run(['echo two >> a.txt && git commit -qam two && id -un'])).toMatchObject({
    outcome: 'passed',
    outputs: ['nobody\n'],
  });
});

test('a workspace of more files than are fetched at once works, when one changes and when all do', async () => {
  const paths = Array.from({ length: 2500 }, (_, at) => `${Math.floor(at / 100)}/${at}`);
  const project = Project.with({
    files: Object.fromEntries(paths.map((path, at) => [`tests/${path}`, `${at % 500}`])),
  });
  const run = await project.run(['find . -type f | wc -l; echo >> 24/2499', 'for f in */*; do echo $f > $f; done']);
  expect(run.steps[0]).toMatchObject({ output: '2501\n', files: [{ path: '24/2499', change: 'modified' }] });
  expect(run.steps[1].files).toEqual(paths.sort().map((path) => ({ path, change: 'modified' })));
  expect(await project.json(['integrity', run.id])).toMatchObject({ ok: true });
});

test('a file too large to hold in memory or to record works, and one past the stated limit is refused', async () => {
  const size = 65 * 2 ** 20;
  const project = Project.with({ files: { 'tests/big': '' } });
  fs.truncateSync(project.path('tests/big'), size);
  const run = await project.run(['echo >> big; stat -c %s big']);
  expect(run.steps).toMatchObject([{ output: `${size + 1}\n`, files: [{ path: 'big', change: 'modified' }] }]);
  expect(project.events('files')[0].changes).toMatchObject([{ after: { size: size + 1, omitted: true } }]);
  fs.truncateSync(project.path('tests/big'), 2 ** 33);
  expect(await project.belljar(['run', 'task.md', '--script', 'script.yml'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('limit of 4 GiB'),
  });
  fs.rmSync(project.folder, { recursive: true });
});
