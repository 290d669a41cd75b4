// What one pod cannot express.

import { replicasOf, type Service, subpathOf } from '../../compose/config.ts';
import { isImageService } from '../../compose/image-mounts.ts';
import { namespaceOwner, networksOf } from '../../compose/networks.ts';
import type { Change, RejectedAttribute } from '../../compose/sealing.ts';
import { partsIn } from '../../compose/subpaths.ts';
import type { Fit, Fitted } from '../sandbox.ts';
import { conditionsOn, healthOf, layOut } from './layout.ts';

/** Carried over to the pod, set by the seal itself, or without any effect on a run. */
const EXPRESSED =
  `annotations attach build cap_add cap_drop command configs cpus depends_on deploy dns dns_opt entrypoint environment
  expose healthcheck image isolation labels links logging mem_limit mem_reservation network_mode networks pids_limit
  platform read_only restart scale security_opt shm_size stdin_open stop_grace_period stop_signal sysctls tmpfs tty user
  volumes volumes_from working_dir`.split(/\s+/);

/** Tuning, which a service can run without. */
const IGNORED =
  `blkio_config cgroup cpu_count cpu_percent cpu_period cpu_quota cpu_rt_period cpu_rt_runtime cpu_shares cpuset
  domainname hostname init ipc mac_address mem_swappiness memswap_limit pre_stop storage_opt ulimits uts`.split(/\s+/);

export const numericUser = ({ user }: Service): (number | undefined)[] | undefined => {
  const parts = String(user ?? '')
    .split(':')
    .map((part) => (part === 'root' ? '0' : part));
  return parts.every((part) => /^\d*$/.test(part)) ? parts.map((part) => (part ? Number(part) : undefined)) : undefined;
};

const USE_DOCKER = 'or run this task on Docker.';

function portClashes({ compose, ports }: Fitted): RejectedAttribute[] {
  const listening = [
    ...ports.map(({ service, target }) => ({ service, port: target, owner: service })),
    ...Object.entries(compose.services).flatMap(([service, { expose = [] }]) =>
      [expose]
        .flat()
        .flatMap((port) =>
          /udp/.test(String(port)) ? [] : [{ service, port: Number.parseInt(String(port), 10), owner: service }],
        ),
    ),
    ...ports.flatMap(({ service, port, target }) =>
      port === target ? [] : [{ service, port, owner: `localhost, for ${service}` }],
    ),
  ];
  return [...Map.groupBy(listening, ({ port }) => port)].flatMap(([port, users]) => {
    const owners = [...new Set(users.map(({ owner }) => owner))];
    const reason = `${owners.join(' and ')} would use port ${port}, and a pod has one loopback`;
    return owners.length > 1
      ? [
          {
            service: users.at(-1)?.service ?? null,
            attribute: 'ports',
            reason,
            wayOut: `Move one to another port, ${USE_DOCKER}`,
          },
        ]
      : [];
  });
}

export function fitInPod(sealed: Fitted): Fit {
  const { compose, agent, unsealed } = sealed;
  const changes: Change[] = [];
  const refusals: RejectedAttribute[] = [];
  const meet = (a: string, b: string): boolean =>
    namespaceOwner(compose, a) === namespaceOwner(compose, b) ||
    networksOf(compose, a).some((network) => networksOf(compose, b).includes(network));
  // A service that only names the image of a mount is refused with that mount.
  const members = layOut(compose).filter(({ service }) => !isImageService(service, compose));
  for (const { service, definition, role } of members) {
    const refuse = (attribute: string, reason: string, wayOut: string): void =>
      void refusals.push({ service, attribute, reason, wayOut: `${wayOut}, ${USE_DOCKER}` });
    const change = (attribute: string, reason: string): void => void changes.push({ service, attribute, reason });
    for (const [attribute, value] of Object.entries(definition)) {
      if (unsealed.includes(`${service}.${attribute}`)) refuse(attribute, "a pod's seal cannot be lifted", 'Remove it');
      else if (!value || EXPRESSED.includes(attribute)) continue;
      else if (IGNORED.includes(attribute)) change(attribute, 'has no effect in a pod');
      else refuse(attribute, 'a container of a pod cannot have it', 'Remove it');
    }
    if (Object.keys(definition.sysctls ?? {}).some((name) => !name.includes('ipv6')))
      change('sysctls', 'has no effect in a pod');
    if (role !== 'sidecar' && (definition.restart ?? 'no') !== 'no')
      change('restart', 'has no effect in a pod, so it must wait for what it needs with depends_on');
    for (const mount of definition.volumes ?? []) {
      if (mount.type === 'image')
        refuse(
          'volumes',
          `a pod cannot have the image mount at ${mount.target}`,
          "Copy those files into the service's image",
        );
      else if (service === agent && subpathOf(mount) && partsIn(compose).some(({ volume }) => volume === mount.source))
        refuse(
          'volumes',
          `the container for the check cannot have the subpath at ${mount.target}`,
          'Mount the whole volume',
        );
    }
    if (!meet(service, agent))
      refuse(
        'networks',
        'it is kept from the agent, and in one pod the agent would reach it',
        "Put it on one of the agent's networks",
      );
    const apart = members
      .map((other) => other.service)
      .filter((other) => other > service && !meet(service, other) && ![service, other].includes(agent));
    if (apart.length > 0) change('networks', `in one pod, it is no longer kept apart from ${apart.join(', ')}`);
    if (replicasOf(definition) !== 1) refuse('scale', 'the replicas would share one port', 'Use one replica');
    if (!numericUser(definition))
      refuse('user', `Kubernetes takes only numbers, not "${definition.user}"`, 'Write it as UID:GID');
    const conditions = conditionsOn(service, compose);
    if (conditions.includes('service_healthy') && !healthOf(definition))
      refuse(
        'healthcheck',
        "others wait for its health, and Kubernetes ignores an image's own check",
        'Write the check in the Compose file',
      );
    if (service === agent && conditions.length > 0)
      refuse('depends_on', 'another service depends on the agent, which starts last', 'Remove that dependency');
  }
  if (sealed.serviceTools?.includes('restart'))
    refusals.push({
      service: null,
      attribute: 'serviceTools',
      reason: 'the task allows "restart", and one container of a pod cannot be restarted',
      wayOut: `Allow only "logs", ${USE_DOCKER}`,
    });
  return { changes, refusals: [...refusals, ...portClashes(sealed)] };
}
