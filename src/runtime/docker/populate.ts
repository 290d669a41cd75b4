import { posix } from 'node:path';
import type Docker from 'dockerode';
import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import { isIdle } from '../../compose/agent.ts';
import { type Service, tmpfsFolders, unescapeDollars } from '../../compose/config.ts';
import { imageFolder } from '../../compose/image-mounts.ts';
import { FILES_VOLUME, WORKSPACE_VOLUME } from '../../compose/mounts.ts';
import { servesAsHost } from '../../compose/run-host.ts';
import { partsIn } from '../../compose/subpaths.ts';
import { allDone } from '../../lib/async.ts';
import { InputError, SystemError } from '../../lib/errors.ts';
import { type Entry, packed, unpacked } from '../../lib/tar.ts';
import { fileEntry, ROOT, sharedEntries, type User } from '../entries.ts';
import { HELPER_FOLDER, helperFiles } from '../helper.ts';
import { runLabels } from '../labels.ts';
import type { SandboxSpec } from '../sandbox.ts';
import { upload, userOf } from './archive.ts';
import { type Engine, promptly, statusOf } from './engine.ts';
import { imageMounts, mountedFiles, volumePath } from './mounts.ts';
import type { ServiceContainer } from './services.ts';

/** The first engine that mounts a part of a volume. An older one mounts the whole, and does not say so. */
const SUBPATHS_SINCE = 26;

/** Reads an image's files through a container that never starts. */
async function readImage<T>(
  { docker }: Engine,
  spec: SandboxSpec,
  service: string,
  read: (container: Docker.Container) => Promise<T>,
): Promise<T> {
  const container = await promptly(
    docker.createContainer({
      Image: spec.images[service]?.id,
      Entrypoint: ['never-started'],
      Labels: runLabels(spec.id),
      HostConfig: { NetworkMode: 'none' },
    }),
  );
  try {
    return await read(container);
  } finally {
    await promptly(container.remove({ force: true, v: true }));
  }
}

/**
 * To read a container's /etc/passwd, the engine sets up all its mounts, while they are still empty. It would make a
 * folder in the place of a file, and fail on a mount inside a read-only one. Such a service's image is read instead.
 */
function userOfService(
  engine: Engine,
  spec: SandboxSpec,
  { service, container, info }: ServiceContainer,
): Promise<User> {
  const needsContent =
    partsIn(spec.compose).some((part) => part.service === service) ||
    info.Mounts.some(
      ({ Type, Destination }) =>
        Type === 'bind' || info.Mounts.some((outer) => !outer.RW && Destination.startsWith(`${outer.Destination}/`)),
    );
  return needsContent && info.Config.User
    ? readImage(engine, spec, service, (bare) => userOf(bare, info.Config.User))
    : userOf(container, info.Config.User);
}

/** The engine refuses a link that leaves the folder in which it unpacks, so an archive is unpacked at the root. */
async function* movedTo(folder: string, archive: NodeJS.ReadableStream): AsyncGenerator<Entry> {
  for await (const entry of unpacked(archive)) {
    const { name, type, linkname } = entry.header;
    if (type !== 'file') entry.resume();
    const target = type === 'link' ? posix.join(folder, linkname ?? '') : linkname;
    yield {
      header: { ...entry.header, name: posix.join(folder, name), linkname: target, pax: null },
      content: type === 'file' ? entry : undefined,
    };
  }
}

async function copyImages(engine: Engine, spec: SandboxSpec, helper: Docker.Container): Promise<void> {
  for (const [volume, mount] of imageMounts(spec)) {
    const [service, folder] = [mount.source ?? '', unescapeDollars(imageFolder(mount))];
    await readImage(engine, spec, service, async (container) => {
      // With "/." the archive holds the folder's content, and a file is refused.
      const archive = await container.getArchive({ path: `${folder.replace(/\/$/, '')}/.` }).catch((error) => {
        if (statusOf(error) !== 404 && !/not a directory/.test(String(error))) throw error;
        throw new InputError(
          `The image ${spec.images[service]?.name} has no folder ${folder} to mount at ${mount.target}. Name a folder in "subpath".`,
        );
      });
      await upload(helper, packed(movedTo(volumePath(volume).slice(1), archive)));
    });
  }
}

function requireSubpaths({ version }: Engine, { compose }: SandboxSpec): void {
  const [part] = partsIn(compose);
  if (!part || !(Number.parseInt(version, 10) < SUBPATHS_SINCE)) return;
  throw new SystemError(
    `The service "${part.service}" mounts the subpath ${part.subpath} of the volume ${part.volume}, which Docker ${version} cannot do. Upgrade to ${SUBPATHS_SINCE} or later, or give that folder a volume of its own.`,
  );
}

/** Whether a container could notice that it was started before `populate` is done, or must wait for the helper anyway. */
export function needsFilesToStart(spec: SandboxSpec): boolean {
  const needsWorkspace = ([name, service]: [string, Service]): boolean => {
    const { volumes = [], volumes_from } = service;
    if (volumes_from) return true;
    if (name !== spec.agent || !isIdle(service)) return volumes.some(({ source }) => source === WORKSPACE_VOLUME);
    // The engine makes the folder of a mount where there is none yet.
    return [...volumes.map(({ target }) => target), ...tmpfsFolders(service)].some((path) =>
      path.startsWith(`${WORKSPACE}/`),
    );
  };
  return (
    servesAsHost(spec) ||
    spec.copies.length + imageMounts(spec).size + partsIn(spec.compose).length > 0 ||
    Object.entries(spec.compose.services).some(needsWorkspace)
  );
}

/** Copies the helper's script, the workspace and the host's files in. Returns the agent's user. */
export async function populate(
  engine: Engine,
  spec: SandboxSpec,
  helper: Docker.Container,
  services: ServiceContainer[],
): Promise<User> {
  requireSubpaths(engine, spec);
  // A run's volumes start empty, and the engine refuses a subpath that does not exist.
  const parts = partsIn(spec.compose).filter(({ isPrepared }) => !isPrepared);
  const receivers = services.filter(
    ({ service }) => service === spec.agent || [...spec.copies, ...parts].some((each) => each.service === service),
  );
  const users = new Map(
    await allDone(receivers.map(async (each) => [each.service, await userOfService(engine, spec, each)] as const)),
  );
  const user = (service: string): User => users.get(service) ?? ROOT;

  const mounted = mountedFiles(spec);
  const fileOf = ({ files, service, mode }: SandboxSpec['copies'][number], path: string): Entry[] =>
    files.files.map((file) => fileEntry(path.slice(1), file, spec, user(service), mode));

  function* shared(): Generator<Entry> {
    for (const [copy, name] of mounted) yield* fileOf(copy, `${volumePath(FILES_VOLUME)}/${name}`);
    for (const [name, text] of helperFiles().files)
      yield { header: { name: `${HELPER_FOLDER.slice(1)}/${name}` }, content: Buffer.from(text) };
    for (const { service, volume, subpath } of parts) {
      const name = posix.join(volumePath(volume), unescapeDollars(subpath)).slice(1);
      yield { header: { name, type: 'directory', mode: 0o755, ...user(service) } };
    }
    yield* sharedEntries(spec, user, volumePath);
  }
  const singleFiles = (service: string): Entry[] =>
    spec.copies
      .filter((copy) => copy.service === service && !copy.volume && !mounted.has(copy))
      .flatMap((copy) => fileOf(copy, copy.target));

  await upload(helper, packed(shared()));
  await copyImages(engine, spec, helper);
  await allDone(
    receivers.map(async ({ service, container }) => {
      const entries = singleFiles(service);
      if (entries.length > 0) await upload(container, packed(entries));
    }),
  );
  return user(spec.agent);
}
