import type Docker from 'dockerode';
import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import { WORKSPACE_VOLUME } from '../../compose/mounts.ts';
import { allDone } from '../../lib/async.ts';
import { type Entry, packed } from '../../lib/tar.ts';
import { fileEntry, ROOT, sharedEntries, type User } from '../entries.ts';
import { HELPER_FOLDER, helperFiles } from '../helper.ts';
import type { SandboxSpec } from '../sandbox.ts';
import { upload, userOf } from './archive.ts';
import type { ServiceContainer } from './services.ts';

const volumePath = (volume: string): string => (volume === WORKSPACE_VOLUME ? WORKSPACE : `/belljar/volumes/${volume}`);

/** Holds the single files that lie under another mount, where a copy would be shared with the agent or be read-only. */
export const FILES_VOLUME = 'belljar-files';

/** Those files, each with its name in that volume. They are mounted from there. */
export function mountedFiles({ copies, compose }: SandboxSpec): Map<SandboxSpec['copies'][number], string> {
  const isCovered = ({ service, target }: (typeof copies)[number]): boolean => {
    const { volumes = [], volumes_from, tmpfs = [] } = compose.services[service] ?? {};
    const mounts = [
      ...volumes.map((mount) => mount.target),
      ...[tmpfs].flat().map((mount) => String(mount).split(':')[0]),
    ];
    return volumes_from !== undefined || mounts.some((mount) => target.startsWith(`${mount}/`));
  };
  return new Map(copies.filter((copy) => !copy.volume && isCovered(copy)).map((copy, at) => [copy, String(at)]));
}

/** Volumes are filled through the helper, since a service may mount them read-only. */
export function helperMounts(spec: SandboxSpec, prefix: string): Docker.MountSettings[] {
  const volumes = new Set([WORKSPACE_VOLUME, ...spec.copies.flatMap(({ volume }) => volume ?? [])]);
  if (mountedFiles(spec).size > 0) volumes.add(FILES_VOLUME);
  return [...volumes].map((volume) => ({ Type: 'volume', Source: prefix + volume, Target: volumePath(volume) }));
}

/** Copies the helper's script, the workspace and the host's files in, while nothing runs. Returns the agent's user. */
export async function populate(
  spec: SandboxSpec,
  helper: Docker.Container,
  services: ServiceContainer[],
): Promise<User> {
  const receivers = services.filter(
    ({ service }) => service === spec.agent || spec.copies.some((copy) => copy.service === service),
  );
  const users = new Map(
    await allDone(
      receivers.map(
        async ({ service, container, info }) => [service, await userOf(container, info.Config.User)] as const,
      ),
    ),
  );
  const user = (service: string): User => users.get(service) ?? ROOT;

  const mounted = mountedFiles(spec);
  const fileOf = ({ files, service, mode }: SandboxSpec['copies'][number], path: string): Entry[] =>
    files.files.map((file) => fileEntry(path.slice(1), file, spec, user(service), mode));

  function* shared(): Generator<Entry> {
    for (const [copy, name] of mounted) yield* fileOf(copy, `${volumePath(FILES_VOLUME)}/${name}`);
    for (const [name, text] of helperFiles().files)
      yield { header: { name: `${HELPER_FOLDER.slice(1)}/${name}` }, content: Buffer.from(text) };
    yield* sharedEntries(spec, user, volumePath);
  }
  const singleFiles = (service: string): Entry[] =>
    spec.copies
      .filter((copy) => copy.service === service && !copy.volume && !mounted.has(copy))
      .flatMap((copy) => fileOf(copy, copy.target));

  await upload(helper, packed(shared()));
  await allDone(
    receivers.map(async ({ service, container }) => {
      const entries = singleFiles(service);
      if (entries.length > 0) await upload(container, packed(entries));
    }),
  );
  return user(spec.agent);
}
