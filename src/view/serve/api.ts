// What the served page can ask for.

import { existsSync } from 'node:fs';
import { z } from 'zod';
import { canBeMarked, withMarks } from '../../audit/review/marks.ts';
import { createMarks, type Mark, readMarks, saveMark } from '../../audit/review/marks-file.ts';
import { openRun, openRuns } from '../../formats/open.ts';
import { InputError, unlessBadInput } from '../../lib/errors.ts';
import { sha256 } from '../../lib/hash.ts';
import { isWithin } from '../../lib/paths.ts';
import { oneLine } from '../../lib/text.ts';
import { COLUMNS, findingRow } from '../../report/audits/audit-csv.ts';
import { Digest } from '../../settings/schemas.ts';
import { readBisections } from '../../store/bisection.ts';
import type { Store } from '../../store/store.ts';
import { blobsBeside } from '../../transcript/reader.ts';
import { bisectionView, subjectsOf } from '../bisection.ts';
import { nameOf, pageNamed, pageOf } from '../fill.ts';
import { type Reviewed, review } from '../findings.ts';
import type { FileView, Key, Listing, Matches, Page } from '../page.ts';
import { auditCells } from '../row.ts';
import { fileText } from '../workspace.ts';
import type { Catalog } from './catalog.ts';
import { runStamp, stampOf } from './logs.ts';

/** A list that takes longer is sent as far as it has come, and the page asks again. */
const LIST_MS = 1000;

export const Question = z.discriminatedUnion('ask', [
  z.object({ ask: z.literal('list'), have: z.string(), withAudits: z.boolean() }),
  z.object({
    ask: z.literal('page'),
    have: z.string(),
    of: z.enum(['runs', 'group', 'bisection']),
    keys: z.array(z.string()).min(1).max(2),
  }),
  z.object({ ask: z.literal('search'), query: z.string().min(1).max(1000) }),
  z.object({ ask: z.literal('file'), run: z.string(), digest: Digest, size: z.number() }),
  z.object({
    ask: z.literal('mark'),
    run: z.string(),
    id: z.string(),
    mark: z.enum(['right', 'wrong', '']),
    note: z.string().max(2000),
  }),
]);
export type Question = z.infer<typeof Question>;

/** `value` is absent when the page's own copy, whose stamp it gave as `have`, still holds. */
export interface Stamped<T> {
  stamp: string;
  value?: T;
}

export interface Answers {
  list: Stamped<Listing>;
  page: Stamped<Page>;
  search: Matches;
  file: Pick<FileView, 'text' | 'absent'>;
  mark: object;
}

type Asked<Name extends Question['ask']> = Extract<Question, { ask: Name }>;

export class Api {
  readonly #catalog: Catalog;
  readonly #store: Store;
  readonly #marksFile: string;
  /** By file. */
  readonly #audits = new Map<string, { stamp: string; byRun: Map<Key, Reviewed> }>();

  constructor(catalog: Catalog, store: Store, marksFile: string) {
    this.#catalog = catalog;
    this.#store = store;
    this.#marksFile = marksFile;
  }

  answer(question: Question, signal: AbortSignal): Promise<Answers[Question['ask']]> {
    switch (question.ask) {
      case 'list':
        return this.#list(question);
      case 'page':
        return this.#page(question);
      case 'search':
        return this.#catalog.search(question.query.toLowerCase(), signal);
      case 'file':
        return this.#file(question);
      case 'mark':
        return this.#mark(question);
    }
  }

  #marks(): Mark[] {
    return existsSync(this.#marksFile) ? readMarks(this.#marksFile) : [];
  }

  /** Returns how many files are left at the deadline. */
  async #audit(deadline: number): Promise<number> {
    const judged = stampOf(this.#store.judgeFolder(''), 1);
    let left = 0;
    for (const [file, { stamp: own, rows }] of this.#catalog.entries) {
      const stamp = sha256(own + judged);
      if (this.#audits.get(file)?.stamp === stamp || rows.every(({ outcome }) => outcome === 'running')) continue;
      if (performance.now() > deadline) {
        left += rows.length;
        continue;
      }
      const byRun = new Map<Key, Reviewed>();
      for (const run of (await openRuns(file).catch(unlessBadInput)) ?? [])
        byRun.set(this.#catalog.keyOf(nameOf(run)), { ...(await review(run, this.#store)), header: undefined });
      this.#audits.set(file, { stamp, byRun });
    }
    return left;
  }

  async #list({ have, withAudits }: Asked<'list'>): Promise<Answers['list']> {
    const [catalog, store] = [this.#catalog, this.#store];
    const unread = await catalog.refresh(performance.now() + LIST_MS);
    const unaudited = withAudits ? await this.#audit(unread > 0 ? 0 : performance.now() + LIST_MS) : 0;
    const audited = withAudits
      ? [...catalog.entries.keys()].flatMap((file) => [...(this.#audits.get(file)?.byRun ?? [])])
      : [];
    const { audits } = withMarks(
      audited.map(([, each]) => each),
      withAudits ? this.#marks() : [],
    );
    const cells = auditCells(audits);
    const auditOf = new Map(audits.map((each, at) => [audited[at]?.[0], cells.get(each)]));
    const entries = [...catalog.entries.values()];
    const value: Listing = {
      title: catalog.title,
      rows: entries.flatMap(({ rows }) => rows.map((row) => ({ ...row, audit: auditOf.get(row.key) }))),
      groups: catalog.groups,
      bisections: readBisections(store)
        .filter((each) => subjectsOf(each, store).some((file) => catalog.entries.has(file)))
        .map((each) => bisectionView(each, store, () => undefined))
        .map(({ key, sentence }) => ({ key, sentence }))
        .reverse(),
      problems: entries.flatMap(({ problem }) => (problem ? oneLine(problem, 500) : [])),
      unread,
      unaudited,
      marksFile: oneLine(this.#marksFile, 1000),
    };
    const stamp = sha256(JSON.stringify(value));
    return stamp === have ? { stamp } : { stamp, value };
  }

  async #page({ have, of, keys }: Asked<'page'>): Promise<Answers['page']> {
    const [catalog, store] = [this.#catalog, this.#store];
    const names: string[] = [];
    for (const key of keys) names.push(of === 'bisection' ? this.#bisectionNamed(key) : await catalog.nameOf(key));
    if (of === 'group') await catalog.refresh();
    const members = [...catalog.entries.values()].filter(({ rows }) => of === 'group' && rows[0]?.group === keys[0]);
    const stamp = sha256(
      [
        ...names.map((name) => (of === 'runs' ? runStamp(name) : '')),
        ...members.map((member) => member.stamp),
        ...[this.#marksFile, store.judgeFolder(''), store.bisectionFolder('')].map((path) => stampOf(path, 1)),
      ].join(),
    );
    if (stamp === have) return { stamp };
    const source = { store, marks: this.#marks(), keyOf: (name: string) => catalog.keyOf(name) };
    const value =
      of === 'runs'
        ? pageOf([{ name: '', runs: await Promise.all(names.map(openRun)) }], source)
        : pageNamed(names, source);
    return { stamp, value: await value };
  }

  #bisectionNamed(key: Key): string {
    if (!this.#store.bisectionIds().includes(key)) throw new InputError('The store has no such bisection.');
    return this.#store.bisectionFolder(key);
  }

  async #file({ run, digest, size }: Asked<'file'>): Promise<Answers['file']> {
    return fileText({ digest, size, mode: 'file' }, blobsBeside(await this.#catalog.nameOf(run)));
  }

  async #mark({ run, id, mark, note }: Asked<'mark'>): Promise<Answers['mark']> {
    const reviewed = await review(await openRun(await this.#catalog.nameOf(run)), this.#store);
    const finding = reviewed.findings.find((each) => each.id === id && canBeMarked(each));
    if (!finding) throw new InputError('The run has no such finding that can be marked. Load the page again.');
    if (isWithin(this.#store.folder, this.#marksFile)) this.#store.open();
    createMarks(this.#marksFile, COLUMNS);
    saveMark(this.#marksFile, { ...findingRow(reviewed, finding), mark, note }, true);
    return {};
  }
}
