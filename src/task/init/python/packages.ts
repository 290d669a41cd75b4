// Python packages whose source is in the project.

import { posix } from 'node:path';
import { parse } from 'smol-toml';
import { at, tableAt, textAt, textsAt } from '../fields.ts';
import { type ProjectFiles, pathFrom } from '../project-files.ts';

export interface PythonPackage {
  folder: string;
  /** Its pyproject.toml, if it has one. */
  manifest: unknown;
}

export const MANIFESTS = /^(pyproject\.toml|setup\.py|setup\.cfg)$/;
export const ARCHIVE = /\.(whl|zip|tar\.gz)$/;
/** Names of the extras, groups and requirements files that tests need. */
export const FOR_TESTS = /^(dev|develop|development|local|tests?|testing)$/;

export const openPackage = (files: ProjectFiles, folder: string): PythonPackage => ({
  folder,
  manifest: files.parsed(posix.join(folder, 'pyproject.toml'), parse),
});

export const nameOf = ({ manifest }: PythonPackage): string =>
  textAt(manifest, 'project', 'name') ?? textAt(manifest, 'tool', 'poetry', 'name') ?? '';

export const forTests = (value: unknown, ...keys: string[]): string[] =>
  Object.keys(tableAt(value, ...keys)).filter((name) => FOR_TESTS.test(name));

export const hasSetupScript = (files: ProjectFiles, { folder }: PythonPackage): boolean =>
  /\bsetup\(/.test(files.read(`${folder}/setup.py`)) || /^\[metadata\]/m.test(files.read(`${folder}/setup.cfg`));

/** Whether its version and dependencies can be known only by running its build. */
export const isDynamic = ({ manifest }: PythonPackage): boolean =>
  !at(manifest, 'project') || textsAt(manifest, 'project', 'dynamic').length > 0;

/** What an editable install of it needs, with what backends ask for only once they run. */
export function buildRequirements({ manifest }: PythonPackage): string[] {
  const named = textsAt(manifest, 'build-system', 'requires');
  const all = named.length > 0 ? named : ['setuptools'];
  const uses = (pattern: RegExp): boolean => all.some((name) => pattern.test(name));
  return [...all, ...(uses(/^setuptools/) ? ['wheel'] : []), ...(uses(/^(hatchling|pdm)/) ? ['editables'] : [])];
}

/** The paths in a table of dependencies, such as uv's `sources`. */
export function pathsIn(folder: string, table: unknown): string[] {
  return Object.values(tableAt(table))
    .flat()
    .flatMap((source) => textsAt(source, 'path'))
    .map((path) => pathFrom(folder, path));
}

/** The paths that `start` leads to, by asking `next` of each package on the way. Archives are among them. */
export function reachedFrom(files: ProjectFiles, start: string[], next: (own: PythonPackage) => string[]): string[] {
  const found = new Set(start);
  for (const path of found) for (const other of next(openPackage(files, path))) found.add(other);
  return [...found];
}
