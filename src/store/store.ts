import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import process from 'node:process';
import { type Job, jobAt, trialAt } from '../formats/harbor/folders.ts';
import { conversationAt } from '../formats/importers/openhands/folder.ts';
import { codeOf, InputError, messageOf } from '../lib/errors.ts';
import { portable } from '../lib/paths.ts';
import { Blobs } from '../transcript/blobs.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import { claim } from './claims.ts';
import { findStore, KEY } from './location.ts';

export { STORE } from './location.ts';

/** The folder, in that of a replay, that holds its controls. */
export const CONTROLS = 'controls';
/** The folder that holds a folder for each bisection, with its trials. */
const BISECTIONS = 'bisections';
export const POOL = 'blobs';
/** The folder of a judge's records. */
export const JUDGE = 'judge';

let lastTime = 0;

/** `20261225-083015-1a2b3c`: ids sort by time, since the first three hex digits are the milliseconds. */
export function newId(): string {
  lastTime = Math.max(Date.now(), lastTime + 1);
  const time = new Date(lastTime).toISOString().replace(/[-:]/g, '').replace('T', '-').slice(0, 15);
  return `${time}-${(lastTime % 1000).toString(16).padStart(3, '0')}${randomBytes(3).toString('hex').slice(1)}`;
}

/** When an id was made. Undefined for a name that `newId` did not give. */
export function timeOfId(id: string): number | undefined {
  const parts = id.match(/^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)-([\da-f]{3})[\da-f]{5}$/);
  if (!parts) return undefined;
  const [, year, month, day, hour, minute, second, ms = ''] = parts;
  return Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`) + Number.parseInt(ms, 16) || undefined;
}

/** The blobs that runs share. Every use of one begins by looking for it, so that is where it is claimed. */
class Pool extends Blobs {
  readonly #store: string;

  constructor(store: string) {
    super(join(store, POOL));
    this.#store = store;
  }

  override has(digest: string): boolean {
    claim(this.#store, digest);
    return super.has(digest);
  }
}

/** The folder that holds runs, the blobs they share, and the key under which their secrets are fingerprinted. */
export class Store {
  readonly folder: string;
  readonly pool: Blobs;

  constructor(folder: string = findStore(process.cwd())) {
    this.folder = resolve(folder);
    this.pool = new Pool(this.folder);
  }

  /** Recorded paths of the project are relative to this folder. */
  get base(): string {
    return dirname(this.folder);
  }

  runFolder(id: string): string {
    return join(this.folder, 'runs', id);
  }

  controlFolder(replay: string, id: string): string {
    return join(this.runFolder(replay), CONTROLS, id);
  }

  bisectionFolder(id: string): string {
    return join(this.folder, BISECTIONS, id);
  }

  trialFolder(bisection: string, id: string): string {
    return join(this.bisectionFolder(bisection), id);
  }

  /** Oldest first. */
  bisectionIds(): string[] {
    const folder = this.bisectionFolder('');
    return (fs.existsSync(folder) ? fs.readdirSync(folder) : []).filter(timeOfId).sort();
  }

  transcript(id: string): string {
    return join(this.runFolder(id), TRANSCRIPT);
  }

  judgeFolder(run: string): string {
    return join(this.folder, JUDGE, run);
  }

  experimentFile(id: string): string {
    return join(this.folder, 'experiments', `${id}.json`);
  }

  experimentIds(): string[] {
    const folder = join(this.folder, 'experiments');
    return (fs.existsSync(folder) ? fs.readdirSync(folder) : [])
      .flatMap((name) => name.match(/^.*(?=\.json$)/) ?? [])
      .sort();
  }

  namesExperiment(name: string): boolean {
    return name.startsWith('exp-') && !fs.existsSync(name);
  }

  /** The job of Harbor that a user means by its folder. */
  jobNamed(name: string): Job | undefined {
    return name === 'latest' || !fs.existsSync(name) || this.ids().includes(name) ? undefined : jobAt(name);
  }

  /** The file of the experiment that a user means by an id, its unique prefix or `latest`. */
  findExperiment(name: string): string {
    return this.experimentFile(this.#choose(name, this.experimentIds(), 'experiment'));
  }

  /** A run that was killed before its first line is none. */
  has(id: string): boolean {
    return fs.existsSync(this.transcript(id)) && fs.statSync(this.transcript(id)).size > 0;
  }

  /** Keeps a run from being removed while this process lasts. */
  claim(id: string): void {
    if (this.has(id)) claim(this.folder, id);
  }

  /** Creates the store if need be, and returns its key. */
  open(): Buffer {
    const keyFile = join(this.folder, KEY);
    try {
      if (fs.mkdirSync(this.folder, { recursive: true })) fs.writeFileSync(join(this.folder, '.gitignore'), '*\n');
      if (!fs.existsSync(keyFile)) createOnce(keyFile, randomBytes(32).toString('hex'));
      return fs.readFileSync(keyFile);
    } catch (error) {
      if (codeOf(error) === 'ENOSPC') throw error;
      throw new InputError(
        `Cannot keep runs in ${this.folder}: ${messageOf(error)}. Name another folder with --store.`,
        { cause: error },
      );
    }
  }

  /** Oldest first. */
  ids(): string[] {
    const runs = join(this.folder, 'runs');
    return (fs.existsSync(runs) ? fs.readdirSync(runs) : []).filter((id) => this.has(id)).sort();
  }

  /** The transcript that a user means by an id, its unique prefix, `latest`, a folder or a file. */
  find(name: string): string {
    const ids = this.ids();
    // FILE#2 is the second run in a file that holds several.
    if (/#\d+$/.test(name) && fs.existsSync(name.replace(/#\d+$/, ''))) return resolve(name);
    const stat = ids.includes(name) || name === 'latest' ? undefined : fs.statSync(name, { throwIfNoEntry: false });
    if (this.jobNamed(name))
      throw new InputError(`${name} is a job of Harbor, and this takes one run. Name the folder of one of its trials.`);
    if (stat && !stat.isDirectory()) return resolve(name);
    if (stat && fs.existsSync(join(name, TRANSCRIPT))) return resolve(name, TRANSCRIPT);
    if (stat && (conversationAt(name) || trialAt(name))) return resolve(name);
    if (stat) throw new InputError(`The folder ${name} has no ${TRANSCRIPT}. Name a run's folder, or its id.`);
    if (this.namesExperiment(name))
      throw new InputError(`${name} is an experiment, and this takes one run. "belljar diff ${name}" lists its runs.`);
    const unlisted = timeOfId(name) && !ids.includes(name) ? this.#controlOrTrial(name, ids) : undefined;
    return unlisted ?? this.transcript(this.#choose(name, ids, 'run'));
  }

  /** How a command can name a run: by its id, or else by its path. */
  nameOf(file: string): string {
    const path = basename(file) === TRANSCRIPT ? dirname(file) : file;
    return file === this.transcript(basename(path)) ? basename(path) : `./${portable(process.cwd(), path)}`;
  }

  #controlOrTrial(id: string, runs: string[]): string | undefined {
    return [
      ...runs.map((replay) => this.controlFolder(replay, id)),
      ...this.bisectionIds().map((bisection) => this.trialFolder(bisection, id)),
    ]
      .map((folder) => join(folder, TRANSCRIPT))
      .find((file) => fs.existsSync(file));
  }

  #choose(name: string, ids: string[], kind: string): string {
    if (name !== 'latest' && ids.includes(name)) return name;
    const [match, ...others] = name === 'latest' ? ids.slice(-1) : ids.filter((id) => name && id.startsWith(name));
    if (!match)
      throw new InputError(
        `No ${kind} "${name}" in ${this.folder}, and no such file. "belljar ls" lists what there is.`,
      );
    if (others.length === 0) return match;
    throw new InputError(
      `"${name}" starts ${others.length + 1} ids, such as ${match} and ${others[0]}. Type more of it.`,
    );
  }
}

/** Of several processes that race to create the file, one wins, and none sees it half written. */
function createOnce(file: string, content: string): void {
  const draft = `${file}.${process.pid}`;
  fs.writeFileSync(draft, content, { mode: 0o600 });
  try {
    fs.linkSync(draft, file);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') fs.renameSync(draft, file);
  } finally {
    fs.rmSync(draft, { force: true });
  }
}
