// Whole runs on a real engine, beside the baseline: one "compose exec" for each step, and nothing recorded.

import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import {
  against,
  atMost,
  BELLJAR,
  IMAGE,
  interleaved,
  measure,
  median,
  project,
  type Row,
  task,
  time,
} from './measure.ts';
import { commands, IDLE, run, STEPS, scriptOf, twoServices } from './work.ts';

async function baseline(folder: string, steps: number): Promise<number> {
  const compose = async (...args: string[]): Promise<number> =>
    (await measure(['docker', 'compose', ...args], folder)).ms;
  const up = await compose('up', '-d', ...(steps > 0 ? ['--wait'] : []));
  let executing = 0;
  for (const command of commands(steps))
    executing += await compose('exec', '-T', 'agent', 'bash', '--login', '-c', command);
  return up + executing + (await compose('down', ...(steps > 0 ? ['-v'] : [])));
}

/** The engine's share of a sealed run: a third container in the agent's network, files copied in, and a shell. */
async function bareSandbox(folder: string): Promise<number> {
  const steps = ['up -d', 'cp tests agent:/', 'exec -T agent true', 'down'];
  const line = steps.map((step) => `docker compose -f compose.yml -f helper.yml ${step}`).join(' && ');
  return (await measure(['sh', '-c', line], folder)).ms;
}

export async function* runs(): AsyncGenerator<Row> {
  const folder = twoServices(10, {
    'helper.yml': { services: { helper: { ...IDLE, network_mode: 'service:agent' } } },
  });
  await run(folder, 0);
  const found = await interleaved(async () => {
    const [theirs, ours] = [await baseline(folder, STEPS), (await run(folder, STEPS)).ms];
    const replay = (await measure([BELLJAR, 'replay', 'latest'], folder)).ms;
    const [floor, { ms: empty, msUntil }] = [await baseline(folder, 0), await run(folder, 0)];
    const parts = {
      plan: msUntil('run'),
      containers: msUntil('sandbox') - msUntil('run'),
      ready: msUntil('end') - msUntil('sandbox'),
      removal: empty - msUntil('end'),
    };
    return { theirs, ours, replay, floor, empty, ...parts, sandbox: await bareSandbox(folder) };
  });
  const { theirs, ours, replay, floor, empty, sandbox } = found;
  yield { work: 'whole run of 100 steps, against the baseline', measured: against(ours, theirs), target: '' };
  yield atMost(1, 'run with no steps, against `up -d` and `down`', empty, floor);
  yield {
    work: '… its parts',
    measured: `the plan ${time(found.plan)}; the services' start ${time(found.containers)}; the helper, the shell and git ${time(found.ready)}; the removal ${time(found.removal)}`,
    target: '',
  };
  yield {
    work: '… Compose alone, with a third container, a copy and an exec',
    measured: against(sandbox, floor),
    target: '',
  };
  yield atMost(1, 'replay of 100 steps, against the run', replay, ours);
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
    '0.yml': scriptOf([]),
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
    'compose.yml': { services: { app: { ...IDLE, image: undefined, build: '.' } } },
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
