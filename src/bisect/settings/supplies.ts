// What the folders of two runs do not hold: their images and their secrets.

import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { ComposeConfig, escapeDollars, unescapeDollars } from '../../compose/config.ts';
import { maskSecrets } from '../../compose/mask.ts';
import { rootOf } from '../../diff/settings.ts';
import { unlessBadInput } from '../../lib/errors.ts';
import { realPath, statOf } from '../../lib/paths.ts';
import { type AtHand, findImages, givenVariables, secretOf } from '../../replay/recorded-plan.ts';
import type { Session } from '../../run/session.ts';
import { fingerprint, fingerprintKeyId } from '../../secrets/fingerprint.ts';
import { MASK } from '../../secrets/patterns.ts';
import { taskOf } from '../../task/origin.ts';
import { type SealedProject, sealTask } from '../../task/project.ts';
import type { Copy } from '../../transcript/environment.ts';
import type { Run } from '../../transcript/run.ts';
import { readTree } from '../../transcript/tree.ts';
import { hiddenIn } from '../../workspace/snapshot.ts';
import { type Change, fingerprintsAt, nameOf, type Pair } from './changes.ts';

const SIDES = ['GOOD', 'BAD'];

/** A project that no longer loads only has no secret to give. */
async function projectOf(run: Run, { unseal }: Session): Promise<SealedProject[]> {
  try {
    const task = taskOf(run);
    return task ? [await sealTask(task, unseal)] : [];
  } catch (error) {
    return unlessBadInput(error) ?? [];
  }
}

/** Only a file that the project itself treats as secret, whatever path a recording names. */
function secretFile({ project }: SealedProject, ...parts: string[]): Buffer | undefined {
  const file = realPath(resolve(project.folder, ...parts));
  const isSecret = project.secretFiles.map(realPath).includes(file) && statOf(file)?.isFile();
  return isSecret ? hiddenIn(readFileSync(file), project.apiKeys) : undefined;
}

/** The secrets of the runs' projects as they are now, of the shell, and of the file for --secrets. */
export async function secretsAtHand(runs: Pair, session: Session, secretsFile?: string): Promise<AtHand> {
  const key = session.store.open();
  const projects = (await Promise.all(runs.map((run) => projectOf(run, session)))).flat();
  const { variables, apiKeys } = givenVariables(secretsFile);
  const named = new Map<string, string>();
  for (const { sealed } of projects) maskSecrets(sealed.compose, key, named);
  const inProject = (copy: Copy, own: SealedProject): Buffer | string | undefined =>
    copy.from === 'variable' ? own.project.variables[copy.source] : secretFile(own, copy.source);
  const copies = runs.flatMap(({ header }) => header.environment.copies.filter(({ hmac }) => hmac));
  const values = [
    ...[...named.keys()].map(unescapeDollars),
    ...Object.values(variables),
    ...projects.flatMap(({ kept }) => Object.values(kept?.variables ?? {})),
    ...copies.flatMap((copy) => [secretOf(copy, variables, apiKeys), ...projects.map((own) => inProject(copy, own))]),
  ].filter((value) => value !== undefined);
  // In a Compose configuration, a secret is fingerprinted as it is written there.
  const secrets = new Map(
    values.flatMap((value) =>
      [value, escapeDollars(String(value))].map((form) => [fingerprint(key, form), Buffer.from(value)] as const),
    ),
  );
  // The fingerprints of another store say nothing here, so such a run gets this project's secret of the same name.
  const byName = new Map([...named].map(([secret, name]) => [name, unescapeDollars(secret)]));
  for (const { header } of runs.filter(({ header }) => header.environment.secretsKey !== fingerprintKeyId(key)))
    for (const [, , name = '', print = ''] of JSON.stringify(header.environment).matchAll(MASK)) {
      const value = variables[name] ?? byName.get(name);
      if (value !== undefined) secrets.set(print, Buffer.from(value));
    }
  return {
    secrets,
    withheld: ({ source, volume }, path) =>
      projects.map((own) => secretFile(own, source, volume ? path : '')).find(Boolean),
  };
}

/** The services whose very image is not here. */
async function lostImages({ header: { environment } }: Run, session: Session): Promise<string[]> {
  const compose = ComposeConfig.safeParse(environment.compose).data ?? { services: {} };
  const { images } = await findImages(environment.images, compose, session);
  return Object.entries(environment.images).flatMap(([service, { id, content }]) => {
    const found = images[service];
    return found && (!id || !found.id || found.id === id || (content && found.content === content)) ? [] : service;
  });
}

const unrecordedIn = ({ header, blobs }: Run): string[] =>
  header.environment.copies.flatMap((copy) =>
    (copy.tree ? readTree(copy.tree, blobs).files : [])
      .filter(({ omitted }) => omitted)
      .map(({ path }) => rootOf(copy) + (copy.volume ? `/${path}` : '')),
  );

export interface Supplies {
  /** Both of their values can be had. */
  open: Change[];
  /** Only BAD's value can be had, so every trial has that. */
  forced: Change[];
  /** What is not here, in words. */
  missing: string[];
  /** The files of secrets in the mounts. No run records them, so they cannot be compared. */
  unrecorded: string[];
}

export async function sortBySupply(
  changes: Change[],
  runs: Pair,
  { secrets }: AtHand,
  session: Session,
): Promise<Supplies> {
  const ownKey = fingerprintKeyId(session.store.open());
  const keys = runs.map(({ header }) => header.environment.secretsKey);
  const lost = await Promise.all(runs.map((run) => lostImages(run, session)));
  const imageName = (service: string, side: number): string => {
    const { name, id = '' } = runs[side]?.header.environment.images[service] ?? {};
    return `the image of "${service}" in ${SIDES[side]} (${name}, ${id.slice(7, 19)})`;
  };
  const lacksSecret = ({ places }: Change, side: number): boolean => {
    const [own = [], others = []] = [side, 1 - side].map((each) =>
      places.flatMap((place) => fingerprintsAt(place, runs[each] as Run)),
    );
    const changed = own.filter((print) => !others.includes(print));
    // Of two values under another store's key, nothing tells which is at hand.
    return keys[side] === ownKey
      ? changed.some((print) => !secrets.has(print))
      : keys[0] === keys[1] && changed.length > 0 && others.length > 0;
  };
  const lacks = (change: Change, side: number): string[] => [
    ...change.places.flatMap((place) =>
      place.kind === 'image' && lost[side]?.includes(place.service) ? imageName(place.service, side) : [],
    ),
    ...(lacksSecret(change, side) ? [`the secret ${nameOf(change)} of ${SIDES[side]}`] : []),
  ];
  const found = changes.map((change) => ({ change, ofGood: lacks(change, 0), ofBad: lacks(change, 1) }));
  const missing = [
    ...found.flatMap(({ ofGood, ofBad }) => [...ofGood, ...ofBad]),
    // The image that has its name now stands in for it.
    ...(lost[0] ?? []).map((service) => imageName(service, 0)),
  ];
  return {
    open: found.flatMap(({ change, ofGood, ofBad }) => (ofGood.length + ofBad.length === 0 ? change : [])),
    forced: found.flatMap(({ change, ofGood, ofBad }) => (ofGood.length > 0 && ofBad.length === 0 ? change : [])),
    missing: [...new Set(missing)],
    unrecorded: [...new Set(runs.flatMap(unrecordedIn))],
  };
}
