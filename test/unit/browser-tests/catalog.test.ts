import { describe, expect, test } from 'bun:test';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { prepareTask, setStatus, statusOf } from '../../../src/browser-tests/catalog.ts';
import { TestHistory } from '../../../src/browser-tests/history.ts';
import { newId, Store } from '../../../src/store/store.ts';
import { loadTask } from '../../../src/task/loaders/index.ts';
import { blobsBeside } from '../../../src/transcript/reader.ts';
import { whyNotReusable } from '../../../src/verify/reuse.ts';
import { folder, ROOT, writeFiles } from '../../support/files.ts';

function catalog() {
  const root = folder({
    'belljar.yml': 'browser: true',
    'a.md': 'Do A.',
    'login.md': 'Sign in.',
    'admin/login.md': 'Rule.',
  });
  const store = new Store(join(root, '.belljar'));
  store.open();
  const ready = () => prepareTask(loadTask(join(root, 'a.md')), new TestHistory(store), true).spec;
  /** A capital letter is a run on an app that has changed. */
  const record = (results, verdicts = []) => {
    for (const letter of results) {
      const id = newId();
      const header = {
        id,
        task: ready(),
        origin: { file: 'a.md' },
        environment: { images: { app: { name: 'app', id: /[PF]/.test(letter) ? id : '' } } },
      };
      const artifacts = [{ kind: 'test', blob: blobsBeside(store.transcript(id)).put('the script') }];
      new TestHistory(store).add({
        header,
        outcome: /p/i.test(letter) ? 'passed' : 'failed',
        verdictBy: 'agent',
        artifacts,
        verdicts,
      });
    }
  };
  return { root, store, ready, record };
}

test.each([
  ['pf', false],
  ['pfp', true],
  ['PFP', false],
  ['PFPF', true],
  ['pfpff', false],
  ['pfppppp', false],
])('after %s, quarantined is %p', (results, expected) => {
  const { record, ready } = catalog();
  record(results);
  expect(ready().quarantined ?? false).toBe(expected);
});

test('an edit ends a quarantine at once', () => {
  const { root, record, ready } = catalog();
  record('pfp');
  writeFiles(root, { 'a.md': 'Do it better.' });
  expect(ready().quarantined).toBeUndefined();
});

test("a script is dropped after the agent's failure, and with a prerequisite that changed", () => {
  const { root, record, ready } = catalog();
  expect(ready().catalog.map(({ name }) => name)).toEqual(['a', 'admin/login', 'login']);
  record('p', [{ test: 'login' }]);
  writeFiles(root, { 'admin/login.md': 'Another.' });
  expect(ready().playback).toBe('the script');
  writeFiles(root, { 'login.md': 'Another.' });
  expect(ready().playback).toBeUndefined();
  record('pf');
  expect(ready().playback).toBeUndefined();
});

test('a stored history of format 1 is read', () => {
  const { root, store } = catalog();
  cpSync(join(ROOT, 'test/fixtures/catalog-1.jsonl'), join(store.folder, 'catalog.jsonl'));
  expect(new TestHistory(store).of(join(root, 'a.md')).map(({ outcome }) => outcome)).toEqual([
    undefined,
    'passed',
    'failed',
    'passed',
  ]);
  expect(new TestHistory(store).isUnsteady(join(root, 'a.md'))).toBe(true);
});

describe('a script stands in for the agent', () => {
  const step = (tool, isError = false, text = 'x') => ({
    tool,
    input: { text },
    parentStep: null,
    result: { isError },
  });
  const [good, bad] = [step('browser_verify_text_visible'), step('browser_verify_text_visible', true, 'total')];
  const why = (steps, evidence) =>
    whyNotReusable({ steps: steps.map((each, at) => ({ ...each, n: at + 1 })), verdicts: [{ by: 'agent', evidence }] });

  test('when the verdict cites a check, and every check passed in the end', () => {
    expect(why([bad, { ...bad, result: { isError: false } }, good], [3])).toBeUndefined();
  });

  test.each([
    [[good, step('browser_snapshot')], [2], 'cites no check'],
    [[{ ...good, parentStep: 1 }], [1], 'cites no check'],
    [[bad, good], [2], 'step 1 failed'],
    [[good, step('mail__inbox')], [1], 'mail__inbox'],
    [[step('browser_handle_dialog'), good], [2], 'browser_handle_dialog'],
  ])('and not otherwise (%#)', (steps, evidence, reason) => expect(why(steps, evidence)).toContain(reason));
});

describe('setting a status', () => {
  const set = (text, status, reason) => {
    const { root, store } = catalog();
    const file = join(writeFiles(root, { 'a.md': text }), 'a.md');
    setStatus([file], status, reason, new TestHistory(store));
    expect(statusOf(loadTask(file), new TestHistory(store))).toEqual({ status, reason });
    return { text: readFileSync(file, 'utf8'), settings: loadTask(file).settings };
  };

  test('changes only its own lines', () => {
    const around = (lines) => `\uFEFF---\r\n# Mine\r\nvariables:\r\n    PIN: 007\r\n${lines}---\r\nDo.\r\n`;
    const { text, settings } = set(
      around('statusReason: >\r\n  old\r\nstatus: disabled # so\r\nlevel: 1\r\n'),
      'invalid',
      'a: "b"',
    );
    expect(text).toBe(around('level: 1\r\nstatus: invalid\r\nstatusReason: "a: \\"b\\""\r\n'));
    expect(settings.variables).toEqual({ PIN: '007' });
  });

  test.each(['Do.', '---\n---\nDo.', '---\n~\n---\nDo.', '---\n{ variables: { V: 1.10, W: } }\n---\nDo.'])(
    'works on %j',
    (text) => {
      const { settings } = set(text, 'quarantined', '404');
      expect(settings.variables).toEqual(text.includes('V:') ? { V: '1.10', W: null } : undefined);
    },
  );

  test.each([
    ['# Title\n---\n', '---\nDo.'],
    ['', '---\nDo.'],
    ['```yaml\n', '```\nDo.'],
  ])('goes where the keys are, after %j', (above, below) => {
    const { text, settings } = set(`${above}verify: ! true\n${below}`, 'disabled');
    expect([text, settings.verify]).toEqual([`${above}verify: ! true\nstatus: disabled\n${below}`, '! true']);
  });

  test('leaves a long check in braces on its line', () => {
    const verify = `! grep ${'word '.repeat(30)}file`;
    expect(set(`---\n{ verify: ${verify} }\n---\nDo.`, 'disabled').text).toContain(verify);
  });

  test('refuses a file that is no test, before it changes any', () => {
    const { root, store } = catalog();
    expect(() =>
      setStatus(
        ['a.md', 'belljar.yml'].map((name) => join(root, name)),
        'invalid',
        'x',
        new TestHistory(store),
      ),
    ).toThrow('not a Markdown test');
    expect(readFileSync(join(root, 'a.md'), 'utf8')).toBe('Do A.');
  });
});
