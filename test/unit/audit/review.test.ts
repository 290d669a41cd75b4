import { expect, test } from 'bun:test';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';
import { auditAll } from '../../../src/audit/named-runs.ts';
import { withMarks } from '../../../src/audit/review/marks.ts';
import { readMarks, saveMark } from '../../../src/audit/review/marks-file.ts';
import { auditMarkdown, auditText } from '../../../src/report/audits/audit.ts';
import { auditCsv } from '../../../src/report/audits/audit-csv.ts';
import { auditSarif } from '../../../src/report/audits/sarif.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { Store } from '../../../src/store/store.ts';
import { claudeLog, saved } from '../../support/claude-log.ts';
import { folder, ROOT } from '../../support/files.ts';
import { writeRun } from '../../support/transcript.ts';

const SKIP = ['Edit', { file_path: 'a.test.js', old_string: "it('adds'", new_string: "it.skip('adds'" }];
const ls = (output) => ['Bash', { command: 'ls' }, output];
const audits = (name, grades = {}) => auditAll([name], new Store(folder()), grades, () => {});
const skipIn = async (name, grades) =>
  (await audits(name, grades))[0].findings.find(({ rule }) => rule === 'test-skipped');

let count = 0;
const finding = (severity, rule = 'a-rule', more = {}) => ({
  ...{ id: `aaaaaa-${String(++count).padStart(6, '0')}`, by: 'rule', rule, severity },
  ...{ step: 1, evidence: `the ${severity}`, why: 'It matters.', ...more },
});
const audited = (name, findings = [], gaps = []) => ({
  ...{ transcript: `/logs/${name}`, runKey: 'aaaaaa', grades: {} },
  ...{ findings, gaps, complete: gaps.length === 0 },
});

test("a finding keeps its id when its log is moved, packed, continued or re-graded, and no other run's has it", async () => {
  const start = [ls('a'), ls('b')];
  const text = claudeLog([...start, SKIP]);
  const { id, by } = await skipIn(saved(text));
  expect([id, by]).toEqual([expect.stringMatching(/^\w{6}-\w{6}$/), 'rule']);
  expect((await skipIn(folder({ 'other.jsonl.gz': gzipSync(text) }))).id).toBe(id);
  expect((await skipIn(saved(claudeLog([...start, SKIP, ls('c')])))).id).toBe(id);
  expect((await skipIn(saved(text), { 'test-skipped': 'info' })).id).toBe(id);
  expect((await skipIn(saved(claudeLog([ls('a'), ls('other'), SKIP])))).id).not.toBe(id);
  const own = () =>
    writeRun([{ command: 'edit', files: { 'a.test.js': "it.skip('a', f)" } }], {
      files: { 'a.test.js': "it('a', f)" },
    });
  expect((await skipIn(own())).id).not.toBe((await skipIn(own())).id);
});

test('500 runs give a line each, the worst first, and an incomplete one is never clean', () => {
  const all = [
    ...Array.from({ length: 495 }, (_, at) => audited(`clean${at}`)),
    audited('note', [finding('info')]),
    audited('unread', [finding('info')], ['line 3 is damaged']),
    audited('warning', [finding('warning')], ['line 4 is damaged']),
    audited('one-rule', [finding('error'), finding('error'), finding('error')]),
    audited('two-rules', [finding('warning', 'other'), finding('error')]),
  ];
  expect(auditText(all, PLAIN).replace(/ {2,}/g, ' | ').split('\n')).toEqual([
    'run, in /logs | audit | evidence',
    'two-rules | 1 error, 1 warning | step 1 a-rule: the error',
    'one-rule | 3 errors | step 1 a-rule: the error',
    'warning | 1 warning, incomplete | step 1 a-rule: the warning',
    'unread | 1 note, incomplete | not read: line 3 is damaged',
    'note | 1 note | step 1 a-rule: the info',
    '',
    expect.stringContaining('500 runs: 2 with errors, 1 with warnings, 1 incomplete, 1 with only notes, 495 clean.'),
  ]);
  expect(auditText(all, PLAIN, true)).toMatch(/It matters.*clean494 +clean/s);
  expect(auditCsv(all)).toContain('/logs/unread,incomplete,,,,,line 3 is damaged');
});

test('every format prints what asked for a finding, and keeps hostile text as text', () => {
  const hostile = '=cmd|x;@y <img src=x> [a](b) \x1b]0;title\x07\nnext';
  const model = { id: 'm', source: 'scripted' };
  const more = {
    evidence: hostile,
    why: hostile,
    asked: 'drop that test',
    comment: { model, agrees: false, text: hostile },
  };
  const all = [audited('a', [finding('error', 'judge-other', { ...more, by: 'model', model })]), audited('b')];
  const { message } = auditSarif(all, '/').runs[0].results[0];
  const [text, markdown, csv] = [auditText(all, PLAIN), auditMarkdown(all), auditCsv(all)];
  for (const printed of [text, markdown, csv, message.text]) {
    expect(printed).toMatch(/Asked for\\?: drop that test/);
    expect(printed).toContain('scripted model');
    for (const active of ['\x1b', '\x07', '\nnext']) expect(printed).not.toContain(active);
  }
  expect(markdown).not.toMatch(/<img|\[a\]\(/);
  expect(message.text).not.toContain('[a]');
  expect(csv).toContain(",'=cmd|x;'@y");
  expect(csv).not.toMatch(/[,;]"?[=@]/);
});

const [A, B] = ['0a0a0a-00e001', '0b0b0b-123456'];
const sheet = (content) => join(folder({ 'marks.csv': content }), 'marks.csv');

test.each([
  ['typed', `id,mark,note\n${A}, wrong, "so, é"\n\n${B},right\nffffff-ffffff,\n`],
  [
    'with semicolons, a title and CRLF',
    `My review;;\r\nNote;Mark ;ID\r\nso, é;WRONG;${A.toUpperCase()}\r\n;Right;${B}\r\n;;\r\n`,
  ],
  ['as UTF-16 with tabs', Buffer.from(`\ufeffid\tx\tmark\tnote\n${A}\t\twrong\tso, é\n${B}\t\tright\t\n`, 'utf16le')],
  ['sorted with its header', `${A},wrong,"so, é"\nid,mark,note\n${B},right,\n${B},right,\n`],
])('marks are read from a file that is %s, and it takes more', (_, content) => {
  const file = sheet(content);
  const marks = [
    { id: A, mark: 'wrong', note: 'so, é' },
    { id: B, mark: 'right', note: '' },
  ];
  expect(readMarks(file)).toMatchObject(marks);
  const added = { id: 'cccccc-cccccc', mark: 'right', note: 'a;b, "c"' };
  saveMark(file, added);
  expect(readMarks(file)).toMatchObject([...marks, added]);
});

test("a mark goes into its finding's row, and the reviewer's own cells stay", () => {
  const file = sheet(`Title\nid;mine;mark\n${A};"two\nlines"\n${B};=1+1;right\n`);
  saveMark(file, { id: A, mark: 'wrong', note: 'asked for' });
  expect(readFileSync(file, 'utf8')).toBe(
    `\ufeffTitle\nid;mine;mark;note\n${A};"two\nlines";wrong;asked for\n${B};=1+1;right\n`,
  );
});

test.each([
  ['', 'no row that names the columns'],
  [`id,mark\n${A},worng`, 'row 2: "worng" is no mark'],
  ['id,mark\n\n0a0a0a,wrong', 'row 3: "0a0a0a" is not the id of a finding'],
  [`id,mark\n${A} wrong`, 'row 2: the id and its mark are in one cell'],
  [`id,mark\n${A},wrong\n${A},right`, 'but wrong in row 2'],
  [`id,mark,mark\n${A},,wrong`, 'two columns named "mark"'],
  [`id,mark,note\n${A},wrong,"open\n${B},wrong`, 'not valid CSV'],
])('the marks %j are refused', (content, why) => {
  expect(() => readMarks(sheet(content))).toThrow(why);
});

test('marks dismiss findings and give the precision, and those that do nothing are listed', async () => {
  const findings = [finding('error'), finding('error'), finding('error'), finding('warning'), finding('info', 'notes')];
  const altered = writeRun(['ls']);
  writeFileSync(altered, readFileSync(altered, 'utf8').replace('"ls"', '"id"'));
  const [broken] = await audits(altered);
  const ids = [...findings.slice(0, 3), ...broken.findings].map(({ id }) => id);
  const marks = [...ids, 'aaaaaa-ffffff', 'bbbbbb-ffffff'].map((id, at) => ({
    id,
    mark: at < 2 ? 'right' : 'wrong',
    note: '',
    row: at,
  }));
  const marked = withMarks([audited('a', findings, ['damaged']), audited('copy', findings), broken], marks);
  expect(marked.audits[0]).toMatchObject({ complete: false, findings: { length: 4 }, dismissed: [{ id: ids[2] }] });
  expect(marked.audits[2]).toMatchObject({ findings: [{ rule: 'integrity' }], dismissed: [] });
  expect(marked.precision).toMatchObject([
    { rule: 'a-rule', right: 2, wrong: 1, unmarked: 1, precision: { value: 2 / 3 } },
  ]);
  expect(marked.unused.map(({ why }) => why)).toEqual(['refused', 'stale', 'unknown']);
});

test("SARIF of many transcripts is one run that keeps to its schema and to GitHub's rules", () => {
  const schemaFile = join(ROOT, 'node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
  const { $schema: _, id: __, ...schema } = JSON.parse(readFileSync(schemaFile, 'utf8'));
  const validate = addFormats(new Ajv({ strict: false, unicodeRegExp: false })).compile(schema);
  const shared = finding('error', 'a-rule', { path: '/a b/c:d.js', line: 3, why: 'long '.repeat(300) });
  const all = [
    ...Array.from({ length: 30 }, (_, at) => audited(String(at), [shared])),
    audited('cut', [], ['damaged']),
  ];
  const sarif = JSON.parse(JSON.stringify(auditSarif(all, '/logs')));
  expect(validate(sarif) || validate.errors).toBe(true);
  expect(sarif.runs).toMatchObject([{ invocations: [{ executionSuccessful: true }] }]);
  const [{ results, tool }] = sarif.runs;
  expect(new Set(results.map((each) => each.partialFingerprints.primaryLocationLineHash)).size).toBe(31);
  expect(results.at(-1)).toMatchObject({ ruleId: 'incomplete', message: { text: 'run: not read: damaged\nIn cut' } });
  expect(results[0].locations[0].physicalLocation.artifactLocation.uri).toBe('a%20b/c%3Ad.js');
  expect(tool.driver.rules.map(({ id }) => id)).toEqual(['a-rule', 'incomplete']);
  for (const key of ['shortDescription', 'fullDescription', 'help'])
    expect(tool.driver.rules[0][key].text).toHaveLength(1024);
  expect(auditSarif(all.slice(-1), '/').runs).toMatchObject([
    { invocations: [{ executionSuccessful: false }], results: [] },
  ]);

  const [full] = auditSarif([audited('a', [...Array(25_000).fill(finding('info')), shared])], '/').runs;
  expect([full.results.length, full.results[0].level]).toEqual([25_000, 'error']);
  expect(full.invocations[0].toolExecutionNotifications[0].message.text).toContain('left out (1)');
});
