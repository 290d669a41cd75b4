import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { RunView } from '../../src/view/page.ts';
import { page, runAt, textOf } from '../data.ts';
import { ChanceSummary } from '../diff/chance.tsx';
import { Facts, Outcome } from '../facts.tsx';
import { BisectionCard } from '../many/bisection.tsx';
import { type Route, runLink } from '../route.ts';
import { rowsInSight } from '../rows.tsx';
import { Lines, linesOf, patchLines } from '../text.tsx';
import { Findings } from './findings.tsx';
import { Story } from './story.tsx';
import { FilmStrip, Timeline } from './timeline.tsx';
import { Workspace } from './workspace.tsx';

const TABS = { steps: 'Steps', files: 'Workspace', patch: 'Final patch', logs: 'Logs' };

function Logs({ run }: { run: RunView }): JSX.Element {
  if (run.logs.length === 0) return <p class="empty">The run has no logs.</p>;
  return (
    <>
      {run.logs.map(({ name, text }) => (
        <section key={name} class="card" aria-label={name}>
          <header>
            <h3>{name}</h3>
          </header>
          <Lines kind="output" lines={linesOf(textOf(text))} />
        </section>
      ))}
    </>
  );
}

function FinalPatch({ run: { patch, header, row } }: { run: RunView }): JSX.Element {
  const none = header.imported
    ? 'Unknown: the log holds no patch. Its edits are among the steps.'
    : `The run ${row.outcome === 'running' ? 'has changed no file so far' : 'changed no file'}.`;
  if (!patch) return <p class="empty">{none}</p>;
  return (
    <section class="card" aria-label="Final patch">
      <Lines kind="patch" lines={patchLines(textOf(patch))} whole />
    </section>
  );
}

export function RunPage({ place, route }: { place: number; route: Route }): JSX.Element {
  const run = runAt(place);
  const [, tab = 'steps'] = route.at?.match(/^(files|patch|logs)\b/) ?? [];
  const parts = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (tab !== 'steps') parts.current?.scrollIntoView();
  }, [tab]);
  // The way back to the steps leads to the row that the reader left.
  const left = useRef('steps');
  if (tab !== 'steps') left.current = rowsInSight()[0]?.id ?? left.current;
  const glance = { run, current: route.at, link: (id: string): string => runLink(place, id) };
  return (
    <>
      <section class="card summary">
        <h1>
          {run.row.task} <Outcome row={run.row} /> <code class="aside">{run.row.id}</code>
        </h1>
        <Lines kind="prose" lines={linesOf(textOf(run.goal))} />
        <Facts run={run} />
      </section>
      {run.replay && (
        <section class="card summary" aria-label="The replay">
          <ChanceSummary chance={run.replay} />
        </section>
      )}
      {page.bisections
        .filter(({ runs }) => runs.some(({ key }) => key === run.row.key))
        .map((bisection) => (
          <BisectionCard key={bisection.key} bisection={bisection} isBrief />
        ))}
      <Findings run={run} />
      <Timeline {...glance} />
      <FilmStrip {...glance} />
      <div ref={parts} class="parts">
        <nav class="toolbar tabs" aria-label="Parts of the run">
          {Object.entries(TABS).map(([name, title]) => (
            <a
              key={name}
              href={runLink(place, name === 'steps' && tab !== 'steps' ? left.current : name)}
              aria-current={name === tab ? 'page' : undefined}
            >
              {title}
            </a>
          ))}
        </nav>
        {tab === 'steps' && <Story run={run} route={route} />}
        {tab === 'files' && <Workspace run={run} route={route} />}
        {tab === 'patch' && <FinalPatch run={run} />}
        {tab === 'logs' && <Logs run={run} />}
      </div>
    </>
  );
}
