// Mounts of a part of a named volume.

import { posix } from 'node:path';
import { sha256 } from '../lib/hash.ts';
import { awaitedBy, type ComposeConfig, type Mount, subpathOf } from './config.ts';

const folderOf = (mount: Mount): string => `/${subpathOf(mount) ?? ''}/`.replace('//', '/');
const isAround = (outer: Mount, inner: Mount): boolean =>
  folderOf(outer) !== folderOf(inner) && folderOf(inner).startsWith(folderOf(outer));

function mountsOf({ services }: ComposeConfig, volume: string | undefined): { service: string; mount: Mount }[] {
  return Object.entries(services).flatMap(([service, { volumes = [] }]) =>
    volumes.filter(({ type, source }) => type === 'volume' && source === volume).map((mount) => ({ service, mount })),
  );
}

export const leavesVolume = (subpath: string): boolean => posix.isAbsolute(subpath) || subpath.split('/')[0] === '..';

/** A part that overlaps no other mount of its volume can be a volume of its own, which needs no recent engine. */
export function asOwnVolume(mount: Mount, config: ComposeConfig): Mount | undefined {
  if (mountsOf(config, mount.source).some((other) => isAround(other.mount, mount) || isAround(mount, other.mount)))
    return undefined;
  const source = `belljar-part-${sha256(`${mount.source} ${folderOf(mount)}`).slice(0, 8)}`;
  return { ...mount, source, volume: { ...mount.volume, subpath: undefined } };
}

export interface Part {
  service: string;
  volume: string;
  subpath: string;
  /** A service that this one waits for can write there, and may want to create it, perhaps as a file. */
  isPrepared: boolean;
}

export function partsIn(config: ComposeConfig): Part[] {
  return Object.entries(config.services).flatMap(([service, { volumes = [] }]) =>
    volumes.flatMap((mount) => {
      const [volume, subpath] = [mount.source, subpathOf(mount)];
      if (mount.type !== 'volume' || !volume || !subpath) return [];
      const awaited = awaitedBy(config, service);
      const isPrepared = mountsOf(config, volume).some(
        (other) => awaited.has(other.service) && !other.mount.read_only && isAround(other.mount, mount),
      );
      return [{ service, volume, subpath, isPrepared }];
    }),
  );
}
