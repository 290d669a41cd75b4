// Other tools' transcripts, executed in a task's sandbox.

import { expect, test } from 'bun:test';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { DEBIAN, expectFailure, Project, task } from '../../support/belljar.ts';
import { Benchmark, harborTask } from '../../support/benchmarks.ts';
import { CORPUS, hasCorpus, ROOT } from '../../support/files.ts';

const DJANGO = join(ROOT, '.cache/django-4.1.3');

/** A session of Claude Code. Each call is a tool, its input, its result, and whether that is an error. */
function claudeLog(calls, cwd = '/Users/ada/shop') {
  const line = (type, content) => JSON.stringify({ type, cwd, sessionId: 's', message: { role: type, content } });
  const steps = calls.flatMap(([name, input, content = '', is_error = false], at) => [
    line('assistant', [{ type: 'tool_use', id: `t${at}`, name, input }]),
    line('user', [{ type: 'tool_result', tool_use_id: `t${at}`, content, is_error }]),
  ]);
  return [line('user', 'Mend it.'), ...steps].join('\n');
}

test.concurrent.skipIf(!hasCorpus || !existsSync(DJANGO))(
  'a published trajectory of mini-swe-agent mends Django again, step for step',
  async () => {
    const fixed = `from django.contrib.sitemaps import Sitemap
class Empty(Sitemap):
    def lastmod(self, item): pass
assert Empty().get_latest_lastmod() is None`;
    const project = new Project({
      'task.md': task({
        workspace: DJANGO,
        only: ['django', 'vendor', 'tests/*.py', 'tests/sitemaps_tests'],
        image: DEBIAN,
        env: { PYTHONPATH: '/workspace:/workspace/vendor', DJANGO_TEST_PROCESSES: '8' },
        // Its repository had so many objects that git printed longer ids.
        setup: 'git config core.abbrev 10',
        verify: `python3 -c '${fixed}'`,
      }),
    });
    const log = join(CORPUS, 'agent-logs/mini-swe-agent/django-16255.traj.json');
    const found = await project.json(['replay', log, '--task', 'task.md']);
    expect(found).toMatchObject({ status: 0, same: true, complete: true, outcome: 'passed', notCompared: [] });
    expect(found.pairs).toHaveLength(17);
  },
);

test.concurrent.skipIf(!hasCorpus)(
  'the logs of four more agents replay as the same, and a changed file shows',
  async () => {
    const project = new Project({ 'task.md': task({ workspace: 'w', image: DEBIAN }), 'w/note.txt': 'one\n' });
    const logs = [
      'codex/scripted-code-mode.jsonl',
      'codex/scripted-function-calls.jsonl',
      'gemini-cli/scripted.jsonl',
      'gemini-cli/scripted-stream-json.jsonl',
      'opencode/scripted-export.json',
      'pi/scripted.jsonl',
    ].map((name) => join(CORPUS, 'agent-logs', name));
    const { lines, status } = await project.json(['replay', ...logs, '--task', 'task.md']);
    expect(lines.map(({ state, pairs }) => [state, pairs.length])).toEqual(logs.map(() => ['same', 3]));
    expect(status).toBe(0);
    project.write({ 'w/note.txt': 'other\n' });
    expect(await project.json(['replay', logs[0], '--task', 'task.md', '--controls', '0'])).toMatchObject({
      status: 1,
      firstDivergence: { a: 2, cause: 'environment' },
    });
  },
);

test.concurrent('reads, writes and edits are executed in the place of the folder that the log worked in', async () => {
  const file_path = '/Users/ada/shop/a.txt';
  const calls = [
    ['TodoWrite', { todos: [] }, 'Noted.'],
    ['Read', { file_path }, '     1→one\n'],
    [
      'Edit',
      { file_path, old_string: 'one', new_string: 'refused' },
      '<tool_use_error>Not read.</tool_use_error>',
      true,
    ],
    ['Bash', { command: 'rm a.txt' }, "The user doesn't want to proceed with this tool use.", true],
    [
      'MultiEdit',
      {
        file_path,
        edits: [
          { old_string: 'one', new_string: 'x x' },
          { old_string: 'x x', new_string: "* '\n*" },
        ],
      },
      'Done.',
    ],
    ['Edit', { file_path, old_string: '*', new_string: '$two', replace_all: true }, 'Done.'],
    ['Write', { file_path: '/Users/ada/shop/sub/b.txt', content: 'b\n' }, 'Done.'],
    ['Bash', { command: 'cd /tmp' }, 'Shell cwd was reset to /Users/ada/shop'],
    ['Bash', { command: 'export A=1; grep none a.txt' }],
    ['Edit', { file_path: '/Users/ada/shop/sub/b.txt', old_string: 'b', new_string: '' }, 'Done.'],
    ['Bash', { command: 'echo $A >&2; wc -c < sub/b.txt' }, '0'],
    ['Bash', { command: 'cd sub; cat ../a.txt' }, "$two '\n$two"],
    ['Bash', { command: 'pwd; exit 3' }, 'Exit code 3\n/Users/ada/shop/sub', true],
  ];
  const project = Project.with({ verify: 'grep two a.txt', agent: 'codex', files: { 'log.jsonl': claudeLog(calls) } });
  const replay = (name) => project.belljar(['replay', name, '--task', 'task.md', '--controls', '0']);
  const { status, stdout } = await replay('log.jsonl');
  expect({ status, stdout }).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("Same. 10 of the log's 13 steps"),
  });
  expect(stdout).toMatch(
    /steps 1, 3, 4\.\nThe task's check passes\.\n\/Users\/ada\/shop in the log was taken for \/workspace.*passed .*replayed model/s,
  );
  expect(await project.json(['replay', 'latest'])).toMatchObject({ status: 0, same: true });

  project.write({
    'tests/a.txt': 'one!\n',
    'more.jsonl': claudeLog([
      ['WebFetch', { url: 'http://a.test' }, 'A page.'],
      ['Bash', { command: 'true' }],
    ]),
  });
  expect((await replay('log.jsonl')).stdout).toMatch(/^Different\..*first to differ is step 2.*- one\n\+ one!/s);
  expect(await project.json(['replay', 'more.jsonl', '--task', 'task.md'])).toMatchObject({
    status: 1,
    same: false,
    state: 'incomplete',
    notExecuted: [{ step: 1, tool: 'WebFetch' }],
  });
  expectFailure(await project.belljar(['replay', 'log.jsonl']), 2, '--task TASK');
});

test.concurrent("each command of mini-swe-agent starts afresh, in a benchmark's task too", async () => {
  const step = (command, output) => [
    { role: 'assistant', content: `\`\`\`bash\n${command}\n\`\`\`` },
    { role: 'user', content: `<returncode>0</returncode>\n<output>\n${output}</output>` },
  ];
  const messages = [
    { role: 'user', content: 'Answer.' },
    ...step('cd /; X=1 # away', ''),
    ...step('echo 42$X > answer; pwd', '/app\n'),
  ];
  const project = new Benchmark(harborTask());
  project.write({ 'run.traj.json': JSON.stringify({ trajectory_format: 'mini-swe-agent-1', messages }) });
  expect(await project.json(['replay', 'run.traj.json', '--task', 'task'])).toMatchObject({
    status: 0,
    same: true,
    rewards: { reward: 1 },
  });
});
