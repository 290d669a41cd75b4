import { sha256 } from '../lib/hash.ts';
import { isRecord, type JsonPath } from '../lib/json.ts';
import { MASK } from '../secrets/patterns.ts';
import { isBare, presetOf } from '../settings/bare.ts';
import { keysWhere } from '../settings/keys.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import { hostsOf } from '../transcript/downloads.ts';
import type { Copy, Environment } from '../transcript/environment.ts';
import type { Run } from '../transcript/run.ts';
import { emptyFolders, readTree } from '../transcript/tree.ts';
import { downloadedBy } from './downloads.ts';

export interface SettingChange {
  name: string;
  /** Null where the setting is absent. */
  a: string | null;
  b: string | null;
}

/** Where a setting lies in a run. */
export type Place =
  /** In its first line. */
  | { kind: 'field'; path: JsonPath }
  | { kind: 'image'; service: string }
  | { kind: 'port'; service: string; port: number }
  /** A secret, or a single file that only one of the runs mounts. */
  | { kind: 'copy'; service: string; target: string }
  /** `root` names a copied tree, as `treesOf` does. With no `path`, its files are not known. */
  | { kind: 'file'; root: string; path?: string }
  | { kind: 'download'; request: string };

/** One difference between two runs, with what it takes to apply it to the first. */
export interface SettingDelta extends SettingChange {
  place: Place;
}

export interface SettingsDiff {
  settings: SettingChange[];
  /** Secrets that were fingerprinted under different keys. */
  notComparable: string[];
}

type Settings = Map<string, { text: string; place: Place }>;

const MAX_FILES_NAMED = 10;
const COMPARED_KEYS = keysWhere(({ stored, notCompared }) => stored && !notCompared) as (keyof TaskSpec)[];
const shortId = (id: string): string => id.replace('sha256:', '').slice(0, 12);

function flatten(value: unknown, name: string, path: JsonPath, into: Settings): void {
  if (isRecord(value))
    for (const [key, item] of Object.entries(value)) flatten(item, name ? `${name}.${key}` : key, [...path, key], into);
  else if (value !== undefined && value !== null)
    into.set(name, { text: typeof value === 'string' ? value : JSON.stringify(value), place: { kind: 'field', path } });
}

function settingsOf({ header: { model, task, environment } }: Run): Settings {
  const { services, ...shared } = environment.compose;
  const { history } = environment.workspace;
  const { stages = [], ...benchmark } = task.benchmark ?? {};
  const settings: Settings = new Map();
  const add = (name: string, value: unknown, ...path: JsonPath): void => flatten(value, name, path, settings);
  add('model', model.id, 'model', 'id');
  add('api', model.api ?? 'anthropic', 'model', 'api');
  add('task', { ...Object.fromEntries(COMPARED_KEYS.map((name) => [name, task[name]])), bare: isBare(task) }, 'task');
  add('history', history && shortId(history.head), 'environment', 'workspace', 'history');
  add('benchmark', benchmark, 'task', 'benchmark');
  // The first one's goal is compared as the task's, and a solution as the steps.
  for (const [at, { name = at + 1, goal, solution: _, ...stage }] of stages.entries())
    add(`benchmark.stages.${name}`, { ...stage, goal: at > 0 ? goal : undefined }, 'task', 'benchmark', 'stages', at);
  for (const name of ['variables', 'platform', 'unsealed', 'allowedApi'] as const)
    add(name, environment[name], 'environment', name);
  add('allowedHosts', hostsOf(environment.downloads), 'environment', 'downloads');
  add('', services, 'environment', 'compose', 'services');
  add('', shared, 'environment', 'compose');
  for (const [service, { id }] of Object.entries(environment.images))
    settings.set(`${service}.imageId`, { text: shortId(id), place: { kind: 'image', service } });
  for (const { port, service, target } of environment.ports)
    settings.set(`${service}.ports.${port}`, { text: String(target), place: { kind: 'port', service, port } });
  for (const { service, secret, target, hmac } of environment.copies)
    if (hmac)
      settings.set(`${service}.secrets.${secret}`, {
        text: `\${secret:file:${hmac}}`,
        place: { kind: 'copy', service, target },
      });
  return settings;
}

export const rootOf = ({ service, target }: Pick<Copy, 'service' | 'target'>): string => `${service}:${target}`;

/** The trees that were copied in, by the name under which their files are reported. */
export function treesOf({ workspace, held = {}, copies }: Environment): Map<string, string | undefined> {
  return new Map([
    ['workspace:', workspace.tree],
    ...Object.entries(held).map(([name, { tree }]) => [`${name}:`, tree] as const),
    ...copies.map((copy) => [rootOf(copy), copy.tree] as const),
  ]);
}

function differences(a: Settings, b: Settings): SettingDelta[] {
  return [...new Map([...a, ...b])]
    .filter(([name]) => a.get(name)?.text !== b.get(name)?.text)
    .map(([name, { place }]) => ({ name, a: a.get(name)?.text ?? null, b: b.get(name)?.text ?? null, place }));
}

function filesIn(root: string, digest: string, { blobs }: Run): Settings {
  const tree = readTree(digest, blobs);
  const nameOf = (path: string): string =>
    path === 'file' && !root.endsWith(':') ? root : `${root}${root.endsWith(':') ? '' : '/'}${path}`;
  const files: Settings = new Map();
  for (const { path, digest, mode, omitted } of tree.files)
    if (!omitted) files.set(nameOf(path), { text: `${mode} ${shortId(digest)}`, place: { kind: 'file', root, path } });
  for (const path of emptyFolders(tree))
    files.set(`${nameOf(path)}/`, { text: 'empty folder', place: { kind: 'file', root, path } });
  return files;
}

function wholeTree(root: string, ...runs: [Run, Run]): SettingDelta {
  const [a = '', b = ''] = runs.map(({ header }) => treesOf(header.environment).get(root));
  return { name: root.replace(/:$/, ''), a: shortId(a), b: shortId(b), place: { kind: 'file', root } };
}

/** The single files that only this run mounts. The mount of a folder is among a service's `volumes`. */
function ownFiles({ header: { environment } }: Run, other: Run): Settings {
  const shared = treesOf(other.header.environment);
  const own = environment.copies.filter((copy) => copy.tree && !copy.volume && !shared.has(rootOf(copy)));
  return new Map(own.map((copy) => [rootOf(copy), { text: 'mounted', place: { ...copy, kind: 'copy' } }]));
}

function fileDifferences(a: Run, b: Run): SettingDelta[] {
  const treesB = treesOf(b.header.environment);
  const changed = [...treesOf(a.header.environment)].flatMap(([root, treeA]) => {
    const treeB = treesB.get(root);
    if (!treeA || !treeB || treeA === treeB) return [];
    if (!a.blobs.has(treeA) || !b.blobs.has(treeB)) return [wholeTree(root, a, b)];
    const found = differences(filesIn(root, treeA, a), filesIn(root, treeB, b));
    // A folder that is empty in one run and holds files in the other differs by those.
    const isFilled = (name: string): boolean =>
      found.some((other) => other.name !== name && other.name.startsWith(name));
    return found.filter(({ name }) => !(name.endsWith('/') && isFilled(name)));
  });
  return [...changed, ...differences(ownFiles(a, b), ownFiles(b, a))];
}

/** Only what both asked for: that one run asked for more is no setting. */
function downloadDifferences(a: Run, b: Run): SettingDelta[] {
  const ofB = downloadedBy(b);
  return [...downloadedBy(a)].flatMap(([request, { url, answer }]): SettingDelta[] => {
    const other = ofB.get(request)?.answer ?? answer;
    return other === answer
      ? []
      : [{ name: `download:${url}`, a: answer, b: other, place: { kind: 'download', request } }];
  });
}

/** Every difference in model, task, images, Compose settings, copied files and downloads, between two runs of belljar. */
export function settingDeltas(a: Run, b: Run): { deltas: SettingDelta[]; notComparable: string[] } {
  const [taskA, taskB] = [a.header.task, b.header.task];
  const sameKey = a.header.environment.secretsKey === b.header.environment.secretsKey;
  const plain = (value: string | null, secret: string): string | null =>
    value?.replace(MASK, `$1${secret}`).replaceAll('$$', '$') ?? null;
  const [deltas, notComparable]: [SettingDelta[], string[]] = [[], []];
  const sameImages = Object.entries(a.header.environment.images)
    .filter(([service, { content }]) => content && content === b.header.environment.images[service]?.content)
    .map(([service]) => `${service}.imageId`);
  for (const delta of differences(settingsOf(a), settingsOf(b))) {
    if (sameImages.includes(delta.name)) continue;
    // A preset's command is a long script, which follows from its name and its arguments.
    if (delta.name === 'task.command' && (taskA.preset || taskB.preset)) {
      const [agentA, agentB] = [taskA, taskB].map((task) => presetOf(task) ?? task.command ?? 'built-in');
      if (agentA !== agentB) deltas.push({ ...delta, name: 'task.agent', a: agentA ?? null, b: agentB ?? null });
      if (agentA !== agentB || String(taskA.args) !== String(taskB.args)) continue;
    }
    if (delta.name.endsWith('.imageId') && (delta.a === '' || delta.b === '')) continue;
    const onlySecrets = plain(delta.a, '') === plain(delta.b, '');
    if (onlySecrets && !sameKey) notComparable.push(delta.name);
    else
      deltas.push({
        ...delta,
        a: plain(delta.a, '(secret)'),
        b: plain(delta.b, onlySecrets ? '(another secret)' : '(secret)'),
      });
  }
  return { deltas: [...deltas, ...fileDifferences(a, b), ...downloadDifferences(a, b)], notComparable };
}

function fewDownloads(changed: SettingDelta[]): SettingChange[] {
  const more = changed.slice(MAX_FILES_NAMED);
  const all = (side: 'a' | 'b'): string => shortId(sha256(more.map((change) => change[side]).join()));
  return [...changed.slice(0, MAX_FILES_NAMED), { name: `download:(${more.length} more)`, a: all('a'), b: all('b') }];
}

/** The same for a reader: many files of one folder, and many downloads, are summed up. */
export function diffSettings(a: Run, b: Run): SettingsDiff {
  if (a.header.imported || b.header.imported) {
    const [modelA, modelB] = [a.header.model.id, b.header.model.id];
    return { settings: modelA === modelB ? [] : [{ name: 'model', a: modelA, b: modelB }], notComparable: [] };
  }
  const { deltas, notComparable } = settingDeltas(a, b);
  const groups = Map.groupBy(deltas, ({ place }) =>
    place.kind === 'file' ? place.root : place.kind === 'download' ? place.kind : place,
  );
  const settings = [...groups].flatMap(([group, own]) => {
    if (own.length <= MAX_FILES_NAMED) return own;
    return group === 'download' ? fewDownloads(own) : [wholeTree(String(group), a, b)];
  });
  return { settings: settings.map(({ name, a, b }) => ({ name, a, b })), notComparable };
}
