import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import { codeOf, InputError, messageOf } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { isReserved } from '../lib/paths.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { FileChange } from '../transcript/events.ts';
import { ancestors, staysInside } from '../transcript/tree.ts';
import { merge } from './merge.ts';

const CHANGED = 'it has changed since the run';
const AFTER_SETUP =
  'the agent changed what "setup" had made of it, and yours is not like that. Run that command here first';
const MAX_MERGED_BYTES = 16 * 2 ** 20;

function lstat(path: string): fs.Stats | undefined {
  try {
    return fs.lstatSync(path);
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

/** Why the change cannot be made just as it was recorded, if it cannot. */
function obstacle(
  { path, before, after }: FileChange,
  root: string,
  patch: Map<string, FileChange>,
): string | undefined {
  if (!path.isWellFormed()) return 'its name is not UTF-8';
  if (!staysInside(path.replaceAll('\\', '/'))) return 'it is outside the workspace';
  if (isReserved(path)) return 'it is in .git or .belljar';
  if (after?.omitted) return 'the run did not keep its content, which is too large';

  for (const above of ancestors(path)) {
    if (after && patch.get(above)?.after) return `it would be written through ${above}, which is not a folder`;
    // A file or link that the patch replaces with a folder has nothing under it yet.
    if (patch.get(above)?.before) return before ? 'it is in a folder that the patch replaces' : undefined;
    if (lstat(join(root, above))?.isDirectory() === false)
      return `it would be written through ${above}, which is not a folder`;
  }
  const stat = lstat(join(root, path));
  if (!before) {
    const inside = stat?.isDirectory()
      ? fs.readdirSync(join(root, path), { recursive: true, encoding: 'utf8' }).map((name) => `${path}/${name}`)
      : [path];
    const stays = (other: string): boolean =>
      lstat(join(root, other))?.isDirectory() === false && !patch.get(other)?.before;
    return inside.some(stays) ? 'it exists now, and was not in the workspace of the run' : undefined;
  }
  const read = (): Buffer | string =>
    stat?.isSymbolicLink() ? fs.readlinkSync(join(root, path)) : fs.readFileSync(join(root, path));
  const isSameKind = before.mode === 'link' ? stat?.isSymbolicLink() : stat?.isFile();
  return isSameKind && sha256(read()) === before.digest ? undefined : CHANGED;
}

/** For a file that the user has changed too: its content with both changes, or why there is none. */
function merged({ path, before, after }: FileChange, root: string, blobs: Blobs): Buffer | string {
  const stat = lstat(join(root, path));
  if (!stat?.isFile() || !before || before.mode === 'link' || after?.mode === 'link') return CHANGED;
  if (!after) return `${CHANGED}, which deletes it`;
  if (before.omitted || Math.max(stat.size, before.size, after.size) > MAX_MERGED_BYTES)
    return `${CHANGED}, and is too large to merge`;
  const yours = fs.readFileSync(join(root, path));
  if (before.digest === after.digest) return yours;
  const result = merge({ base: blobs.read(before.digest), yours, theirs: blobs.read(after.digest) });
  return 'content' in result ? result.content : `${CHANGED}, and ${result.conflict}`;
}

/** Throws unless every change can be made. Returns the new content of the files that need a merge, by path. */
export function requireApplicable(
  changes: FileChange[],
  root: string,
  blobs: Blobs,
  bySetup: FileChange[] = [],
): Map<string, Buffer> {
  const patch = new Map(changes.map((change) => [change.path, change]));
  const merges = new Map<string, Buffer>();
  const obstacles: string[] = [];
  for (const change of changes) {
    const found = obstacle(change, root, patch);
    const result = found === CHANGED ? merged(change, root, blobs) : found;
    const afterSetup = found === CHANGED && bySetup.some(({ path }) => path === change.path);
    if (typeof result === 'string') obstacles.push(`  ${change.path}: ${afterSetup ? AFTER_SETUP : result}`);
    else if (result) merges.set(change.path, result);
  }
  const refusal = (lines: string[], ...wayOut: string[]): InputError =>
    new InputError([`Nothing was applied to ${root}:`, ...lines.slice(0, 20), ...wayOut].join('\n'));
  if (obstacles.length > 0) throw refusal(obstacles, 'To merge by hand, take "belljar show RUN --patch".');
  const isMade = ({ path, before, after }: FileChange): boolean =>
    before?.mode === after?.mode && merges.get(path)?.equals(fs.readFileSync(join(root, path))) === true;
  if (changes.length > 0 && changes.every(isMade))
    throw refusal(changes.map(({ path }) => `  ${path}: ${CHANGED}, and has the run's changes already`));
  return merges;
}

function stage({ path, before, after }: FileChange, root: string, content: Buffer, staged: string): void {
  if (!after) return;
  if (after.mode === 'link') {
    fs.symlinkSync(content.toString(), staged);
    return;
  }
  fs.writeFileSync(staged, content, { mode: after.mode === 'executable' ? 0o777 : 0o666 });
  if (!before || before.mode === 'link') return;
  const { mode } = fs.statSync(join(root, path));
  fs.chmodSync(
    staged,
    before.mode === after.mode ? mode : after.mode === 'executable' ? mode | ((mode & 0o444) >> 2) : mode & ~0o111,
  );
}

/**
 * Makes the changes, all or none: new content is written aside first, and then only renames follow, which can be undone.
 * Returns the paths that were merged.
 */
export function applyChanges(changes: FileChange[], root: string, blobs: Blobs): string[] {
  const merges = requireApplicable(changes, root, blobs);
  const aside = fs.mkdtempSync(join(root, '.belljar-apply-'));
  const undo: (() => void)[] = [];
  const move = (from: string, to: string): void => {
    fs.renameSync(from, to);
    undo.push(() => fs.renameSync(to, from));
  };
  try {
    for (const [at, change] of changes.entries())
      if (change.after)
        stage(change, root, merges.get(change.path) ?? blobs.read(change.after.digest), join(aside, `new-${at}`));
    for (const [at, { path, before }] of changes.entries())
      if (before) move(join(root, path), join(aside, `old-${at}`));
    for (const [at, { path, after }] of changes.entries()) {
      if (!after) continue;
      // Checked again on the disk, where two spellings may be one name.
      for (const above of ancestors(path).map((each) => join(root, each))) {
        if (lstat(above)?.isDirectory()) continue;
        fs.mkdirSync(above);
        undo.push(() => fs.rmdirSync(above));
      }
      const target = join(root, path);
      if (lstat(target)?.isDirectory()) move(target, join(aside, `folder-${at}`));
      else if (lstat(target)) throw new Error(`${path} exists already`);
      move(join(aside, `new-${at}`), target);
    }
  } catch (error) {
    for (const step of undo.reverse()) step();
    fs.rmSync(aside, { recursive: true });
    throw new InputError(`Nothing was applied to ${root}: ${messageOf(error)}`);
  }
  fs.rmSync(aside, { recursive: true });
  for (const { path, after } of changes) if (!after) removeIfEmpty(dirname(join(root, path)), root);
  return [...merges.keys()];
}

function removeIfEmpty(folder: string, root: string): void {
  if (folder === root || !lstat(folder)?.isDirectory() || fs.readdirSync(folder).length > 0) return;
  fs.rmdirSync(folder);
  removeIfEmpty(dirname(folder), root);
}
