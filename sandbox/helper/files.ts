import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import * as fs from 'node:fs';
import { nameToText, type Read, type Scan, type Stat, textToName } from './protocol.ts';

/** File times move in ticks of up to 10 ms. A file this fresh could change again and keep its stamp. */
const RACY_MS = 20;
const RACY = -1;

interface Known {
  ctime: number;
  ino: number;
  scan: number;
}

/** The agent's processes run on while we look, so any file may be gone by the time we get to it. */
export function unlessGone<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}

export function namesIn(folder: string): string[] {
  const names = unlessGone(() => fs.readdirSync(textToName(folder))) ?? [];
  if (!names.some((name) => name.includes('\uFFFD'))) return names;
  const raw = unlessGone(() => fs.readdirSync(textToName(folder), 'buffer')) ?? [];
  return raw.map((name) => nameToText(Buffer.from(name)));
}

/** Finds changed files by their inode's change time, which no unprivileged process can set. */
export class Scanner {
  readonly #root: string;
  readonly #known = new Map<string, Known>();
  readonly #skipped = new Set<string>();
  #scans = 0;

  constructor(root: string) {
    this.#root = root;
  }

  /** Folders in `skip` are left out of this and every later scan, unless it is `full`. */
  scan(skip: string[], full: boolean): Scan {
    for (const folder of skip) this.#skipped.add(folder);
    const scan = ++this.#scans;
    const settled = Date.now() - RACY_MS;
    const changed: Stat[] = [];
    const folders = [''];
    for (let folder = folders.pop(); folder !== undefined; folder = folders.pop()) {
      for (const name of namesIn(`${this.#root}/${folder}`)) {
        const path = folder + name;
        const stat = path === '.git' ? undefined : unlessGone(() => fs.lstatSync(textToName(`${this.#root}/${path}`)));
        if (stat?.isDirectory() && (full || !this.#skipped.has(path))) folders.push(`${path}/`);
        if (!stat || !(stat.isFile() || stat.isSymbolicLink())) continue;
        const known = this.#known.get(path);
        if (known?.ctime === stat.ctimeMs && known.ino === stat.ino) {
          known.scan = scan;
          continue;
        }
        this.#known.set(path, { ctime: stat.ctimeMs > settled ? RACY : stat.ctimeMs, ino: stat.ino, scan });
        const mode = stat.isSymbolicLink() ? 'link' : stat.mode & 0o100 ? 'executable' : 'file';
        changed.push({ path, mode, size: stat.size, mtime: stat.mtimeMs });
      }
    }
    const deleted: string[] = [];
    for (const [path, known] of this.#known) {
      if (known.scan === scan || (!full && this.#isSkipped(path))) continue;
      this.#known.delete(path);
      deleted.push(path);
    }
    return { changed, deleted };
  }

  #isSkipped(path: string): boolean {
    for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) {
      if (this.#skipped.has(path.slice(0, end))) return true;
    }
    return false;
  }
}

/** Chunks of a file, or a link's target. Stops at the size that the file had, however fast it grows. */
function* contentOf(path: string | Buffer): Generator<Buffer> {
  if (fs.lstatSync(path).isSymbolicLink()) {
    yield Buffer.from(fs.readlinkSync(path, 'buffer'));
    return;
  }
  const descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    for (let left = fs.fstatSync(descriptor).size; left > 0; ) {
      const chunk = Buffer.allocUnsafe(Math.min(left, 2 ** 20));
      const length = fs.readSync(descriptor, chunk);
      if (length === 0) return;
      left -= length;
      yield chunk.subarray(0, length);
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The host asks for a batch of bounded size, but a file may have grown since it was scanned. */
const MAX_BODY_BYTES = 128 * 2 ** 20;

export function readFiles(root: string, files: { path: string; keep: boolean }[]): { result: Read[]; body: Buffer } {
  const kept: Buffer[][] = [];
  let room = MAX_BODY_BYTES;
  const read = ({ path, keep }: (typeof files)[number]): Read => {
    const hash = createHash('sha256');
    const chunks: Buffer[] = [];
    let size = 0;
    for (const chunk of contentOf(textToName(`${root}/${path}`))) {
      hash.update(chunk);
      size += chunk.length;
      if (keep && size <= room) chunks.push(chunk);
    }
    const omitted = !keep || size > room;
    if (!omitted) {
      kept.push(chunks);
      room -= size;
    }
    return { size, digest: hash.digest('hex'), omitted };
  };
  const result = files.map((file) => unlessGone(() => read(file)) ?? null);
  return { result, body: Buffer.concat(kept.flat()) };
}
