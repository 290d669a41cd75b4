import { agentService, confineAgent } from './agent.ts';
import { sealAttributes } from './attributes.ts';
import { sealBuild } from './build.ts';
import type { ComposeConfig, Service } from './config.ts';
import { addImageServices } from './image-mounts.ts';
import { sealMounts } from './mounts.ts';
import { sealNetworking, sealPorts } from './networks.ts';
import { replaceHostIpc, replaceHostNames, replaceHostNetwork } from './run-host.ts';
import { type Sealed, Sealing, type SealOptions } from './sealing.ts';

const TOP_LEVEL = ['name', 'version', 'services', 'networks', 'volumes', 'secrets', 'configs', 'models'];
const DEFAULT_MEMORY = 4 * 2 ** 30;
const DEFAULT_PROCESSES = 4096;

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

/** Each step is done for every service before the next begins. */
const STEPS = [
  replaceHostNetwork,
  replaceHostIpc,
  sealAttributes,
  sealNetworking,
  sealPorts,
  replaceHostNames,
  sealMounts,
  sealBuild,
  confine,
];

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
    warnings: [],
  };

  for (const attribute of Object.keys(original).filter((key) => !TOP_LEVEL.includes(key) && !key.startsWith('x-'))) {
    sealed.refusals.push({ service: null, attribute, reason: 'belljar does not know this key', wayOut: 'Remove it.' });
  }
  const sealingOf = ([name, service]: [string, Service]): Sealing =>
    new Sealing(name, service, original, sealed, options);
  const sealings = Object.entries(services).map(sealingOf);
  if (!original.services[options.agent])
    sealings.at(-1)?.change('image', 'the service is added for the agent, on every network');
  sealings.push(...sealings.flatMap(addImageServices).map(sealingOf));
  for (const step of STEPS) sealings.forEach(step);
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
