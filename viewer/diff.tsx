import type { JSX } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { type Alignment, alignRuns, type StepPair } from '../src/diff/divergence.ts';
import { type Normalise, normaliser } from '../src/diff/noise.ts';
import { plural } from '../src/lib/text.ts';
import { answer } from '../src/report/answer.ts';
import type { Note, RunView } from '../src/view/page.ts';
import { holds, page, runAt, textOf } from './data.ts';
import { Choice, Facts, Outcome } from './facts.tsx';
import { BY_MARKS } from './matcher.ts';
import { diffLink, type Route, runLink } from './route.ts';
import { type Row, Rows } from './rows.tsx';
import { NoteCard, partsOf, Step, stepHolds } from './step.tsx';
import { linesOf, markChanges, patchLines, Query } from './text.tsx';

type DiffRoute = Route & { view: 'diff' };
type Aligned = Alignment<RunView> & { normalise: Normalise };

const ASPECTS = {
  action: 'another action',
  decision: "a person's word",
  result: 'another result',
  files: 'other file changes',
};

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
        const [step, name] = [pair[side], side.toUpperCase()];
        if (!step)
          return (
            <p key={side} class="empty absent">
              Not in {name}
            </p>
          );
        const findings = aligned[side].findings.filter((finding) => finding.step === step.n);
        return <Step key={side} step={step} side={name} parts={parts[side]} link={link} findings={findings} />;
      })}
    </div>
  );
}

function Notes({ notes, normalise }: { notes: (Note | undefined)[]; normalise: Normalise }): JSX.Element {
  const [a = [], b = []] = notes.map((note) => (note?.isPatch ? patchLines : linesOf)(textOf(note?.text)));
  if (a.length > 0 && b.length > 0) markChanges(a, b, normalise);
  return (
    <div class="columns">
      {notes.map((note, at) =>
        note ? (
          <NoteCard key={at} note={note} lines={at ? b : a} />
        ) : (
          <p key={at} class="empty absent">
            Not in {at ? 'B' : 'A'}
          </p>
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

function rowsOf(
  aligned: Aligned,
  route: DiffRoute,
  query: string,
  isOpen: (stretch: number) => boolean,
  open: (stretch: number) => void,
): Row[] {
  const { a, b, pairs, verdicts, normalise, firstDivergence } = aligned;
  const first = firstRow(aligned);
  const heading = (id: string, text: string): JSX.Element => (
    <h2 class={id === first ? 'first' : ''}>
      {id === first ? `First divergence. Cause: ${firstDivergence?.cause} (${firstDivergence?.what})` : text}
    </h2>
  );
  const pairRow = (pair: StepPair<RunView>, at: number): Row => {
    const id = `row-${at + 1}`;
    const what =
      pair.a && pair.b ? pair.differs.map((aspect) => ASPECTS[aspect]).join(', ') : `only in ${pair.a ? 'A' : 'B'}`;
    return {
      id,
      isNotable: what !== '',
      draw: () => (
        <>
          {heading(id, what || 'the same')}
          <Pair pair={pair} aligned={aligned} link={diffLink(route.a, route.b, id)} />
        </>
      ),
    };
  };
  const notesRow = (id: string, title: string, notes: (Note | undefined)[], isNotable: boolean): Row[] =>
    notes.some((note) => note && holds(query, note.title, note.text))
      ? [
          {
            id,
            isNotable,
            draw: () => (
              <>
                {heading(id, title)}
                <Notes notes={notes} normalise={normalise} />
              </>
            ),
          },
        ]
      : [];
  const plain = (title: string, text: number, isPatch = false): Note | undefined =>
    text ? { title, text, isPatch, tone: 'plain', afterStep: 0 } : undefined;

  const rows =
    a.goal === b.goal ? [] : notesRow('goal', 'another goal', [plain('Goal', a.goal), plain('Goal', b.goal)], true);
  for (let at = 0; at < pairs.length; ) {
    const start = at;
    while (pairs[at]?.differs.length === 0) at++;
    const [count, end] = [at - start, Math.max(at, start + 1)];
    const holdsLink = Number(route.at?.match(/^row-(\d+)$/)?.[1] ?? 0) - 1;
    if (count > 0 && !query && !isOpen(start) && !(holdsLink >= start && holdsLink < end)) {
      const draw = (): JSX.Element => (
        <button type="button" class="fold" onClick={() => open(start)}>
          {plural(count, 'step')} the same
        </button>
      );
      rows.push({ id: `fold-${start + 1}`, draw });
    } else
      for (const [offset, pair] of pairs.slice(start, end).entries())
        if (stepHolds(query, pair.a, a.findings) || stepHolds(query, pair.b, b.findings))
          rows.push(pairRow(pair, start + offset));
    at = end;
  }
  const shown = (verdicts ?? [a.verdicts.at(-1), b.verdicts.at(-1)]).map((verdict) => verdict?.note);
  const patches = [a, b].map(({ patch }) => plain('Final patch', patch, true));
  return [
    ...rows,
    ...notesRow(
      'verdict',
      verdicts ? 'the first verdicts that differ' : 'the last verdicts',
      shown,
      verdicts !== undefined,
    ),
    ...notesRow('patch', aligned.samePatch ? 'the same patch' : 'other patches', patches, !aligned.samePatch),
  ];
}

function Settings({ a, b }: Aligned): JSX.Element | null {
  const lines = page.settings[a.marks?.settings ?? 0]?.[b.marks?.settings ?? 0];
  if (!lines) return <p class="aside">These are different tasks. "belljar diff" lists their settings.</p>;
  if (lines.length === 0) return null;
  return (
    <ul class="settings" aria-label="Settings that differ">
      {lines.map((line) => (
        <li key={line}>
          <code>{line.replace(' -> ', ' → ')}</code>
        </li>
      ))}
    </ul>
  );
}

export function DiffPage({ route }: { route: DiffRoute }): JSX.Element {
  const aligned = useMemo(() => {
    const [a, b] = [runAt(route.a), runAt(route.b)];
    return { ...alignRuns(a, b, BY_MARKS), normalise: normaliser([a, b]) };
  }, [route.a, route.b]);
  const query = useContext(Query);
  const [opened, setOpened] = useState<number[]>([]);
  const [show, setShow] = useState<'Differences' | 'All steps'>('Differences');
  const isOpen = (stretch: number): boolean => show === 'All steps' || opened.includes(stretch);
  const rows = useMemo(
    () => rowsOf(aligned, route, query, isOpen, (stretch) => setOpened([...opened, stretch])),
    [route, query, opened, show],
  );
  const { verdict, lines } = answer(aligned, aligned.a.patch !== 0);
  return (
    <>
      <section class="card summary">
        <h1>
          <span class={aligned.same ? 'good' : 'bad'}>{verdict}</span> {lines[0]}
        </h1>
        <p>{lines.slice(1).join(' ')}</p>
        <Settings {...aligned} />
      </section>
      <div class="columns">
        {[route.a, route.b].map((place, at) => (
          <section key={at} class="card summary" aria-label={`Run ${'AB'[at]}`}>
            <h2>
              <span class="number">{'AB'[at]}</span> <a href={runLink(place)}>{runAt(place).header.id}</a>{' '}
              <Outcome run={runAt(place)} />
            </h2>
            <Facts run={runAt(place)} />
          </section>
        ))}
      </div>
      <div class="toolbar">
        <Choice
          label="Show"
          options={['Differences', 'All steps']}
          value={show}
          choose={(option) => {
            setShow(option);
            setOpened([]);
          }}
        />
      </div>
      <Rows rows={rows} place={route} link={(id) => diffLink(route.a, route.b, id)} />
    </>
  );
}
