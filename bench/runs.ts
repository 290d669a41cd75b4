// Whole runs on a real engine, beside the baseline: one "compose exec" for each step, and nothing recorded.

import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../src/runtime/docker/engine.ts';
import { executor } from '../src/runtime/docker/streams.ts';
import {
  against,
  BELLJAR,
  IMAGE,
  interleaved,
  measure,
  median,
  memory,
  project,
  type Row,
  task,
  time,
} from './measure.ts';

const STEPS = 100;
const idle = { image: IMAGE, command: ['sleep', 'infinity'], stop_signal: 'SIGKILL', pull_policy: 'never' };
const COMPOSE = { services: { app: idle, agent: idle }, networks: { default: { internal: true } } };
const commands = (count: number): string[] => Array.from({ length: count }, (_, n) => `echo ${n} > f; cat f`);
const script = (count: number): object => ({ turns: commands(count).map((bash) => ({ bash })) });
const workspace = (files: number): Record<string, string> =>
  Object.fromEntries(Array.from({ length: files }, (_, n) => [`tests/${n % 100}/${n}.txt`, `File ${n}\n`]));

const twoServices = (files: number, more = {}): string =>
  project({
    'compose.yml': COMPOSE,
    'helper.yml': { services: { helper: { ...idle, network_mode: 'service:agent' } } },
    'task.md': task(),
    '0.yml': script(0),
    '100.yml': script(STEPS),
    '1000.yml': script(1000),
    ...workspace(files),
    ...more,
  });

async function run(folder: string, steps: number) {
  const measured = await measure([BELLJAR, 'run', 'task.md', '--script', `${steps}.yml`, '--json'], folder);
  const { transcript, steps: taken } = JSON.parse(measured.stdout);
  if (taken !== steps) throw new Error(`The run took ${taken} steps, not ${steps}.`);
  const events = readFileSync(transcript, 'utf8').trim().split('\n');
  const requests = events
    .map((line) => JSON.parse(line))
    .flatMap((event) => (event.type === 'request' ? [Date.parse(event.time)] : []));
  // From one request to the next: the model, the command, the scan and the recording.
  return {
    ...measured,
    bytes: statSync(transcript).size,
    stepMs: ((requests.at(-1) ?? 0) - (requests[0] ?? 0)) / steps,
  };
}

async function baseline(folder: string, steps: number): Promise<{ ms: number; stepMs: number }> {
  const compose = async (...args: string[]): Promise<number> =>
    (await measure(['docker', 'compose', ...args], folder)).ms;
  const up = await compose('up', '-d', ...(steps > 0 ? ['--wait'] : []));
  let executing = 0;
  for (const command of commands(steps))
    executing += await compose('exec', '-T', 'agent', 'bash', '--login', '-c', command);
  return { ms: up + executing + (await compose('down', ...(steps > 0 ? ['-v'] : []))), stepMs: executing / steps };
}

/** What no harness can go below for a step: its command, in a shell that is already there. */
async function bareStep(folder: string): Promise<number> {
  await measure(['docker', 'compose', 'up', '-d'], folder);
  const { docker } = await connect();
  const id = (await measure(['docker', 'compose', 'ps', '-q', 'agent'], folder)).stdout.trim();
  let answered = (): void => {};
  const shell = await executor(docker.getContainer(id)).exec(['bash'], { onOutput: () => answered() });
  const ask = (command: string): Promise<void> =>
    new Promise((resolve) => {
      answered = resolve;
      shell.write(`${command}\n`);
    });
  await ask('echo');
  const began = performance.now();
  for (const command of commands(STEPS)) await ask(command);
  const ms = (performance.now() - began) / STEPS;
  await measure(['docker', 'compose', 'down'], folder);
  return ms;
}

/** The engine's share of a sealed run: a third container in the agent's network, files copied in, and a shell. */
async function bareSandbox(folder: string): Promise<number> {
  const steps = ['up -d', 'cp tests agent:/', 'exec -T agent true', 'down'];
  const line = steps.map((step) => `docker compose -f compose.yml -f helper.yml ${step}`).join(' && ');
  return (await measure(['sh', '-c', line], folder)).ms;
}

export async function* runs(): AsyncGenerator<Row> {
  const [small, large] = [twoServices(10), twoServices(10_000)];
  await run(small, 0);
  const found = await interleaved(async () => {
    const [theirs, ours] = [await baseline(small, STEPS), await run(small, STEPS)];
    const replay = (await measure([BELLJAR, 'replay', 'latest'], small)).ms;
    const [floor, empty] = [(await baseline(small, 0)).ms, (await run(small, 0)).ms];
    const largeStep = (await run(large, STEPS)).stepMs;
    return {
      ours: ours.ms,
      theirs: theirs.ms,
      step: ours.stepMs,
      theirStep: theirs.stepMs,
      largeStep,
      replay,
      floor,
      empty,
      command: await bareStep(small),
      sandbox: await bareSandbox(small),
    };
  });
  const { ours, theirs, step, theirStep, largeStep, replay, floor, empty, command, sandbox } = found;
  yield {
    work: 'whole run, two services, 100 steps',
    measured: against(ours, theirs),
    target: '7 times faster',
    met: ours * 7 <= theirs,
  };
  yield {
    work: 'one more step, small workspace',
    measured: against(step, theirStep),
    target: '25 times faster',
    met: step * 25 <= theirStep,
  };
  yield {
    work: '… its command alone, with no model, scan or record',
    measured: against(command, theirStep),
    target: '',
  };
  yield {
    work: 'one more step, 10,000 files',
    measured: against(largeStep, theirStep),
    target: 'faster',
    met: largeStep < theirStep,
  };
  yield {
    work: 'run with no steps, against `up -d` and `down`',
    measured: against(empty, floor),
    target: '1.3 times as long',
    met: empty <= 1.3 * floor,
  };
  yield {
    work: '… Compose alone, with a third container, a copy and an exec',
    measured: against(sandbox, floor),
    target: '',
  };
  yield {
    work: 'replay of 100 steps, against the run',
    measured: against(replay, ours),
    target: 'no longer',
    met: replay <= ours,
  };

  const [hundred, thousand] = [await run(small, STEPS), await run(small, 1000)];
  const growth = thousand.bytes / hundred.bytes;
  yield {
    work: '1,000 steps against 100',
    measured: `transcript ${growth.toFixed(1)} times larger; ${memory(thousand.mb)}; ${time(thousand.ms)}`,
    target: '11 times; 250 MB',
    met: growth <= 11 && thousand.mb < 250,
  };
}

const TIMING_AGENT = `import http.client, json, os, time
api = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"][7:])
for n in range(200):
    body = json.dumps({"model": "m", "max_tokens": 9, "stream": True, "messages": [{"role": "user", "content": f"Hello {n}"}]})
    began = time.perf_counter()
    api.request("POST", "/v1/messages", body.encode(), {"x-api-key": os.environ["ANTHROPIC_API_KEY"]})
    response = api.getresponse()
    response.read(1)
    print((time.perf_counter() - began) * 1000)
    response.read()
`;

export async function* gateway(): AsyncGenerator<Row> {
  const folder = project({
    'task.md': task({ command: 'python3 agent.py' }),
    'tests/agent.py': TIMING_AGENT,
    '0.yml': script(0),
  });
  await measure([BELLJAR, 'run', 'task.md', '--script', '0.yml'], folder);
  const { log } = JSON.parse((await measure([BELLJAR, 'show', 'latest', '--logs', 'agent', '--json'], folder)).stdout);
  const ms = median(log.split('\n').map(Number));
  yield {
    work: "an external agent's first streamed byte, the scripted model included",
    measured: time(ms),
    target: '5 ms',
    met: ms < 5,
  };
}

export async function* repeats(): AsyncGenerator<Row> {
  const folder = twoServices(100, {
    'compose.yml': { services: { app: { ...idle, image: undefined, build: '.' } } },
    Dockerfile: `FROM ${IMAGE}`,
  });
  const { stdout } = await measure(
    ['sh', '-c', '"$0" run task.md --script 0.yml --repeat 20 --jobs 2 2>&1', BELLJAR],
    folder,
  );
  const builds = stdout.match(/^building /gm)?.length;
  const store = join(folder, '.belljar/runs');
  const stats = readdirSync(store, { recursive: true, encoding: 'utf8' }).flatMap((path) =>
    /[0-9a-f]{64}$/.test(path) ? [{ name: path.slice(-64), ...statSync(join(store, path)) }] : [],
  );
  const copies = new Set(stats.map(({ ino }) => ino)).size / new Set(stats.map(({ name }) => name)).size;
  yield {
    work: '20 repeats',
    measured: `${copies} copy of the workspace; ${builds} build`,
    target: '1 and 1',
    met: copies === 1 && builds === 1,
  };
}
