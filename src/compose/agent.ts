// The agent's service: where it comes from, and what its container may do.

import { basename, dirname } from 'node:path';
import { WORKSPACE } from '../../sandbox/helper/protocol.ts';
import { mapStrings } from '../lib/json.ts';
import { buildSecretsOf } from './build-secrets.ts';
import { type ComposeConfig, escapeDollars, replicasOf, type Service } from './config.ts';
import type { Sealing, SealOptions } from './sealing.ts';

export const DEFAULT_AGENT_SERVICE = 'agent';
export const DEFAULT_AGENT_IMAGE = 'belljar-agent:1';
export const BROWSER_IMAGE = 'belljar-browser:1';

/** As process 1, a shell with no traps cannot be killed from inside, and `wait` reaps every orphan. */
const WAIT = 'while :; do sleep 3600 & wait; done';
export const IDLE = ['sh', '-c', WAIT];

/** Whether a sealed service only waits for commands. */
export const isIdle = (service: Service | undefined): boolean => String(service?.entrypoint) === String(IDLE);

/** Holds the variables that an entrypoint gave its command. Any user can write there, on a read-only image too. */
export const ENTRYPOINT_VARIABLES = '/dev/shm/.belljar-variables';
const IDLE_AFTER_ENTRYPOINT = ['sh', '-c', `(umask 22; cat /proc/self/environ >${ENTRYPOINT_VARIABLES}); ${WAIT}`];
const ENTRYPOINT_SECONDS = 120;
const ENTRYPOINT_IS_DONE = {
  test: [
    'CMD',
    'sh',
    '-c',
    `[ -s ${ENTRYPOINT_VARIABLES} ] || ! echo "The entrypoint has not run its command after ${ENTRYPOINT_SECONDS} seconds. End it with an exec of its arguments, or start it from 'setup'."`,
  ],
  interval: '1s',
  retries: ENTRYPOINT_SECONDS,
};

/** NET_RAW forges packets for the bridge, and MKNOD makes device files. */
export const THREATS = ['NET_RAW', 'MKNOD'];

/** The agent's service as the file has it, or a new one on every network. */
export function agentService(config: ComposeConfig, { agent, image, dockerfile, browser }: SealOptions): Service {
  const networks = Object.values(config.services).flatMap((service) => Object.keys(service.networks ?? {}));
  const usesDefault = Object.values(config.services).some(({ network_mode }) =>
    /^(bridge|default)$/.test(network_mode ?? ''),
  );
  const joined = [...networks, ...(usesDefault ? ['default'] : [])];
  const given = config.services[agent] ?? { networks: Object.fromEntries(joined.map((name) => [name, null])) };
  const own = given.image || given.build ? given : { image: browser ? BROWSER_IMAGE : DEFAULT_AGENT_IMAGE, ...given };
  if (image) return { ...own, image, build: undefined };
  if (!dockerfile) return own;
  return {
    ...own,
    image: undefined,
    build: {
      context: escapeDollars(dirname(dockerfile)),
      dockerfile: basename(dockerfile),
      secrets: buildSecretsOf(config),
    },
  };
}

export function containerOptions(task: {
  ordinary?: boolean;
  protect?: string[];
  entrypoint?: boolean;
  benchmark?: object;
}): Pick<SealOptions, 'keepsEntrypoint' | 'noCapabilities' | 'isWholeContainer'> {
  if (task.benchmark) return { isWholeContainer: true };
  const protects = task.protect?.length ? 'or root could change the files under "protect"' : undefined;
  return { keepsEntrypoint: task.entrypoint, noCapabilities: task.ordinary ? protects : 'as it was recorded' };
}

/** Has the container wait for commands: at once, or after its own entrypoint. */
function makeIdle(sealing: Sealing): void {
  const { service, options } = sealing;
  const command = options.keepsEntrypoint ? IDLE_AFTER_ENTRYPOINT : [];
  if (!['', String(command)].includes(String(service.command ?? '')))
    sealing.drop('command', 'name an external agent with "command" in the task');
  for (const attribute of ['post_start', 'pre_stop'])
    sealing.drop(attribute, 'put its commands in "setup" in the task');
  Object.assign(service, { command, init: false, restart: 'no' });
  if (options.keepsEntrypoint) {
    service.healthcheck = ENTRYPOINT_IS_DONE;
    return;
  }
  if (!isIdle(service)) sealing.drop('entrypoint', 'to keep it, set "entrypoint: true" in the task');
  Object.assign(service, { entrypoint: IDLE, working_dir: WORKSPACE, healthcheck: { disable: true } });
}

/** A benchmark's container keeps its entrypoint, and a command of its own. The usual one would reap no orphan. */
function keepAsDefined({ service }: Sealing): void {
  const isUsual = /^((ba)?sh,-c,)?sleep[ ,]infinity$/.test(String(service.command ?? 'sleep infinity'));
  Object.assign(service, { restart: 'no' }, isUsual && { command: IDLE });
}

export const withoutCapabilities = ({ cap_add: _, ...service }: Service): Service => ({
  ...service,
  cap_drop: ['ALL'],
});

function setCapabilities(sealing: Sealing): void {
  const { service, options } = sealing;
  // Benchmarks use sudo.
  if (!options.isWholeContainer) service.security_opt = ['no-new-privileges:true'];
  if (!options.noCapabilities) {
    service.cap_drop = [...new Set([...(service.cap_drop ?? []), ...THREATS])];
    return;
  }
  sealing.drop('cap_add', 'the agent has no capabilities');
  sealing.change('cap_drop', `the agent has no capabilities, ${options.noCapabilities}`);
  service.cap_drop = ['ALL'];
}

export function confineAgent(sealing: Sealing): void {
  const { service, options } = sealing;
  (options.isWholeContainer ? keepAsDefined : makeIdle)(sealing);
  setCapabilities(sealing);
  for (const attribute of ['pid', 'ipc']) sealing.drop(attribute, 'the agent sees only its own processes');
  if (replicasOf(service) !== 1) sealing.change('scale', 'a run has one agent');
  delete service.scale;
  delete service.deploy?.replicas;
  if (Object.keys(options.env ?? {}).length > 0)
    service.environment = { ...service.environment, ...mapStrings(options.env, escapeDollars) };
}
