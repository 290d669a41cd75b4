import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { sha256 } from '../lib/hash.ts';
import { canonical, tryParse } from '../lib/json.ts';
import { portable } from '../lib/paths.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import { isBrowserTest } from '../settings/task-spec.ts';
import type { Store } from '../store/store.ts';
import { Digest, Outcome, VerdictBy } from '../transcript/events.ts';
import { blobsBeside } from '../transcript/reader.ts';
import type { Run } from '../transcript/run.ts';

/** A line of catalog.jsonl: a run of a test or, with no `run`, a person's fresh start for it. */
const Entry = z.object({
  format: z.literal(1),
  test: z.string(),
  time: z.string(),
  run: z
    .string()
    .regex(/^\w[\w-]*$/)
    .optional(),
  outcome: Outcome.optional(),
  verdictBy: VerdictBy.nullish(),
  version: Digest.optional(),
  /** The saved Playwright test. */
  script: Digest.optional(),
  /** The versions of the prerequisites whose steps are in it. */
  uses: z.record(z.string(), Digest).optional(),
  /** Of the app's images, settings and files. */
  app: Digest.optional(),
});
export type Entry = z.infer<typeof Entry>;

/** A break and its repair are two flips, so those count only while the app stays the same. */
const RECENT = 5;
const FLIPS = { sameApp: 2, any: 3 };

const isResult = ({ outcome }: Entry): boolean => outcome === 'passed' || outcome === 'failed';
const prerequisitesOf = ({ catalog = [] }: TaskSpec): Map<string, string> =>
  new Map(catalog.map(({ name, goal }) => [name, sha256(goal)]));
const versionOf = ({ goal, browser, mcp }: TaskSpec): string => sha256(canonical([goal, browser, mcp]));

/** The results of browser tests, kept in the store. */
export class TestHistory {
  readonly #store: Store;
  #entries: Entry[] | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  get #file(): string {
    return join(this.#store.folder, 'catalog.jsonl');
  }

  get #all(): Entry[] {
    this.#entries ??= (existsSync(this.#file) ? readFileSync(this.#file, 'utf8').split('\n') : []).flatMap(
      (line) => Entry.safeParse(tryParse(line)).data ?? [],
    );
    return this.#entries;
  }

  /** Oldest first. */
  of(taskFile: string): Entry[] {
    const test = portable(this.#store.base, taskFile);
    return this.#all.filter((entry) => entry.test === test);
  }

  /** The runs from which `savedTestFor` may still read, each with its test's file. */
  savedTestRuns(): Map<string, string> {
    const judged = this.#all.filter((entry) => entry.verdictBy === 'agent' && isResult(entry));
    const latest = new Map(judged.map((entry) => [`${entry.version} ${entry.test}`, entry]));
    return new Map([...latest.values()].flatMap(({ run, script, test }) => (run && script ? [[run, test]] : [])));
  }

  add({ header, outcome, verdictBy, artifacts, verdicts }: Run): void {
    const { task, origin, id: run, parent, environment } = header;
    if (!isBrowserTest(task) || parent) return;
    const isSource = outcome === 'passed' && verdictBy === 'agent' && !task.authoring;
    const script = isSource ? artifacts.find(({ kind, unfit }) => kind === 'test' && !unfit)?.blob : undefined;
    const uses = script
      ? Object.fromEntries([...prerequisitesOf(task)].filter(([name]) => verdicts.some(({ test }) => test === name)))
      : undefined;
    // With `content`, every app would seem to have changed since the entries that lack it.
    const images = Object.entries(environment.images).map(([service, { name, id }]) => [service, { name, id }]);
    const app = sha256(canonical([Object.fromEntries(images), environment.compose, environment.copies]));
    this.#append({ test: origin.file, run, outcome, verdictBy, version: versionOf(task), script, uses, app });
  }

  restart(taskFile: string): void {
    this.#store.open();
    this.#append({ test: portable(this.#store.base, taskFile) });
  }

  /** The Playwright test of the agent's latest verdict on this very test, if that was a pass, and its prerequisites are as they were. */
  savedTestFor(taskFile: string, spec: TaskSpec): string | undefined {
    const {
      run,
      script,
      uses = {},
    } = this.of(taskFile).findLast(
      (entry) => entry.verdictBy === 'agent' && isResult(entry) && entry.version === versionOf(spec),
    ) ?? {};
    const now = prerequisitesOf(spec);
    if (!run || !script || Object.entries(uses).some(([name, version]) => now.get(name) !== version)) return undefined;
    return blobsBeside(this.#store.transcript(run)).tryRead(script)?.toString();
  }

  /** Without a `spec`, of the version that last ran. A test that has failed twice in a row is failing, not flipping. */
  isUnsteady(taskFile: string, spec: TaskSpec | undefined): boolean {
    const entries = this.of(taskFile);
    const version = spec ? versionOf(spec) : entries.at(-1)?.version;
    const since = entries.slice(entries.findLastIndex((entry) => !entry.run) + 1);
    const results = since.filter((entry) => entry.version === version && isResult(entry)).slice(-RECENT);
    const flips = results.flatMap((entry, at) =>
      at > 0 && entry.outcome !== results[at - 1]?.outcome ? [entry.app === results[at - 1]?.app] : [],
    );
    const isFailing = results.slice(-2).every(({ outcome }) => outcome === 'failed');
    return !isFailing && (flips.length >= FLIPS.any || flips.filter(Boolean).length >= FLIPS.sameApp);
  }

  #append(entry: Omit<Entry, 'format' | 'time'>): void {
    // The line break comes first, so that a line which a crash tore does not spoil this one.
    appendFileSync(this.#file, `\n${JSON.stringify({ format: 1, time: new Date().toISOString(), ...entry })}`);
  }
}
