import type { JSX } from 'preact';
import { useContext, useLayoutEffect, useMemo } from 'preact/hooks';
import { plural } from '../../src/lib/text.ts';
import { type ExperimentView, excerptOf, type GroupView, type Key, type RunView } from '../../src/view/page.ts';
import { page, textsIn } from '../data.ts';
import { Outcomes, percent } from '../facts.tsx';
import { memory, useKept, ViewName } from '../kept.ts';
import { Table } from '../parts.tsx';
import { linkTo, type Route, runLink } from '../route.ts';
import { findingTexts } from '../run/findings.tsx';
import { noteTexts, stepTexts } from '../run/step.tsx';
import { Query } from '../text.tsx';
import { Grid } from './grid.tsx';
import { Figures, Group, rowsAt } from './group.tsx';
import { type Order, RunTable } from './table.tsx';

/** With more cells than this, a cell's details are shown once it is chosen. */
const MOST_GROUPS = 6;
const MOST_NAMED = 2;

function Rate({ title, rate }: Pick<GroupView, 'title' | 'rate'>): JSX.Element {
  return (
    <li>
      <span>{title}</span>
      <span class="scale" aria-hidden="true">
        {rate && <span class="interval" style={{ left: percent(rate.low), right: percent(1 - rate.high) }} />}
        {rate && <span class="point" style={{ left: percent(rate.value) }} />}
      </span>
      {rate ? (
        <span>
          <b>{percent(rate.value)}</b> {rate.passed} of {rate.runs}{' '}
          <span class="aside">
            ({percent(rate.low)} to {percent(rate.high)})
          </span>
        </span>
      ) : (
        <span class="aside">no verdict</span>
      )}
    </li>
  );
}

function Settings({ settings, moreSettings }: ExperimentView): JSX.Element | null {
  if (settings.length === 0) return null;
  return (
    <section class="card summary" aria-label="Settings that differ">
      <h2>Settings that differ</h2>
      <dl class="figures differing">
        {settings.map(({ name, values }) => (
          <div key={name}>
            <dt>
              <code>{name}</code>
            </dt>
            <dd>
              {values.map(({ value, runs }) => (
                <p key={value} class="links">
                  <code class="warn">{value}</code>
                  {runs.length > MOST_NAMED ? (
                    <span class="aside">{plural(runs.length, 'run')}</span>
                  ) : (
                    rowsAt(runs).map(({ key, id }, at) => (
                      <a key={key} class="aside" href={runLink(runs[at] ?? 0)}>
                        {id}
                      </a>
                    ))
                  )}
                  <Outcomes rows={rowsAt(runs)} />
                </p>
              ))}
            </dd>
          </div>
        ))}
      </dl>
      {moreSettings > 0 && <p class="aside">And {moreSettings} more, which "belljar diff --json" lists.</p>}
    </section>
  );
}

/** For each run that holds the query, the first place where it does. */
function hitsAmong(runs: RunView[], query: string): Record<Key, string> {
  const hits: Record<Key, string> = {};
  for (const { row, goal, notes, steps, findings, patch, remarks } of query ? runs : []) {
    const texts = textsIn([
      goal,
      ...notes.flatMap(noteTexts),
      ...steps.flatMap((step) => stepTexts(step)),
      ...findings.flatMap(findingTexts),
      patch,
      ...remarks,
    ]);
    const hit = excerptOf(texts.find((text) => text.toLowerCase().includes(query)) ?? '', query);
    if (hit) hits[row.key] = hit;
  }
  return hits;
}

function Summary({ experiment, chosen }: { experiment: ExperimentView; chosen?: GroupView }): JSX.Element {
  const { groups, columns, sides, taskLists, contrasts } = experiment;
  const name = useContext(ViewName);
  const detailed = chosen || groups.length > MOST_GROUPS ? [] : groups.filter(({ runs }) => runs.length > 1);
  return (
    <>
      <Grid groups={groups} columns={columns} chosen={chosen} link={(group) => `${name}/cell-${group + 1}`} />
      {taskLists.length > 0 && (
        <section class="card summary scrolls" aria-label="What the runs show about the tasks">
          {taskLists.map(({ title, rows }) => (
            <div key={title}>
              <p>
                <b>{title}</b>
              </p>
              {rows.length > 0 && <Table rows={[['task', 'outcome', 'run', 'why'], ...rows]} />}
            </div>
          ))}
        </section>
      )}
      <Settings {...experiment} />
      {sides.map(({ title, rows }) => (
        <section key={title} class="card summary" aria-label={title}>
          <h2>{title}</h2>
          <Figures rows={rows} />
        </section>
      ))}
      {contrasts.map(({ verdict, rows }, at) => (
        <section key={verdict} class="card summary scrolls" aria-label={at === 0 ? 'A against B' : rows[0]?.at(-1)}>
          <p>{verdict}</p>
          <Table rows={rows} />
        </section>
      ))}
      {detailed.map((group) => (
        <Group key={group.runs[0]} {...group} />
      ))}
    </>
  );
}

export function ExperimentPage({ experiment, route }: { experiment: ExperimentView; route: Route }): JSX.Element {
  const { overall, groups, columns } = experiment;
  const [query, name] = [useContext(Query), useContext(ViewName)];
  const [order, setOrder] = useKept<Order>('order', { by: 'Run', sign: 1 });
  const hits = useMemo(() => hitsAmong(page.runs, query), [page, query]);
  const chosen = groups[Number(route.at?.match(/^cell-(\d+)$/)?.[1]) - 1];
  // Back from one of a cell's runs finds the page where it was left.
  useLayoutEffect(() => {
    if (chosen && memory.get(`${name} cell`) !== route.at) document.getElementById('cell')?.scrollIntoView();
    memory.set(`${name} cell`, route.at);
  }, [route]);
  const isRepeated = groups.some(({ runs }) => runs.length > 1);
  const rates = groups.length <= MOST_GROUPS && isRepeated ? groups : columns.length > 1 ? columns : [];
  const rows = page.runs.map(({ row }) => row);
  return (
    <>
      <section class="card summary">
        <h1>
          {page.title} <Outcomes rows={rows} />
        </h1>
        {page.leftOut.map(({ key, id }) => (
          <p key={key} class="bad">
            <a href={linkTo('run', key)}>{id}</a> is damaged, and is in none of these figures.
          </p>
        ))}
        {(overall || rates.length > 0) && <p class="aside">Pass rates, with 95% intervals</p>}
        <ul class="rates" aria-label="Pass rates">
          {overall && <Rate title="All tasks" rate={overall} />}
          {rates.map(({ title, rate }, at) => (
            <Rate key={at} title={title} rate={rate} />
          ))}
        </ul>
      </section>
      {/* A search is for runs, so it leaves only their table. */}
      {!query && <Summary experiment={experiment} chosen={chosen} />}
      <div id="cell">
        {chosen && !query && <Group {...chosen} />}
        <RunTable rows={chosen ? rowsAt(chosen.runs) : rows} hits={hits} order={order} setOrder={setOrder}>
          {chosen && <a href={name}>Only the runs of {chosen.title}. Show all</a>}
        </RunTable>
      </div>
    </>
  );
}
