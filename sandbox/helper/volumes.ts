// Fills a pod's volumes. A Docker engine takes archives instead.

import type { Buffer } from 'node:buffer';
import * as fs from 'node:fs';
import { namesIn, unlessGone } from './files.ts';
import { type Placed, textToName } from './protocol.ts';

const COPIED_AT = new Date('2020-01-01T00:00:00Z');

function own(
  path: string | Buffer,
  { uid, gid, mode }: Pick<Placed, 'uid' | 'gid' | 'mode'>,
  isLink: boolean,
  time: Date,
): void {
  fs.lchownSync(path, uid, gid);
  if (!isLink) fs.chmodSync(path, mode & 0o1777);
  fs.lutimesSync(path, time, time);
}

export function put(entries: Placed[], body: Buffer): void {
  let at = 0;
  for (const { path, isFolder, link, size, append } of entries) {
    if (isFolder) fs.mkdirSync(path, { recursive: true });
    else if (link) fs.symlinkSync(link, path);
    else fs.writeFileSync(path, body.subarray(at, at + size), { flag: append ? 'a' : 'w' });
    at += size;
  }
  for (const entry of entries) own(entry.path, entry, entry.link !== undefined, COPIED_AT);
}

/** Every path under a folder, each folder before what it holds. */
export function list(root: string, folder = '', paths: string[] = []): string[] {
  for (const name of namesIn(`${root}/${folder}`)) {
    paths.push(folder + name);
    if (unlessGone(() => fs.lstatSync(textToName(`${root}/${folder}${name}`)))?.isDirectory())
      list(root, `${folder}${name}/`, paths);
  }
  return paths;
}

export function clear(folder: string): void {
  for (const name of namesIn(folder)) fs.rmSync(textToName(`${folder}/${name}`), { recursive: true, force: true });
}

/** The agent's processes run on, so what was a folder when it was listed may be a link by now. Nothing goes under one. */
export function copy(from: string, to: string, paths: string[]): void {
  const links = new Set<string>();
  for (const path of paths) {
    const [source, target] = [textToName(`${from}/${path}`), textToName(`${to}/${path}`)];
    const stat = links.has(path.slice(0, Math.max(0, path.lastIndexOf('/'))))
      ? undefined
      : unlessGone(() => fs.lstatSync(source));
    if (!stat?.isDirectory()) links.add(path);
    if (!stat || !(stat.isDirectory() || stat.isFile() || stat.isSymbolicLink())) continue;
    try {
      if (stat.isDirectory()) fs.mkdirSync(target);
      else if (stat.isFile()) fs.copyFileSync(source, target, fs.constants.COPYFILE_EXCL);
      else fs.symlinkSync(fs.readlinkSync(source, 'buffer'), target);
      own(target, stat, stat.isSymbolicLink(), stat.mtime);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
  }
}
