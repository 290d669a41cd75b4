// The only code that deletes runs. It follows no link, so it stays inside the store.

import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { codeOf, InputError } from '../lib/errors.ts';
import { isWithin, realPath } from '../lib/paths.ts';
import { ownerIsDead } from '../lib/process-owner.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { readBisections } from './bisection.ts';
import { dropDeadClaims, holdClaims, readClaims } from './claims.ts';
import { activityIn } from './inventory.ts';
import { KEY } from './location.ts';
import type { Removal } from './removal.ts';
import { CONTROLS, JUDGE, POOL, type Store, timeOfId } from './store.ts';

/** A run that is being imported or loaded has no mark, and is without a transcript for a moment. */
const SETTLED_MS = 3_600_000;

const lstat = (path: string): fs.Stats | undefined => fs.lstatSync(path, { throwIfNoEntry: false });

/** Nothing for a link. */
const pathsIn = (folder: string): string[] =>
  lstat(folder)?.isDirectory() ? fs.readdirSync(folder).map((name) => join(folder, name)) : [];

const sum = (numbers: number[]): number => numbers.reduce((total, each) => total + each, 0);

/** Returns the bytes that this frees. A file frees none while it has another name. */
function erase(path: string): number {
  try {
    const stat = fs.lstatSync(path);
    if (!stat.isDirectory()) {
      fs.unlinkSync(path);
      return stat.nlink === 1 ? stat.size : 0;
    }
    const bytes = sum(pathsIn(path).map(erase));
    fs.rmdirSync(path);
    return bytes;
  } catch (error) {
    // Another process is removing the same.
    if (codeOf(error) === 'ENOENT') return 0;
    throw error;
  }
}

/** The transcript goes first, so that a crash leaves no run with half its blobs. */
const eraseRun = (folder: string): number =>
  (lstat(folder)?.isDirectory() ? erase(join(folder, TRANSCRIPT)) : 0) + erase(folder);

/** Refuses a store whose runs or experiments really lie elsewhere. */
export function requireContained(store: Store): void {
  for (const folder of [store.runFolder(''), store.bisectionFolder(''), dirname(store.experimentFile(''))]) {
    if (isWithin(realPath(store.folder), realPath(folder))) continue;
    throw new InputError(
      `${folder} is a link to ${realPath(folder)}, and belljar removes nothing outside its store. Name the store that holds that folder with --store, or remove the runs by hand.`,
    );
  }
}

/** Folders of runs that were killed before their first line, or while they were removed. */
function stubsIn(store: Store): string[] {
  return pathsIn(store.runFolder('')).filter((folder) => {
    const [id, stat] = [basename(folder), lstat(folder)];
    if (!timeOfId(id) || !stat?.isDirectory() || store.has(id) || activityIn(folder) !== 'over') return false;
    // Anything else in it, such as a transcript that was compressed, is a person's doing.
    const isBare = pathsIn(folder).every((path) => [TRANSCRIPT, 'blobs', CONTROLS].includes(basename(path)));
    return isBare && Date.now() - stat.mtimeMs > SETTLED_MS;
  });
}

/** A page of `belljar view` holds a copy of its runs. */
function pagesOf(ids: string[], store: Store): string[] {
  const pages = ids.length > 0 ? pathsIn(join(store.folder, 'views')) : [];
  return pages.filter((page) => {
    if (!/^[\da-f]{12}\.html$/.test(basename(page)) || !lstat(page)?.isFile()) return false;
    const html = fs.readFileSync(page);
    return ids.some((id) => html.includes(`"id":${JSON.stringify(id)}`));
  });
}

/** So do a judge's records. */
const judgedOf = (ids: string[], store: Store): string[] =>
  pathsIn(join(store.folder, JUDGE)).filter((folder) => ids.includes(basename(folder)));

/** So do the trials of a bisection. It also goes once a run that it is about has gone in another way. */
const orphanedBisections = (store: Store): string[] =>
  readBisections(store).flatMap(({ id, runs, owner }) =>
    (!owner || ownerIsDead(owner)) && runs.some((file) => !fs.existsSync(resolve(store.base, file)))
      ? store.bisectionFolder(id)
      : [],
  );

/** Runs hold hard links to the pool's blobs, so one with a single name belongs to no run. */
function sweepPool(store: Store): number {
  const digestOf = (path: string): string | undefined => basename(path).match(/^[\da-f]{64}(?=$|\.)/)?.[0];
  const isLoose = (path: string): boolean => {
    const stat = digestOf(path) ? lstat(path) : undefined;
    return stat?.isFile() === true && stat.nlink === 1;
  };
  const loose = pathsIn(join(store.folder, POOL)).flatMap(pathsIn).filter(isLoose);
  using _held = holdClaims(store.folder);
  const claims = readClaims(store.folder);
  return sum(loose.filter((path) => !claims.has(digestOf(path) ?? '')).map(erase));
}

/** Removes these runs and experiments, and all that no run uses any more. Returns the bytes that were freed. */
export function carryOut({ runs, experiments }: Removal, store: Store): number {
  // What needs a run goes before it, so that a crash leaves nothing that lacks its parts.
  const ids = runs.map(({ id }) => id).reverse();
  const named = sum([
    ...experiments.map((id) => erase(store.experimentFile(id))),
    ...ids.map((id) => eraseRun(store.runFolder(id))),
  ]);
  // Without a key, --store may name some other program's folder, with blobs of its own.
  if (!fs.existsSync(join(store.folder, KEY))) return named;
  dropDeadClaims(store.folder);
  const rest = [...stubsIn(store), ...pagesOf(ids, store), ...judgedOf(ids, store), ...orphanedBisections(store)];
  return named + sum(rest.map(erase)) + sweepPool(store);
}
