import { describe, expect, test } from 'bun:test';
import { join } from 'node:path';
import { parseDocument } from 'yaml';
import { loadModelScript } from '../../../src/gateway/upstreams/model-script.ts';
import { settingsFromFlags } from '../../../src/settings/flags.ts';
import { loadTask } from '../../../src/task/loaders/index.ts';
import { folder } from '../../support/files.ts';

const TEXT = '---\nverify: npm test\nlimits: { steps: 5 }\n---\nMend the café.\n\n---\nMore.\n';
const load = (content, files = {}, flags = {}) =>
  loadTask(join(folder({ 'my tâches/t.md': content, ...files }), 'my tâches/t.md'), flags);

test.each([
  ['a byte order mark', `\uFEFF${TEXT}`],
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['a blank first line and trailing spaces', `\n${TEXT.replace('---\n', '--- \n')}`],
])('a task saved with %s is the same task', (_name, content) => {
  expect(load(content).spec).toEqual(load(TEXT).spec);
  expect(load(content).spec).toMatchObject({
    goal: 'Mend the café.\n\n---\nMore.',
    verify: 'npm test',
    limits: { steps: 5, attempts: 3 },
  });
});

test.each(['Go.', '---\n---\nGo.'])('%j is a task', (content) => expect(load(content).spec.goal).toBe('Go.'));

test.each([
  ['---\nimage: x\nverfy: y\n---\nGo.', 't.md:3: unknown key "verfy". Did you mean "verify"?'],
  ['---\nlimits:\n  steps: 1\n  minuts: 2\n---\nGo.', 't.md:4: limits: unknown key "minuts". Did you mean "minutes"?'],
  ['---\n\nlimits: { steps: many }\n---\nGo.', 't.md:3: limits.steps: expected number'],
  ['---\nimage: x\nprotect: [*.ts]\n---\nGo.', 't.md:3: this is not valid YAML'],
  ['---\nimage: x\nimage: y\n---\nGo.', 't.md:3: this is not valid YAML'],
  ['---\nnoise: ["("]\n---\nGo.', 't.md:2: noise[0]: is not a regular expression'],
  ['---\nvariables: { A: [] }\n---\nGo.', 't.md:2: variables.A: expected a text'],
  ['---\nimage: x\nGo.', 't.md:1: the front matter never ends'],
  ['---\nimage: x\n---\n', 't.md:4: the task has no goal'],
  [Buffer.from('café', 'latin1'), 'is not UTF-8'],
])('%j is refused with its line', (content, message) => expect(() => load(content)).toThrow(message));

test('flags beat the task, which beats belljar.yml, and paths start at their own file', () => {
  const files = {
    'belljar.yml': 'workspace: tests\nmodel: a\ncommand: mine\nlimits: { usd: 1, steps: 1 }',
    'my tâches/belljar.yml': 'model: b',
  };
  const { settings, spec, file } = load(
    '---\nagent: built-in\nlimits: { steps: 2, minutes: 2 }\n---\nGo.',
    files,
    settingsFromFlags({ limits: { minutes: 3, 'command-seconds': 4 } }),
  );
  expect(settings).toMatchObject({ model: 'b', workspace: join(file, '../../tests') });
  expect(spec).toMatchObject({ command: undefined, limits: { usd: 1, steps: 2, minutes: 3, commandSeconds: 4 } });
});

test('a mistake in a script is named with its line', () => {
  const loading = (text) => () => loadModelScript(join(folder({ 's.yml': text }), 's.yml'));
  expect(loading('turns:\n  - bash: ls\n  - bsh: ls')).toThrow(
    's.yml:3: turns[1]: unknown key "bsh". Did you mean "bash"?',
  );
  expect(loading('turns:\n  - bash:')).toThrow('s.yml:2: turns[0].bash: expected a shell command');
  expect(loading('turns:\n  - input: {}')).toThrow('s.yml:2: turns[0]: write either');
});

test('belljar.yml and a script may have a byte order mark and CRLF', () => {
  const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(load('Go.', { 'belljar.yml': saved('verify: |\n  a\n  b\n') }).spec.verify).toMatch(/^a\nb\n?$/);
  const file = join(folder({ 'mon é.yml': saved('turns:\n  - bash: |\n      a\n      b\n') }), 'mon é.yml');
  expect(loadModelScript(file).turns).toEqual([{ bash: 'a\nb\n' }]);
});

const withKeys = (yaml) => load(`---\n${yaml}\n---\nGo.`);
const scriptOf = (text) => loadModelScript(join(folder({ 's.yml': text }), 's.yml'));

describe('a command is read as it was typed', () => {
  const readers = [
    (value) => withKeys(`verify: ${value}`).spec.verify,
    (value) => withKeys(`command: ${value}`).spec.command,
    (value) => withKeys(`mcp:\n  a:\n    command: ${value.replaceAll('\n', '\n    ')}`).spec.mcp.a.command,
    (value) => load('Go.', { 'belljar.yml': `verify: ${value}` }).spec.verify,
    (value) => scriptOf(`turns:\n- bash: ${value.replaceAll('\n', '\n  ')}`).turns[0].bash,
  ];

  test.each([
    ['! grep -q one note.txt', '! grep -q one note.txt'],
    ['! true', '! true'],
    ['grep -q "issue #1" a', 'grep -q "issue #1" a'],
    ["! grep -q 'a #b' c", "! grep -q 'a #b' c"],
    ['npm test # the quick ones', 'npm test'],
    ['&check npm test', 'npm test'],
    ['!!str npm test', 'npm test'],
    ['a &&\n  b', 'a && b'],
    ['pytest\n  -q\n  | tee log', 'pytest -q | tee log'],
    ['>-\n  pytest\n  tests', 'pytest tests'],
    ['"pytest \\\n  tests"', 'pytest tests'],
    ['"grep \'\\\\bword\' a"', "grep '\\bword' a"],
  ])('%j', (typed, meant) => expect(readers.map((read) => read(typed))).toEqual(readers.map(() => meant)));

  test.each([
    ['echo a\n  false', 'joins these lines'],
    ['\n  false;\n  true', 'joins these lines'],
    ["'echo a\n  false'", 'joins these lines'],
    ['pytest \\\n  -q', 'joins these lines'],
    ['>\n  true # first\n  false', 'joins these lines'],
    ['!grep -q a b', 'takes "!grep" for a tag'],
    ["! 'grep -q a b'", 'takes "!" for a tag'],
    ['! |\n  true', 'takes "!" for a tag'],
    ['! [ -f a ]', /expected (a shell command. Put quotes|\{ command)/],
    ['&>log npm test', 'takes "&>log" for an anchor'],
    ['"! grep \'\\bword\' a"', 'turns "\\b" into a control character'],
    ['[ -f a ] && true', 'put single quotes around all of it'],
  ])('%j is refused', (typed, message) => {
    for (const read of readers) expect(() => read(typed)).toThrow(message);
  });
});

test('other text is read as it was typed, or refused', () => {
  expect(scriptOf('turns:\n- say: Closed #12\n  think: !important # a note\n- { bash: ! true }').turns).toEqual([
    { say: 'Closed #12', think: '!important' },
    { bash: '! true' },
  ]);
  expect(withKeys('model: m #cheap\nvariables:\n  A: !x9\n  B: b # why').settings).toMatchObject({
    model: 'm',
    variables: { A: '!x9', B: 'b' },
  });
  expect(() => withKeys('variables:\n  COLOUR: #fff')).toThrow('t.md:3: variables.COLOUR: YAML takes "#fff" for a');
  expect(() => withKeys('noise: order #\\d+')).toThrow('t.md:2: noise: YAML takes "#\\d+" for a comment');
  expect(() => withKeys('noise: ["\\bid"]')).toThrow('control character');
});

test('a check that could give no verdict is refused', () => {
  expect(() => withKeys('verify: |\n  # npm test')).toThrow('holds no command');
  expect(() => withKeys('verify: |\n  true\n  echo "a')).toThrow('unterminated double quote, in its line 2');
});

test('a test before && is refused where it could be a condition as well as a check', () => {
  const checking = (line) => () => load('Go.', {}, { verify: `true\n${line}\ntrue` });
  for (const line of ['[ -f a ] && npm test', '[[ $A = b ]] && ./run'])
    expect(checking(line)).toThrow('"TEST && COMMAND" in its line 2');
  for (const line of ['[ -f a ] && grep x a', 'test -f a && cat a | grep x', '[ -f a ] && rm a', 'cd a && ./run'])
    expect(checking(line)().spec.verifyStops).toBe(true);
});

test('only a check that needs it is marked as stopping, from a flag too', () => {
  expect(withKeys('verify: |\n  a\n  b').spec.verifyStops).toBe(true);
  expect(load('Go.', {}, { verify: 'a\nb' }).spec.verifyStops).toBe(true);
  expect(JSON.stringify(withKeys('verify: |\n  a').spec)).not.toContain('verifyStops');
});

test('the task of a finished run opens in spite of doubts', () => {
  const file = join(folder({ 't.md': '---\nimage: x\nverify: a\n  b\n---\nprotect: c' }), 't.md');
  expect(() => loadTask(file)).toThrow('joins these lines');
  expect(loadTask(file, {}, { lenient: true }).settings).toMatchObject({ image: 'x', verify: 'a b' });
});

test('a long check that "belljar catalog" wrapped is still one command', () => {
  const verify = `pytest ${'tests/one_of_many.py '.repeat(6)}tests`;
  const wrapped = String(parseDocument(JSON.stringify({ verify, status: 'enabled' }), { schema: 'failsafe' }));
  expect(wrapped).not.toContain(verify);
  expect(load(`---\n${wrapped}---\nGo.`).spec.verify).toBe(verify);
});

describe('keys that are not in plain front matter', () => {
  test.each([
    ['# Title\n\n---\nverify: a\n---\nGo.', '# Title\n\nGo.'],
    [
      '<!-- a\nlicence -->\nTitle\n=====\n---\n# why\nverify: a\n\nonly:\n- b\n---\nGo.',
      '<!-- a\nlicence -->\nTitle\n=====\nGo.',
    ],
    ['verify: a\nlimits:\n  steps: 1\n---\nGo.', 'Go.'],
    ['```yaml\nverify: a\n```\n\nGo.', 'Go.'],
    ['# Title\n~~~\nimage: x\nverify: a\n~~~\nGo.', '# Title\nGo.'],
  ])('are read from %j', (content, goal) => expect(load(content).spec).toMatchObject({ verify: 'a', goal }));

  test.each([
    ['# Title\n\n---\nverfy: a\n---\nGo.', 't.md:4: unknown key "verfy"'],
    ['Go.\n\n---\nverify: a\n---\n', 't.md:4: "verify" is a key of a task'],
    ['Go.\n\n```yaml\nimage: x\nverify: a\n```\n', 't.md:4: "verify" is a key of a task'],
    ['verify: a\nGo.', 't.md:1: "verify" is a key of a task'],
    ['# Title\nimage: x\n\nGo.', 't.md:2: "image" is a key of a task'],
    ['+++\nverify = "a"\n+++\nGo.', 't.md:2: "verify" is a key of a task'],
    ['----\nmodel: a\n----\nGo.', 't.md:2: "model" is a key of a task'],
    ['{\n  "verify": "a"\n}\nGo.', 't.md:2: "verify" is a key of a task'],
    ['```yaml\n---\nverify: a\n---\n```\nGo.', 't.md:3: "verify" is a key of a task'],
    ['# Title\n---\ntitle: a\nauthor: b\nverify: a\n---\nGo.', 't.md:3: "verify" is a key of a task'],
    ['Go.\n\n---\nimage: x\nlimits:\n  steps: 1\n---\n', 't.md:4: "image" is a key of a task'],
    ['Go.\n\nprotect: [a, b]\n', 't.md:3: "protect" is a key of a task'],
    ['---\nimage: x\n---\nverify: a\n---\nGo.', 't.md:4: "verify" is a key of a task'],
  ])('are refused in %j', (content, message) => expect(() => load(content)).toThrow(message));

  test.each([
    '# Title\n\n---\nNote: be brief\n---\nGo.',
    'Go\n---\nVerify: the page shows it.',
    'Mend this:\n```yaml\nservices:\n  app:\n    image: x\n```',
    'Mend this:\n```yaml\nhost: a\nport: 1\nverify: true\n```',
    'Mend this:\n```yaml\nworkspace:\n  root: a\n```',
    'Write this:\n\n    verify: a',
    '# Bug\n\n```yaml\nservices:\n  app:\n    image: x\n```\nMend it.',
    '# Bug\n\n```\nimage: not found\n```\nMend it.',
    '# Bug\n\nstatus: open\ntags: ui\n\nMend it.',
    'Mend it.\n\nworkspace: all is in /workspace',
    'Start each post with this:\n```\n---\ntags: [a]\n---\n```',
  ])('%j is all goal', (content) => expect(load(content).spec).toMatchObject({ goal: content, verify: undefined }));

  test("a browser test's step is no key", () =>
    expect(load('---\nbrowser: true\n---\nAdd a hat.\nverify: the cart has it').spec.goal).toContain('verify:'));
});

test('belljar.yaml is read like belljar.yml, and both at once or another spelling are refused', () => {
  expect(load('Go.', { 'belljar.yaml': 'verify: a' }).spec.verify).toBe('a');
  expect(() => load('Go.', { 'belljar.yaml': '', 'belljar.yml': '' })).toThrow('both give defaults');
  expect(() => load('Go.', { '.belljar.yml': 'verify: a' })).toThrow('.belljar.yml would not be read');
});
