import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import process from 'node:process';
import { apiKeysInEnvFile, isEnvFileName } from '../compose/env-file.ts';
import { BelljarError, codeOf, InputError } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { realPath } from '../lib/paths.ts';
import { type ApiKeys, SHORTEST_KEY } from '../secrets/api-keys.ts';
import { hideRegistryTokens } from '../secrets/registry-tokens.ts';
import { isBundleFile } from '../store/loaded-bundles.ts';
import { STORE } from '../store/store.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { FileState } from '../transcript/events.ts';
import type { Tree } from '../transcript/tree.ts';
import { IndexedExecutables } from './executable-bits.ts';
import { type Listing, MAX_FILES, tooManyFiles, unreadable } from './listing.ts';

const MAX_FILE_BYTES = 4 * 2 ** 30;
const IN_MEMORY_BYTES = 8 * 2 ** 20;

export const hiddenIn = (content: Buffer, apiKeys: ApiKeys): Buffer =>
  apiKeys.foundIn(content) ? Buffer.from(apiKeys.hide(content.toString('latin1')), 'latin1') : content;

/** Copies files of the host into blobs, and makes sure that the API key is in none of them. */
export class Snapshotter {
  /** The content of secret files, by digest. It goes into containers, and never to disk. */
  readonly withheld = new Map<string, Buffer>();
  /** What no copy holds, by path, each with what it is. */
  readonly skipped = new Map<string, string>();
  readonly #blobs: Blobs;
  readonly #apiKeys: ApiKeys;
  readonly #secretFiles: Set<string>;
  readonly #store: string;
  /** Files on Windows have no executable bit. */
  readonly #indexed: IndexedExecutables | undefined;

  constructor(
    blobs: Blobs,
    apiKeys: ApiKeys,
    secretFiles: string[],
    store: string,
    platform: string = process.platform,
  ) {
    this.#blobs = blobs;
    this.#apiKeys = apiKeys;
    this.#secretFiles = new Set(secretFiles.map(realPath));
    this.#store = realPath(store);
    this.#indexed = platform === 'win32' ? new IndexedExecutables() : undefined;
  }

  /** The paths of a listing. */
  listed(root: string, { files, folders }: Listing): Tree {
    const wanted = new Set([...files, ...folders]);
    return this.folder(root, (path) => wanted.has(path));
  }

  /** Everything under `root` that `wanted` accepts, but never a repository, a store of runs or a bundle. */
  folder(root: string, wanted: (path: string) => boolean): Tree {
    const tree: Tree = { folders: [], files: [] };
    const walk = (folder: string): void => {
      for (const name of fs.readdirSync(join(root, folder)).sort()) {
        const path = folder + name;
        const full = join(root, path);
        if (name === '.git' || name === STORE || full === this.#store) continue;
        if (!wanted(path)) continue;
        const stat = fs.lstatSync(full, { throwIfNoEntry: false });
        if (!stat) throw new InputError(`Cannot copy ${full}: its name is not UTF-8, or it has just gone. Rename it.`);
        if (stat.isDirectory()) {
          tree.folders.push(path);
          walk(`${path}/`);
        } else if (isBundleFile(full, stat)) this.skipped.set(full, 'a bundle');
        else if (stat.isFile() || stat.isSymbolicLink()) tree.files.push({ path, ...this.file(full, stat) });
        else this.skipped.set(full, 'a pipe, socket or device');
        if (tree.files.length > MAX_FILES) throw tooManyFiles(root);
      }
    };
    this.#explaining(root, () => walk(''));
    return tree;
  }

  file(path: string, stat: fs.Stats = fs.statSync(path)): FileState {
    const isExecutable = this.#indexed ? this.#indexed.has(path) : stat.mode & 0o100;
    const mode = stat.isSymbolicLink() ? 'link' : isExecutable ? 'executable' : 'file';
    if (stat.size > MAX_FILE_BYTES)
      throw new InputError(`${path} is over the limit of 4 GiB for one file. Put it into an image.`);
    if (stat.size > IN_MEMORY_BYTES) return { mode, ...this.#large(path) };
    const read = this.#explaining(path, () =>
      mode === 'link' ? Buffer.from(fs.readlinkSync(path)) : fs.readFileSync(path),
    );
    if (this.#secretFiles.has(path)) return this.withhold(read);
    // An env file that Compose does not read, such as .env.local, is the usual place for an app's own key.
    const content = isEnvFileName(basename(path))
      ? hiddenIn(read, this.#apiKeys.with(apiKeysInEnvFile(read)))
      : hideRegistryTokens(basename(path), read);
    this.#refuseKey(content, path);
    return { mode, size: content.length, digest: this.#blobs.put(content) };
  }

  empty(): FileState {
    return { mode: 'file', size: 0, digest: this.#blobs.put(Buffer.alloc(0)) };
  }

  /** Keeps a secret in memory. Its digest is of no use to a guesser, because it is not that of the content. */
  withhold(secret: Buffer): FileState {
    const content = hiddenIn(secret, this.#apiKeys);
    const digest = sha256(`withheld ${this.withheld.size}`);
    this.withheld.set(digest, content);
    return { mode: 'file', size: 0, digest, omitted: true };
  }

  #large(path: string): Pick<FileState, 'size' | 'digest'> {
    const hash = createHash('sha256');
    const overlap = 1024;
    const window = Buffer.alloc(overlap + IN_MEMORY_BYTES);
    const descriptor = fs.openSync(path, 'r');
    let size = 0;
    try {
      for (let length = -1; length !== 0; size += length) {
        length = fs.readSync(descriptor, window, overlap, IN_MEMORY_BYTES, size);
        hash.update(window.subarray(overlap, overlap + length));
        this.#refuseKey(window.subarray(0, overlap + length), path);
        window.copyWithin(0, length, length + overlap);
      }
    } finally {
      fs.closeSync(descriptor);
    }
    const digest = hash.digest('hex');
    this.#blobs.putFile(path, digest, size);
    return { size, digest };
  }

  #refuseKey(content: Buffer, path: string): void {
    if (!this.#apiKeys.foundIn(content)) return;
    throw new InputError(
      `${path} holds your API key, and would be copied into the sandbox. Take the key out of it, or move the file. If the key is a made-up one, make it shorter than ${SHORTEST_KEY} characters.`,
    );
  }

  #explaining<T>(path: string, read: () => T): T {
    try {
      return read();
    } catch (error) {
      if (error instanceof BelljarError || codeOf(error) === 'ENOSPC') throw error;
      throw unreadable(path, error);
    }
  }
}
