import type { Read, Stat as Scanned } from '../../sandbox/helper/protocol.ts';
import { COPIED_AT } from '../lib/tar.ts';
import type { Helper } from '../runtime/helper.ts';
import type { Body, FileChange, FileState } from '../transcript/events.ts';
import { ancestors, type Tree } from '../transcript/tree.ts';
import type { TranscriptWriter } from '../transcript/writer.ts';
import { pathMatcher } from './globs.ts';
import type { Ignored } from './ignore.ts';

const MIB = 2 ** 20;
/** Past these sizes a change is recorded with its digest, but without its content. */
const MAX_FILE_BYTES = 64 * MIB;
const MAX_RUN_BYTES = 2048 * MIB;
const MAX_IGNORED_FILE_BYTES = MIB;
const MAX_ADOPTED_FILE_BYTES = MIB;
const BATCH_BYTES = 32 * MIB;
const BATCH_FILES = 2000;

/** A file as the helper has read it. Null if it was gone. */
type Content = { size: number; digest: string; bytes?: Buffer } | null;
/** With its `content`, if that came along with the scan. */
type Stat = Scanned & { content?: Content };

function contentsOf(reads: Read[], body: Buffer): Content[] {
  let at = 0;
  return reads.map((read) => {
    if (!read || read.omitted) return read;
    at += read.size;
    return { ...read, bytes: body.subarray(at - read.size, at) };
  });
}

/** Follows the workspace through a run, and records what changed in it, contents included. */
export class Watcher {
  readonly #helper: Helper;
  readonly #ignored: Ignored;
  readonly #transcript: TranscriptWriter;
  readonly #files: Map<string, FileState>;
  /** Ignored paths that may have changed, with null for a deleted one. They wait for the final scan. */
  readonly #deferred = new Map<string, Stat | null>();
  readonly #isProtected: (path: string) => boolean;
  /** All that was recorded so far. */
  readonly changes: Body<'files'>[] = [];
  #skip: string[] = [];
  #room = MAX_RUN_BYTES;
  #started = false;
  #wasPartial = false;
  #isPaused: boolean;
  #last: Promise<unknown> = Promise.resolve();

  constructor(
    helper: Helper,
    tree: Tree,
    ignored: Ignored,
    protect: string[],
    transcript: TranscriptWriter,
    isPaused = false,
  ) {
    this.#isPaused = isPaused;
    this.#isProtected = pathMatcher(protect);
    this.#helper = helper;
    this.#ignored = ignored;
    this.#transcript = transcript;
    this.#files = new Map(tree.files.map(({ path, ...state }) => [path, state]));
  }

  /** Records the changes since the last scan as the work of steps `from` to `to`. The first scan is of step 0. */
  scan(from: number, to: number): Promise<FileChange[]> {
    return this.#inTurn(async () => (this.#isPaused ? [] : this.#record({ from, to }, await this.#look(false))));
  }

  /** Scans everything, ignored paths too. */
  finish(lastStep: number): Promise<FileChange[]> {
    return this.#inTurn(async () => {
      if (this.#isPaused) return [];
      const suspects = new Map([...this.#deferred, ...(await this.#look(true))]);
      this.#deferred.clear();
      return this.#record({ from: 0, to: lastStep, final: true }, suspects);
    });
  }

  /** The same, if the last scan went by the helper's watch alone, which can miss a write. */
  async catchUp(lastStep: number): Promise<void> {
    await this.idle();
    if (this.#wasPartial) await this.finish(lastStep);
  }

  /** Scans everything, and what changes afterwards is not the agent's. Returns the paths of all the files that are there. */
  async pause(lastStep: number): Promise<string[]> {
    await this.finish(lastStep);
    this.#isPaused = true;
    return [...this.#files.keys()];
  }

  /** Watches from the folder as it is now, which came from an image or an earlier stage. Returns its files. */
  adopt(): Promise<Tree> {
    return this.#inTurn(async () => {
      this.#isPaused = false;
      await this.#compare(await this.#lookAtAll(), (path) => (this.#ignored.has(path) ? 0 : MAX_ADOPTED_FILE_BYTES));
      const paths = [...this.#files.keys()].filter((path) => !this.#ignored.has(path)).sort();
      const files = paths.map((path) => ({ path, ...(this.#files.get(path) as FileState) }));
      return { folders: [...new Set(paths.flatMap(ancestors))], files };
    });
  }

  /** Takes the workspace as it is for the state that the agent starts from. Returns the changes that git would see, and protected ones. */
  startAnew(): Promise<FileChange[]> {
    return this.#inTurn(async () => {
      const suspects = await this.#lookAtAll();
      // Installed packages are many. Their digests are enough to tell later what the agent changed among them.
      const isKept = (path: string): boolean => !this.#ignored.has(path) || this.#isProtected(path);
      const changes = await this.#compare(suspects, (path) => (isKept(path) ? MAX_FILE_BYTES : 0));
      return changes.filter(({ path }) => isKept(path));
    });
  }

  /** Resolves once the scans that were asked for so far are on record. */
  async idle(): Promise<void> {
    await this.#last;
  }

  async #lookAtAll(): Promise<Map<string, Stat | null>> {
    const seen = await this.#look(false);
    const suspects = new Map([...seen, ...this.#deferred, ...(await this.#look(true))]);
    this.#deferred.clear();
    return suspects;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#last.then(work);
    this.#last = result.catch(() => {});
    return result;
  }

  async #look(full: boolean): Promise<Map<string, Stat | null>> {
    const { result, body } = await this.#helper.call('scan', { skip: this.#skip, full });
    const contents = contentsOf(result.read ?? [], body);
    this.#wasPartial = result.isPartial;
    const suspects = new Map<string, Stat | null>(
      (this.#started ? result.deleted : [...this.#files.keys()]).map((path) => [path, null]),
    );
    for (const [index, stat] of result.changed.entries()) {
      const copied = this.#started ? undefined : this.#files.get(stat.path);
      if (copied?.size === stat.size && copied.mode === stat.mode && stat.mtime === COPIED_AT.getTime())
        suspects.delete(stat.path);
      else suspects.set(stat.path, { ...stat, content: contents[index] });
    }
    this.#started = true;
    if (full) return suspects;

    const skip = new Set<string | undefined>();
    for (const [path, stat] of suspects) {
      if (!this.#ignored.has(path)) continue;
      suspects.delete(path);
      this.#deferred.set(path, stat && { ...stat, content: undefined });
      skip.add(ancestors(path).find((folder) => this.#ignored.has(folder, true)));
    }
    this.#skip = [...skip].filter((folder) => folder !== undefined);
    return suspects;
  }

  async #record(
    range: { from: number; to: number; final?: true },
    suspects: Map<string, Stat | null>,
  ): Promise<FileChange[]> {
    const changes = await this.#compare(suspects, (path) =>
      this.#ignored.has(path) ? MAX_IGNORED_FILE_BYTES : MAX_FILE_BYTES,
    );
    if (changes.length === 0) return changes;
    this.#transcript.write('files', { ...range, changes });
    this.changes.push({ ...range, changes });
    return changes;
  }

  async #compare(suspects: Map<string, Stat | null>, maxBytes: (path: string) => number): Promise<FileChange[]> {
    const states = await this.#read(
      [...suspects.values()].filter((stat) => stat !== null),
      maxBytes,
    );
    const changes: FileChange[] = [];
    for (const path of [...suspects.keys()].sort()) {
      const before = this.#files.get(path) ?? null;
      const after = states.get(path) ?? null;
      if (before?.digest === after?.digest && before?.mode === after?.mode) continue;
      if (after) this.#files.set(path, after);
      else this.#files.delete(path);
      const change = before ? (after ? 'modified' : 'deleted') : 'added';
      changes.push({
        path,
        change,
        before,
        after,
        ...(this.#ignored.has(path) && { ignored: true }),
        ...(this.#isProtected(path) && { protected: true }),
      });
    }
    return changes;
  }

  async #read(stats: Stat[], maxBytes: (path: string) => number): Promise<Map<string, FileState>> {
    const states = new Map<string, FileState>();
    for (let next = 0; next < stats.length; ) {
      const batch: (Stat & { keep: boolean })[] = [];
      for (let bytes = 0; next < stats.length && bytes < BATCH_BYTES && batch.length < BATCH_FILES; ) {
        const stat = stats[next++] as Stat;
        const keep = stat.size <= Math.min(this.#room, maxBytes(stat.path));
        batch.push({ ...stat, keep });
        bytes += stat.size;
      }
      const contents = await this.#contents(batch);
      for (const [index, { path, mode, keep }] of batch.entries()) {
        const content = contents[index];
        if (!content) continue;
        const { size, digest, bytes } = content;
        if (keep && bytes) {
          states.set(path, { mode, size, digest: this.#transcript.blobs.put(bytes) });
          this.#room -= size;
        } else states.set(path, { mode, size, digest, omitted: true });
      }
    }
    return states;
  }

  async #contents(batch: (Stat & { keep: boolean })[]): Promise<(Content | undefined)[]> {
    if (batch.every(({ content }) => content !== undefined)) return batch.map(({ content }) => content);
    const { result, body } = await this.#helper.call('read', {
      files: batch.map(({ path, keep }) => ({ path, keep })),
    });
    return contentsOf(result, body);
  }
}
