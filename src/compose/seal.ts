import { basename, dirname } from 'node:path';
import { WORKSPACE } from '../../sandbox/helper/protocol.ts';
import { sealAttributes } from './attributes.ts';
import { sealBuild } from './build.ts';
import { type ComposeConfig, escapeDollars, replicasOf, type Service } from './config.ts';
import { sealMounts } from './mounts.ts';
import { sealNetworking, sealPorts } from './networks.ts';
import { type Sealed, Sealing, type SealOptions } from './sealing.ts';

export const DEFAULT_AGENT_SERVICE = 'agent';
export const DEFAULT_AGENT_IMAGE = 'belljar-agent:1';
export const BROWSER_IMAGE = 'belljar-browser:1';

const TOP_LEVEL = ['name', 'version', 'services', 'networks', 'volumes', 'secrets', 'configs', 'models'];
const DEFAULT_MEMORY = 4 * 2 ** 30;
const DEFAULT_PROCESSES = 4096;

/** As process 1, a shell with no traps cannot be killed from inside, and `wait` reaps every orphan. */
const IDLE = ['sh', '-c', 'while :; do sleep 3600 & wait; done'];

/** The agent's service as the file has it, or a new one on every network. */
function agentService(config: ComposeConfig, { agent, image, dockerfile, browser }: SealOptions): Service {
  const networks = Object.values(config.services).flatMap((service) => Object.keys(service.networks ?? {}));
  const usesDefault = Object.values(config.services).some(({ network_mode }) =>
    /^(bridge|default)$/.test(network_mode ?? ''),
  );
  const joined = [...networks, ...(usesDefault ? ['default'] : [])];
  const own = config.services[agent] ?? {
    image: browser ? BROWSER_IMAGE : DEFAULT_AGENT_IMAGE,
    networks: Object.fromEntries(joined.map((name) => [name, null])),
  };
  if (image) return { ...own, image, build: undefined };
  if (!dockerfile) return own;
  return {
    ...own,
    image: undefined,
    build: { context: escapeDollars(dirname(dockerfile)), dockerfile: basename(dockerfile) },
  };
}

/** The agent's container only waits for commands, and has no capability: `protect` relies on that. */
function confineAgent(sealing: Sealing): void {
  const { service } = sealing;
  if (String(service.entrypoint) !== String(IDLE)) sealing.drop('entrypoint', 'the container waits for the agent');
  if (String(service.command ?? '') !== '')
    sealing.drop('command', 'name an external agent with "command" in the task');
  sealing.drop('cap_add', 'the agent has no capabilities');
  for (const attribute of ['pid', 'ipc']) sealing.drop(attribute, 'the agent sees only its own processes');
  for (const attribute of ['post_start', 'pre_stop']) sealing.drop(attribute, 'the container waits for the agent');
  if (replicasOf(service) !== 1) sealing.change('scale', 'a run has one agent');
  delete service.scale;
  delete service.deploy?.replicas;
  Object.assign(service, {
    entrypoint: IDLE,
    command: [],
    init: false,
    restart: 'no',
    working_dir: WORKSPACE,
    healthcheck: { disable: true },
    cap_drop: ['ALL'],
    security_opt: ['no-new-privileges:true'],
  });
}

function confine(sealing: Sealing): void {
  const { service } = sealing;
  if (sealing.isAgent) confineAgent(sealing);
  // NET_RAW would let a container forge packets for the bridge.
  else if (!service.cap_add?.some((name) => /NET_RAW|^ALL$/i.test(name)))
    service.cap_drop = [...new Set([...(service.cap_drop ?? []), 'NET_RAW'])];
  service.logging = { driver: 'json-file', options: { 'max-size': '10m', 'max-file': '2' } };

  // Compose demands that a limit is the same in both places where it can be written.
  const { limits, reservations } = service.deploy?.resources ?? {};
  const positive = (...values: unknown[]): number | undefined => values.map(Number).find((value) => value > 0);
  const reserved = positive(service.mem_reservation, reservations?.memory) ?? 0;
  service.mem_limit = String(positive(service.mem_limit, limits?.memory) ?? Math.max(DEFAULT_MEMORY, reserved));
  service.pids_limit = positive(service.pids_limit, limits?.pids) ?? DEFAULT_PROCESSES;
  if (limits) Object.assign(limits, { memory: service.mem_limit, pids: service.pids_limit });
}

/**
 * Rewrites a resolved Compose configuration so that nothing in it can reach or change the world outside the run,
 * and refuses what cannot be rewritten. Sealing a sealed configuration changes nothing.
 */
export function seal(original: ComposeConfig, options: SealOptions): Sealed {
  const services: ComposeConfig['services'] = JSON.parse(
    JSON.stringify({ ...original.services, [options.agent]: agentService(original, options) }),
  );
  const sealed: Sealed = {
    compose: { services },
    agent: options.agent,
    ports: [],
    copies: [],
    unsealed: [],
    changes: [],
    refusals: [],
  };

  for (const attribute of Object.keys(original).filter((key) => !TOP_LEVEL.includes(key) && !key.startsWith('x-'))) {
    sealed.refusals.push({ service: null, attribute, reason: 'belljar does not know this key', wayOut: 'Remove it.' });
  }
  const sealings = Object.entries(services).map(
    ([name, service]) => new Sealing(name, service, original, sealed, options),
  );
  if (!original.services[options.agent])
    sealings.at(-1)?.change('image', 'the service is added for the agent, on every network');
  for (const step of [sealAttributes, sealNetworking, sealPorts, sealMounts, sealBuild, confine])
    sealings.forEach(step);
  for (const network of Object.keys(sealed.compose.networks ?? {})) {
    sealed.changes.push({
      service: null,
      attribute: 'networks',
      reason: `${network} becomes internal, and private to the run`,
    });
  }
  // Through JSON, which leaves out what the steps set to undefined.
  return JSON.parse(JSON.stringify(sealed));
}
