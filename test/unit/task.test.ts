import { expect, test } from 'bun:test';
import { join } from 'node:path';
import { loadScript } from '../../src/gateway/upstreams/script.ts';
import { settingsFromFlags } from '../../src/task/flags.ts';
import { loadTask } from '../../src/task/task.ts';
import { folder } from '../support/files.ts';

const TEXT = '---\nverify: npm test\nlimits: { steps: 5 }\n---\nMend the café.\n\n---\nMore.\n';
const load = (content, files = {}, flags = {}) =>
  loadTask(join(folder({ 'my tâches/t.md': content, ...files }), 'my tâches/t.md'), flags);

test.each([
  ['a byte order mark', `\uFEFF${TEXT}`],
  ['CRLF', TEXT.replaceAll('\n', '\r\n')],
  ['UTF-16', Buffer.from(`\uFEFF${TEXT}`, 'utf16le')],
  ['a blank first line and trailing spaces', `\n${TEXT.replace('---\n', '--- \n')}`],
])('a task saved with %s is the same task', (_name, content) => {
  expect(load(content).brief).toEqual(load(TEXT).brief);
  expect(load(content).brief).toMatchObject({
    goal: 'Mend the café.\n\n---\nMore.',
    verify: 'npm test',
    limits: { steps: 5, attempts: 3 },
  });
});

test.each(['Go.', '---\n---\nGo.'])('%j is a task', (content) => expect(load(content).brief.goal).toBe('Go.'));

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
  const { settings, brief, file } = load(
    '---\nagent: built-in\nlimits: { steps: 2, minutes: 2 }\n---\nGo.',
    files,
    settingsFromFlags({ limits: { minutes: 3, 'command-seconds': 4 } }),
  );
  expect(settings).toMatchObject({ model: 'b', workspace: join(file, '../../tests') });
  expect(brief).toMatchObject({ command: undefined, limits: { usd: 1, steps: 2, minutes: 3, commandSeconds: 4 } });
});

test('a mistake in a script is named with its line', () => {
  const loading = (text) => () => loadScript(join(folder({ 's.yml': text }), 's.yml'));
  expect(loading('turns:\n  - bash: ls\n  - bsh: ls')).toThrow(
    's.yml:3: turns[1]: unknown key "bsh". Did you mean "bash"?',
  );
  expect(loading('turns:\n  - bash:')).toThrow('s.yml:2: turns[0].bash: expected a shell command');
  expect(loading('turns:\n  - input: {}')).toThrow('s.yml:2: turns[0]: write either');
});

test('belljar.yml and a script may have a byte order mark and CRLF', () => {
  const saved = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`;
  expect(load('Go.', { 'belljar.yml': saved('verify: |\n  a\n  b\n') }).brief.verify).toMatch(/^a\nb\n?$/);
  const file = join(folder({ 'mon é.yml': saved('turns:\n  - bash: |\n      a\n      b\n') }), 'mon é.yml');
  expect(loadScript(file).turns).toEqual([{ bash: 'a\nb\n' }]);
});
