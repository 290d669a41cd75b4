// What the tests check at a small size, at a large one. A wrong result stops the benchmark.

import assert from 'node:assert/strict';
import { cpSync, mkdirSync, readdirSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { inParallel } from '../src/lib/async.ts';
import { canStartEngine, privateEngine, start } from './background.ts';
import { pushedTo } from './carrying.ts';
import { BELLJAR, IMAGE, measure, memory, project, type Row, SIZE, task, time } from './measure.ts';

const RUN = [BELLJAR, 'run', 'task.md', '--script', 's.yml'];
const NEEDS_ENGINE = { measured: 'skipped: it needs root and dockerd', target: '' };
/** Starting and removing a sandbox is heavy work for the engine, and an idle one costs only memory. */
const WORKING_AT_ONCE = 2;

const script = (...commands: string[]): object => ({ turns: commands.map((bash) => ({ bash })) });
const count = (number: number): string => number.toLocaleString('en-US');
const idsIn = (folder: string): string[] => readdirSync(join(folder, '.belljar/runs')).sort();
const jsonLines = (text: string) =>
  text
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export async function* sandboxes(): AsyncGenerator<Row> {
  const size = SIZE ?? 64;
  const work = `${size} sandboxes up at once`;
  if (!canStartEngine) return yield { work, ...NEEDS_ENGINE };
  await using engine = await privateEngine();
  await using stack = new AsyncDisposableStack();
  const folder = project({
    'compose.yml': { services: { app: { image: IMAGE, command: 'python3 -m http.server 80 -d /tmp' } } },
    'task.md': task({ limits: { minutes: 120, commandSeconds: 7200 } }),
    'tests/a': '',
    's.yml': script('until curl -so /dev/null app; do sleep 0.2; done', 'sleep 7000'),
  });
  const began = performance.now();
  // A process for each, since --jobs would start them all at the same moment.
  const runs = await inParallel(Array.from({ length: size }), WORKING_AT_ONCE, async () => {
    const run = stack.use(start(RUN, folder, engine.env));
    await run.until(() => run.output().includes('2  bash'));
    return run;
  });
  const ms = performance.now() - began;

  const ids = idsIn(folder);
  const addresses = await engine.docker(
    'inspect',
    '--format',
    '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}',
    ...ids.map((id) => `belljar-${id}-app-1`),
  );
  assert.equal(new Set(addresses).size, size);
  // All at once, since an address that cannot be reached takes the whole timeout.
  const probe = 'curl -so /dev/null --connect-timeout 4 $to && echo $to';
  const sweep = `for to in ${addresses.join(' ')}; do (${probe}) & done; wait`;
  const reached = await inParallel(ids, WORKING_AT_ONCE, (id) =>
    engine.docker('exec', `belljar-${id}-agent-1`, 'sh', '-c', sweep),
  );
  // Each agent reaches its own app, which is the control, and no other.
  assert.deepEqual(
    reached,
    addresses.map((own) => [own]),
  );
  assert.deepEqual(await inParallel(runs, WORKING_AT_ONCE, (run) => run.stop('SIGINT')), Array(size).fill(130));
  assert.deepEqual(await engine.leftovers(), []);
  yield { work, measured: `up in ${time(ms)}`, target: 'none reaches another; nothing is left', met: true };
}

export async function* kills(): AsyncGenerator<Row> {
  const size = SIZE ?? 50;
  const work = `${size} runs, killed at moments spread over a run`;
  if (!canStartEngine) return yield { work, ...NEEDS_ENGINE };
  await using engine = await privateEngine();
  const folder = project({
    'compose.yml': { services: { agent: { image: IMAGE, volumes: ['/anonymous'] } } },
    'task.md': task({ verify: 'true' }),
    'tests/a': '',
    's.yml': script(...Array.from({ length: 40 }, (_, n) => `echo ${n} > f${n % 5}; sleep 0.01`)),
  });
  const belljar = async (args: string[], statuses = [0]) =>
    jsonLines((await measure([BELLJAR, ...args, '--json'], folder, statuses, engine.env)).stdout);
  const [{ totals }] = await belljar(RUN.slice(1));
  for (let at = 1; at <= size; at++) {
    await using run = start(RUN, folder, engine.env);
    // Each run removes what the one before it left, so the last is killed in a step, to leave something for gc.
    await run.until(() => run.output().includes(at < size ? 'starting the sandbox' : '1  bash'));
    if (at < size) await Bun.sleep((1.2 * totals.ms * (at - 1)) / size);
    await run.stop('SIGKILL');
  }

  const outcomes = (await belljar(['ls'])).map(({ outcome }) => outcome);
  assert.equal(outcomes.length, size + 1);
  assert.deepEqual(new Set(outcomes), new Set(['passed', 'interrupted']));
  assert.deepEqual(
    (await belljar(['integrity', ...idsIn(folder)], [1])).map(({ state }) => state),
    outcomes.map((outcome) => (outcome === 'passed' ? 'intact' : 'cut short')),
  );
  assert.notDeepEqual(await engine.leftovers(), []);
  await belljar(['gc']);
  assert.deepEqual(await engine.leftovers(), []);
  yield {
    work,
    measured: `${outcomes.filter((outcome) => outcome === 'interrupted').length} were cut short`,
    target: 'every transcript opens; `gc` leaves nothing',
    met: true,
  };
}

/** A run of one step, on a workspace that `fill` makes. */
async function oneStep(work: string, command: string, fill = (_workspace: string): void => {}) {
  const folder = project({
    'task.md': task({ limits: { commandSeconds: 900 } }),
    'tests/a': '',
    's.yml': script(command),
  });
  fill(join(folder, 'tests'));
  const { ms, mb } = await measure(RUN, folder);
  const [{ output, files }] = JSON.parse((await measure([BELLJAR, 'show', 'latest', '--json'], folder)).stdout).steps;
  rmSync(folder, { recursive: true });
  return {
    output,
    files,
    row: { work, measured: `${time(ms)}; ${memory(mb)}`, target: 'recorded rightly', met: true },
  };
}

export async function* inputs(): AsyncGenerator<Row> {
  const files = 1000 * (SIZE ?? 100);
  const many = await oneStep(
    `a workspace of ${count(files)} files`,
    'find . -path ./.git -prune -o -type f -print | wc -l; echo >> 0/999',
    (workspace) => {
      for (let at = 0; at < files; at++) {
        if (at % 1000 === 0) mkdirSync(join(workspace, `${at / 1000}`));
        writeFileSync(join(workspace, `${Math.floor(at / 1000)}/${at}`), String(at % 5000));
      }
    },
  );
  assert.deepEqual([many.output, many.files], [`${files + 1}\n`, [{ path: '0/999', change: 'modified' }]]);
  yield many.row;

  // One byte more than a signed 32-bit size holds.
  const bytes = 2 ** 20 * (SIZE ?? 2048);
  const big = await oneStep(`a file of ${count(bytes / 2 ** 20)} MiB`, 'echo >> a; stat -c %s a', (workspace) =>
    truncateSync(join(workspace, 'a'), bytes),
  );
  assert.deepEqual([big.output, big.files], [`${bytes + 1}\n`, [{ path: 'a', change: 'modified' }]]);
  yield big.row;

  const printed = 2 ** 20 * (SIZE ?? 1024);
  const loud = await oneStep(
    `a command that prints ${count(printed / 2 ** 20)} MiB`,
    `echo first; yes €€€€€ | head -c ${printed}; echo last`,
  );
  const [, head, cut, tail] = loud.output.match(/^(first\n.*)\n\[belljar cut (\d+) bytes here\]\n(.*last\n)$/s);
  assert.equal(Buffer.byteLength(head + tail) + Number(cut), printed + 'first\nlast\n'.length);
  assert.doesNotMatch(head + tail, /\uFFFD/);
  yield loud.row;
}

export async function* replays(): AsyncGenerator<Row> {
  const size = SIZE ?? 10;
  const work = `${size} replays of a browser test`;
  const image = 'belljar-browser:1';
  if (!(await measure(['docker', 'images', '-q', image])).stdout)
    return yield { work, measured: `skipped: there is no image ${image}`, target: '' };
  const folder = project({});
  cpSync('examples/login', folder, { recursive: true, filter: (path) => !path.includes('.belljar') });
  const run = await measure([BELLJAR, 'run', 'catalog/login.md', '--script', 'catalog.script.yml', '--json'], folder);
  const replay = [BELLJAR, 'replay', JSON.parse(run.stdout).id, '--json'];
  const began = performance.now();
  for (let done = 0; done < size; done++) assert.equal(JSON.parse((await measure(replay, folder)).stdout).same, true);
  yield { work, measured: `${time((performance.now() - began) / size)} each`, target: 'all the same', met: true };
}

export async function* pods(): AsyncGenerator<Row> {
  // The node has room for 10 pods. With fewer runs than this, none would be left to wait or to resume.
  const size = Math.max(16, SIZE ?? 40);
  const work = `Kubernetes: ${size} runs with room for 10, with 4 pods deleted and the client killed`;
  const cluster = process.env.BELLJAR_TEST_CLUSTER;
  if (!cluster) return yield { work, measured: 'skipped: use --kubernetes', target: '' };
  const folder = project({
    'task.md': task({ verify: 'test -f done' }),
    'tests/a': '',
    's.yml': script('sleep 1; touch done'),
  });
  const { onNode, env } = await pushedTo(cluster, folder);
  const lines = async (...command: string[]): Promise<string[]> =>
    (await measure([...onNode, ...command], folder, [0], env)).stdout.split('\n').filter(Boolean);
  const ours = (...args: string[]) => lines('kubectl', 'get', '-l', 'belljar.run', '-o', 'name', ...args);
  const leftovers = () => ours('pods,secrets,networkpolicies');

  const began = performance.now();
  const flags = ['--runtime', 'kubernetes', '--repeat', `${size}`, '--jobs', '12', '--json'];
  await using first = start([...onNode, ...RUN, ...flags], folder, env);
  await first.until(
    () => /waiting for room: .*Too many pods/.test(first.output()) && first.output().includes('1  bash'),
  );
  const placed = await ours('pods', '--field-selector=spec.nodeName=node');
  await lines('kubectl', 'delete', '--wait=false', ...placed.slice(-4));
  await first.until(() => first.output().includes('deleted or evicted') && first.output().includes('"passed"'));
  await first.stop('SIGKILL');
  assert.notDeepEqual(await leftovers(), []);

  await lines(BELLJAR, 'run', '--resume', '--jobs', '12');
  const ms = performance.now() - began;
  const { groups } = JSON.parse((await measure([BELLJAR, 'diff', 'latest', '--json'], folder, [0, 1])).stdout);
  assert.deepEqual([groups[0].passed, groups[0].runs, groups[0].unfinished], [size, size, 0]);
  assert.deepEqual(await leftovers(), []);
  yield { work, measured: time(ms), target: 'all pass after `--resume`; no pod is left', met: true };
}
