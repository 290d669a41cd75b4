import { posix } from 'node:path';
import type { Placed } from '../../../sandbox/helper/protocol.ts';
import { escapeDollars } from '../../compose/config.ts';
import { isRecord } from '../../lib/json.ts';
import type { Entry } from '../../lib/tar.ts';
import { fileEntry, ROOT, sharedEntries, type User } from '../entries.ts';
import type { Helper } from '../helper.ts';
import type { SandboxSpec } from '../sandbox.ts';
import { numericUser } from './fit.ts';
import type { Member } from './layout.ts';
import { type Manifests, OWN, volumePath } from './manifests.ts';
import type { Pod } from './pod.ts';
import { statusOf } from './status.ts';

const BATCH_BYTES = 4 * 2 ** 20;
const BATCH_ENTRIES = 2000;

/** Writes entries through the helper, a batch at a time. */
export async function send(helper: Helper, entries: Iterable<Entry>): Promise<void> {
  let [placed, chunks, bytes]: [Placed[], Uint8Array[], number] = [[], [], 0];
  const flush = async (): Promise<void> => {
    await helper.call('put', { entries: placed }, Buffer.concat(chunks));
    [placed, chunks, bytes] = [[], [], 0];
  };
  for (const { header, content = Buffer.alloc(0) } of entries) {
    const { name, type, linkname: link, uid = 0, gid = 0, mode = 0o644 } = header;
    let append = false;
    for await (const chunk of Buffer.isBuffer(content) ? [content] : content) {
      placed.push({
        path: posix.resolve('/', name),
        isFolder: type === 'directory',
        link: link ?? undefined,
        uid,
        gid,
        mode,
        size: chunk.length,
        append,
      });
      chunks.push(chunk);
      [bytes, append] = [bytes + chunk.length, true];
      if (bytes >= BATCH_BYTES || placed.length >= BATCH_ENTRIES) await flush();
    }
  }
  await flush();
}

const PRINT_USER = `while read -r key id _; do case $key in Uid:|Gid:) printf '%s ' "$id";; esac; done < /proc/self/status; echo`;
/** For each pair of arguments, fills a volume as Docker would, and prints its folder's owner and mode. */
const SEED = `while [ $# -gt 0 ]; do cp -a "$1/." "$2" 2>/dev/null; stat -Lc '%u %g %a' "$1" 2>/dev/null || echo 0 0 755; shift 2; done`;

const SEEDING = ['DAC_OVERRIDE', 'CHOWN', 'FOWNER', 'FSETID'];

/** The users of images, by reference and `user`. They are the same for every run. */
export type KnownUsers = Map<string, User>;

/** A named volume starts with what the first image to mount it has there. */
function seedsOf(member: Member, members: Member[]): Member['mounts'] {
  const isSeeded = ({ type, volume }: Member['mounts'][number]): boolean =>
    type === 'volume' && !(isRecord(volume) && (volume.nocopy || volume.subpath));
  const firstWith = (source?: string): Member | undefined =>
    members.find(({ mounts }) => mounts.some((mount) => mount.source === source && isSeeded(mount)));
  return member.mounts.filter((mount) => isSeeded(mount) && firstWith(mount.source) === member);
}

/** Only a container of an image can tell its user and its files. For an image with no shell, they stay unknown. */
async function survey(
  spec: SandboxSpec,
  manifests: Manifests,
  pod: Pod,
  known: KnownUsers,
  signal: AbortSignal,
): Promise<{ users: Map<string, User>; folders: Entry[] }> {
  const keyOf = ({ service, definition }: Member): string => `${manifests.options.images[service]} ${definition.user}`;
  const getsFiles = ({ service }: Member): boolean =>
    service === spec.agent || spec.copies.some((copy) => copy.service === service);
  const shell = (script: string, ...words: string[]): string[] => ['sh', '-c', escapeDollars(script), 'sh', ...words];
  const asked = manifests.members.flatMap((member, at) =>
    getsFiles(member) && !known.has(keyOf(member)) ? [{ member, name: `belljar-user-${at}` }] : [],
  );
  const seeded = manifests.members
    .map((member, at) => ({ member, name: `belljar-seed-${at}`, seeds: seedsOf(member, manifests.members) }))
    .filter(({ seeds }) => seeds.length > 0);
  const containers = [
    ...asked.map(({ member, name }) => ({ name, ...manifests.basics(member), command: shell(PRINT_USER) })),
    ...seeded.map(({ member, name, seeds }) => ({
      name,
      ...manifests.basics(member),
      // As the service's user, it could not read every file, nor keep the owners.
      securityContext: { runAsUser: 0, allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'], add: SEEDING } },
      command: shell(SEED, ...seeds.flatMap(({ source = '', target }) => [target, volumePath(source)])),
      volumeMounts: seeds.map(({ source = '' }) => manifests.mount(source)),
    })),
  ];
  if (containers.length > 0) {
    await pod.add(containers);
    await pod.until((now) => containers.every(({ name }) => statusOf(now, name)?.state?.terminated), signal);
  }
  const linesOf = async (name: string): Promise<string[][]> =>
    [...String((await pod.log(name)).content).matchAll(/^(\d+) (\d+) (\d*)$/gm)].map((found) => found.slice(1));
  for (const { member, name } of asked) {
    const [uid = 0, gid = 0] = (await linesOf(name))[0]?.map(Number) ?? numericUser(member.definition) ?? [];
    known.set(keyOf(member), { uid, gid });
  }
  const folders: Entry[] = [];
  for (const { name, seeds } of seeded)
    for (const [at, [uid, gid, mode = '']] of (await linesOf(name)).slice(0, seeds.length).entries())
      folders.push({
        header: {
          name: volumePath(seeds[at]?.source ?? ''),
          type: 'directory',
          uid: Number(uid),
          gid: Number(gid),
          mode: Number.parseInt(mode, 8),
        },
      });
  return {
    users: new Map(manifests.members.map((member) => [member.service, known.get(keyOf(member)) ?? ROOT])),
    folders,
  };
}

/** Fills the volumes while the gate holds the services back. Returns the agent's user. */
export async function populate(
  spec: SandboxSpec,
  manifests: Manifests,
  pod: Pod,
  helper: Helper,
  known: KnownUsers,
  signal: AbortSignal,
): Promise<User> {
  const { users, folders } = await survey(spec, manifests, pod, known, signal);
  const userOf = (service: string): User => users.get(service) ?? ROOT;
  function* entries(): Generator<Entry> {
    yield* folders;
    yield* sharedEntries(spec, userOf, volumePath);
    for (const member of manifests.members)
      for (const { name, copy, text = '' } of manifests.filesOf(member)) {
        const [path, file] = [`${volumePath(OWN.files)}/${name}`, copy?.files.files[0]];
        yield file
          ? fileEntry(path, file, spec, userOf(member.service), copy?.mode)
          : { header: { name: path, mode: 0o444 }, content: Buffer.from(text) };
      }
  }
  await send(helper, entries());
  return userOf(spec.agent);
}
