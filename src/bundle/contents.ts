import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isEnvFileName } from '../compose/env-file.ts';
import { InputError } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { isWithin, portable } from '../lib/paths.ts';
import type { Entry } from '../lib/tar.ts';
import type { Blobs } from '../transcript/blobs.ts';
import type { FileState } from '../transcript/events.ts';
import { ancestors, type Tree } from '../transcript/tree.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { FOLDERS, isProjectPath } from './manifest.ts';
import { linkStaysInside } from './read.ts';
import { isPrivateKey, type SecretFile } from './secrets.ts';
import { fileOnDisk } from './write.ts';

const LARGEST_KEY_BYTES = 2 ** 16;

/** The files and runs that go into a bundle. Paths start at the folder in which it is made. */
export class BundleContents {
  readonly root: string;
  readonly secrets = new Map<string, SecretFile>();
  /** Transcripts, and experiments' files, by id. */
  readonly runs = new Map<string, string>();
  readonly experiments = new Map<string, string>();
  readonly #pool: Blobs;
  readonly #signingKey: string | undefined;
  readonly #files = new Map<string, FileState>();
  readonly #folders = new Set<string>();

  /** The file of the `signingKey` never goes in, wherever it lies and under whatever name. */
  constructor(root: string, pool: Blobs, signingKey?: string) {
    this.root = root;
    this.#signingKey = signingKey && sha256(readFileSync(signingKey));
    this.#pool = pool;
  }

  pathOf(file: string): string {
    const path = portable(this.root, file);
    if (!isWithin(this.root, file))
      throw new InputError(
        `The bundle needs ${file}, which is outside this folder. Make it from a folder that holds the whole project.`,
      );
    if (path !== '.' && !isProjectPath(path))
      throw new InputError(`${file} has a name that a bundle cannot carry. Rename it.`);
    return path;
  }

  addFile(file: string, state: FileState): void {
    const path = this.pathOf(file);
    if (state.mode === 'link' && !linkStaysInside(path, String(this.#pool.read(state.digest))))
      throw new InputError(
        `${file} is a link that leads out of this folder, and a bundle cannot carry it. Remove it, or have git ignore it.`,
      );
    if (state.omitted || state.digest === this.#signingKey || this.secrets.has(path)) return;
    const isSmall = state.mode !== 'link' && state.size <= LARGEST_KEY_BYTES;
    if (isSmall && isEnvFileName(path)) this.addSecret(file);
    else if (isSmall && isPrivateKey(this.#pool.read(state.digest))) this.addSecret(file, path);
    else this.#files.set(path, state);
  }

  addTree(folder: string, { folders, files }: Tree): void {
    for (const inner of ['', ...folders]) this.#folders.add(this.pathOf(join(folder, inner)));
    for (const { path, ...state } of files) this.addFile(join(folder, path), state);
  }

  addSecret(file: string, secret?: string): void {
    this.secrets.set(this.pathOf(file), { path: this.pathOf(file), file, secret });
  }

  /** A run keeps a copy of the files that its sandbox got, and goes in whole. */
  #runWith(digest: string | undefined): string | undefined {
    const holds = ([, transcript]: string[]): boolean =>
      existsSync(join(dirname(transcript ?? ''), 'blobs', digest?.slice(0, 2) ?? '', digest ?? ''));
    return digest && [...this.runs].find(holds)?.[0];
  }

  /** A line for each secret file. */
  secretNotes(withSecrets: boolean): string[] {
    const signer = this.#runWith(this.#signingKey);
    if (signer)
      throw new InputError(
        `The sandbox of the run ${signer} got the signing key as a file, so the run holds it. Leave that run out, or sign with a new key from outside the project.`,
      );
    return [...this.secrets.values()].map(({ path, file }) => {
      const run = this.#runWith(sha256(readFileSync(file)));
      if (withSecrets) return `secret file INCLUDED: ${path}`;
      return `secret file left out: ${path}${run ? `, BUT the run ${run} holds a copy, as its sandbox got it` : ''}`;
    });
  }

  *entries(withSecrets: boolean): Generator<Entry> {
    const filled = new Set([...this.#files.keys(), ...this.#folders].flatMap(ancestors));
    for (const folder of this.#folders)
      if (folder !== '.' && !filled.has(folder)) yield { header: { name: FOLDERS.files + folder, type: 'directory' } };
    for (const [path, { mode, digest }] of this.#files) {
      const name = FOLDERS.files + path;
      if (this.secrets.has(path)) continue;
      if (mode === 'link') yield { header: { name, type: 'symlink', linkname: String(this.#pool.read(digest)) } };
      else yield fileOnDisk(name, this.#pool.path(digest), mode === 'executable');
    }
    for (const { path, file } of withSecrets ? this.secrets.values() : [])
      yield { header: { name: FOLDERS.files + path }, content: readFileSync(file) };
    for (const [id, file] of this.experiments) yield fileOnDisk(`${FOLDERS.store}experiments/${id}.json`, file);
    yield* this.#runEntries();
  }

  /** A blob that runs share is stored once, as in the store. */
  *#runEntries(): Generator<Entry> {
    const firsts = new Map<string, string>();
    for (const [id, transcript] of this.runs) {
      const [run, blobs] = [`${FOLDERS.store}runs/${id}`, join(dirname(transcript), 'blobs')];
      yield fileOnDisk(`${run}/${TRANSCRIPT}`, transcript);
      for (const path of readdirSync(blobs, { recursive: true, encoding: 'utf8' })) {
        const [, digest] = path.match(/^[0-9a-f]{2}[/\\]([0-9a-f]{64})$/) ?? [];
        if (!digest) continue;
        const [name, linkname] = [`${run}/blobs/${digest.slice(0, 2)}/${digest}`, firsts.get(digest)];
        firsts.set(digest, linkname ?? name);
        yield linkname ? { header: { name, type: 'link', linkname } } : fileOnDisk(name, join(blobs, path));
      }
    }
  }
}
