import * as fs from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { codeOf, InputError } from '../lib/errors.ts';
import { sha256File } from '../lib/hash.ts';
import { ownerIsDead, ownLabel } from '../lib/process-owner.ts';
import type { Entry } from '../lib/tar.ts';
import { ancestors } from '../transcript/tree.ts';
import { FOLDERS } from './manifest.ts';
import type { Visit } from './read.ts';

const ASIDE = '.belljar-load-';

const lstat = (path: string): fs.Stats | undefined => fs.lstatSync(path, { throwIfNoEntry: false });

async function isSame(staged: string, target: string): Promise<boolean> {
  const [ours, theirs] = [fs.lstatSync(staged), fs.lstatSync(target)];
  if (ours.isDirectory()) return theirs.isDirectory();
  if (ours.isSymbolicLink()) return theirs.isSymbolicLink() && fs.readlinkSync(staged) === fs.readlinkSync(target);
  return theirs.isFile() && ours.size === theirs.size && (await sha256File(staged)) === (await sha256File(target));
}

/** A bundle's content, written aside first, and then moved into place all or not at all. */
export class Unpacking {
  readonly #aside: string;
  readonly #roots: Record<string, string>;
  /** Entries lie aside under numbers, so no name or link of the archive is ever followed there. */
  readonly #entries = new Map<string, { header: Entry['header']; staged: string }>();

  /** It first removes what a killed load left in the folder. */
  constructor(folder: string, store: string) {
    for (const name of fs.readdirSync(folder).filter((each) => each.startsWith(ASIDE))) {
      const owner = join(folder, name, 'owner');
      if (lstat(owner) && ownerIsDead(fs.readFileSync(owner, 'utf8')))
        fs.rmSync(join(folder, name), { recursive: true });
    }
    this.#aside = fs.mkdtempSync(join(folder, ASIDE));
    fs.writeFileSync(join(this.#aside, 'owner'), ownLabel());
    this.#roots = { [FOLDERS.files]: folder, [FOLDERS.store]: store };
  }

  #stage(header: Entry['header']): string {
    const staged = join(this.#aside, String(this.#entries.size));
    this.#entries.set(header.name, { header, staged });
    return staged;
  }

  readonly add: Visit = async ({ header, content }) => {
    if (!Object.values(FOLDERS).some((top) => header.name.startsWith(top))) return;
    const staged = this.#stage(header);
    const mode =
      header.name.includes('/blobs/') && header.name.startsWith(FOLDERS.store)
        ? 0o444
        : (header.mode ?? 0) & 0o100
          ? 0o755
          : 0o644;
    if (content) await pipeline(content, fs.createWriteStream(staged, { mode }));
    else if (header.type === 'directory') fs.mkdirSync(staged);
    else if (header.type === 'link') fs.linkSync(this.#entries.get(header.linkname ?? '')?.staged ?? '', staged);
    else if (header.name.startsWith(FOLDERS.files)) fs.symlinkSync(header.linkname ?? '', staged);
  };

  addSecret(path: string, content: Buffer): void {
    const name = FOLDERS.files + path;
    if (!this.#entries.has(name)) fs.writeFileSync(this.#stage({ name }), content, { mode: 0o600 });
  }

  async *images(): AsyncGenerator<Entry> {
    for (const { header, staged } of this.#entries.values()) {
      if (!header.name.startsWith(FOLDERS.images)) continue;
      const { type, size, linkname } = header;
      const name = header.name.slice(FOLDERS.images.length);
      yield {
        header: { name, type, size, linkname },
        content: type === 'file' ? fs.createReadStream(staged) : undefined,
      };
    }
  }

  *#moves(): Generator<{ staged: string; target: string; above: string[] }> {
    for (const [name, { staged }] of this.#entries) {
      const [top, root] = Object.entries(this.#roots).find(([top]) => name.startsWith(top)) ?? [];
      if (!top || !root) continue;
      const path = name.slice(top.length);
      yield { staged, target: join(root, path), above: ancestors(path).map((each) => join(root, each)) };
    }
  }

  /** A file that is here already, and the same, is no obstacle. */
  async requireRoom(): Promise<void> {
    const taken = new Set<string>();
    for (const { staged, target, above } of this.#moves()) {
      const blocked = above.find((folder) => lstat(folder)?.isDirectory() === false);
      if (blocked || (lstat(target) && !(await isSame(staged, target)))) taken.add(blocked ?? target);
    }
    if (taken.size === 0) return;
    const lines = [...taken].slice(0, 20).map((path) => `  ${path}`);
    throw new InputError(
      [
        'Nothing was loaded, as these exist, and differ from the bundle:',
        ...lines,
        'Move them away, or load it in an empty folder.',
      ].join('\n'),
    );
  }

  moveIn(): void {
    const made: string[] = [];
    try {
      for (const { staged, target, above } of this.#moves()) {
        // Checked again on the disk, where two spellings may be one name.
        for (const folder of above.filter((each) => !lstat(each)?.isDirectory())) {
          fs.mkdirSync(folder);
          made.push(folder);
        }
        if (lstat(target)) continue;
        made.push(target);
        try {
          fs.renameSync(staged, target);
        } catch (error) {
          if (codeOf(error) !== 'EXDEV') throw error;
          fs.cpSync(staged, target, { recursive: true, verbatimSymlinks: true });
        }
      }
    } catch (error) {
      for (const path of made.reverse()) fs.rmSync(path, { recursive: true, force: true });
      throw error;
    }
  }

  [Symbol.dispose](): void {
    fs.rmSync(this.#aside, { recursive: true, force: true });
  }
}
