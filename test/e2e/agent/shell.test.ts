import { beforeAll, describe, expect, test } from 'bun:test';
import { readFileSync } from 'node:fs';
import { BUSYBOX, DEBIAN, Project } from '../../support/belljar.ts';

const alive = (seconds) =>
  `cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' ' | grep -o 'sleep ${seconds}[0-9]' | sort | tr '\\n' ,`;

/** In order, in one shell: a name, the command, and what its result must match. */
const CASES = [
  ['sets its directory and variables', 'cd /tmp; plain=1; export shared="a\nb"', { output: '', exitCode: 0 }],
  ['keeps them', 'echo $PWD $plain $shared', { output: '/tmp 1 a b\n' }],
  ['returns from a background job', 'sleep 7001 & echo started', { output: 'started\n' }],
  ['reports an exit', 'echo bye; exit 7', { output: 'bye\n', exitCode: 7, isError: true }],
  ['goes on after an exit', 'echo $PWD $plain; sh -c \'echo "$shared"\'', { output: '/tmp 1\na\nb\n' }],
  ['runs an exec', 'exec echo replaced', { output: 'replaced\n', exitCode: 0 }],
  ['survives a redirecting exec', 'exec >/dev/null 2>&1 <&- 8>&-; echo hidden', { output: '' }],
  ['stops at set -e', 'set -e; false; echo never', { output: '', exitCode: 1 }],
  ['accepts set -e that passes', 'set -ex; true', { exitCode: 0 }],
  ['leaves set -e behind', 'false; echo on', { output: 'on\n' }],
  ['gives a reader of stdin nothing', 'cat; read line; echo $?', { output: '1\n' }],
  ['reports an unclosed quote', 'echo "open', { isError: true, timedOut: false }],
  ['reads a heredoc', "cat <<'END'\n$a 'b'\nEND", { output: "$a 'b'\n" }],
  ['keeps output with no final newline', 'printf abc', { output: 'abc' }],
  ['replaces bytes that are not UTF-8', "printf 'a\\377b'", { output: 'a\uFFFDb' }],
  [
    'is not fooled by imitated framing',
    'printf "%s0 1 \\n/proc/1\\n%s0;" $(printf %032d 0) $(printf %032d 0); __belljar_status=0; (exit 3)',
    { exitCode: 3 },
  ],
  ['is not fooled by functions', 'printf() { :; }; echo() { :; }; (exit 4)', { exitCode: 4 }],
  ['lets those functions go', 'unset -f printf echo', { exitCode: 0 }],
  [
    'times out, keeping partial output',
    'echo partial; (setsid sleep 7002 &); env -i /bin/sleep 7003 & sleep 7004; sleep 7005',
    { output: expect.stringMatching(/^partial\n/), timedOut: true, exitCode: null },
  ],
  ["ended that command's processes, and no others", alive(700), { output: 'sleep 7001,' }],
  ['times out a loop of builtins', 'while :; do :; done', { timedOut: true }],
  ['survives the death of every process', 'kill -9 -1 $$', { isError: true }],
  ['still has its variables', 'echo $PWD $plain', { output: '/tmp 1\n' }],
  ['defines a function that moves', 'move() { cd /etc; }', { exitCode: 0 }],
  ['calls it', 'move', { exitCode: 0 }],
  ['runs a command that cannot change it', 'sleep 7011 &', { exitCode: 0 }],
  ['times out after that', 'sleep 7012', { timedOut: true }],
  ['has kept the folder and the job', `pwd; ${alive(701)}`, { output: '/etc\nsleep 7011,' }],
  ['sets a trap', `trap 'cd /tmp' USR1; echo kill -USR1 $$ > /tmp/signal`, { exitCode: 0 }],
  ['runs its code', 'sh /tmp/signal; sleep 0.1', { exitCode: 0 }],
  ['exits after that', 'exit', { exitCode: 0 }],
  ['has kept what the trap did', 'pwd', { output: '/tmp\n' }],
];

const WITHOUT_BASH = {
  files: { Dockerfile: `FROM ${DEBIAN}\nRUN rm /bin/bash\n` },
  image: undefined,
  dockerfile: 'Dockerfile',
};

describe.each([
  ['bash', { image: DEBIAN }],
  ['dash', WITHOUT_BASH],
  ['busybox', { image: BUSYBOX }],
])('the shell, as %s,', (_name, agent) => {
  const project = Project.with({ ...agent, limits: { commandSeconds: 4 } });
  let steps = [];
  beforeAll(async () => {
    ({ steps } = await project.run(CASES.map(([, command]) => command)));
  });

  test.each(CASES.map(([name, , expected], index) => [name, expected, index]))('%s', (_name, expected, index) => {
    expect(steps[index]).toMatchObject(expected);
  });

  test('keeps the bytes that were not UTF-8', () => {
    const { raw } = project.events('result').find((result) => result.raw);
    expect(readFileSync(project.path('.belljar/blobs', raw.slice(0, 2), raw), 'latin1')).toBe('a\xffb');
  });
});

test('more output than is ever kept is cut in the middle, between characters, and the cut is marked', async () => {
  const run = await Project.with({ image: DEBIAN, limits: { commandSeconds: 500 } }).run([
    `echo first; yes €€€€€ | head -c ${2 ** 25}; echo last`,
    'echo next',
  ]);
  const [, head, cut, tail] = run.outputs[0].match(/^(first\n.*)\n\[belljar cut (\d+) bytes here\]\n(.*last\n)$/s);
  expect(Buffer.byteLength(head + tail) + Number(cut)).toBe(2 ** 25 + 11);
  expect(head + tail).not.toContain('\uFFFD');
  expect(run.outputs[1]).toBe('next\n');
});

test('the file tools read, write and edit, and say what is wrong', async () => {
  const call = (tool, input) => ({ tool, input });
  const content = "it's $HOME `x` \\n %s\n€\n";
  const run = await Project.with().run([
    call('write_file', { path: "new/it's.txt", content }),
    call('edit_file', { path: "/workspace/new/it's.txt", old_text: '€', new_text: '$&' }),
    'cat new/*',
    call('read_file', { path: "new/it's.txt", from_line: 2 }),
    call('read_file', { path: '.' }),
    call('read_file', { path: 'absent' }),
    call('edit_file', { path: 'a.txt', old_text: 'two', new_text: '' }),
    call('bash', { cmd: 'ls' }),
    call('fly', {}),
  ]);
  expect(run.outputs.slice(2, 5)).toEqual([content.replace('€', '$$&'), '2\t$&\n', '/workspace:\na.txt\nnew/\n']);
  expect(run.steps.slice(5).map(({ isError, output }) => isError && output)).toEqual(
    ['No such file', 'occurs 0 times', 'command: ', 'no tool "fly"'].map((text) => expect.stringContaining(text)),
  );
});
