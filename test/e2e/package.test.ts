import { beforeAll, describe, expect, test } from 'bun:test';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { platformOfFile } from '../../src/bundle/executable.ts';
import { must, Project, script, start, webService } from '../support/belljar.ts';
import { folder, ROOT } from '../support/files.ts';

const manual = readFileSync(join(ROOT, 'docs/install.md'), 'utf8');
const PERMISSIONS = manual.match(/--allow-\S+/g);
const EXAMPLE = manual.match(/```js\n([^`]+)```/)[1];
const RUNTIMES = {
  node: ['node'],
  bun: [process.execPath],
  deno: [join(ROOT, 'node_modules/.bin/deno'), 'run', '--quiet', '--no-prompt', ...PERMISSIONS],
};

/** The checkout as it is now, in a repository of its own. */
const source = folder();
beforeAll(async () => {
  await must(
    ['sh', '-c', `git ls-files -coz --exclude-standard | tar -c --null --ignore-failed-read -T - | tar -xC ${source}`],
    { cwd: ROOT },
  );
  await must(
    ['sh', '-c', 'git init -q && git add -A && git -c user.name=test -c user.email=test@belljar.test commit -qm all'],
    { cwd: source },
  );
});

async function installed(what) {
  const project = Project.with({
    verify: 'grep hello a.txt',
    services: { app: webService('hello', { ports: ['3000:80'] }) },
    files: {
      'package.json': { type: 'module' },
      'script.yml': script(['wget -qO- localhost:3000 > a.txt']),
      'example.js': EXAMPLE,
    },
  });
  // As on a machine with no compiler: the native add-ons of dependencies are optional.
  const env = { CC: 'false', CXX: 'false' };
  await must(['npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', what], { cwd: project.folder, env });
  return project;
}

describe.skipIf(!Bun.which('npm'))('the npm package', () => {
  describe('from "npm pack"', () => {
    let [project] = [];
    beforeAll(async () => {
      await must(['ln', '-s', join(ROOT, 'node_modules'), source]);
      project = await installed(
        join(source, (await must(['npm', 'pack', '--silent'], { cwd: source })).split('\n').at(-1)),
      );
    });

    test.each(Object.keys(RUNTIMES))('runs, replays and views a task under %s', async (runtime) => {
      project.program = [...RUNTIMES[runtime], project.path('node_modules/belljar/dist/npm/cli/main.js')];
      expect(await project.json(['run', 'task.md', '--script', 'script.yml'])).toMatchObject({
        outcome: 'passed',
        status: 0,
      });
      expect(await project.json(['replay', 'latest'])).toMatchObject({ same: true });
      expect(await project.json(['view', 'latest', '-o', 'page.html'])).toMatchObject({ status: 0 });
    });

    test.each(Object.keys(RUNTIMES))("the manual's example of the library works under %s", async (runtime) => {
      const output = await must([...RUNTIMES[runtime], 'example.js'], { cwd: project.folder, env: { NO_COLOR: '1' } });
      expect(output).toBe('passed bash\nsame: true\nfindings: 0');
    });

    test('has types and schemas', async () => {
      const check = (code) => {
        project.write({ 'typed.ts': `import { run } from 'belljar';\nconst [first] = await run('task.md');\n${code}` });
        const flags = '--noEmit --strict --module nodenext --target esnext typed.ts'.split(' ');
        return start([join(ROOT, 'node_modules/.bin/tsc'), ...flags], { cwd: project.folder }).done;
      };
      expect(await check("first.outcome === 'passed';")).toMatchObject({ status: 0, stdout: '' });
      expect((await check("first.outcome === 'won';")).stdout).toContain('no overlap');
      const titles =
        "['transcript', 'task', 'belljar'].every((name) => require(`belljar/schemas/${name}.json`).$schema)";
      expect(await must(['node', '-p', titles], { cwd: project.folder })).toBe('true');
    });
  });

  test('from a git URL, it runs a task', async () => {
    const project = await installed(`git+file://${source}`);
    project.program = [project.path('node_modules/.bin/belljar')];
    expect(await project.json(['run', 'task.md', '--script', 'script.yml'])).toMatchObject({ outcome: 'passed' });
  });

  test("the release script builds another platform's executable, with its checksum", async () => {
    await must(['ln', '-sfn', join(ROOT, 'node_modules'), join(source, 'node_modules')]);
    await must([process.execPath, 'scripts/release.ts', 'darwin/arm64'], { cwd: source });
    expect(platformOfFile(join(source, 'dist/release/belljar-darwin-arm64'))).toBe('darwin/arm64');
    expect(await must(['sha256sum', '-c', 'SHA256SUMS'], { cwd: join(source, 'dist/release') })).toEndWith('OK');
    expect(readdirSync(join(source, 'dist/release')).sort()).toEqual(['SHA256SUMS', 'belljar-darwin-arm64']);
  });
});

test.skipIf(!Bun.which('actionlint'))(
  "actionlint takes the workflow and the manual's recipe, and refuses a wrong one",
  async () => {
    const lint = (input) => start(['actionlint', '-'], { input }).done;
    const workflow = readFileSync(join(ROOT, '.github/workflows/ci.yml'), 'utf8');
    for (const text of [workflow, manual.match(/```yaml\n([^`]+)```/)[1]])
      expect(await lint(text)).toMatchObject({ status: 0, stdout: '' });
    expect((await lint(workflow.replace('needs: test', 'needs: nothing'))).status).toBe(1);
  },
);
