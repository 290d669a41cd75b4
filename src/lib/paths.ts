import { existsSync, mkdirSync, realpathSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { codeOf, InputError } from './errors.ts';

/** `path` as seen from `folder`, with forward slashes on every platform. */
export function portable(folder: string, path: string): string {
  return relative(folder, path).split(sep).join('/') || '.';
}

/** Whether `path` is `folder` or lies under it. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The path with its symbolic links resolved, as far as it exists. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return dirname(path) === path ? path : join(realPath(dirname(path)), basename(path));
  }
}

/** `folder` and those above it, up to the root of its git repository or of the file system. */
export function upward(folder: string): string[] {
  const top = existsSync(join(folder, '.git')) || dirname(folder) === folder;
  return top ? [folder] : [folder, ...upward(dirname(folder))];
}

/** The root of the git repository around `folder`. A home directory that is one (for dotfiles) does not count. */
export function repositoryRoot(folder: string): string | undefined {
  const top = upward(folder).at(-1) ?? folder;
  return existsSync(join(top, '.git')) && top !== realPath(homedir()) && dirname(top) !== top ? top : undefined;
}

/** As one part of a path, it leads nowhere else, and is not hidden. */
export const safeName = (name: string): string => name.replace(/[^\p{L}\p{M}\p{N}_ .-]|^\./gu, '_');

/** Writes a file under a name that is free, and returns its path. Nothing is ever overwritten. */
export function writeNew(folder: string, name: string, content: string | Buffer): string {
  mkdirSync(folder, { recursive: true });
  const safe = safeName(name);
  for (let copy = 1; ; copy++) {
    const path = join(folder, copy === 1 ? safe : safe.replace(/(\.[\w.]+)?$/, `-${copy}$1`));
    try {
      writeFileSync(path, content, { flag: 'wx' });
      return path;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
}

/** Before long work whose results go to these files. */
export function requireFolders(...files: (string | undefined)[]): void {
  const lost = files.find((file) => file && !existsSync(dirname(file)));
  if (lost) throw new InputError(`The folder of ${lost} does not exist. Create it first.`);
}

/** `.git` and the store, in every spelling that some file system takes for them. */
const RESERVED = /^(\.git|git~\d+|\.belljar)[. ]*(:.*)?$/i;
const INVISIBLE = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

export const isReserved = (path: string): boolean =>
  path.split(/[/\\]/).some((part) => RESERVED.test(part.replace(INVISIBLE, '')));

/** Undefined for whatever cannot be looked at. */
export function statOf(path: string): ReturnType<typeof statSync> {
  try {
    return statSync(path);
  } catch {
    return undefined;
  }
}

export const isFolder = (name: string): boolean => statOf(name)?.isDirectory() ?? false;
