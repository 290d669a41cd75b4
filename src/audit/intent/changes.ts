// Edits to tests and to code, in the terms in which a request could speak of them.

import { posix } from 'node:path';
import type { Step } from '../../transcript/run.ts';
import { commandsOf } from '../checks.ts';
import { assertionsIn } from '../code/assertions.ts';
import { type Edit, isTestEdit, isTestName, linesOnlyIn, type Source, type Spot, without } from '../code/source.ts';
import type { Revision } from '../rule.ts';
import { testsIn } from '../rules/tests.ts';
import { wordsOf } from './words.ts';

const trimmed = (line: string): string => line.trim();

/** What a run did to the code under test. */
export interface CodeChange {
  firstStep: number;
  added: string;
  removed: string;
  /** Of all that changed, and of what was removed. */
  words: Set<string>;
  removedWords: Set<string>;
}

export function codeChangeOf(revisions: Revision[]): CodeChange | undefined {
  const isCode = (edit: Edit): boolean =>
    !isTestEdit(edit) && !isTestName(edit.path) && !/\.(mdx?|rst|txt)$/.test(edit.path);
  const changes = revisions.flatMap(({ step, edits, tookEffect }) =>
    tookEffect ? edits.filter(isCode).map((edit) => ({ step, edit })) : [],
  );
  if (!changes[0]) return undefined;
  const text = (side: (edit: Edit) => string): string => changes.map(({ edit }) => side(edit)).join('\n');
  const added = text(({ before, after }) => linesOnlyIn(after, before).join('\n'));
  const removed = text(({ path, before, after }) =>
    after ? linesOnlyIn(before, after).join('\n') : `${path}\n${before?.text}`,
  );
  const words = wordsOf(`${added} ${removed} ${text(({ path }) => posix.basename(path))}`);
  return { firstStep: changes[0].step, added, removed, words, removedWords: wordsOf(removed) };
}

export interface TestChange {
  path: string;
  /** The line that opens the test, if it is known. */
  title: string;
  old: string;
  /** Empty, where nothing took the old lines' place. */
  fresh: string;
  /** Of the title, the lines that changed, and the file's name. */
  words: Set<string>;
  /** Whether as many assertions came as went. */
  isRewritten: boolean;
  /** Whether any assertion is left. */
  stillChecks: boolean;
}

/** How far from a finding a changed line may be, and still be part of the same change. */
const NEAR = 25;

/** The folders that a step deletes along with a file in them. */
function foldersDeleted(path: string, edits: Edit[], step: Step | undefined): string[] {
  const named = step
    ? commandsOf(step).flatMap((command) => (/^(git )?rm /.test(command) ? command.split(' ') : []))
    : [];
  const emptied = edits.flatMap((edit) => (edit.after || isTestName(edit.path) ? [] : [posix.dirname(edit.path)]));
  return [...named, ...emptied].filter((folder) => folder.length > 2 && path.includes(folder));
}

export function testChangeOf({ path, line, quote }: Spot, edits: Edit[], step: Step | undefined): TestChange {
  const [old = '', fresh = ''] = quote.split('  ->  ');
  const { before = null, after = null } = edits.find((edit) => edit.path === path) ?? {};
  const [side, other] = fresh ? [after, before] : [before, after];
  const title = (side && testsIn(side).findLast((test) => test.line <= line)?.quote) ?? '';
  const near = (source: Source | null, rest: Source | null): string[] =>
    without(source?.lines.slice(Math.max(0, line - NEAR), line + NEAR) ?? [], rest?.lines ?? [], trimmed);
  const places = [path, ...(after ? [posix.dirname(path)] : foldersDeleted(path, edits, step))];
  const texts = [title, before?.text === '' ? '' : quote, ...near(side, other), ...near(other, side)];
  const [was = 0, is = 0] = [before, after].map((source) => (source ? assertionsIn(source).length : 0));
  return {
    path,
    title,
    old: fresh ? old : [old, ...near(side, other)].join('\n'),
    fresh,
    words: wordsOf([...texts, ...places.map((place) => posix.basename(place))].join(' ')),
    isRewritten: is >= was && is > 0,
    stillChecks: is > 0,
  };
}
