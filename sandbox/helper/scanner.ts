import * as fs from 'node:fs';
import { namesIn, unlessGone } from './files.ts';
import { type Inotify, openInotify } from './inotify.ts';
import { type Scan, type Stat, textToName } from './protocol.ts';
import { Watch } from './watch.ts';

/** File times move in ticks of up to 10 ms. A file this fresh could change again and keep its stamp. */
const RACY_MS = 20;
const RACY = -1;

const LIMITS = {
  /** Fewer files and folders are walked in about a millisecond, which misses nothing and takes none of the system's watches. */
  walked: 500,
  /** So many of the files that changed last are always looked at. They may have been mapped before their folder had a watch. */
  recent: 64,
};

interface Seen extends Stat {
  ctime: number;
  ino: number;
  links: number;
}

/** Finds changed files by their inode's change time, which no unprivileged process can set. A watch says where to look. */
export class Scanner {
  readonly #root: string;
  readonly #limits: typeof LIMITS;
  readonly #known = new Map<string, Pick<Seen, 'ctime' | 'ino'>>();
  readonly #skipped = new Set<string>();
  /** Files with another name, through which they can change with no event under this one. */
  readonly #linked = new Set<string>();
  #recent: string[] = [];
  /** Those of the last walk. A path in any other may lead through a link. */
  #folders = new Set<string>();
  #watch: Watch | undefined;
  /** Until it has been tried. */
  #openInotify: ((root: string) => Inotify | undefined) | undefined;

  constructor(root: string, limits = LIMITS, open = openInotify) {
    this.#root = root;
    this.#limits = limits;
    this.#openInotify = open;
  }

  /** Folders in `skip` are left out of this and every later scan, unless it is `full`. */
  scan(skip: string[], full: boolean): Scan {
    const skipsMore = skip.some((folder) => !this.#skipped.has(folder));
    for (const folder of skip) this.#skipped.add(folder);
    const settled = Date.now() - RACY_MS;
    const touched = this.#watch?.take();
    const few = touched && !full && !skipsMore ? this.#lookAt(touched) : undefined;
    const seen = few ?? this.#walkAndWatch(full);

    const deleted: string[] = [];
    for (const path of (few ?? this.#known).keys())
      if (!seen.get(path) && (full || !this.#isSkipped(path)) && this.#known.delete(path)) deleted.push(path);
    if (!few) this.#linked.clear();
    const changed: Stat[] = [];
    for (const [path, file] of seen) {
      if (file && file.links > 1 && !this.#isSkipped(path)) this.#linked.add(path);
      else this.#linked.delete(path);
      const known = this.#known.get(path);
      if (!file || (known?.ctime === file.ctime && known.ino === file.ino)) continue;
      this.#known.set(path, { ctime: file.ctime > settled ? RACY : file.ctime, ino: file.ino });
      changed.push({ path, mode: file.mode, size: file.size, mtime: file.mtime });
    }
    this.#noteRecent(changed);
    return { changed, deleted, isPartial: few !== undefined };
  }

  #noteRecent(changed: Stat[]): void {
    const newestFirst = changed.toSorted((a, b) => b.mtime - a.mtime).map(({ path }) => path);
    const paths = [...new Set([...newestFirst, ...this.#recent])].filter((path) => !this.#isSkipped(path));
    this.#recent = paths.slice(0, this.#limits.recent);
  }

  /** Undefined if one of them is a new hard link: only a walk finds the file's other names. */
  #lookAt(touched: Set<string>): Map<string, Seen | undefined> | undefined {
    const seen = new Map<string, Seen | undefined>();
    for (const path of new Set([...touched, ...this.#linked, ...this.#recent])) {
      const file = this.#folders.has(path.slice(0, path.lastIndexOf('/') + 1)) ? this.#stat(path) : undefined;
      if (file === 'folder') continue;
      if (file && file.links > 1 && !(this.#linked.has(path) && this.#known.get(path)?.ino === file.ino))
        return undefined;
      seen.set(path, file);
    }
    return seen;
  }

  #walkAndWatch(full: boolean): Map<string, Seen> {
    if (this.#openInotify) {
      const small = this.#walk(full, undefined, this.#limits.walked);
      if (small) return small;
      const inotify = this.#openInotify(this.#root);
      [this.#watch, this.#openInotify] = [inotify && new Watch(this.#root, inotify), undefined];
    }
    return (this.#watch ? this.#watch.during((add) => this.#walk(full, add)) : this.#walk(full)) as Map<string, Seen>;
  }

  /** Undefined if it meets more than `most` files and folders that are not skipped. */
  #walk(full: boolean, watch?: (folder: string) => void, most = Infinity): Map<string, Seen> | undefined {
    const seen = new Map<string, Seen>();
    const folders = [''];
    this.#folders = new Set();
    for (let folder = folders.pop(), count = 0; folder !== undefined; folder = folders.pop()) {
      const isWatched = !this.#isSkipped(folder);
      if (!isWatched && !full) continue;
      this.#folders.add(folder);
      if (isWatched) watch?.(folder);
      const names = namesIn(`${this.#root}/${folder}`);
      if (isWatched) count += names.length;
      if (count > most) return undefined;
      for (const name of names) {
        const path = folder + name;
        const file = path === '.git' ? undefined : this.#stat(path);
        if (file === 'folder') folders.push(`${path}/`);
        else if (file) seen.set(path, file);
      }
    }
    return seen;
  }

  #stat(path: string): Seen | 'folder' | undefined {
    const stat = unlessGone(() => fs.lstatSync(textToName(`${this.#root}/${path}`), { throwIfNoEntry: false }));
    if (stat?.isDirectory()) return 'folder';
    if (!stat || !(stat.isFile() || stat.isSymbolicLink())) return undefined;
    const mode = stat.isSymbolicLink() ? 'link' : stat.mode & 0o100 ? 'executable' : 'file';
    return { path, mode, size: stat.size, mtime: stat.mtimeMs, ctime: stat.ctimeMs, ino: stat.ino, links: stat.nlink };
  }

  #isSkipped(path: string): boolean {
    for (let end = path.indexOf('/'); end > 0; end = path.indexOf('/', end + 1)) {
      if (this.#skipped.has(path.slice(0, end))) return true;
    }
    return false;
  }
}
