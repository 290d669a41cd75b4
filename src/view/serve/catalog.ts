// The runs that a server shows. The page names them by keys, so no request can name a path.

import { existsSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { jobAt, trialAt } from '../../formats/harbor/folders.ts';
import { inParallel } from '../../lib/async.ts';
import { explained, InputError } from '../../lib/errors.ts';
import { sha256 } from '../../lib/hash.ts';
import { oneLine } from '../../lib/text.ts';
import { nameOf as shownName } from '../../report/audits/findings.ts';
import { logsUnder } from '../../store/log-files.ts';
import { namesFolder, transcriptsOf } from '../../store/named-runs.ts';
import type { Store } from '../../store/store.ts';
import type { Run } from '../../transcript/run.ts';
import { nameOf } from '../fill.ts';
import type { Key, Listing, Matches, RunRow } from '../page.ts';
import { servedRow } from '../row.ts';
import { fileOf, readLog, runStamp } from './logs.ts';
import { firstExcerpt, searchTranscript } from './search.ts';

/** The texts of other tools' logs that stay in memory for the next search, in characters. The rest are read again. */
const TEXT_BUDGET = 128 * 2 ** 20;

export interface Entry {
  stamp: string;
  rows: RunRow[];
  isOurs: boolean;
  texts?: string[][];
  size: number;
  problem?: string;
}

export class Catalog {
  readonly title: string;
  readonly #names: string[];
  readonly #store: Store;
  /** By file. */
  #entries = new Map<string, Entry>();
  /** What `openRun` takes for a run, and `readBatches` for a group. */
  readonly #named = new Map<Key, string>();
  readonly #groups = new Map<Key, string>();
  #characters = 0;

  /** With no names, it is of the whole store. */
  constructor(names: string[], store: Store) {
    this.title = oneLine(names.join(', ') || store.folder, 100);
    this.#names = names;
    this.#store = store;
  }

  get entries(): ReadonlyMap<string, Entry> {
    return this.#entries;
  }

  get groups(): Listing['groups'] {
    const keys = new Set([...this.#entries.values()].flatMap(({ rows }) => rows.flatMap(({ group }) => group ?? [])));
    return [...keys].map((key) => ({ key, name: this.#groups.get(key) ?? '' }));
  }

  /** That of a stored run or an experiment is its id, so that a link to it can be read. */
  keyOf(name: string): Key {
    const folder = basename(dirname(name));
    const id = name === this.#store.transcript(folder) ? folder : name;
    const key = /^\w[\w-]*$/.test(id) ? id : sha256(name).slice(0, 16);
    this.#named.set(key, name);
    return key;
  }

  async nameOf(key: Key): Promise<string> {
    // A link may be older than this server, or newer than the list.
    if (!this.#named.has(key)) for (const file of await this.#files()) this.keyOf(file);
    if (!this.#named.has(key)) await this.refresh();
    const name = this.#named.get(key);
    const isThere = name !== undefined && (this.#store.experimentIds().includes(name) || existsSync(fileOf(name)));
    if (!isThere) throw new InputError('This server has no such run. It may have been removed.');
    return name;
  }

  async #files(): Promise<string[]> {
    const store = this.#store;
    if (this.#names.length === 0)
      return store
        .ids()
        .map((id) => store.transcript(id))
        .reverse();
    const lists: string[][] = [];
    for (const name of this.#names)
      lists.push(namesFolder(name) ? await logsUnder(resolve(name)) : transcriptsOf(name, store));
    return [...new Set(lists.flat())];
  }

  #groupOf(run: Run, hasOthers: boolean, experiments: Set<string>): Key | undefined {
    const { file, header } = run;
    const [experiment = '', above] = [header.experiment?.id, dirname(trialAt(file) ?? file)];
    const name = experiments.has(experiment)
      ? experiment
      : hasOthers
        ? file
        : header.imported?.trial && !header.experiment && jobAt(above)
          ? above
          : undefined;
    if (name === undefined) return undefined;
    const key = this.keyOf(name);
    this.#groups.set(key, name === experiment ? oneLine(name) : shownName({ transcript: name }));
    return key;
  }

  async #read(file: string, stamp: string, experiments: Set<string>): Promise<Entry> {
    const isStored = dirname(dirname(file)) === this.#store.runFolder('');
    const { runs, texts, problem } = await readLog(file, isStored);
    const rows = runs.map((run) => ({
      ...servedRow(run, this.keyOf(nameOf(run))),
      group: this.#groupOf(run, runs.length > 1, experiments),
    }));
    const size = texts?.flat().reduce((sum, { length }) => sum + length, 0) ?? 0;
    this.#characters -= this.#entries.get(file)?.size ?? 0;
    const fits = this.#characters + size <= TEXT_BUDGET;
    if (fits) this.#characters += size;
    return { stamp, rows, isOurs: !texts, problem, ...(fits ? { texts, size } : { size: 0 }) };
  }

  /** Reads the files that are new or have changed, until `deadline`. Returns how many are left. */
  async refresh(deadline = Number.POSITIVE_INFINITY): Promise<number> {
    const [entries, experiments] = [new Map<string, Entry>(), new Set(this.#store.experimentIds())];
    let left = 0;
    for (const file of await this.#files()) {
      const [stamp, known] = [runStamp(file), this.#entries.get(file)];
      const isDue = known?.stamp !== stamp;
      const entry = isDue && performance.now() < deadline ? await this.#read(file, stamp, experiments) : known;
      if (entry?.stamp !== stamp) left++;
      if (entry) entries.set(file, entry);
    }
    this.#entries = entries;
    this.#characters = [...entries.values()].reduce((sum, { size }) => sum + size, 0);
    return left;
  }

  /** `query` is in lower case. */
  async search(query: string, signal: AbortSignal): Promise<Matches> {
    await this.refresh();
    const found: Matches = { hits: {}, problems: [] };
    await inParallel([...this.#entries], 8, async ([file, { rows, isOurs, texts }]) => {
      const [first] = rows;
      // The reader may have typed on.
      if (!first || signal.aborted) return;
      try {
        const own = isOurs ? await searchTranscript(file, query) : undefined;
        if (own && !own.isWhole && !own.excerpt) found.problems.push(`${first.id} is damaged`);
        const excerpts = own
          ? [own.excerpt]
          : (texts ?? (await readLog(file, false)).texts ?? []).map((each) => firstExcerpt(each, query));
        for (const [place, { key }] of rows.entries()) if (excerpts[place]) found.hits[key] = excerpts[place];
      } catch (error) {
        found.problems.push(oneLine(explained(error).message, 500));
      }
    });
    return found;
  }
}
