import { GATEWAY_PORT } from '../../sandbox/helper/protocol.ts';
import type { ComposeConfig } from './config.ts';
import type { Sealing } from './sealing.ts';

/** `internal` alone leaves the host reachable at the bridge's address. The runtime closes that. */
const PRIVATE_NETWORK = { internal: true, enable_ipv6: false };
const IPV6_OFF = { 'net.ipv6.conf.all.disable_ipv6': '1', 'net.ipv6.conf.default.disable_ipv6': '1' };
/** Names of services are answered by the engine. Any other goes to the container's own loopback, and fails fast. */
const NO_OUTSIDE_DNS = { dns: ['127.0.0.1'], dns_opt: ['timeout:1', 'attempts:1'] };

/** The service in whose network namespace `name` lives. */
export function namespaceOwner(config: ComposeConfig, name: string): string {
  const seen = new Set<string>();
  let owner = name;
  for (
    let next: string | undefined = name;
    next && !seen.has(next);
    next = config.services[owner]?.network_mode?.match(/^service:(.+)/)?.[1]
  ) {
    seen.add(next);
    owner = next;
  }
  return owner;
}

export const networksOf = (config: ComposeConfig, name: string): string[] =>
  Object.keys(config.services[namespaceOwner(config, name)]?.networks ?? {});

function attach(sealing: Sealing): void {
  const { service, name, sealed } = sealing;
  // `NAME.test`, because browsers force some bare names, such as `app` and `dev`, to HTTPS.
  const guests = Object.keys(sealed.compose.services).filter((other) => namespaceOwner(sealed.compose, other) === name);
  const names = [
    ...guests.map((guest) => `${guest}.test`),
    ...guests.flatMap((guest) => sealing.original.services[guest]?.container_name ?? []),
  ];
  const attachments = Object.entries(service.networks ?? {});
  service.networks = {};
  for (const [network, attachment] of attachments.length > 0 ? attachments : [['default', null] as const]) {
    const { aliases = [], priority, interface_name, ...rest } = attachment ?? {};
    const dropped = Object.keys(rest).join(', ');
    if (dropped) sealing.change('networks', `${dropped} dropped on ${network}: each run has addresses of its own`);
    service.networks[network] = { aliases: [...new Set([...aliases, ...names])], priority, interface_name };
    sealed.compose.networks = { ...sealed.compose.networks, [network]: { ...PRIVATE_NETWORK } };
  }
}

export function sealNetworking(sealing: Sealing): void {
  const { service } = sealing;
  if (service.network_mode === 'bridge' || service.network_mode === 'default') {
    sealing.drop('network_mode', "the service joins the run's default network");
  }
  if (String(service.dns) !== String(NO_OUTSIDE_DNS.dns)) sealing.drop('dns', 'only the names of services resolve');
  delete service.dns;
  delete service.dns_opt;
  for (const sysctl of Object.keys(service.sysctls ?? {})) {
    if (!/^net[./]ipv6/.test(sysctl) || (sysctl in IPV6_OFF && service.sysctls?.[sysctl] === '1')) continue;
    delete service.sysctls?.[sysctl];
    sealing.change('sysctls', `${sysctl} dropped: IPv6 stays off`);
  }
  if (service.network_mode === undefined) attach(sealing);
  if (service.network_mode === undefined || service.network_mode === 'none') {
    Object.assign(service, structuredClone(NO_OUTSIDE_DNS), { sysctls: { ...service.sysctls, ...IPV6_OFF } });
  }
  if (service.container_name) sealing.change('container_name', `${service.container_name} becomes a network alias`);
  delete service.container_name;
}

/** Moves published ports to the agent's loopback. Runs once every service has its networks. */
export function sealPorts(sealing: Sealing): void {
  const { service, name, sealed } = sealing;
  const agent = namespaceOwner(sealed.compose, sealed.agent);
  const agentNetworks = sealed.compose.services[agent]?.networks ?? {};
  for (const { target, published, protocol = 'tcp' } of service.ports ?? []) {
    const port = Number.parseInt(String(published), 10) || target;
    const taken = sealed.ports.find((other) => other.port === port);
    const say = (what: string): void => sealing.change('ports', `${port}/${protocol} ${what}`);
    if (name === agent && port === target) say("is already on the agent's localhost, and is not opened on the host");
    else if (name !== agent && !Object.keys(service.networks ?? {}).some((network) => network in agentNetworks)) {
      say(`is not opened: ${name} shares no network with the agent`);
    } else if (protocol !== 'tcp') say(`is not forwarded, as only TCP is: use ${name}:${target}`);
    else if (port === GATEWAY_PORT || (taken && (taken.service !== name || taken.target !== target))) {
      say(`is taken on the agent's localhost: use ${name}:${target}`);
    } else if (!taken) {
      sealed.ports.push({ port, service: name, target });
      say(`moves from the host to the agent's localhost:${port}`);
    }
  }
  delete service.ports;
}
