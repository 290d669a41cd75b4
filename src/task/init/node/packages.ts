// The packages of a Node project: the root, its workspaces, and the folders that those depend on.

import { posix } from 'node:path';
import { parse } from 'yaml';
import { at, tableAt, textsAt } from '../fields.ts';
import { isOutside, type ProjectFiles, pathFrom } from '../project-files.ts';

export interface NodePackage {
  folder: string;
  manifest: unknown;
}

export interface LocalDependency {
  protocol: string;
  path: string;
}

const DEPENDENCIES = ['dependencies', 'devDependencies', 'optionalDependencies', 'resolutions'];

export const dependenciesOf = ({ manifest }: NodePackage): Record<string, unknown> =>
  Object.assign({}, ...DEPENDENCIES.map((key) => tableAt(manifest, key)));

export function localDependencies(own: NodePackage): LocalDependency[] {
  return textsAt(dependenciesOf(own)).flatMap((spec) => {
    const [, protocol = 'file', path] = spec.match(/^(?:(file|link|portal):|(?=\.\.?\/))(.+)/) ?? [];
    return path ? [{ protocol, path: pathFrom(own.folder, path) }] : [];
  });
}

export const pnpmSettings = (files: ProjectFiles): unknown =>
  files.parsed('pnpm-workspace.yaml', (text) => parse(text, { logLevel: 'error' }));

/** The root comes first. `members` are the workspaces, and `all` has the root and local dependencies too. */
export function nodePackages(files: ProjectFiles): { root: NodePackage; members: NodePackage[]; all: NodePackage[] } {
  const open = (folder: string): NodePackage => ({
    folder,
    manifest: files.parsed(posix.join(folder, 'package.json'), JSON.parse),
  });
  const root = open('.');
  const workspaces = at(root.manifest, 'workspaces');
  const globs = textsAt(at(pnpmSettings(files), 'packages') ?? at(workspaces, 'packages') ?? workspaces);
  const members = files
    .members(globs, 'package.json')
    .filter((folder) => folder !== '.')
    .map(open);
  const all = new Map([root, ...members].map((own) => [own.folder, own]));
  for (const own of all.values())
    for (const { path } of localDependencies(own))
      if (!all.has(path) && !isOutside(path) && files.has(`${path}/package.json`)) all.set(path, open(path));
  return { root, members, all: [...all.values()] };
}
