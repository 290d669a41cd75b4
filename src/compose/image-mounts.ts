// Mounts of type "image". Each names a service whose image it is, so that the image is pulled, recorded and bundled
// like any other. The runtime copies its files into a volume, which every engine can mount.

import { posix } from 'node:path';
import { sha256 } from '../lib/hash.ts';
import { type ComposeConfig, type Mount, type Service, subpathOf } from './config.ts';
import type { Sealing } from './sealing.ts';

/** Whether the seal took this mount over. One that `--unseal` let through still names an image. */
export const isCopiedImage = ({ type, source = '' }: Mount, { services }: ComposeConfig): boolean =>
  type === 'image' && Object.hasOwn(services, source);

export const imageFolder = (mount: Mount): string => posix.resolve('/', subpathOf(mount) ?? '');

export const imageVolume = (mount: Mount): string =>
  `belljar-image-${sha256(`${mount.source} ${imageFolder(mount)}`).slice(0, 8)}`;

export const isImageService = (name: string, { services }: ComposeConfig): boolean =>
  services[name]?.scale === 0 &&
  Object.values(services).some(({ volumes }) =>
    volumes?.some(({ type, source }) => type === 'image' && source === name),
  );

/** Points image mounts at services, and returns the services that it added for that. They have no containers. */
export function addImageServices(sealing: Sealing): [name: string, service: Service][] {
  const { service, sealed } = sealing;
  if (!sealing.mayRewrite('volumes')) return [];
  return (service.volumes ?? []).flatMap((mount) => {
    if (mount.type !== 'image' || !mount.source) return [];
    const image = mount.source;
    sealing.change('volumes', `the image ${image} at ${mount.target} becomes a read-only copy of its files`);
    if (isCopiedImage(mount, sealed.compose)) return [];
    mount.source = `belljar-image-${sha256(image).slice(0, 8)}`;
    if (isCopiedImage(mount, sealed.compose)) return [];
    const added: Service = { image, platform: service.platform, scale: 0, network_mode: 'none' };
    sealed.compose.services[mount.source] = added;
    return [[mount.source, added]];
  });
}
