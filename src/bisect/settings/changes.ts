// The differences between two runs, sorted into changes that can each be made by itself.

import { type Place, rootOf, type SettingDelta, settingDeltas } from '../../diff/settings.ts';
import { isRecord, type JsonPath, valueAt } from '../../lib/json.ts';
import { MASK } from '../../secrets/patterns.ts';
import type { Run } from '../../transcript/run.ts';

/** One setting, or several that mean nothing apart, such as all of a new service's. The first gives it its name. */
export interface Change {
  deltas: [SettingDelta, ...SettingDelta[]];
  places: Place[];
  /** Where it is that only one run has this service. */
  service?: string;
}

export interface Differences {
  changes: Change[];
  /** They act through the model or the agent, which a recording stands in for. */
  ofModel: SettingDelta[];
  /** No sandbox of this machine can have both values. */
  fixed: SettingDelta[];
  notComparable: string[];
}

export type Pair = [good: Run, bad: Run];

export const SERVICES = ['environment', 'compose', 'services'];

/** The keys of a task that act on the sandbox or the check, each with the settings that follow from it. */
const TASK_KEYS: Record<string, { task?: string[]; agent?: string[] }> = {
  verify: { task: ['verifyStops'] },
  entrypoint: { agent: ['entrypoint', 'command', 'healthcheck', 'working_dir'] },
  protect: { agent: ['cap_drop'] },
  ...Object.fromEntries(
    'setup hidden verifyIn verifyAtLimit checkApis serviceTools confirm precheck'.split(' ').map((key) => [key, {}]),
  ),
};

/** Their entries have nothing to do with each other. */
const COLLECTIONS =
  /^(environment|variables|labels|annotations|sysctls|ulimits|depends_on|networks|env|configs|secrets)$/;
/** Sealing makes these anew. */
const DERIVED = /^(unsealed$|(networks|volumes)\.)/;

export const nameOf = ({ deltas }: Change): string => deltas[0].name;

const pathOf = ({ place }: SettingDelta): JsonPath => (place.kind === 'field' ? place.path : []);

function serviceOf({ place }: SettingDelta): string | undefined {
  if (place.kind !== 'field') return 'service' in place ? place.service : undefined;
  return SERVICES.every((key, at) => place.path[at] === key) ? String(place.path[SERVICES.length]) : undefined;
}

function actsOnModel(delta: SettingDelta): boolean {
  const [part, key, ...rest] = pathOf(delta);
  if (part !== 'task') return part === 'model' || delta.name === 'allowedApi';
  if (key === 'benchmark') return rest.at(-1) === 'goal';
  return !Object.hasOwn(TASK_KEYS, String(key)) && delta.name !== 'task.limits.commandSeconds';
}

const stagesOf = ({ header }: Run): string => String(header.task.benchmark?.stages.map(({ name }) => name));

const isFixed = (delta: SettingDelta, [good, bad]: Pair): boolean =>
  delta.name === 'platform' || (pathOf(delta)[2] === 'stages' && stagesOf(good) !== stagesOf(bad));

/** The fingerprints of the secrets that a run has at this place. */
export function fingerprintsAt(place: Place, { header }: Run): string[] {
  if (place.kind === 'copy')
    return header.environment.copies.flatMap((copy) => (rootOf(copy) === rootOf(place) && copy.hmac) || []);
  const text = place.kind === 'field' ? (JSON.stringify(valueAt(header, place.path)) ?? '') : '';
  return [...text.matchAll(MASK)].map(([, , , print = '']) => print);
}

/** A block that one run lacks, such as a health check, comes and goes as a whole. */
function wholeBlock(path: JsonPath, runs: Pair): JsonPath {
  const lacking = path.findIndex(
    (key, at) =>
      !COLLECTIONS.test(String(key)) && runs.some(({ header }) => valueAt(header, path.slice(0, at + 1)) == null),
  );
  return lacking < 0 ? path : path.slice(0, lacking + 1);
}

/** Deltas with the same key are one change. */
function keyOf(delta: SettingDelta, runs: Pair, names: Set<string>): string {
  const { place, name } = delta;
  const [service, attribute] = [serviceOf(delta), String(pathOf(delta)[SERVICES.length + 1])];
  const { agent, copies } = runs[0].header.environment;
  if (service !== undefined) {
    if (runs.some(({ header }) => !valueAt(header, [...SERVICES, service]))) return `service ${service}`;
    if (place.kind === 'image' || attribute === 'image' || attribute === 'build') return `image ${service}`;
    const [owner] =
      Object.entries(TASK_KEYS).find(([key, of]) => names.has(`task.${key}`) && of.agent?.includes(attribute)) ?? [];
    if (owner && service === agent) return `field task,${owner}`;
  }
  // Services that mount one folder share one copy of it.
  if (place.kind === 'file')
    return `file ${copies.find((copy) => rootOf(copy) === place.root)?.volume ?? place.root} ${place.path}`;
  const [before, after] = runs.map((run) => String(fingerprintsAt(place, run)));
  if (before && after && before !== after && !delta.a?.replace('(secret)', '')) return `secret ${before} ${after}`;
  return place.kind === 'field' ? `field ${wholeBlock(place.path, runs)}` : `${place.kind} ${name}`;
}

function placesOf({ place }: SettingDelta, runs: Pair): Place[] {
  if (place.kind !== 'field') return [place];
  const [part, key = ''] = place.path;
  const following = (part === 'task' && TASK_KEYS[key]?.task) || [];
  return [wholeBlock(place.path, runs), ...following.map((name) => ['task', name])].map((path) => ({
    kind: 'field',
    path,
  }));
}

/** An image's name and its build act only through the image. Where a cluster pulls by name, there is no id to show that. */
function hasEffect(key: string, deltas: SettingDelta[], [good, bad]: Pair): boolean {
  if (!key.startsWith('image ')) return true;
  const service = key.slice('image '.length);
  const isByName = [good, bad].some(({ header }) => header.environment.images[service]?.id === '');
  return isByName || deltas.some(({ place }) => place.kind === 'image');
}

/** The top of a Compose file defines what its services name, so a mix has all that either run defines. */
const isDefinedOnce = (delta: SettingDelta, runs: Pair): boolean =>
  pathOf(delta)[1] === 'compose' &&
  serviceOf(delta) === undefined &&
  runs.some(({ header }) => !isRecord(valueAt(header, pathOf(delta).slice(0, 4))));

const rank = ({ name }: SettingDelta): number =>
  name.startsWith('task.') ? 0 : name.endsWith('.image') ? 1 : name.endsWith('.imageId') ? 2 : 3;

export function differencesOf(...runs: Pair): Differences {
  const { deltas, notComparable } = settingDeltas(...runs);
  const kinds = Map.groupBy(deltas, (delta) => {
    if ((serviceOf(delta) === undefined && DERIVED.test(delta.name)) || isDefinedOnce(delta, runs)) return 'derived';
    return actsOnModel(delta) ? 'model' : isFixed(delta, runs) ? 'fixed' : 'change';
  });
  const names = new Set(deltas.map(({ name }) => name));
  const groups = Map.groupBy(kinds.get('change') ?? [], (delta) => keyOf(delta, runs, names));
  const changes = [...groups]
    .filter(([key, own]) => hasEffect(key, own, runs))
    .map(([key, own]): Change => {
      const image: Place[] = key.startsWith('image ') ? [{ kind: 'image', service: key.slice('image '.length) }] : [];
      return {
        deltas: own.sort((a, b) => rank(a) - rank(b)) as Change['deltas'],
        service: key.match(/^service (.*)/)?.[1],
        places: [...image, ...own.flatMap((delta) => placesOf(delta, runs))],
      };
    });
  return { changes, ofModel: kinds.get('model') ?? [], fixed: kinds.get('fixed') ?? [], notComparable };
}
