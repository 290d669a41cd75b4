import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { InputError, messageOf } from '../lib/errors.ts';
import { realPath } from '../lib/paths.ts';
import { DEFAULTS_FILES } from '../settings/settings.ts';
import { STORE } from '../store/store.ts';
import { ancestors } from '../transcript/tree.ts';
import { globBase, pathMatcher } from './globs.ts';
import { Ignored } from './ignore.ts';

export const MAX_FILES = 250_000;
const NEVER_COPIED = ['.git', STORE, ...DEFAULTS_FILES];

export const tooManyFiles = (root: string): InputError =>
  new InputError(`${root} holds more than the limit of ${MAX_FILES} files. Copy a smaller folder.`);

export const unreadable = (path: string, error: unknown): InputError =>
  new InputError(`Cannot copy ${path}: ${messageOf(error)}. Make it readable, or leave it out.`);

export interface Listing {
  files: string[];
  folders: string[];
  ignored: Ignored;
  /** Whether a file of this path would be listed, if there were one. */
  wouldHold(path: string): boolean;
}

/** The paths of a workspace, less the `hidden` ones, what git ignores, and what `only` does not name. No file is opened but git's own. */
export async function listWorkspace(root: string, only: string[] | undefined, hidden: string[]): Promise<Listing> {
  const ignored = await Ignored.around(root);
  const leftOut = new Set([...hidden, ...hidden.map(realPath)]);
  const named = only ? pathMatcher(only) : () => true;
  const bases = (only ?? []).map(globBase);
  const explicit = new Set(bases.flatMap((base) => [base, ...ancestors(base)]));
  // An ignored path is copied when `only` spells it out: `dist` does that, and `*.json` or `src` do not.
  const spelledOut = (path: string): boolean =>
    explicit.has(path) || ancestors(path).some((above) => bases.includes(above) && ignored.has(above, true));
  const isSkipped = (path: string, isFolder: boolean): boolean =>
    NEVER_COPIED.includes(posix.basename(path)) ||
    leftOut.has(join(root, path)) ||
    (ignored.has(path, isFolder) && !spelledOut(path));
  const [files, folders]: [string[], string[]] = [[], []];
  const walk = async (folder: string): Promise<void> => {
    const full = join(root, folder);
    const entries = readdirSync(full, { withFileTypes: true });
    if (folder && existsSync(join(full, '.git'))) await ignored.enter(folder, full);
    if (entries.some((entry) => entry.name === '.gitignore' && entry.isFile()))
      ignored.read(folder, join(full, '.gitignore'));
    for (const entry of entries.sort((a, b) => (a.name < b.name ? -1 : 1))) {
      const [path, isFolder] = [folder + entry.name, entry.isDirectory()];
      if (isSkipped(path, isFolder)) continue;
      if (isFolder) {
        folders.push(path);
        await walk(`${path}/`);
      } else if (named(path) && files.push(path) > MAX_FILES) throw tooManyFiles(root);
    }
  };
  await walk('').catch((error) => {
    throw error instanceof InputError ? error : unreadable(root, error);
  });
  const needed = new Set(files.flatMap(ancestors));
  const wouldHold = (path: string): boolean =>
    named(path) && !isSkipped(path, false) && !ancestors(path).some((folder) => isSkipped(folder, true));
  return { files, folders: folders.filter((folder) => needed.has(folder) || named(folder)), ignored, wouldHold };
}
