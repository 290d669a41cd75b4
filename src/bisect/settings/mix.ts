// One run's settings, with some of another's changes made to them.

import { type Place, rootOf, treesOf } from '../../diff/settings.ts';
import { recordOf } from '../../formats/fields.ts';
import { type JsonPath, valueAt, withValueAt } from '../../lib/json.ts';
import { Blobs } from '../../transcript/blobs.ts';
import { type Download, requestKey } from '../../transcript/downloads.ts';
import { type Copy, type Environment, HIDDEN_FILES } from '../../transcript/environment.ts';
import type { Run } from '../../transcript/run.ts';
import { ancestors, emptyFolders, readTree, type Tree, writeTree } from '../../transcript/tree.ts';
import { SERVICES } from './changes.ts';

type Header = Run['header'];
type Of<Kind extends Place['kind']> = Extract<Place, { kind: Kind }>;

/** Finds a blob in the first of several folders that has it. */
class AnyBlobs extends Blobs {
  readonly #all: [Blobs, ...Blobs[]];

  constructor(...all: [Blobs, ...Blobs[]]) {
    super('');
    this.#all = all;
  }

  override path(digest: string): string {
    return (this.#all.find((blobs) => blobs.has(digest)) ?? this.#all[0]).path(digest);
  }
}

/** What `isTaken` accepts comes from `b`, and the rest from `a`. */
const blend = <T>(a: T[], b: T[], isTaken: (item: T) => boolean): T[] => [
  ...a.filter((item) => !isTaken(item)),
  ...b.filter(isTaken),
];

function mixedTree(a: Tree, b: Tree, paths: Set<string | undefined>): Tree {
  const files = blend(a.files, b.files, ({ path }) => paths.has(path)).sort((x, y) => (x.path < y.path ? -1 : 1));
  const ofB = new Set(b.folders);
  const kept = [
    ...a.folders.filter((folder) => ofB.has(folder)),
    ...blend(emptyFolders(a), emptyFolders(b), (path) => paths.has(path)),
  ];
  const folders = new Set([...kept, ...[...kept, ...files.map(({ path }) => path)].flatMap(ancestors)]);
  return { folders: [...folders].sort(), files };
}

/** The definitions of both runs, and no dependency on a service that the mix lacks. */
function wholeCompose(own: Environment['compose'], other: Environment['compose']): Environment['compose'] {
  let compose = own;
  for (const part of ['volumes', 'configs', 'secrets'].filter((each) => other[each]))
    compose = { ...compose, [part]: { ...recordOf(other[part]), ...recordOf(own[part]) } };
  const services = recordOf(own.services);
  for (const [name, service] of Object.entries(services))
    for (const awaited of Object.keys(recordOf(recordOf(service).depends_on)).filter((each) => !services[each]))
      compose = withValueAt(compose, ['services', name, 'depends_on', awaited], undefined);
  return compose;
}

/** A request that only the second run made gets its answer, since a change may lead to it. */
function mixedDownloads(a: Download[], b: Download[], taken: Of<'download'>[]): Download[] {
  const [known, changed] = [new Set(a.map(requestKey)), new Set(taken.map(({ request }) => request))];
  return blend(a, b, (download) => changed.has(requestKey(download)) || !known.has(requestKey(download)));
}

/** `good`, as if it had started with what `bad` has at these places. New lists of files go to `pool`. */
export function mixOf(good: Run, bad: Run, places: Place[], pool: Blobs): Run {
  const of = <Kind extends Place['kind']>(kind: Kind): Of<Kind>[] =>
    places.filter((place): place is Of<Kind> => place.kind === kind);
  const header = of('field').reduce(
    (mixed, { path }) => withValueAt(mixed, path, valueAt(bad.header, path)),
    good.header,
  );
  const [a, b] = [good.header.environment, bad.header.environment];
  const blobs = new AnyBlobs(good.blobs, bad.blobs, pool);
  const isTaken = (path: JsonPath): boolean =>
    of('field').some((place) => place.path.length <= path.length && place.path.every((key, at) => key === path[at]));

  const [treesA, treesB] = [treesOf(a), treesOf(b)];
  const files = Map.groupBy(of('file'), ({ root }) => root);
  const treeAt = (root: string, own: string): string => {
    const [treeA, treeB, paths] = [treesA.get(root), treesB.get(root), files.get(root)?.map(({ path }) => path)];
    if (!treeA || !treeB) return own;
    return paths ? writeTree(mixedTree(readTree(treeA, blobs), readTree(treeB, blobs), new Set(paths)), pool) : treeA;
  };
  const isCopyTaken = (copy: Copy): boolean =>
    copy.volume
      ? isTaken([...SERVICES, copy.service, 'volumes'])
      : of('copy').some((place) => rootOf(place) === rootOf(copy));
  const isImageTaken = ([service]: [string, unknown]): boolean =>
    of('image').some((place) => place.service === service) || isTaken([...SERVICES, service]);
  const held = Object.entries({ ...b.held, ...a.held })
    .filter(([name]) => name !== HIDDEN_FILES || header.task.hidden || header.task.benchmark)
    .map(([name, each]) => [name, { ...each, tree: treeAt(`${name}:`, each.tree) }]);
  const environment: Environment = {
    ...header.environment,
    compose: wholeCompose(header.environment.compose, b.compose),
    images: Object.fromEntries(blend(Object.entries(a.images), Object.entries(b.images), isImageTaken)),
    ports: blend(a.ports, b.ports, ({ service, port }) =>
      of('port').some((place) => place.service === service && place.port === port),
    ),
    copies: blend(a.copies, b.copies, isCopyTaken).map((copy) =>
      copy.tree ? { ...copy, tree: treeAt(rootOf(copy), copy.tree) } : copy,
    ),
    workspace: { ...header.environment.workspace, tree: treeAt('workspace:', a.workspace.tree) },
    workdir: isImageTaken([a.agent, {}]) ? b.workdir : a.workdir,
    held: held.length > 0 ? Object.fromEntries(held) : undefined,
  };
  const downloads = mixedDownloads(good.downloads, bad.downloads, of('download'));
  return { ...good, header: { ...header, task: withOwnVariables(header, good, bad), environment }, blobs, downloads };
}

/** A variable of the task's `env` wins over belljar's own of that name, from whichever run it comes. */
function withOwnVariables(header: Header, ...runs: Run[]): Header['task'] {
  const names = new Set(runs.flatMap((run) => run.header.task.ownVariables ?? []));
  const isSet = (name: string): boolean =>
    valueAt(header, [...SERVICES, header.environment.agent, 'environment', name]) !== undefined;
  return names.size > 0 ? { ...header.task, ownVariables: [...names].filter(isSet) } : header.task;
}
