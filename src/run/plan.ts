import type { KeyObject } from 'node:crypto';
import { existsSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Person } from '../agent/oversight.ts';
import { checkWholeCopies, refuseKeyInBuilds } from '../compose/contexts.ts';
import { fingerprint, keyId, maskSecrets } from '../compose/mask.ts';
import type { Project } from '../compose/resolve.ts';
import { InputError } from '../errors.ts';
import { portable } from '../paths.ts';
import type { Progress } from '../report/progress.ts';
import type { Fit, Fitted, Runtime, SandboxSpec } from '../runtime/sandbox.ts';
import { DEFAULT_MODEL, mapPaths } from '../task/settings.ts';
import type { Task } from '../task/task.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { Body, Copy, Environment, FileState } from '../transcript/events.ts';
import type { Run } from '../transcript/run.ts';
import type { Store } from '../transcript/store.ts';
import { readTree, type Tree, writeTree } from '../transcript/tree.ts';
import { Snapshotter } from '../workspace/snapshot.ts';
import { requireSealed, type SealedProject } from './sealed-project.ts';
import { ownFilesOf, surveyWorkspace } from './task-workspace.ts';

/** What the runs of one command share. */
export interface Context {
  store: Store;
  runtime: Runtime;
  /** What the runtime changes or refuses beyond the seal. With a `folder`, of the project's images too. */
  fit(sealed: Fitted, folder?: string): Promise<Fit>;
  progress: Progress;
  signal: AbortSignal;
  /** Refusals to lift, as SERVICE.ATTRIBUTE. */
  unseal: string[];
  /** API features to allow. */
  allowApi: string[];
  /** Absent when nobody is there to approve or answer. */
  person?: Person;
  signingKey?: KeyObject;
  offline?: boolean;
}

/** All that is settled before a run starts. Any number of runs can be made from one plan. */
export interface Plan extends Pick<Body<'run'>, 'task' | 'origin' | 'environment'> {
  model: string;
  pinModel: boolean;
  /** The sealed model, with its secrets. */
  compose: SandboxSpec['compose'];
  contents: Contents;
}

/** The trees that go into a sandbox, and where the content of their files is. */
export class Contents {
  readonly withheld = new Map<string, Buffer>();
  /** Every blob that the run's folder must hold. */
  readonly blobs = new Map<string, Blobs>();
  workspace: Tree = { folders: [], files: [] };
  readonly copies: SandboxSpec['copies'] = [];

  /** Registers a stored tree, less its withheld files whose content is not at hand. */
  take(digest: string, source: Blobs, tree: Tree = readTree(digest, source)): Tree {
    this.blobs.set(digest, source);
    for (const file of tree.files) if (!file.omitted) this.blobs.set(file.digest, source);
    return { ...tree, files: tree.files.filter((file) => !file.omitted || this.withheld.has(file.digest)) };
  }

  readonly content = ({ digest }: FileState): Buffer | string =>
    this.withheld.get(digest) ?? this.blobs.get(digest)?.path(digest) ?? Buffer.alloc(0);
}

export const singleFile = (file: FileState): Tree => ({ folders: [], files: [{ path: 'file', ...file }] });

function takeCopy(copy: Copy, project: Project, snapshot: Snapshotter, trees: Map<string, Tree>): Tree {
  if (copy.from === 'variable') return singleFile(snapshot.withhold(Buffer.from(project.variables[copy.source] ?? '')));
  const source = resolve(project.folder, copy.source);
  if (!copy.volume) {
    if (statSync(source, { throwIfNoEntry: false })?.isFile()) return singleFile(snapshot.file(source));
    throw new InputError(`The service "${copy.service}" needs the file ${source}, which does not exist. Create it.`);
  }
  const covered = (path: string): boolean => Boolean(copy.without?.some((inner) => path.startsWith(`${inner}/`)));
  const tree =
    trees.get(copy.volume) ??
    (existsSync(source) ? snapshot.folder(source, (path) => !covered(path)) : { folders: [], files: [] });
  trees.set(copy.volume, tree);
  return tree;
}

/** Services that share a copy may cover different paths of it. Only what all of them cover is left out. */
function withSharedCover(copies: Copy[]): Copy[] {
  const coveredByAll = (volume: string | undefined, path: string): boolean =>
    copies.every((other) => other.volume !== volume || other.without?.includes(path));
  return copies.map((copy) => ({ ...copy, without: copy.without?.filter((path) => coveredByAll(copy.volume, path)) }));
}

export interface PlanOptions {
  /** More files to keep from the agent, such as its script. */
  hidden?: string[];
  /** Take the workspace from this run, rather than from the disk. */
  workspaceOf?: Run;
  /** Of the images, when they are for another machine. */
  platform?: string;
}

/** Copies what a task needs into the store, and pulls and builds its images. */
export async function planTask(
  task: Task,
  { project, sealed }: SealedProject,
  context: Context,
  { hidden = [], workspaceOf, platform }: PlanOptions = {},
): Promise<Plan> {
  const { store, runtime, progress, signal } = context;
  const { settings, brief } = task;
  requireSealed(sealed);
  requireSealed(await context.fit(sealed, project.folder));
  refuseKeyInBuilds(project, sealed.compose);
  if (project.keys.foundIn(JSON.stringify(brief)))
    throw new InputError(`${task.file} holds your API key, which the agent must not see. Take it out.`);

  const ownFiles = [...ownFilesOf(task, project), ...hidden];
  for (const note of checkWholeCopies(project, sealed, ownFiles, store.folder)) progress.say(`note: ${note}`);

  const key = store.open();
  const snapshot = new Snapshotter(store.pool, project.keys, project.secretFiles, store.folder);
  const contents = new Contents();
  let workspace: Environment['workspace'];
  if (workspaceOf) {
    workspace = workspaceOf.header.environment.workspace;
    contents.workspace = contents.take(workspace.tree, workspaceOf.blobs);
  } else {
    const { root, listing, warnings } = await surveyWorkspace(task, project, [...ownFiles, store.folder]);
    for (const warning of warnings) progress.say(`note: ${warning}`);
    const tree = snapshot.listed(root, listing);
    workspace = { tree: writeTree(tree, store.pool), ...listing.ignored.recorded() };
    contents.workspace = contents.take(workspace.tree, store.pool, tree);
  }

  const trees = new Map<string, Tree>();
  const copies = withSharedCover(sealed.copies).map((copy): Copy => {
    const tree = takeCopy(copy, project, snapshot, trees);
    for (const [digest, content] of snapshot.withheld) contents.withheld.set(digest, content);
    const secret = copy.secret && contents.withheld.get(tree.files[0]?.digest ?? '');
    const stored = secret ? { hmac: fingerprint(key, secret) } : { tree: writeTree(tree, store.pool) };
    contents.copies.push({ ...copy, files: stored.tree ? contents.take(stored.tree, store.pool, tree) : tree });
    return { ...copy, ...stored };
  });
  for (const [path, what] of snapshot.skipped) progress.say(`note: ${path} is ${what}, and is left out`);

  const images = await runtime.prepareImages(sealed.compose, {
    folder: project.folder,
    offline: context.offline,
    platform,
    signal,
    say: (message) => progress.say(message),
  });
  const { agent, ports, unsealed } = sealed;
  return {
    task: brief,
    origin: {
      file: portable(store.base, task.file),
      flags: mapPaths(task.flags, (path) => portable(store.base, path)),
    },
    environment: {
      platform: runtime.platform,
      agent,
      images,
      compose: maskSecrets(sealed.compose, key),
      ports,
      copies,
      unsealed,
      allowedApi: context.allowApi,
      secretsKey: keyId(key),
      workspace,
    },
    model: settings.model ?? DEFAULT_MODEL,
    pinModel: settings.pinModel ?? false,
    compose: sealed.compose,
    contents,
  };
}
