import type Docker from 'dockerode';
import { HARMLESS_CAPABILITY, HARMLESS_SECURITY_OPTION } from '../../compose/attributes.ts';
import { NO_HOST_ADDRESS } from './networks.ts';

export interface Created {
  /** The start of every name that belongs to the run. */
  prefix: string;
  /** The folder of the run's own volume from which single files are mounted. */
  files?: string;
  networks: Docker.NetworkInspectInfo[];
  containers: { service: string; info: Docker.ContainerInspectInfo }[];
}

/** For each Compose attribute, whether a container really has the opening that it would make. */
function openings(
  { HostConfig: host, Mounts, NetworkSettings }: Docker.ContainerInspectInfo,
  created: Created,
): Record<string, boolean> {
  const sharesWithin = (mode = ''): boolean => created.containers.some(({ info }) => mode === `container:${info.Id}`);
  const isShared = (mode = ''): boolean => mode === 'host' || (mode.startsWith('container:') && !sharesWithin(mode));
  const isOurs = (network = ''): boolean => created.networks.some(({ Name, Id }) => network === Name || network === Id);
  const hasNetworks = host.NetworkMode !== 'none' && !sharesWithin(host.NetworkMode);
  const isPrivate = ({ Type, Source, Name = '' }: (typeof Mounts)[number]): boolean =>
    (created.files !== undefined && Source.replace(/\/\d+$/, '') === created.files) ||
    Type === 'tmpfs' ||
    (Type === 'volume' && (Name.startsWith(created.prefix) || /^[0-9a-f]{64}$/.test(Name)));
  const added: string[] = host.CapAdd ?? [];
  const dropped: string[] = host.CapDrop ?? [];
  return {
    privileged: Boolean(host.Privileged),
    network_mode: hasNetworks && ![host.NetworkMode, ...Object.keys(NetworkSettings.Networks)].every(isOurs),
    dns: hasNetworks && String(host.Dns) !== '127.0.0.1',
    ports: Object.keys(host.PortBindings ?? {}).length > 0,
    pid: isShared(host.PidMode),
    ipc: isShared(host.IpcMode),
    uts: isShared(host.UTSMode),
    userns_mode: isShared(host.UsernsMode),
    devices: Boolean(host.Devices?.length || host.DeviceRequests?.length || host.DeviceCgroupRules?.length),
    cap_add:
      !added.every((name) => HARMLESS_CAPABILITY.test(name)) ||
      !dropped.some((name) => /^(CAP_)?(NET_RAW|ALL)$/.test(name)),
    security_opt: !(host.SecurityOpt ?? []).every((option: string) => HARMLESS_SECURITY_OPTION.test(option)),
    volumes: !Mounts.every(isPrivate),
  };
}

/** The openings that come with a lifted refusal, besides its own. */
const ALSO_OPENS: Record<string, string[]> = {
  network_mode: ['dns'],
  privileged: ['security_opt'],
  pid: ['security_opt'],
  ipc: ['security_opt'],
  gpus: ['devices'],
  deploy: ['devices'],
  device_cgroup_rules: ['devices'],
  volumes_from: ['volumes'],
};

/** What is wrong with the sandbox that the engine really created. This sends no packet. */
export function breaches(created: Created, unsealed: string[]): string[] {
  const networks = created.networks
    .filter(({ Internal, EnableIPv6, Options }) => !Internal || EnableIPv6 || Options?.[NO_HOST_ADDRESS] !== 'true')
    .map(({ Name }) => `the network ${Name} is not closed`);
  const containers = created.containers.flatMap(({ service, info }) => {
    const lifted = unsealed.flatMap((flag) => (flag.startsWith(`${service}.`) ? [flag.slice(service.length + 1)] : []));
    const accepted = lifted.flatMap((attribute) => [attribute, ...(ALSO_OPENS[attribute] ?? [])]);
    // A mount of the host travels with volumes_from.
    if (info.HostConfig.VolumesFrom?.length && unsealed.some((flag) => flag.endsWith('.volumes')))
      accepted.push('volumes');
    const open = Object.entries(openings(info, created)).filter(
      ([attribute, isOpen]) => isOpen && !accepted.includes(attribute),
    );
    return open.map(([attribute]) => `${service} is open through "${attribute}"`);
  });
  return [...networks, ...containers];
}

/** The facts behind `breaches`, for the transcript. */
export function describe({ prefix, networks, containers }: Created): Record<string, unknown> {
  const short = (name = ''): string => name.replace(prefix, '');
  return {
    networks: networks.map(({ Name, Internal, EnableIPv6, Options }) => ({
      name: short(Name),
      internal: Internal,
      ipv6: EnableIPv6,
      hostAddress: Options?.[NO_HOST_ADDRESS] !== 'true',
    })),
    containers: containers.map(({ service, info: { HostConfig, Mounts, NetworkSettings } }) => ({
      service,
      networks: Object.keys(NetworkSettings.Networks).map(short),
      mounts: Mounts.map(({ Type, Destination, RW }) => ({ type: Type, target: Destination, writable: RW })),
      privileged: HostConfig.Privileged,
      capabilities: { added: HostConfig.CapAdd ?? [], dropped: HostConfig.CapDrop ?? [] },
    })),
  };
}
