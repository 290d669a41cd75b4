import { expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { align } from '../../../src/diff/align.ts';
import { compare } from '../../../src/diff/compare.ts';
import { normaliser } from '../../../src/diff/noise.ts';
import { diffMarkdown, diffText } from '../../../src/report/comparisons/diff.ts';
import { PLAIN } from '../../../src/report/style.ts';
import { makeRun } from '../../support/transcript.ts';

const header = { time: '2026-12-25T09:00:00Z', task: { noise: [] } };
const normalise = normaliser([{ header, sandbox: { names: ['10.192.0.2', '10.200.9.18'] } }]);

test.each([
  ['Ran 3 tests in 0.012s', 'Ran 3 tests in 1.5s'],
  ['✓ logs in (312ms)', '✓ logs in (1.2s)'],
  ['# duration_ms 41.2', '# duration_ms 7'],
  ['real\t0m0.003s', 'real\t1m2.100s'],
  ['2026-12-25T09:00:01.123Z GET /', '2026-12-26T10:10:59.001Z GET /'],
  ['Date: Fri, 25 Dec 2026 09:00:01 GMT', 'Date: Sat, 26 Dec 2026 19:00:02 GMT'],
  ['{"at":1798189201}', '{"at":1798189977}'],
  [
    '/tmp/tmp.Ab3dEf9hIj /tmp/tmpa_c4efgh/x /tmp/jest-Ab3dEf',
    '/tmp/tmp.Zz3dEf9hIj /tmp/tmpzzc4efgh/x /tmp/jest-zz9Qrs',
  ],
  ['started, pid 41 (node:77)', 'started, pid 1042 (node:9)'],
  ['connect ECONNREFUSED 10.192.0.2:80', 'connect ECONNREFUSED 10.200.9.18:80'],
  ['10.192.0.2     app', '10.200.9.18    app'],
  ['<Foo object at 0x7f3a2c1b9d60>', '<Foo object at 0x7fffff1b9000>'],
  ['bash: line 4: x: command not found', 'bash: line 9: x: command not found'],
])('%j and %j differ only in noise', (a, b) => expect(normalise(a)).toBe(normalise(b)));

test.each([
  ['3 passed in 0.1s', '4 passed in 0.1s'],
  ['HTTP/1.1 200 OK', 'HTTP/1.1 500 OK'],
  ['exit code 1', 'exit code 2'],
  ['3 suites, 2 skipped', '4 suites, 2 skipped'],
  ['took 3 attempts', 'took 4 attempts'],
  ['processed 10 rows', 'processed 11 rows'],
  ['saw some 404s', 'saw some 500s'],
  ['total: 12.50', 'total: 13.50'],
  ['1234567890 bytes', '1234567891 bytes'],
  ['due 2024-01-01', 'due 2024-01-02'],
  ['localhost:3000', 'localhost:3001'],
  ['a.ts:10:12', 'a.ts:10:13'],
  ['Failed to process 3 orders', 'Failed to process 250 orders'],
  ['/tmp/report_PASSED', '/tmp/report_FAILED'],
  ['/tmp/out-status500', '/tmp/out-status200'],
  ['/tmp/report-passed', '/tmp/report-failed'],
])('%j and %j really differ', (a, b) => expect(normalise(a)).not.toBe(normalise(b)));

const compared = async (a, b, optionsA, optionsB) => compare(await makeRun(a, optionsA), await makeRun(b, optionsB));
const shape = ({ pairs }) =>
  pairs.map(({ a, b, differs }) => `${a?.n ?? '-'}${differs.length > 0 ? '~' : '='}${b?.n ?? '-'}`).join(' ');

test('one inserted step does not make the rest differ, and similar steps are paired', async () => {
  const comparison = await compared(
    ['ls', 'npm test -- login', 'git diff'],
    ['ls', 'cat README', 'npm test -- login --verbose', 'git diff'],
  );
  expect(shape(comparison)).toBe('1=1 -~2 2~3 3=4');
  expect(comparison.firstDivergence).toMatchObject({ at: 'step', a: null, b: 2, cause: 'model' });
});

test.each([
  [
    'another result',
    [[{ command: 'a', output: '1' }], [{ command: 'a', output: '2' }]],
    { at: 'step', cause: 'environment' },
  ],
  ['another exit status', [['a'], [{ command: 'a', exitCode: 1 }]], { at: 'step', cause: 'environment' }],
  [
    'other file changes',
    [[{ command: 'a', files: { f: '1' } }], [{ command: 'a', files: { f: '2' } }]],
    { at: 'step', cause: 'environment' },
  ],
  ['another wait', [['wait --for 5s'], ['wait --for 50s']], { at: 'step', cause: 'model' }],
  [
    'another verdict',
    [['a'], ['a'], { verdicts: [true] }, { verdicts: [false] }],
    { at: 'verdict', a: null, cause: 'environment' },
  ],
  ['another goal', [['a'], ['b'], { task: { goal: 'Other.' } }], { at: 'setup', cause: 'setup' }],
  [
    'an interrupted run',
    [['a', 'b'], ['a'], {}, { outcome: 'interrupted' }],
    { at: 'step', a: 2, b: null, cause: 'unknown' },
  ],
])('%s has its cause', async (_name, runs, expected) => {
  expect((await compared(...runs)).firstDivergence).toMatchObject(expected);
});

test('a change that was undone is not in the final patch', async () => {
  const files = { f: 'one' };
  const steps = [
    { command: 'a', files: { f: 'two' } },
    { command: 'b', files },
  ];
  expect(await compared(steps, [], { files }, { files })).toMatchObject({ samePatch: true });
  expect(await compared(steps.slice(0, 1), [], { files }, { files })).toMatchObject({ samePatch: false });
});

test('secrets are changed under one key, and not comparable under two', async () => {
  const holding = (hmac, secretsKey) => ({
    environment: { secretsKey, compose: { services: { app: { environment: { TOKEN: `\${secret:TOKEN:${hmac}}` } } } } },
  });
  expect(await compared([], [], holding('aa', 'k'), holding('bb', 'k'))).toMatchObject({
    settings: [{ name: 'app.environment.TOKEN', a: '(secret)', b: '(another secret)' }],
    notComparable: [],
  });
  expect(await compared([], [], holding('aa', 'k'), holding('bb', 'l'))).toMatchObject({
    settings: [],
    notComparable: ['app.environment.TOKEN'],
  });
});

test('an alignment keeps every item once, in order, however long the runs are', async () => {
  const keys = fc.array(fc.constantFrom('a', 'b', 'a b', 'c d', 'e'), { maxLength: 1500, size: 'max' });
  const property = fc.property(keys, keys, (a, b) => {
    const pairs = align(a, b, (key) => key.split(' '));
    expect([0, 1].map((side) => pairs.flatMap((pair) => pair[side] ?? []))).toEqual([[...a.keys()], [...b.keys()]]);
  });
  await fc.assert(property, { seed: 2, numRuns: 40 });
});

// 1,500 items take more edits than the exact alignment allows.
test.each([10, 1500])('every second of %d items, aligned with them all, is paired with its equal', (length) => {
  const whole = Array.from({ length }, (_, at) => `k${at % 7}`);
  const half = whole.filter((_, at) => at % 2 === 1);
  const paired = align(half, whole, () => []).filter((pair) => !pair.includes(null));
  expect(paired.map(([a, b]) => [half[a], whole[b]])).toEqual(half.map((key) => [key, key]));
});

test('changed words are marked in colour, and Markdown cannot be broken out of', async () => {
  const comparison = await compared(
    [{ command: 'a', output: 'total 3 items' }],
    [{ command: 'a', output: 'total 4 items\n```\n<script>' }],
  );
  expect(diffText(comparison, { ...PLAIN, enabled: true, inverse: (text) => `[${text}]` })).toContain(
    '- total [3] items\n+ total [4] items',
  );
  expect(diffMarkdown(comparison)).toMatch(/\n````diff\n[^`]*\+ ```\n\+ <script>\n````\n/);
});

test('an id in an action is noise only when each run got it from its own sandbox', async () => {
  const [one, two] = ['1', '2'].map((digit) => 'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replaceAll('x', digit));
  const deleting = (listed, id) => [{ command: 'list', output: listed }, `delete ${id}`];
  expect(await compared(deleting(one, one), deleting(two, two))).toMatchObject({ same: true });
  expect(await compared(deleting(`${one} ${two}`, one), deleting(`${one} ${two}`, two))).toMatchObject({ same: false });
});

test('a duration that the model wrote into a file is part of the patch', async () => {
  const writing = (command, text) => [{ command, files: { config: text } }];
  expect(await compared(writing('a', 'timeout: 5s'), writing('b', 'timeout: 600s'))).toMatchObject({
    samePatch: false,
  });
  expect(await compared(writing('a', 'took 5s'), writing('a', 'took 6s'))).toMatchObject({ samePatch: true });
});

test.each([
  ['ls -l', (size) => `-rw-r--r-- 1 me me ${size} Jan  1  2020 log.txt`],
  ['wc -c out/*', (size) => `${size} out/log.txt`],
  ['stat out/log.txt', (size) => `  Size: ${size}\tBlocks: 8`],
])('the size that %s prints is chance only where it is that of a file which is judged', async (command, print) => {
  const steps = (text, size = text.length, path = 'out/log.txt') => [
    { command: 'make', files: { [path]: text } },
    { command, output: print(size) },
  ];
  const differing = async (...runs) => (await compared(...runs)).pairs.map(({ differs }) => differs.join());
  expect(await differing(steps('took 9ms'), steps('took 105ms'))).toEqual(['', '']);
  expect(await differing(steps('role guest'), steps('role administrator'))).toEqual(['files', '']);
  expect(await differing(steps('took 9ms'), steps('took 105ms', 11))).toEqual(['', 'result']);
  expect(await differing(steps('took 9ms', 8, 'other'), steps('took 105ms', 10, 'other'))).toEqual(['', 'result']);
});
