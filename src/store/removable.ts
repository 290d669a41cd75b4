// Which run or experiment a name stands for, when it is to be removed. Nothing here is a guess.

import { existsSync } from 'node:fs';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../lib/errors.ts';
import { isWithin, realPath } from '../lib/paths.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { CONTROLS, type Store } from './store.ts';

function idAtPath(name: string, store: Store): string {
  const path = resolve(name);
  const folder = basename(path) === TRANSCRIPT ? dirname(path) : path;
  const [runs, place] = [realPath(store.runFolder('')), join(realPath(dirname(folder)), basename(folder))];
  if (!isWithin(realPath(store.folder), place))
    throw new InputError(
      `${name} is not in the store ${store.folder}, and belljar removes nothing outside it. If it is in another store, name that with --store.`,
    );
  const [id = '', ...inner] = relative(runs, place).split(sep);
  const isRun = store.ids().includes(id);
  if (isRun && inner.length === 0) return id;
  if (isRun && inner.length === 2 && inner[0] === CONTROLS)
    throw new InputError(`${basename(place)} is a control, and is part of the replay ${id}. Remove that replay.`);
  throw new InputError(`${name} is not a run's folder. "belljar ls" lists the runs, and "belljar prune" removes many.`);
}

/** Other commands take a file for an id's start, and "latest" for the newest run. Here both readings must be one. */
export function idToRemove(name: string, store: Store): string {
  const ids = [...store.ids(), ...store.experimentIds()];
  if (name !== 'latest' && ids.includes(name)) return name;
  if (!existsSync(name)) {
    if (store.namesExperiment(name)) return basename(store.findExperiment(name), '.json');
    return idAtPath(store.find(name), store);
  }
  if (name === 'latest' || ids.some((id) => id.startsWith(name)))
    throw new InputError(
      `"${name}" is a file or folder here, and also stands for a run of the store. Give the run's whole id: "belljar ls" lists them.`,
    );
  return idAtPath(name, store);
}
