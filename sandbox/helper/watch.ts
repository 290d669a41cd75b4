import { EVENT, type Inotify, type WatchEvent } from './inotify.ts';

const NAMING = EVENT.create | EVENT.delete | EVENT.movedFrom | EVENT.movedTo;
const WRITING = NAMING | EVENT.modify | EVENT.attributes | EVENT.closeWrite;
/** Listing a folder makes events too, which must not fill the queue. */
const FOLDERS_PER_READ = 500;

/** Says which files of a tree may have changed, or that it cannot tell. A folder's path is empty or ends in a slash. */
export class Watch {
  readonly #root: string;
  readonly #inotify: Inotify;
  #folders = new Map<number, string>();
  #before = new Map<number, string>();
  #hasGaps = false;
  #isInDoubt = false;
  #touched = new Set<string>();
  /**
   * How often each file is open. One that is can be written through `mmap`, with no event until it is closed.
   * The key is WATCH/NAME, since a folder keeps its watch when it is renamed.
   */
  readonly #open = new Map<string, number>();
  /** New names. One that is gone again may have been a hard link, through which another file was written. */
  readonly #new = new Set<string>();
  /** Renames whose second half has not come, by their cookie. */
  readonly #moving = new Map<number, { isNew: boolean; opened: number }>();

  constructor(root: string, inotify: Inotify) {
    this.#root = root;
    this.#inotify = inotify;
  }

  /** Runs a walk of the tree. It must call `add` for each folder to be watched, before it lists that. */
  during<T>(walk: (add: (folder: string) => void) => T): T {
    [this.#before, this.#folders, this.#hasGaps] = [this.#folders, new Map(), false];
    const found = walk((folder) => {
      const watch = this.#folders.size < this.#inotify.room ? this.#inotify.add(`${this.#root}/${folder}`) : -1;
      if (watch < 0) this.#hasGaps = true;
      else if (this.#folders.set(watch, folder).size % FOLDERS_PER_READ === 0) this.#read();
    });
    for (const watch of this.#before.keys()) if (!this.#folders.has(watch)) this.#inotify.remove(watch);
    this.#before.clear();
    return found;
  }

  /** The paths to look at, since the last call. Undefined when the whole tree must be walked. */
  take(): Set<string> | undefined {
    this.#read();
    const isSure = !this.#hasGaps && !this.#isInDoubt && ![...this.#moving.values()].some(({ isNew }) => isNew);
    const paths = this.#touched;
    for (const key of this.#open.keys()) {
      const [watch, name] = key.split('/');
      const folder = this.#folders.get(Number(watch));
      if (folder === undefined) this.#open.delete(key);
      else paths.add(folder + name);
    }
    [this.#touched, this.#isInDoubt] = [new Set(), false];
    this.#new.clear();
    this.#moving.clear();
    return isSure ? paths : undefined;
  }

  #read(): void {
    for (const event of this.#inotify.events()) {
      const folder = this.#folders.get(event.watch) ?? this.#before.get(event.watch);
      if (event.mask & EVENT.overflow) this.#isInDoubt = true;
      else if (folder === undefined || event.name === '' || folder + event.name === '.git') continue;
      else if (event.mask & EVENT.isFolder) this.#isInDoubt ||= (event.mask & NAMING) !== 0;
      else this.#note(folder + event.name, event);
    }
  }

  #note(path: string, { watch, name, mask, cookie }: WatchEvent): void {
    const key = `${watch}/${name}`;
    if (mask & WRITING) this.#touched.add(path);
    let opened = this.#open.get(key) ?? 0;
    if (mask & EVENT.open) opened++;
    if (mask & (EVENT.closeRead | EVENT.closeWrite)) opened--;
    if (mask & NAMING) {
      const isNew = this.#new.delete(path);
      if (mask & EVENT.movedFrom) this.#moving.set(cookie, { isNew, opened });
      else this.#isInDoubt ||= isNew;
      if (mask & (EVENT.create | EVENT.movedTo)) this.#new.add(path);
      opened = 0;
    }
    if (mask & EVENT.movedTo) {
      opened = this.#moving.get(cookie)?.opened ?? 0;
      this.#moving.delete(cookie);
    }
    if (opened > 0) this.#open.set(key, opened);
    else this.#open.delete(key);
  }
}
