// The same work in Inspect AI and in Harbor, as they come from PyPI, on the same engine.

import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { BELLJAR, IMAGE, interleaved, measure, ROUNDS, type Row, SCRATCH, task, time } from './measure.ts';
import { IDLE, NETWORKS, STEPS, twoServices } from './work.ts';

const PROGRAMS = resolve('.cache/peers/bin');
const { PEERS_DOCKER_HOST: DOCKER_HOST, PEERS_DOCKER_CONFIG: DOCKER_CONFIG } = process.env;
/** No telemetry, and the engine that scripts/bench started where the usual one is too old for a peer. */
const VARIABLES = {
  HARBOR_TELEMETRY: 'off',
  LITELLM_LOCAL_MODEL_COST_MAP: 'True',
  DO_NOT_TRACK: '1',
  ...(DOCKER_HOST && { DOCKER_HOST, DOCKER_CONFIG }),
};

interface Work {
  name: string;
  steps: number;
  tasks: number;
  rounds: number;
  /** How many times faster than the faster peer. */
  target?: number;
}

const JOBS = '4';
const WORKS: Work[] = [
  { name: 'whole run, two services, 100 steps', steps: STEPS, tasks: 1, rounds: ROUNDS, target: 10 },
  { name: 'the same with no steps', steps: 0, tasks: 1, rounds: ROUNDS },
  { name: '20 tasks of 10 steps, four at a time', steps: 10, tasks: 20, rounds: Math.min(ROUNDS, 3) },
];

function projectFor({ steps, tasks }: Work): string {
  const each = Array.from({ length: tasks }, (_, n) => [
    [`tasks/${n}.md`, task({ workspace: '../tests', compose: '../compose.yml' })],
    [`harbor/${n}/task.toml`, `[environment]\ndocker_image = "${IMAGE}"\n`],
    [`harbor/${n}/instruction.md`, `${steps}.yml`],
    [`harbor/${n}/environment/docker-compose.yaml`, { services: { app: IDLE, main: IDLE }, networks: NETWORKS }],
    [`harbor/${n}/tests/test.sh`, 'true'],
  ]);
  const local = { ...IDLE, 'x-local': true };
  return twoServices(10, {
    ...Object.fromEntries(each.flat()),
    'inspect.yml': { services: { app: local, default: local }, networks: NETWORKS },
    'inspect_task.py': readFileSync('bench/peers/inspect_task.py', 'utf8'),
    'harbor_agent.py': readFileSync('bench/peers/harbor_agent.py', 'utf8'),
  });
}

/** Both peers exit with 0 when a task breaks, so each task that took all its steps writes a line. */
async function peer(program: string, args: string, folder: string, home: string, { tasks }: Work): Promise<number> {
  writeFileSync(join(folder, 'done.log'), '');
  const env = { ...VARIABLES, PYTHONPATH: folder, XDG_DATA_HOME: home, XDG_CACHE_HOME: home };
  const { ms, stdout } = await measure([join(PROGRAMS, program), ...args.split(' ')], folder, [0], env);
  if (readFileSync(join(folder, 'done.log'), 'utf8') !== 'done\n'.repeat(tasks))
    throw new Error(`${program} did not finish its ${tasks} tasks:\n${stdout.slice(-3000)}`);
  return ms;
}

async function ours(folder: string, { steps, tasks }: Work): Promise<number> {
  const args = `run tasks --script ${steps}.yml --jobs ${JOBS} --json`.split(' ');
  const { ms, stdout } = await measure([BELLJAR, ...args], folder, [0], VARIABLES);
  const lines = stdout.trim().split('\n');
  if (lines.filter((line) => JSON.parse(line).steps === steps).length !== tasks)
    throw new Error(`belljar did not finish its ${tasks} tasks.`);
  return ms;
}

const printed = async (...command: string[]): Promise<string> =>
  (await measure(command, SCRATCH, [0], VARIABLES)).stdout.trim();

async function versions(): Promise<string> {
  return [
    `Inspect AI ${await printed(join(PROGRAMS, 'inspect'), '--version')}`,
    `Harbor ${await printed(join(PROGRAMS, 'harbor'), '--version')}`,
    `Docker ${await printed('docker', 'version', '--format', '{{.Server.Version}}')}`,
    `Compose ${await printed('docker', 'compose', 'version', '--short')}`,
  ].join(', ');
}

export async function* peers(): AsyncGenerator<Row> {
  const home = mkdtempSync(join(SCRATCH, 'home'));
  for (const work of WORKS) {
    const { name, steps, tasks, rounds, target } = work;
    const folder = projectFor(work);
    // The first run on an engine makes the helper's image.
    await ours(folder, work);
    const ofInspect = `eval inspect_task.py -T steps=${steps} -T tasks=${tasks} --max-samples ${JOBS} --max-sandboxes ${JOBS} --display plain`;
    const ofHarbor = `run --path harbor --agent harbor_agent:Steps --n-concurrent ${JOBS} --disable-verification --quiet --yes`;
    const { belljar, inspect, harbor } = await interleaved(
      async () => ({
        belljar: await ours(folder, work),
        inspect: await peer('inspect', ofInspect, folder, home, work),
        harbor: await peer('harbor', ofHarbor, folder, home, work),
      }),
      rounds,
    );
    const times = Math.min(inspect, harbor) / belljar;
    yield {
      work: name,
      measured: `${time(belljar)} against ${time(inspect)} in Inspect AI and ${time(harbor)} in Harbor: ${times.toFixed(1)} times faster`,
      target: target ? `${target} times faster` : '',
      met: target ? times >= target : undefined,
    };
  }
  yield { work: '… the versions in these three rows', measured: await versions(), target: '' };
}
