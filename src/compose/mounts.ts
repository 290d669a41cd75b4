import { posix } from 'node:path';
import { WORKSPACE } from '../../sandbox/helper/protocol.ts';
import { sha256 } from '../lib/hash.ts';
import { isWithin, portable } from '../lib/paths.ts';
import type { Copy } from '../transcript/events.ts';
import { boundDevice, escapeDollars, type Mount, unescapeDollars } from './config.ts';
import type { Sealing } from './sealing.ts';

export const WORKSPACE_VOLUME = 'belljar-workspace';
const ONLY_THE_WORKSPACE = 'the agent gets nothing of the host but the workspace';

function declareVolume({ sealed }: Sealing, name: string): void {
  sealed.compose.volumes = { ...sealed.compose.volumes, [name]: {} };
}

/** `nocopy`, because a bind mount hides what the image has at that path, and a volume would take it in. */
function filledVolume(sealing: Sealing, source: string, mount: Pick<Mount, 'target' | 'read_only'>): Mount {
  declareVolume(sealing, source);
  return { type: 'volume', source, target: mount.target, read_only: mount.read_only, volume: { nocopy: true } };
}

function copyFile(sealing: Sealing, copy: Omit<Copy, 'service'>): void {
  sealing.sealed.copies.push({ ...copy, service: sealing.name, target: unescapeDollars(copy.target) });
  if (sealing.service.read_only) sealing.drop('read_only', `${copy.target} has to be copied into the container`);
}

function reportOverlap(sealing: Sealing, real: string, shown: string): void {
  const { workspace } = sealing.options;
  if (!workspace || !(isWithin(real, workspace) || isWithin(workspace, real))) return;
  const way = `make ${shown} the workspace, or bind exactly ${portable(sealing.options.host.folder, workspace)}`;
  sealing.change(
    'volumes',
    `${shown} overlaps the workspace, but this service will not see the agent's edits. If it should, ${way}`,
  );
}

/** What takes the place of a mount of the host's `path`: a volume, or nothing when a file is copied in. */
function sealBind(sealing: Sealing, mount: Mount, path: string): Mount[] {
  const { real, kind, relative, outside } = sealing.locate(path);
  const isWorkspace = real === sealing.options.workspace;
  if (sealing.isAgent && (!outside || isWorkspace || /outside the project/.test(outside))) {
    const why = isWorkspace ? `the workspace is copied to ${WORKSPACE}` : ONLY_THE_WORKSPACE;
    sealing.change('volumes', `${outside ? path : relative} dropped: ${why}`);
    return [];
  }
  if (isWorkspace) {
    const part = sealing.options.partialWorkspace ? 'only the paths in "only"' : 'nothing that git ignores';
    sealing.change(
      'volumes',
      `${relative} is the workspace: this service sees the agent's edits and can run its code. The copy holds ${part}`,
    );
    return [filledVolume(sealing, WORKSPACE_VOLUME, mount)];
  }
  if (outside) {
    sealing.refuse('volumes', outside, 'Remove the mount');
    return [{ type: 'bind', source: escapeDollars(real), target: mount.target, read_only: mount.read_only }];
  }

  sealing.change(
    'volumes',
    `${relative} becomes ${kind === 'missing' ? 'an empty folder, as it does not exist' : 'a copy for the run'}`,
  );
  reportOverlap(sealing, real, relative);
  if (kind === 'file') {
    copyFile(sealing, { from: 'path', source: relative, target: mount.target });
    return [];
  }
  const volume = `belljar-copy-${sha256(relative).slice(0, 8)}`;
  const without = (sealing.service.volumes ?? [])
    .map((other) => posix.relative(mount.target, other.target))
    .filter((inner) => inner !== '' && !inner.startsWith('..'));
  sealing.sealed.copies.push({
    from: 'path',
    source: relative,
    service: sealing.name,
    target: mount.target,
    volume,
    without,
  });
  return [filledVolume(sealing, volume, mount)];
}

function sealMount(sealing: Sealing, mount: Mount): Mount[] {
  const { type, source } = mount;
  if (type === 'bind') return sealBind(sealing, mount, source ?? '/');
  if (type !== 'volume' && type !== 'tmpfs') {
    sealing.refuse('volumes', `a mount of type "${type}" comes from outside the run`, 'Remove the mount');
    return [mount];
  }
  if (sealing.isAgent && posix.resolve('/', mount.target) === WORKSPACE) {
    if (source !== WORKSPACE_VOLUME)
      sealing.change('volumes', `the mount at ${WORKSPACE} dropped: the workspace goes there`);
    return [];
  }
  if (type === 'tmpfs' || !source) return [mount];

  const device = boundDevice(sealing.original.volumes?.[source]);
  if (device) return sealBind(sealing, mount, device);
  declareVolume(sealing, source);
  if (!source.startsWith('belljar-')) sealing.change('volumes', `${source} is private to the run, and starts empty`);
  return [mount];
}

/** Secrets and configs. Compose would mount their files from the engine's host, so they are copied in instead. */
function sealProvided(sealing: Sealing, attribute: 'secrets' | 'configs'): void {
  const { service, sealed } = sealing;
  if (sealing.isAgent) sealing.drop(attribute, ONLY_THE_WORKSPACE);
  const kept = service[attribute]?.filter((reference) => {
    const { source: name, mode } = reference;
    const { file, environment, content } = sealing.original[attribute]?.[name] ?? {};
    const isSecret = attribute === 'secrets';
    const place = {
      target: posix.resolve(isSecret ? '/run/secrets' : '/', reference.target ?? name),
      secret: isSecret ? name : undefined,
      mode: typeof mode === 'string' ? Number.parseInt(mode, 8) : (mode ?? 0o444),
    };
    if (environment) copyFile(sealing, { ...place, from: 'variable', source: environment, secret: name });
    else if (file) {
      const { relative, outside, kind } = sealing.locate(file);
      if (outside) sealing.refuse(attribute, outside, 'Move the file into the project');
      else if (kind === 'folder') sealing.refuse(attribute, `${relative} is a folder`, 'Mount it under "volumes"');
      copyFile(sealing, { ...place, from: 'path', source: relative });
    } else {
      if (content === undefined)
        sealing.refuse(attribute, `${name} is external: it lives outside the project`, 'Give it a "file"');
      sealed.compose[attribute] = {
        ...sealed.compose[attribute],
        [name]: content === undefined ? { external: true } : { content },
      };
      return true;
    }
    sealing.change(attribute, `${name} is copied to ${place.target}`);
    return false;
  });
  if (kept?.length) service[attribute] = kept;
  else delete service[attribute];
}

export function sealMounts(sealing: Sealing): void {
  const { service } = sealing;
  const mounts = (service.volumes ?? []).flatMap((mount) => sealMount(sealing, mount));
  if (sealing.isAgent) {
    sealing.drop('volumes_from', ONLY_THE_WORKSPACE);
    mounts.push(filledVolume(sealing, WORKSPACE_VOLUME, { target: WORKSPACE }));
  }
  service.volumes = mounts.length > 0 ? mounts : undefined;
  sealProvided(sealing, 'secrets');
  sealProvided(sealing, 'configs');
}
