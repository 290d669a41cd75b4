// What a project asks of its host, given by the run instead. The agent's network namespace stands in for the host's:
// the published ports are there.

import { mapStrings } from '../lib/json.ts';
import { awaitedBy, type ComposeConfig, type Service } from './config.ts';
import { namespaceOwner, networksOf } from './networks.ts';
import type { Sealed, Sealing } from './sealing.ts';

export const HOST_NAME = 'host.docker.internal';
const SHARED_MEMORY = 2 ** 30;

/** The engine refuses these, or ignores them, in another container's network namespace. */
const OF_A_NAMESPACE = ['hostname', 'domainname', 'mac_address', 'expose', 'links'];

/** Whether the services look for the published ports at the agent's address, so that its loopback is not enough. */
export function answersAsHost({ compose, agent }: Pick<Sealed, 'compose' | 'agent'>): boolean {
  const { networks = {} } = compose.services[namespaceOwner(compose, agent)] ?? {};
  return Object.values(networks).some((attachment) => attachment?.aliases?.includes(HOST_NAME));
}

/** Whether the agent's container, and the ports in it, must be up before the services. It cannot be if it is a guest itself. */
export function servesAsHost(sealed: Pick<Sealed, 'compose' | 'agent'>): boolean {
  const { compose, agent } = sealed;
  return namespaceOwner(compose, agent) === agent && (answersAsHost(sealed) || hasGuests(compose, agent));
}

function joinEveryNetwork(sealing: Sealing): void {
  const { service, sealed } = sealing;
  const networks = Object.values(sealed.compose.services).flatMap((other) =>
    /^(bridge|default|)$/.test(other.network_mode ?? '') ? Object.keys(other.networks ?? { default: null }) : [],
  );
  delete service.network_mode;
  delete service.ports;
  service.networks = Object.fromEntries(networks.map((name) => [name, null]));
  sealing.change('network_mode', "host becomes the run's own networks, and the published ports are on its localhost");
}

/**
 * Compose starts a namespace's owner first, so the agent's service can no longer wait for this one. The agent itself
 * still does, as it waits until every service is ready. Only the end of a job cannot be waited for in that way.
 */
function joinAgent(sealing: Sealing): void {
  const { service, name, sealed } = sealing;
  const { compose, agent } = sealed;
  const needsThis = (other: string): boolean => other === name || awaitedBy(compose, other).has(name);
  const { depends_on: waits = {} } = compose.services[agent] ?? {};
  const circular = Object.keys(waits).filter(needsThis);
  const endsFirst = circular.some((other) => waits[other]?.condition === 'service_completed_successfully');
  if (endsFirst || namespaceOwner(compose, agent) !== agent) return;
  for (const other of circular) delete waits[other];
  service.network_mode = `service:${agent}`;
  delete service.ports;
  sealing.change('network_mode', "host becomes the agent's network: they share a localhost, with the published ports");
  for (const attribute of OF_A_NAMESPACE) sealing.drop(attribute, "the service is in the agent's network");
}

/** A server that is kept running takes the host's network to be found there. Of any other service, the intent is unknown. */
const isServer = ({ restart }: Service): boolean => restart === 'always' || restart === 'unless-stopped';

export function replaceHostNetwork(sealing: Sealing): void {
  const { service, name, sealed, original } = sealing;
  if (service.network_mode !== 'host' || !sealing.mayRewrite('network_mode')) return;
  if (sealing.isAgent || name === namespaceOwner(original, sealed.agent)) joinEveryNetwork(sealing);
  else if (isServer(service)) joinAgent(sealing);
}

export function replaceHostIpc(sealing: Sealing): void {
  const { service, name, sealed, original } = sealing;
  if (!sealing.mayRewrite('ipc')) return;
  // What "container:${NAME}" gives when the variable is not set.
  if (service.ipc === 'container:') sealing.drop('ipc', 'it names no container');
  if (service.ipc !== 'host') return;
  const isJoined = Object.values(sealed.compose.services).some(({ ipc }) => ipc === `service:${name}`);
  if (isJoined) service.ipc = 'shareable';
  else delete service.ipc;
  const size = Math.max(Number(service.shm_size) || 0, SHARED_MEMORY);
  service.shm_size = String(size);
  const others = Object.keys(original.services).filter(
    (each) => each !== name && original.services[each]?.ipc === 'host',
  );
  const apart = others.length > 0 ? `, which ${others.join(', ')} cannot see` : '';
  sealing.change('ipc', `host becomes ${Math.round(size / 2 ** 20)} MiB of shared memory of its own${apart}`);
}

/** The names that `extra_hosts` gives to the host. */
function gatewayNames({ extra_hosts: hosts = [] }: Service): string[] {
  return [hosts].flat().flatMap((entry) => String(entry).match(/^(.+)[=:]host-gateway$/)?.[1] ?? []);
}

/** A second owner of such a name would take half of its calls. */
function namesInUse({ services }: ComposeConfig): string[] {
  const names = Object.entries(services).flatMap(([name, { container_name = [], networks = {} }]) =>
    [name, `${name}.test`, container_name, ...Object.values(networks).map((each) => each?.aliases ?? [])].flat(),
  );
  return ['localhost', ...names];
}

/** The names by which a service calls the host, and the ports that its variables and commands put behind them. */
function callsOfHost(service: Service = {}, taken: string[]): { names: string[]; ports: number[] } {
  const names = new Set(gatewayNames(service).filter((name) => !taken.includes(name)));
  const ports = new Set<number>();
  const { environment, command, entrypoint, healthcheck } = service;
  mapStrings([environment, command, entrypoint, healthcheck], (text) => {
    for (const [, name = '', port] of text.matchAll(/([\w.-]+)(?::(\d+))?/g)) {
      if (name === HOST_NAME ? taken.includes(name) : !names.has(name)) continue;
      names.add(name);
      if (port) ports.add(Number(port));
    }
    return text;
  });
  return { names: [...names], ports: [...ports] };
}

const hasGuests = (compose: ComposeConfig, owner: string): boolean =>
  Object.keys(compose.services).some((name) => name !== owner && namespaceOwner(compose, name) === owner);

/** Gives the host's names to the agent's address. Runs once the ports have moved there. */
export function replaceHostNames(sealing: Sealing): void {
  const { name, sealed, original } = sealing;
  const { compose } = sealed;
  if (!sealing.mayRewrite('extra_hosts')) return;
  const taken = namesInUse(original);
  for (const each of gatewayNames(original.services[name] ?? {}).filter((each) => taken.includes(each)))
    sealing.change('extra_hosts', `${each} dropped: that name already leads somewhere in the run`);
  const { names, ports } = callsOfHost(original.services[name], taken);
  if (names.length === 0) return;
  const owner = namespaceOwner(compose, sealed.agent);
  const called = names.join(', ');
  const instead = 'Use the name of a service and its own port';
  if (!networksOf(compose, name).some((network) => networksOf(compose, owner).includes(network))) {
    sealing.warn(`cannot reach ${called}, as it shares no network with the agent. ${instead}`);
    return;
  }
  const published = [
    ...sealed.ports.map(({ port }) => port),
    ...(original.services[owner]?.ports ?? []).map(({ target }) => target),
  ];
  // Nothing tells which ports a service opens in the agent's network.
  const isKnown = !hasGuests(compose, owner);
  const dead = isKnown ? ports.filter((port) => !published.includes(port)) : [];
  if (dead.length > 0)
    sealing.warn(
      `calls ${called} at port ${dead.join(', ')}, which no service publishes to the agent. A run cannot reach your machine: run that server as a service`,
    );
  if (isKnown && (published.length === 0 || (dead.length > 0 && dead.length === ports.length))) {
    if (dead.length === 0) sealing.change('extra_hosts', `${called} leads nowhere, as no port is published`);
    return;
  }
  for (const attachment of Object.values(compose.services[owner]?.networks ?? {}))
    if (attachment) attachment.aliases = [...new Set([...(attachment.aliases ?? []), HOST_NAME, ...names])];
  sealing.change('extra_hosts', `${called} leads to the run's published ports, and not to your machine`);
}
