import { posix } from 'node:path';
import { type Edit, Source } from '../code/source.ts';

/** Null for a file that is known to be gone, and undefined for one that is not known. */
export type Text = string | null | undefined;

const MAX_SCRIPTS_PER_STEP = 50;

/** What each file is known to hold, and the edits of the step at hand. */
export class KnownFiles {
  readonly #files = new Map<string, Text>();
  /** A file may be named in full in one call, and from the current folder in the next. */
  readonly #names = new Map<string, string[]>();
  /** Files that exist, whether or not their text has been seen. */
  readonly #seen = new Set<string>();
  readonly #lookUp: (path: string) => Text;
  /** What a checkout would take back. */
  #uncommitted: Edit[] = [];
  #changed = new Map<string, Text>();
  #edits: Edit[] = [];
  #lost: string[] = [];
  #doubts: string[] = [];
  #scripts = 0;

  constructor(lookUp: (path: string) => Text) {
    this.#lookUp = lookUp;
  }

  get sources(): Source[] {
    return [...this.#files].flatMap(([path, text]) => (text ? [new Source(path, text)] : []));
  }

  /** Ends a step. Returns its edits, the paths that it changed in a way that cannot be worked out, and its doubts. */
  settle(tookEffect: boolean): { edits: Edit[]; lost: string[]; doubts: string[] } {
    const result = { edits: this.#edits, lost: this.#lost, doubts: this.#doubts };
    if (tookEffect) for (const [path, text] of this.#changed) this.#files.set(path, text);
    else this.#uncommitted = this.#uncommitted.filter((edit) => !result.edits.includes(edit));
    [this.#edits, this.#lost, this.#doubts, this.#changed] = [[], [], [], new Map()];
    this.#scripts = 0;
    return result;
  }

  name(written: string): string {
    const path = posix.normalize(written.replaceAll('\\', '/')).replace(/^\/workspace\/|(?<=.)\/$/g, '');
    const namesakes = this.#names.get(posix.basename(path)) ?? [];
    const known = namesakes.find((other) => other === path || other.endsWith(`/${path}`) || path.endsWith(`/${other}`));
    if (!known) this.#names.set(posix.basename(path), [...namesakes.slice(-50), path]);
    return known ?? path;
  }

  text(path: string): Text {
    const holder = [this.#changed, this.#files].find((files) => files.has(path));
    return holder ? holder.get(path) : this.#lookUp(path);
  }

  /** The known files under a folder. */
  under(folder: string): string[] {
    return [...new Set([...this.#files.keys(), ...this.#seen])].filter(
      (path) => `/${path}`.includes(`/${folder.replace(/^\//, '')}/`) && this.text(path) !== null,
    );
  }

  see(path: string, text?: string): void {
    this.#seen.add(path);
    if (text !== undefined) this.#files.set(path, text);
  }

  /** Whether the step may follow one more script. Scripts can run each other, or themselves. */
  takeScript(): boolean {
    return ++this.#scripts <= MAX_SCRIPTS_PER_STEP;
  }

  /** The paths that `work` would change. What they hold is then unknown, and no edit is recorded. */
  tryOut(work: () => void): string[] {
    const [edits, uncommitted] = [this.#edits, this.#uncommitted];
    [this.#edits, this.#uncommitted] = [[], []];
    work();
    const paths = new Set(this.#edits.map(({ path }) => path));
    [this.#edits, this.#uncommitted] = [edits, uncommitted];
    for (const path of paths) this.forget(path);
    return [...paths];
  }

  forget(path: string): void {
    this.#changed.set(path, undefined);
  }

  lose(path: string): void {
    this.forget(path);
    this.#lost.push(path);
  }

  /** Notes something that the step did to files, and that cannot be read. */
  doubt(what: string): void {
    this.#doubts.push(what);
  }

  write(path: string, text: Text): void {
    const before = this.text(path);
    if (text === undefined || (text !== null && before === undefined && this.#seen.has(path))) this.lose(path);
    if (text === undefined) return;
    this.#changed.set(path, text);
    const source = (content: Text): Source | null => (typeof content === 'string' ? new Source(path, content) : null);
    const partial = before === undefined && text === null;
    this.#add({ path, before: source(partial ? '' : before), after: source(text), partial });
  }

  /** A change to a file of which only these parts are known. */
  fragment(path: string, before: string, after: string): void {
    // A matcher that is replaced by itself is the end of an assertion.
    const source = (text: string): Source =>
      new Source(path, before && after ? text.replace(/^\.?(?=(not\.)?to[A-Z]\w+\()/, 'expect(value).') : text);
    this.#seen.add(path);
    this.#add({ path, before: source(before), after: source(after), partial: true });
  }

  commit(): void {
    this.#uncommitted = [];
  }

  /** Takes back what was done to these files since the last commit. Git leaves new files where they are. */
  revert(isChosen: (path: string) => boolean): void {
    const created = new Set(this.#uncommitted.filter(({ before }) => !before).map(({ path }) => path));
    const undone = this.#uncommitted.filter(({ path }) => isChosen(path) && !created.has(path));
    this.#uncommitted = this.#uncommitted.filter((edit) => !undone.includes(edit));
    for (const { path, before, after, partial } of undone.reverse()) {
      if (!partial || !after) this.#changed.set(path, partial ? undefined : before?.text);
      this.#edits.push({ path, before: after, after: before, partial });
    }
  }

  #add(edit: Edit): void {
    this.#edits.push(edit);
    this.#uncommitted.push(edit);
  }
}
