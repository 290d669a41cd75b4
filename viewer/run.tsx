import type { JSX } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { duration, plural } from '../src/lib/text.ts';
import type { RunView, StepView } from '../src/view/page.ts';
import { holds, runAt, textOf } from './data.ts';
import { Choice, Facts, Outcome } from './facts.tsx';
import { FilmStrip, OutlineRow } from './outline.tsx';
import { Plot } from './plot.tsx';
import { type Route, runLink } from './route.ts';
import { type Row, Rows } from './rows.tsx';
import { FindingText, NoteCard, Step, stepHolds } from './step.tsx';
import { Lines, linesOf, patchLines, Query } from './text.tsx';

const FILTERS = ['All', 'Findings', 'Errors', 'File changes', 'Screenshots'] as const;
type Filter = (typeof FILTERS)[number];
const MOST_FINDINGS = 30;

function timeline(place: number, filter: Filter, query: string, isOutline: boolean): Row[] {
  const Shown = isOutline ? OutlineRow : Step;
  const run = runAt(place);
  const findings = Map.groupBy(run.findings, ({ step }) => step);
  const notes = Map.groupBy(run.notes, ({ afterStep }) => Math.min(afterStep, run.steps.length));
  const passes: Record<Filter, (step: StepView) => unknown> = {
    All: () => true,
    Findings: ({ n }) => findings.has(n),
    Errors: ({ status }) => status,
    'File changes': ({ patch }) => patch,
    Screenshots: ({ result }) => result?.images.length,
  };
  const after = (n: number): Row[] =>
    (isOutline ? [] : (notes.get(n) ?? [])).flatMap((note, at) =>
      (filter === 'All' || (filter === 'Errors' && note.tone === 'bad')) && holds(query, note.title, note.text)
        ? [{ id: `note-${n}-${at}`, isNotable: note.tone === 'bad', draw: () => <NoteCard note={note} /> }]
        : [],
    );
  const rowOf = (step: StepView): Row => ({
    id: `step-${step.n}`,
    isNotable: findings.has(step.n) || step.status !== '',
    draw: () => <Shown step={step} link={runLink(place, `step-${step.n}`)} findings={findings.get(step.n)} />,
  });
  return [
    ...after(0),
    ...run.steps.flatMap((step, at) => [
      ...(passes[filter](step) && stepHolds(query, step, findings.get(step.n)) ? [rowOf(step)] : []),
      ...after(at + 1),
    ]),
  ];
}

function Findings({ run, place }: { run: RunView; place: number }): JSX.Element | null {
  if (run.findings.length === 0) return null;
  const shown = run.findings.filter(({ step }, at) => at < MOST_FINDINGS || step === null);
  return (
    <section class="card" aria-label="Audit findings">
      <ul class="findings">
        {shown.map((finding, at) => (
          <li key={at}>
            {finding.step === null ? (
              <span>Run</span>
            ) : (
              <a href={runLink(place, `step-${finding.step}`)}>Step {finding.step}</a>
            )}
            <span>
              <FindingText finding={finding} />
            </span>
          </li>
        ))}
      </ul>
      {shown.length < run.findings.length && <p class="remark">The filter "Findings" shows the rest.</p>}
    </section>
  );
}

function Files({ texts, none }: { texts: { name: string; text: number }[]; none: string }): JSX.Element {
  if (texts.length === 0) return <p class="empty">{none}</p>;
  return (
    <>
      {texts.map(({ name, text }) => (
        <section key={name} class="card" aria-label={name || 'Final patch'}>
          {name && (
            <header>
              <h3>{name}</h3>
            </header>
          )}
          <Lines kind={name ? 'output' : 'patch'} lines={(name ? linesOf : patchLines)(textOf(text))} whole={!name} />
        </section>
      ))}
    </>
  );
}

export function RunPage({ route }: { route: Route & { view: 'run' } }): JSX.Element {
  const { run: place, at } = route;
  const run = runAt(place);
  const query = useContext(Query);
  const tab = at === 'patch' || at === 'logs' || at === 'outline' ? at : 'timeline';
  const hasRows = tab === 'timeline' || tab === 'outline';
  // A filter gives way to a link that leads to a step which it hides.
  const [chosen, choose] = useState<{ filter: Filter; under?: Route }>({ filter: 'All' });
  const filtered = useMemo(() => timeline(place, chosen.filter, query, tab === 'outline'), [place, chosen, query, tab]);
  const givesWay =
    chosen.filter !== 'All' &&
    chosen.under !== route &&
    at?.startsWith('step-') &&
    !filtered.some(({ id }) => id === at);
  const rows = givesWay ? timeline(place, 'All', query, false) : filtered;
  const link = ({ n }: StepView): string => runLink(place, `step-${n}`);
  return (
    <>
      <section class="card summary">
        <h1>
          {run.header.task.name} <Outcome run={run} /> <code class="aside">{run.header.id}</code>
        </h1>
        <Lines kind="prose" lines={linesOf(textOf(run.goal))} />
        <Facts run={run} />
      </section>
      <Findings run={run} place={place} />
      <div class="columns">
        <Plot
          title="Tokens by step"
          steps={run.steps}
          value={({ tokens }) => tokens}
          unit={(n) => plural(n, 'token')}
          link={link}
        />
        <Plot title="Time by step" steps={run.steps} value={({ ms }) => ms} unit={duration} link={link} />
      </div>
      <FilmStrip steps={run.steps} link={link} />
      <div class="toolbar">
        <nav class="tabs" aria-label="Parts of the run">
          {Object.entries({ timeline: 'Timeline', outline: 'Outline', patch: 'Final patch', logs: 'Logs' }).map(
            ([name, title]) => (
              <a key={name} href={runLink(place, name)} aria-current={name === tab ? 'page' : undefined}>
                {title}
              </a>
            ),
          )}
        </nav>
        {hasRows && (
          <Choice
            label="Show"
            options={[...FILTERS]}
            value={givesWay ? 'All' : chosen.filter}
            choose={(filter) => choose({ filter, under: route })}
          />
        )}
      </div>
      {hasRows && <Rows key={tab} rows={rows} place={route} link={(id) => runLink(place, id)} />}
      {tab === 'logs' && <Files texts={run.logs} none="The run has no logs." />}
      {tab === 'patch' && (
        <Files
          texts={run.patch ? [{ name: '', text: run.patch }] : []}
          none={run.header.imported ? "Another tool's transcript does not hold its files." : 'The run changed no file.'}
        />
      )}
    </>
  );
}
