import { expect, test } from 'bun:test';
import * as fc from 'fast-check';
import { ruleOnTexts } from '../../../src/diff/chance/texts.ts';

const START = Date.parse('2026-12-25T09:00:00Z');
/** The recording is three days older than the replays, which follow one another. Each step takes two seconds. */
const startOf = (run) => START + (run === 0 ? 0 : 3 * 86_400_000 + 5_000_000 + run * 15_000);
const nowOf = (run) => startOf(run) + 6000;

function sample(text, run, command = '') {
  const [time, own] = [startOf(run), [nowOf(run) - 1000, nowOf(run) + 1000]];
  return { text, time, command, clock: { run: [time, own[1]], ms: 2000, windows: () => [[time, time + 3000], own] } };
}

/** The texts of a recording, its replay and that one's controls. */
function rule(texts, { command, ...rules } = {}) {
  const [a, b, ...controls] = texts.map((text, run) => sample(text, run, command));
  return ruleOnTexts(a, b, controls, { guess: false, noise: [], ...rules });
}

const each = (runs, text) => Array.from({ length: runs }, (_, run) => text(run));
const iso = (ms) => new Date(ms).toISOString();
const steady = (recorded, now) => [recorded, now, now, now, now];
const timed = (...times) => times.map((time, at) => `"test": "${'ab'[at]}",\n"duration": ${time},`).join('\n');
const whys = ({ same, ignored }) => (same ? [...new Set(ignored.map(({ why }) => why))].join() : 'change');

test.each([
  ['Ran 3 tests in 0.012s', 'Ran 3 tests in 1.5s', 'duration'],
  ['  ✓ logs in (312 ms)', '  ✓ logs in', 'duration'],
  ['==== 5 passed in 0.95s ====', '=== 5 passed in 1.125s ====', 'size,duration'],
  ['real\t0m0.003s', 'real\t0m1.100s', 'duration'],
  ['{"tookMs":3}', '{"tookMs":14}', 'duration'],
  ['<testcase time="0"/>', '<testcase time="0.001"/>', 'duration'],
  [
    '== slowest 2 durations ==\n0.02s call a\n0.01s setup b\n2 passed',
    '== slowest 2 durations ==\n0.03s call c\n2 passed',
    'duration',
  ],
  ['  ✓ adds\n  ✓ divides (2 ms)', '  ✓ adds (4 ms)\n  ✓ divides', 'duration'],
  [
    'Call log:\n  - fill("a")\n  2 × waiting for element\n',
    'Call log:\n  - fill("a")\n  - retrying\n  - waiting 20ms\n',
    'duration',
  ],
  ['(actual time=0.008..0.009)', '(actual time=0.011..0.012)', 'duration'],
  [' ✓ a.js 5ms\n ✓ b.js 9ms\nDone', ' ✓ b.js 7ms\n   ✓ slow one 301ms\n ✓ a.js 4ms\nDone', 'duration,order'],
  ['{ [11 bytes data]', '{ [10 bytes data]', 'size'],
  ['started, pid 41 (node:77)', 'started, pid 42 (node:9)', 'sandbox'],
  ['Device: 0,45\tInode: 1820917     Links: 1', 'Device: 0,47\tInode: 921028      Links: 1', 'machine'],
  [
    'Filesystem Size Used Avail Use%\n/dev/a 252G 22G 81G 22% /',
    'Filesystem Size Used Avail Use%\n/dev/a 252G 30G 73G 29% /',
    'machine',
  ],
  ['  PID TTY   TIME CMD\n    7 ? 00:00:00 sh', '  PID TTY   TIME CMD\n   12 ? 00:00:01 sh', 'machine'],
])('%j and %j need no control', (a, b, why) => expect(whys(rule([a, b]))).toBe(why));

test.each([
  ['ISO', iso],
  ['PostgreSQL', (ms) => iso(ms).replace('T', ' ').replace('Z', '123+00')],
  ['HTTP', (ms) => new Date(ms).toUTCString()],
  ['JavaScript', (ms) => new Date(ms).toUTCString().replace(/, (..) (...)(.*)/, ' $2 $1$3+0000')],
  ['date', (ms) => new Date(ms).toUTCString().replace(/, (..) (...) (....) (.*) GMT/, ' $2 $1 $4 UTC $3')],
  ['ls', (ms) => new Date(ms).toUTCString().replace(/.*, (..) (...) .... (.....).*/, '4096 $2 $1 $3 a.txt')],
  [
    'an access log',
    (ms) => new Date(ms).toUTCString().replace(/.*, (..) (...) (....) (.*) GMT/, '[$1/$2/$3:$4 +0000]'),
  ],
  ['the US', (ms) => new Date(ms).toLocaleString('en-US', { timeZone: 'UTC' })],
  ['Germany', (ms) => new Date(ms).toLocaleString('de-DE', { timeZone: 'UTC' })],
  ['words', (ms) => new Date(ms).toLocaleDateString('en-US', { timeZone: 'UTC', dateStyle: 'long' })],
  ['an offset', (ms) => iso(ms + 19_800_000).replace('Z', '+05:30')],
  ["npm's log", (ms) => `_logs/${iso(ms).replace(/[:.]/g, '_')}-debug-0.log`],
  ['a file name', (ms) => `dump-${iso(ms).replace(/[-:]|\..*/g, '')}.sql`],
  ['seconds', (ms) => `{"iat":${Math.floor(ms / 1000)}}`],
  ['milliseconds', String],
  ["Python's repr", (ms) => `datetime.datetime(${iso(ms).match(/\d+/g).map(Number).join(', ')})`],
])('a time as in %s is chance where it follows the clock, and else data', (_name, write) => {
  const ahead = (recorded, now) => each(5, (run) => write(nowOf(run) + (run === 0 ? recorded : now)));
  expect(whys(rule(ahead(0, 0).slice(0, 2)))).toBe('time');
  expect(whys(rule(ahead(30 * 86_400_000, 30 * 86_400_000)))).toBe('time');
  expect(whys(rule(ahead(30 * 86_400_000, 7 * 86_400_000)))).toBe('change');
  expect(whys(rule(ahead(30 * 86_400_000, 0)))).toBe('change');
  expect(whys(rule(steady(write(START - 9e9), write(START - 9e9 + 86_400_000))))).toBe('change');
});

const TOKENS = ['kcJX_v2BZw-atx', 'MqNTY6EXF72Sbz', 'a-9Qp0sLk_2mWe', 'Zr7-uYt4NbV_c1', 'h3Gf8Dd2Ss5Aa9'];
const changed = (text) => each(5, (run) => text(TOKENS[run], run === 0));

test.each([
  ['a lifetime', steady('expires in 30 seconds', 'expires in 0 seconds')],
  ['a short timeout', steady('timeout: 500ms', 'timeout: 100ms')],
  ['a bare duration', steady('{"duration":30}', '{"duration":45}')],
  ['an expiry that follows the clock', each(5, (run) => `Expires=${iso(nowOf(run) + (run === 0 ? 30_000 : 0))}`)],
  [
    'a named time zone',
    each(5, (run) => (run === 0 ? iso(nowOf(0)) : iso(nowOf(run) + 3_600_000).replace('Z', '+01:00'))),
  ],
  ['an unnamed time zone', each(5, (run) => iso(nowOf(run) + (run === 0 ? 0 : 3_600_000)).slice(0, 19))],
  ['an id', steady('6f1c2a9e-3b4d-4c5e-8f60-71829a3b4c5d', '6f1c2a9e-3b4d-4c5e-8f60-71829a3b4c5e')],
  ['a fingerprint', steady('SHA1=2D:4A:CD:09:00:06:44', 'SHA1=2D:4A:CD:09:00:07:44')],
  ['a port', steady('127.0.0.1:41025', '127.0.0.1:41026')],
  ['a large process id', steady('pid 4242', 'pid 4243')],
  ['a word beside a token', changed((token, old) => `?code=${token}&role=${old ? 'guest' : 'admin'}`)],
  ['a part of a random path', changed((token, old) => `/tmp/${token}/${old ? 'passed' : 'failed'}.txt`)],
  ['a token that was missing', changed((token, old) => `token=${old ? 'undefined' : token}`)],
  ['a token that was empty', changed((token, old) => `token=${old ? '' : token};`)],
  ['an error in place of a token', changed((token, old) => (old ? 'No such user' : token))],
  ['indentation', changed((token, old) => `id: ${token.slice(old ? 1 : 0)}\n${old ? '' : '  '}debug: true`)],
  ['a steady order', steady('ada\nbob\ncy', 'cy\nbob\nada')],
  ['one of shuffled lines', ['job 1\njob 2\njob 9', 'job 3\njob 1\njob 2', 'job 2\njob 3\njob 1']],
  ['one of a shuffled set beside a pointer', ["{'a', 'b', 'x'} 0x31", "{'c', 'a', 'b'} 0x52", "{'b', 'c', 'a'} 0x73"]],
  [
    'a count after the slowest tests',
    steady(...[2, 3].map((count) => `== slowest durations ==\n0.02s call a\n${count} skipped`)),
  ],
  [
    'a status among lines that come and go',
    ['GET /h 200\nGET /h 500\nend', 'GET /h 200\nend', 'GET /h 200\nGET /h 200\nend'],
  ],
  ['far more of the lines that come and go', [500, 1, 2].map((count) => `${'row\n'.repeat(count)}end`)],
  ['a test of Jest with another name', steady('    ✓ rejects (3 ms)', '    ✓ accepts it (2 ms)')],
  ['a swap of values in a shuffled line', ['a=guest b=admin', 'a=admin b=guest', 'b=guest a=admin']],
  [
    'a swap of values in shuffled objects',
    ['[{n:a,is:no},{n:b,is:yes}]', '[{n:a,is:yes},{n:b,is:no}]', '[{n:b,is:no},{n:a,is:yes}]'],
  ],
  [
    "a page in Playwright's log",
    steady(...['/login', '/admin'].map((page) => `Call log:\n  - navigating to "${page}"\n`)),
  ],
  ['a token that was missing from a path', changed((token, old) => `/reset/${old ? 'undefined' : token}`)],
  ['a word in place of a hash', ['unauthorized', '9f2c41d07be3a5', 'c01d77e2a9b4f3']],
  ['a shorter id', each(3, (run) => `id=${Bun.MD5.hash(`${run}`, 'hex').slice(run ? 8 : 0)}`)],
  ['a lifetime that is off by one now and then', ['maxAge: 60000', 'maxAge: 65000', 'maxAge: 64999']],
  ['a duration in JSON that is longer than its step', [timed(3600, 9), timed(1, 7), timed(1, 8)]],
  ['a duration in JSON where none varies', steady(timed(6, 9), timed(1, 9))],
  ['a timeout in a table', steady('lock_timeout | 500ms', 'lock_timeout | 100ms')],
  ['a timeout with a fraction', steady('timeout = 0.25s', 'timeout = 0.75s')],
  ['an argument in ps', steady(...['12:30', '18:45'].map((at) => `PID TIME CMD\n  1 0:00 cron --at ${at} a`))],
  ['a failure among dots', ['..!..', '.......', '....']],
  ['one of a shuffled set', ["{'a', 'b', 'x'}", "{'c', 'a', 'b'}", "{'b', 'c', 'a'}"]],
  [
    'the size of a disk',
    steady('Filesystem Size Used Avail Use%\nshm 64M 0 64M 0% /', 'Filesystem Size Used Avail Use%\nshm 1G 0 1G 0% /'),
  ],
  ['a length with no body', steady('Content-Length: 5\r\n\r\n', 'Content-Length: 6\r\n\r\n')],
  ['a new line', changed((token, old) => `${token}\n${old ? '' : 'warning: slow 5ms\n'}done`)],
])('%s is a change', (_name, texts) => {
  expect(rule(texts)).toMatchObject({ same: false, flaky: false });
});

const response = (body) =>
  `HTTP/1.1 200 OK\r\nContent-Length: ${body.length}\r\nETag: "${Bun.hash(body)}"\r\n\r\n${body}`;
const table = (value) =>
  ` ${'n'.padStart(value.length / 2).padEnd(value.length)} | by\n${'-'.repeat(value.length + 2)}+---\n ${value} | me`;

test.each([
  ['a token', each(3, (run) => `sid=${TOKENS[run]}; Path=/`), 'varies'],
  ['headers that are steady by luck', steady(response('took 9ms'), response('took 10ms')), 'size,duration'],
  [
    'a packet that is steady by luck',
    each(3, (run) => `{ [${run ? 61 : 60} bytes data]\n${TOKENS[run]}`),
    'size,varies',
  ],
  ['the width of a column', ['0.12345678', '0.123456', '0.654321'].map(table), 'size,varies'],
  ['shuffled lines', ['job 1\njob 2\njob 3', 'job 3\njob 1\njob 2', 'job 2\njob 3\njob 1'], 'order'],
  ['a shuffled set', ["{'a', 'b', 'c'}", "{'c', 'a', 'b'}", "{'b', 'c', 'a'}"], 'order'],
  [
    'a shuffled set beside a pointer',
    ["{'a', 'b'} at 0x7f31", "{'b', 'a'} at 0x7f52", "{'a', 'b'} at 0x7f73"],
    'order,varies',
  ],
  ['a shuffled header', ['Allow: GET, PUT, HEAD', 'Allow: PUT, HEAD, GET', 'Allow: HEAD, GET, PUT'], 'order'],
  [
    'shuffled objects with ids',
    ['[{n:a,id:k1},{n:b,id:k2}]', '[{n:b,id:k3},{n:a,id:k4}]', '[{n:a,id:k5},{n:b,id:k6}]'],
    'order,varies',
  ],
  ['a count of attempts', ['try 1\ntry 2\ntry 3\nup', 'try 1\nup', 'try 1\ntry 2\nup'], 'varies'],
  ['a scribble', ['..+...*..+++++*.+', '.+++++*..+.*....+..+', '...+.*++++*.'], 'varies'],
  ['a worker that is steady by luck', ['[gw1] a\n[gw0] b', '[gw0] a\n[gw0] b', '[gw0] a\n[gw1] b'], 'varies'],
  ['a figure that looks like a status', ['import: 312 | re', 'import: 204 | re', 'import: 301 | re'], 'varies'],
  ['a line that repeats', [1, 3, 2].map((count) => `${'waiting\n'.repeat(count)}up`), 'varies'],
  ['a die that is steady by luck', ['1\n2\n5\n1', '2\n6\n6\n3', '2\n1\n2\n5'], 'varies'],
  ['a lifetime that is off by one', ['maxAge: 59998', 'maxAge: 60000', 'maxAge: 59999'], 'varies'],
  ['an id without its leading zero', ['id=f2c41d07be3a5', 'id=c01d77e2a9b4f3', 'id=71829a3b4c5d6e'], 'varies'],
  ["a test's time in JSON that is steady by luck", [timed(6, 9), timed(1, 7), timed(1, 8)], 'varies'],
  [
    'a hardware address',
    ['35:31:AB:91:36:D0', '93:72:71:75:4B:B0', 'D7:B0:6C:B8:F5:E1', '16:B4:A3:8B:AB:3A'],
    'varies',
  ],
  ['a sum that exceeds its step', ['collect 4.1s', 'collect 3.9s', 'collect 4.4s'], 'varies'],
])('%s is chance', (_name, texts, why) => expect(whys(rule(texts))).toBe(why));

test.each([
  ['HTTP/1.1 200 OK', 'HTTP/1.1 503 OK'],
  ['200', '500'],
  ['GET /a 200', 'GET /a 500'],
  ['Tests  3 passed', 'Tests  2 passed'],
  ['# fail 0', '# fail 1'],
  ['Exit code 0', 'Exit code 3'],
  ['test_a ... ok', 'test_a ... FAIL'],
])('%j that turns into %j between replays is flaky', (one, other) => {
  expect(rule([one, other, one])).toMatchObject({ same: false, flaky: true });
  expect(rule([one, one, other])).toMatchObject({ same: false, flaky: true });
  expect(rule(steady(one, other))).toMatchObject({ same: false, flaky: false });
});

test('with no control, patterns excuse an id, but neither a lifetime nor an old date', () => {
  const guess = (a, b) => whys(rule([a, b], { guess: true }));
  expect(guess('/tmp/tmp.Ab3dEf9hIj 0x7f3a2c1b9d60', '/tmp/tmp.Zz3dEf9hIj 0x7fffff1b9000')).toBe('pattern');
  expect(guess(...each(2, (run) => iso(nowOf(run) + 3_600_000)))).toBe('time');
  expect(guess('expires in 30 seconds', 'expires in 0 seconds')).toBe('change');
  expect(guess('2024-01-01 10:00:00', '2024-01-01 11:00:00')).toBe('change');
  expect(guess(TOKENS[0], TOKENS[1])).toBe('change');
});

test("the user's patterns are ignored, and listed", () => {
  expect(rule(steady('build 1 ok', 'build 2 ok'), { noise: [/build \d/gm] })).toMatchObject({
    same: true,
    ignored: [{ why: 'noise', a: 'build 1', b: 'build 2' }],
  });
});

test('what is shown of a change is the change alone', () => {
  const texts = changed((token, old) => `id ${token}\nrole ${old ? 'guest' : 'admin'}\nend ${token}`);
  expect(rule(texts).shown()).toEqual([texts[0], texts[0].replace('guest', 'admin')]);
});

/** A value of each kind, from a number. As data it is the same in every run, and as chance it is drawn anew. */
const digits = (seed, radix) =>
  BigInt(Bun.hash(String(seed)))
    .toString(radix)
    .padStart(16, '0');
const VALUES = {
  hex: (seed) => digits(seed, 16),
  base64: (seed) => Buffer.from(digits(seed, 16) + digits(seed + 1, 16).slice(0, 4), 'hex').toString('base64'),
  uuid: (seed) => (digits(seed, 16) + digits(-seed, 16)).replace(/(.{8})(.{4}).(...).(...)/, '$1-$2-4$3-8$4-'),
  number: (seed) => digits(seed, 10).slice(-8),
  port: (seed) => `127.0.0.1:${33_000 + (Number(digits(seed, 10).slice(-8)) % 27_000)}`,
  path: (seed) => `/tmp/run-${digits(seed, 36).slice(-8)}/out.log`,
  lifetime: (seed) => `${60 + (Number(digits(seed, 10).slice(-8)) % 90_000)} seconds`,
  date: (seed) => iso(START - 1e9 - Number(digits(seed, 10).slice(-8)) * 1000),
};

const field = fc.record({
  kind: fc.constantFrom(...Object.keys(VALUES)),
  role: fc.constantFrom('data', 'data', 'random', 'now', 'expiry', 'took'),
  frame: fc.constantFrom('N=V', '"N": "V",', 'N V', '| V |', 'N:[V]'),
});
const block = fc.record({
  rows: fc.array(fc.array(field, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 6 }),
  shuffled: fc.boolean(),
});

function generated(blocks, seed, run, planted) {
  let place = 0;
  const write = ({ kind, role, frame }) => {
    const id = seed * 1000 + ++place;
    const draw = id * 10 + run + 1;
    const value = {
      data: () => VALUES[kind](id * 10 + (place === planted && run > 0 ? 9 : 0)),
      random: () => VALUES[kind](draw),
      now: () => iso(nowOf(run) + (draw % 900)),
      expiry: () => iso(nowOf(run) + 3_600_000 * (place === planted && run > 0 ? 2 : 1)),
      took: () => `${Number(digits(draw, 10).slice(-3))}ms`,
    }[role]();
    return frame.replace('N', 'field').replace('V', value);
  };
  return blocks
    .flatMap(({ rows, shuffled }, at) => {
      const lines = rows.map((fields, row) => `row${at}.${row} ${fields.map(write).join(' ')}`);
      const turn = shuffled ? run % lines.length : 0;
      return [`Part ${at}`, ...lines.slice(turn), ...lines.slice(0, turn)];
    })
    .join('\n');
}

test('planted chance is ignored, and one planted change among it is found', async () => {
  let planted = 0;
  const blocks = fc.array(block, { minLength: 1, maxLength: 4 });
  const property = fc.property(blocks, fc.nat(1e6), fc.nat(), (given, seed, choice) => {
    expect(rule(each(5, (run) => generated(given, seed, run)))).toMatchObject({ same: true });
    const fields = given.flatMap(({ rows }) => rows.flat());
    const places = fields.flatMap(({ role }, at) => (role === 'data' || role === 'expiry' ? at + 1 : []));
    if (places.length === 0) return;
    planted++;
    const ruling = rule(each(5, (run) => generated(given, seed, run, places[choice % places.length])));
    expect(ruling).toMatchObject({ same: false, flaky: false });
    const [before, after] = ruling.shown().map((text) => text.split('\n'));
    expect(after.filter((line) => !before.includes(line))).toHaveLength(1);
  });
  await fc.assert(property, { seed: 13, numRuns: Number(process.env.BELLJAR_TEST_CASES ?? 300) });
  expect(planted).toBeGreaterThan(200);
});

test('any text is the same as itself, and ruling on any texts ends', async () => {
  const piece = fc.constantFrom(
    'a',
    '7',
    ' ',
    '\n',
    '\r',
    '-',
    '---',
    '[',
    ')',
    ',',
    ':',
    '5ms',
    '09:00:06',
    '"',
    'é',
    '😀',
    '\ud800',
  );
  const text = fc.array(piece, { maxLength: 25 }).map((pieces) => pieces.join(''));
  const property = fc.property(text, text, text, (a, b, control) => {
    expect(rule([a, a, control]).same).toBe(true);
    const { same, ignored, shown } = rule([a, b, control]);
    // Nothing is let pass in silence, and no change is reported without being shown.
    if (same && a !== b) expect(ignored.length).toBeGreaterThan(0);
    if (!same) expect(shown()[0]).not.toBe(shown()[1]);
  });
  await fc.assert(property, { seed: 13, numRuns: Number(process.env.BELLJAR_TEST_CASES ?? 2000) });
});
