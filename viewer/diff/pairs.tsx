// The rows of two runs side by side.

import type { JSX } from 'preact';
import { useMemo } from 'preact/hooks';
import type { Alignment, StepPair } from '../../src/diff/divergence.ts';
import type { Normalise } from '../../src/diff/noise.ts';
import { plural } from '../../src/lib/text.ts';
import type { Chance, Note, RunView, StepView } from '../../src/view/page.ts';
import { holds, type Searched } from '../data.ts';
import type { Row } from '../rows.tsx';
import { NoteCard, noteLines, noteTexts, partsOf, Step, stepTexts } from '../run/step.tsx';
import { markChanges } from '../text.tsx';
import { chanceAt } from './chance.tsx';

export type Aligned = Alignment<RunView> & { normalise: Normalise; chance?: Chance };
/** Those of A, and those of B. */
type Sides = [Note[], Note[]];

const ASPECTS = {
  action: 'another action',
  decision: "a person's word",
  result: 'another result',
  files: 'other file changes',
};

const Absent = ({ side }: { side: string }): JSX.Element => <p class="empty absent">Not in {side}</p>;

function Pair({ pair, aligned, link }: { pair: StepPair<RunView>; aligned: Aligned; link: string }): JSX.Element {
  const parts = useMemo(() => {
    const [a, b] = [partsOf(pair.a), partsOf(pair.b)];
    const differs = (aspect: keyof typeof ASPECTS): boolean =>
      Boolean(pair.a && pair.b) && pair.differs.includes(aspect);
    if (differs('action')) markChanges(a.input, b.input, (text) => text);
    if (differs('result')) markChanges(a.output, b.output, aligned.normalise);
    if (differs('files')) markChanges(a.patch, b.patch, aligned.normalise);
    return { a, b };
  }, [pair]);
  return (
    <div class="columns">
      {(['a', 'b'] as const).map((side) => {
        const [step, run, name] = [pair[side], aligned[side], side.toUpperCase()];
        if (!step) return <Absent key={side} side={name} />;
        const findings = run.findings.filter((finding) => finding.step === step.n);
        const chance = side === 'b' && pair.a ? chanceAt(aligned.chance, pair.a.n) : undefined;
        return <Step key={side} {...{ run, step, link, findings, chance }} side={name} parts={parts[side]} />;
      })}
    </div>
  );
}

/** Where each side has one, their changed words are marked. */
function Notes({ sides, normalise }: { sides: Sides; normalise: Normalise }): JSX.Element | null {
  const lines = sides.map((notes) => notes.map(noteLines));
  const [[a] = [], [b] = []] = lines;
  if (!a && !b) return null;
  if (a?.length && b?.length && sides.every(({ length }) => length === 1)) markChanges(a, b, normalise);
  return (
    <div class="columns">
      {sides.map((notes, side) =>
        notes.length > 0 ? (
          <div key={side}>
            {notes.map((note, at) => (
              <NoteCard key={note.id} note={note} lines={lines[side]?.[at]} />
            ))}
          </div>
        ) : (
          <Absent key={side} side={side ? 'B' : 'A'} />
        ),
      )}
    </div>
  );
}

/** The row at which the view opens. */
function firstRow({ firstDivergence: first, pairs, verdicts }: Aligned): string | undefined {
  if (first?.at === 'step') return `row-${pairs.findIndex(({ differs }) => differs.length > 0) + 1}`;
  return first?.at === 'verdict' ? (verdicts ? 'verdict' : 'patch') : undefined;
}

/** Returns the function that gives what was said and judged between a step and the one before, or with none after the last. */
function talkOf({ notes, steps }: RunView, shown: Note | undefined): (step?: StepView) => Note[] {
  const isTalk = (note: Note): boolean =>
    ['user', 'agent', 'error', 'verdict'].includes(note.kind) &&
    (note.id !== shown?.id || note.afterStep < steps.length);
  const after = Map.groupBy(notes.filter(isTalk), ({ afterStep }) => afterStep);
  return (step) => after.get(step ? step.n - 1 : steps.length) ?? [];
}

const promptsIn = (notes: Note[]): string => notes.flatMap(({ kind, text }) => (kind === 'user' ? text : [])).join();

interface Showing {
  at?: string;
  query: string;
  link(id: string): string;
  /** A stretch of equal steps is named by its first. */
  isOpen(stretch: number): boolean;
  open(stretch: number): void;
}

export function rowsOf(aligned: Aligned, { at: linked, query, link, isOpen, open }: Showing): Row[] {
  const { a, b, pairs, verdicts, normalise, firstDivergence } = aligned;
  const first = firstRow(aligned);
  const shown = (verdicts ?? [a.verdicts.at(-1), b.verdicts.at(-1)]).map((verdict) => verdict?.note);
  const [talkOfA, talkOfB] = [talkOf(a, shown[0]), talkOf(b, shown[1])];
  const before = (pair: StepPair<RunView>): Sides => [pair.a ? talkOfA(pair.a) : [], pair.b ? talkOfB(pair.b) : []];
  const matches = (texts: Searched): boolean => query !== '' && holds(query, texts);
  const row = (
    id: string,
    title: string,
    isNotable: boolean,
    isMatch: boolean,
    body: () => JSX.Element | null,
  ): Row => ({
    ...{ id, isNotable, isMatch },
    draw: () => (
      <>
        <h2 class={id === first ? 'first' : ''}>
          {id === first ? `First divergence. Cause: ${firstDivergence?.cause} (${firstDivergence?.what})` : title}
        </h2>
        {body()}
      </>
    ),
  });
  const notesRow = (id: string, title: string, sides: Sides, isNotable: boolean): Row[] =>
    sides.flat().length > 0
      ? [
          row(id, title, isNotable, matches(sides.flat().flatMap(noteTexts)), () => (
            <Notes sides={sides} normalise={normalise} />
          )),
        ]
      : [];
  const both = (kind: Note['kind'], title: string, text: (run: RunView) => number): Sides =>
    [a, b].map((run): Note[] =>
      text(run) ? [{ id: title, kind, title, text: text(run), tone: 'plain', afterStep: 0 }] : [],
    ) as Sides;

  const stepRows = pairs.map((pair, at) => {
    const [id, talk] = [`row-${at + 1}`, before(pair)];
    const aspects = [
      ...pair.differs.map((aspect) => ASPECTS[aspect]),
      ...(promptsIn(talk[0]) === promptsIn(talk[1]) ? [] : ['after other words of the user']),
    ];
    const what = pair.a && pair.b ? aspects.join(', ') : `only in ${pair.a ? 'A' : 'B'}`;
    const texts = query
      ? [...talk.flat().flatMap(noteTexts), ...[pair.a, pair.b].flatMap((step) => (step ? stepTexts(step) : []))]
      : [];
    return row(id, what || 'the same', what !== '', matches(texts), () => (
      <>
        <Notes sides={talk} normalise={normalise} />
        <Pair pair={pair} aligned={aligned} link={link(id)} />
      </>
    ));
  });
  const rows =
    a.goal === b.goal
      ? []
      : notesRow(
          'goal',
          'another goal',
          both('other', 'Goal', ({ goal }) => goal),
          true,
        );
  for (let at = 0; at < stepRows.length; ) {
    const start = at;
    while (stepRows[at]?.isNotable === false) at++;
    const [count, stretch] = [at - start, stepRows.slice(start, Math.max(at, start + 1))];
    const draw = (): JSX.Element => (
      <button type="button" class="fold" onClick={() => open(start)}>
        {plural(count, 'step')} the same
      </button>
    );
    const isFolded = count > 0 && !isOpen(start) && !stretch.some(({ id, isMatch }) => isMatch || id === linked);
    for (const each of isFolded ? [{ id: `fold-${start + 1}`, draw }] : stretch) rows.push(each);
    at = start + stretch.length;
  }
  const patchTitle =
    aligned.samePatch === null
      ? 'the patches that the logs hold'
      : aligned.samePatch
        ? 'the same patch'
        : 'other patches';
  return [
    ...rows,
    ...notesRow('end', 'after the last step', [talkOfA(), talkOfB()], promptsIn(talkOfA()) !== promptsIn(talkOfB())),
    ...notesRow(
      'verdict',
      verdicts ? 'the first verdicts that differ' : 'the last verdicts',
      shown.map((note) => (note ? [note] : [])) as Sides,
      verdicts !== undefined,
    ),
    ...notesRow(
      'patch',
      patchTitle,
      both('patch', 'Final patch', ({ patch }) => patch),
      !aligned.samePatch,
    ),
  ];
}
