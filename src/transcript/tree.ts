import { z } from 'zod';
import { InputError } from '../lib/errors.ts';
import { tryParse } from '../lib/json.ts';
import type { Blobs } from './blobs.ts';
import { FileState } from './events.ts';

/** Whether a path, put under any folder, stays there. */
export function staysInside(path: string): boolean {
  return path.split('/').every((part) => !['', '.', '..'].includes(part) && !part.includes('\0'));
}

const InnerPath = z.string().refine(staysInside);

/** A folder's content at one moment. Folders are listed before what they hold. */
const Tree = z.object({ folders: z.array(InnerPath), files: z.array(FileState.extend({ path: InnerPath })) });
export type Tree = z.infer<typeof Tree>;
export type TreeFile = Tree['files'][number];

export function writeTree(tree: Tree, blobs: Blobs): string {
  return blobs.put(JSON.stringify(tree));
}

export function readTree(digest: string, blobs: Blobs): Tree {
  const tree = Tree.safeParse(tryParse(blobs.read(digest).toString()));
  if (!tree.success) throw new InputError(`The blob ${blobs.path(digest)} is not a list of files inside one folder.`);
  return tree.data;
}

/** Every blob that a tree needs, its own first. */
export function treeBlobs(digest: string, blobs: Blobs): string[] {
  return [digest, ...readTree(digest, blobs).files.flatMap((file) => (file.omitted ? [] : [file.digest]))];
}

/** `a/b/c` has the ancestors `a` and `a/b`. */
export function ancestors(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}

export function emptyFolders({ folders, files }: Tree): string[] {
  const filled = new Set([...folders, ...files.map(({ path }) => path)].flatMap(ancestors));
  return folders.filter((folder) => !filled.has(folder));
}
