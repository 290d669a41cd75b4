import { randomInt } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { messageOf, SystemError } from '../../lib/errors.ts';
import { fromProc } from '../../lib/process-owner.ts';
import { type Engine, promptly } from './engine.ts';

/** Leaves the bridge with no address. Without it, an internal network still reaches the engine's host. */
export const NO_HOST_ADDRESS = 'com.docker.network.bridge.inhibit_ipv4';

/** Podman ignores that option without a word. Its DNS server listens on the bridge's address. */
export const whyNoSeal = ({ product }: Engine): string | undefined =>
  product === 'Podman'
    ? 'Podman cannot seal a sandbox: it gives the host an address on every network, internal ones too, so containers would reach what listens on the host. Use a Docker engine (set DOCKER_HOST), or --runtime kubernetes.'
    : undefined;

const POOLS = ['10.192.0.0/12', '172.28.0.0/14', '192.168.128.0/17'];
const DRAWS_PER_POOL = 200;

type Range = [first: number, size: number];

function rangeOf(cidr: string): Range {
  const [address = '', bits = '32'] = cidr.split('/');
  const size = 2 ** (32 - Number(bits));
  const number = address.split('.').reduce((sum, part) => sum * 256 + Number(part), 0);
  return [number - (number % size), size];
}

const dotted = (address: number): string => [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join('.');

/** A random subnet for this many containers, clear of `taken`. Docker's own pools run out after 30 networks. */
export function chooseSubnet(containers: number, taken: string[]): string {
  const bits = Math.min(28, 32 - Math.ceil(Math.log2(containers + 4)));
  const size = 2 ** (32 - bits);
  const ranges = taken.filter((cidr) => !cidr.includes(':')).map(rangeOf);
  for (const [poolFirst, poolSize] of POOLS.map(rangeOf)) {
    for (let draw = 0; draw < DRAWS_PER_POOL; draw++) {
      const first = poolFirst + randomInt(poolSize / size) * size;
      if (!ranges.some(([start, length]) => first < start + length && start < first + size))
        return `${dotted(first)}/${bits}`;
    }
  }
  throw new SystemError(
    `No subnet is free in ${POOLS.join(', ')}. Remove unused networks ("belljar gc", "docker network prune").`,
  );
}

function hostRoutes(): string[] {
  const own = Object.values(networkInterfaces()).flatMap(
    (addresses) => addresses?.flatMap(({ cidr }) => cidr ?? []) ?? [],
  );
  const table = fromProc(() => readFileSync('/proc/net/route', 'utf8'))
    .split('\n')
    .slice(1);
  const number = (hex = '00000000'): number => Buffer.from(hex, 'hex').readUInt32LE();
  const routes = table
    .map((row) => row.split('\t'))
    .map((row) => `${dotted(number(row[1]))}/${Math.clz32(~number(row[7]))}`);
  // A route wider than a private range is a default route, such as a VPN's two halves.
  return [...own, ...routes].filter((cidr) => Number(cidr.split('/')[1]) >= 8);
}

export async function createNetwork(
  { docker }: Engine,
  Name: string,
  containers: number,
  Labels: Record<string, string>,
): Promise<void> {
  for (let lost = 0; ; lost++) {
    const existing = (await promptly(docker.listNetworks())).flatMap(
      ({ IPAM }) => IPAM?.Config?.flatMap(({ Subnet }) => Subnet ?? []) ?? [],
    );
    const IPAM = { Driver: 'default', Config: [{ Subnet: chooseSubnet(containers, [...existing, ...hostRoutes()]) }] };
    try {
      await promptly(
        docker.createNetwork({
          Name,
          Labels,
          IPAM,
          Driver: 'bridge',
          Internal: true,
          EnableIPv6: false,
          Options: { [NO_HOST_ADDRESS]: 'true' },
        }),
      );
      return;
    } catch (error) {
      // Another run took the same subnet a moment earlier.
      if (lost >= 10 || !/overlaps/i.test(messageOf(error))) throw error;
    }
  }
}
