import { expect, test } from 'bun:test';
import { chmodSync, cpSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, EXECUTABLE, expectFailure, Project, script, start, until } from '../../support/belljar.ts';
import { filesUnder, ROOT } from '../../support/files.ts';
import { writtenStore } from '../../support/store.ts';

function written(files) {
  const project = new Project(files);
  return { project, ...writtenStore(project.folder) };
}
const within = (project, path) => Object.assign(new Project(), { folder: project.path(path) });
const storeHolds = (project, text) =>
  filesUnder(project.path('.belljar')).some((file) => readFileSync(file).includes(text));
const WAIT = 'until [ -e /tmp/go ]; do sleep 0.1; done; echo released';
async function release(project, id) {
  const filters = [`belljar.run=${id}`, 'com.docker.compose.service=agent'].flatMap((label) => [
    '-f',
    `label=${label}`,
  ]);
  await project.docker('exec', await project.docker('ps', '-q', ...filters), 'touch', '/tmp/go');
}

test("a subfolder's commands use the project's store, and removal frees what only that run held", async () => {
  const project = Project.with({ files: { 'tests/b.txt': 'only in the first' } });
  const first = await project.run(['cat b.txt']);
  project.write({ 'tests/b.txt': 'only in the second' });
  const inner = within(project, 'tests');
  const second = await inner.json(['run', '../task.md', '--script', '../script.yml']);
  expect([project.ids(), existsSync(inner.path('.belljar'))]).toEqual([[first.id, second.id], false]);
  expect(project.events('run')[0].origin.file).toBe('task.md');

  await project.belljar(['view', first.id], { BROWSER: 'true' });
  expect(filesUnder(project.path('.belljar/views'))).toHaveLength(1);
  expect(await inner.json(['rm', first.id, '--yes'])).toMatchObject({ status: 0, removed: [first.id] });
  expect(['only in the first', 'only in the second'].map((text) => storeHolds(project, text))).toEqual([false, true]);

  const replay = await inner.json(['replay', 'latest']);
  expect(replay).toMatchObject({ same: true });
  expectFailure(await project.belljar(['rm', second.id, '--yes']), 2, `${replay.id} is a replay of it`, '--force');
  expect(await project.json(['prune', '--keep', '0', '--yes'])).toMatchObject({ removed: [second.id, replay.id] });
  expect(filesUnder(project.path('.belljar'))).toEqual(
    ['.gitignore', 'key'].map((name) => project.path('.belljar', name)),
  );
});

test("a home directory's store is not that of the folders under it, and a bundle gets a store of its own", async () => {
  const { project, run } = written({ 'sub/.keep': '' });
  const [id, inner] = [run(), within(project, 'sub')];
  expect((await inner.json(['ls'])).lines).toMatchObject([{ id }]);
  expect((await inner.json(['ls'], { HOME: project.folder })).lines).toEqual([]);
  expect((await project.json(['ls'], { HOME: project.folder })).lines).toMatchObject([{ id }]);

  expect((await inner.belljar(['bundle', 'load', join(ROOT, 'test/fixtures/bundle-1.tar')])).status).toBe(0);
  expect([project.ids(), existsSync(inner.path('.belljar/runs'))]).toEqual([[id], true]);
});

test('a run under way is followed as it goes, and outlives rm and prune', async () => {
  const project = Project.with({ verify: 'test -f made' });
  const running = await project.startRun(['printf "first\\033[2J\\n"; touch made', WAIT]);
  const [text, json] = [[], ['--json']].map((flags) => project.start(['show', running.id, '--follow', ...flags]));
  await until(() => text.output.stdout.includes(WAIT));
  expect(text.output.stdout).toMatch(/^running .*scripted model.*│ first\\x1b\[2J\n +added made/s);
  expect(text.output.stdout).not.toMatch(/│ released|no result/);

  expectFailure(await project.belljar(['rm', 'latest', '--yes', '--force']), 2, 'it is still running');
  expect(await project.json(['prune', '--keep', '0', '--yes'])).toMatchObject({
    removed: [],
    spared: [{ id: running.id }],
  });
  expectFailure(await project.belljar(['show', 'latest', '--logs', 'agent']), 2, 'logs are stored when it ends');
  await release(project, running.id);
  expect((await running.done).status).toBe(0);

  const shown = (await project.belljar(['show', 'latest'])).stdout;
  const [summary, ...paragraphs] = shown.trimEnd().split('\n\n');
  const followed = await text.done;
  expect([followed.status, ...followed.stdout.trimEnd().split('\n\n').slice(1)]).toEqual([0, ...paragraphs, summary]);
  expect(JSON.parse((await json.done).stdout)).toMatchObject({ outcome: 'passed', steps: { length: 2 } });
  expect(await project.belljar(['show', 'latest', '--follow'])).toMatchObject({ status: 0, stdout: shown });
});

test("following ends when the run's process is gone", async () => {
  const { project, store, run } = written();
  const id = run();
  const lines = readFileSync(store.transcript(id), 'utf8').split('\n');
  await Bun.write(store.transcript(id), `${lines.slice(0, 2).join('\n')}\n`);
  const mark = `(await import('${ROOT}/src/transcript/running.ts')).markRunning('${store.runFolder(id)}')`;
  const owner = start([process.execPath, '-e', `${mark}; console.log('marked'); await Bun.sleep(600_000)`]);
  await until(() => owner.output.stdout);
  const follower = project.start(['show', id, '-f']);
  await until(() => follower.output.stdout.includes('1  bash'));
  owner.child.kill('SIGKILL');
  expect(await follower.done).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^running.*no result\n\ninterrupted.*was killed/s),
  });
});

test('prune leaves the files of a run whose image is still being built', async () => {
  const project = Project.with({
    services: { app: { build: 'app', command: 'true' } },
    files: { 'app/Dockerfile': `FROM ${BUSYBOX}\nENV GATE=1\n`, 'script.yml': script(['cat a.txt']) },
  });
  // Holds Compose back at the build, which comes after the workspace is copied and before the run is recorded.
  const compose = `#!/bin/sh
case " $* " in *" build "*) touch ${project.path('waiting')}; until [ -e ${project.path('go')} ]; do sleep 0.1; done;; esac
DOCKER_CONFIG='${process.env.DOCKER_CONFIG ?? ''}' exec docker compose "$@"`;
  project.write({ 'config/cli-plugins/docker-compose': compose });
  chmodSync(project.path('config/cli-plugins/docker-compose'), 0o755);
  const running = project.start(['run', 'task.md', '--script', 'script.yml'], {
    DOCKER_CONFIG: project.path('config'),
  });
  await until(() => existsSync(project.path('waiting')) || running.child.exitCode !== null);
  const meanwhile = [
    project.ids(),
    storeHolds(project, 'one\n'),
    await project.json(['prune', '--keep', '0', '--yes']),
  ];
  project.write({ go: '' });
  expect((await running.done).status).toBe(0);
  expect(meanwhile).toMatchObject([[], true, { status: 0, bytes: 0 }]);
  expect((await project.json(['show', 'latest'])).steps[0].output).toBe('one\n');
});

test('a name that is ambiguous, unknown or outside the store removes nothing', async () => {
  const { project, store, run } = written({ 'latest/x': '', '2021/x': '' });
  const ids = ['20200101-000000-000aaaaa', '20200102-000000-000aaaaa', '20210101-000000-000aaaaa'].map((id) =>
    run({ id }),
  );
  cpSync(store.runFolder(ids[0]), project.path('copy'), { recursive: true });
  for (const [args, message] of [
    [['rm', '2020'], 'starts 2 ids'],
    [['rm', '2021'], 'is a file or folder here'],
    [['rm', 'latest'], 'is a file or folder here'],
    [['rm', ids[0], 'typo'], 'No run "typo"'],
    [['rm', ''], 'No run ""'],
    [['rm', 'copy'], 'removes nothing outside'],
    [['rm', '.belljar/runs'], "is not a run's folder"],
    [['rm', `.belljar/runs/${ids[0]}/blobs`], "is not a run's folder"],
    [['prune', '--older-than', '6m'], 'such as 30d'],
    [['prune', '--outcome', 'pased'], 'Choices: "passed"'],
  ])
    expectFailure(await project.belljar([...args, '--yes']), 2, message);
  expectFailure(await project.belljar(['rm', ids[0]]), 2, 'no terminal to confirm on');
  expect(await project.json(['prune', '--yes'])).toMatchObject({ status: 0, removed: [] });
  expect(await project.json(['prune', '--older-than', '1w', '--dry-run'])).toMatchObject({
    removed: [],
    wouldRemove: ids,
  });
  expect(project.ids()).toEqual(ids);
  expect(await project.json(['rm', '20200102', `.belljar/runs/${ids[0]}/`, '-y'])).toMatchObject({
    removed: ids.slice(0, 2),
  });
  expect([project.ids(), existsSync(project.path('copy/transcript.jsonl'))]).toEqual([[ids[2]], true]);
});

test('in a terminal it asks, and looks again after the answer', async () => {
  const { project, run, child } = written();
  const id = run();
  const answer = async (name, reply, meanwhile = () => {}) => {
    const asking = start(['script', '-qec', `${EXECUTABLE} rm ${name}`, '/dev/null'], {
      cwd: project.folder,
      input: null,
    });
    await until(() => asking.output.stdout.includes('[y/N]') || asking.child.exitCode !== null);
    meanwhile();
    asking.child.stdin.write(`${reply}\n`);
    return asking.done;
  };
  expect(await answer(id, '')).toMatchObject({ status: 1, stdout: expect.stringContaining('Nothing was removed') });
  expect(await answer(id, 'y', () => child(id, 'replay'))).toMatchObject({
    status: 2,
    stdout: expect.stringContaining('The store changed'),
  });
  expect(project.ids()).toHaveLength(2);
  expect((await answer('latest', 'y')).status).toBe(0);
  expect(project.ids()).toEqual([id]);
});

test('a service that printed nothing has an empty log, unless the run never read the logs', async () => {
  const { project, run } = written();
  const environment = { compose: { services: { quiet: {} } } };
  const [whole, broken] = [run({ environment }), run({ environment, outcome: 'error' })];
  expect(await project.belljar(['show', whole, '--logs', 'quiet'])).toMatchObject({ status: 0, stdout: '' });
  expect(await project.json(['show', whole, '--logs', 'quiet'])).toMatchObject({ status: 0, log: '' });
  expectFailure(await project.belljar(['show', whole, '--logs', 'quite']), 2, 'Did you mean "quiet"?');
  expectFailure(await project.belljar(['show', broken, '--logs', 'quiet']), 2, 'cut short');
});
