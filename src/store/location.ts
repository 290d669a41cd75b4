import { accessSync, constants, existsSync, lstatSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import process from 'node:process';
import { realPath, upward } from '../lib/paths.ts';

export const STORE = '.belljar';
export const KEY = 'key';

const STICKY = 0o1000;

/** A home directory, the root and a shared folder such as /tmp hold many projects, and are none. */
const holdsProjects = (folder: string): boolean =>
  folder === realPath(homedir()) || dirname(folder) === folder || (statSync(folder).mode & STICKY) !== 0;

/** Whoever owns a store reads the runs that go into it, and chooses what `latest` replays or applies. */
function isUsersOwn(store: string): boolean {
  const user = process.geteuid?.();
  try {
    accessSync(store, constants.W_OK);
    const parts = [lstatSync(store), statSync(store), statSync(join(store, KEY))];
    return user === undefined || parts.every(({ uid }) => uid === user);
  } catch {
    return false;
  }
}

/** The store for a command in `folder`: its own, or else the nearest one above it in its project, or else a new one. */
export function findStore(folder: string): string {
  const own = join(folder, STORE);
  if (existsSync(own)) return own;
  for (const above of upward(realPath(folder))) {
    const store = join(above, STORE);
    if (holdsProjects(above)) break;
    if (existsSync(store)) return isUsersOwn(store) ? store : own;
  }
  return own;
}
