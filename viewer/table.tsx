import type { JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { duration } from '../src/lib/text.ts';
import type { RunView } from '../src/view/page.ts';
import { holds, page } from './data.ts';
import { Choice, counted, Outcome, tokensOf } from './facts.tsx';
import { diffLink, runLink } from './route.ts';
import { stepHolds } from './step.tsx';
import { Query } from './text.tsx';

interface Column {
  key(run: RunView): string | number;
  cell?(run: RunView, place: number): JSX.Element | string;
}

const trouble = (run: RunView): RunView['trust'] =>
  run.trust.filter(({ name, tone }) => name === 'Audit' || tone === 'bad');

const COLUMNS: Record<string, Column> = {
  Run: { key: ({ header }) => header.id, cell: ({ header }, place) => <a href={runLink(place)}>{header.id}</a> },
  Outcome: { key: ({ label }) => label, cell: (run) => <Outcome run={run} /> },
  Task: { key: ({ header }) => header.task.name },
  Model: { key: ({ model }) => model },
  Audit: {
    key: ({ findings }) => findings.length,
    cell: (run) => (
      <>
        {trouble(run).map(({ name, value, tone }) => (
          <div key={name} class={tone}>
            {value}
          </div>
        ))}
      </>
    ),
  },
  Steps: { key: ({ steps }) => steps.length },
  Tokens: { key: tokensOf, cell: (run) => counted(tokensOf(run)) },
  Cost: { key: ({ totals }) => totals.usd ?? -1, cell: ({ cost }) => cost },
  Time: { key: ({ totals }) => totals.ms, cell: ({ totals }) => duration(totals.ms) },
};

const runHolds = (query: string, run: RunView): boolean =>
  holds(query, run.header.id, run.header.task.name, run.model, run.label) ||
  run.steps.some((step) => stepHolds(query, step, run.findings));

export function RunTable(): JSX.Element {
  const query = useContext(Query);
  const [order, setOrder] = useState({ by: 'Run', sign: 1 });
  const [outcome, setOutcome] = useState('All');
  const [picked, setPicked] = useState<number[]>([]);
  const key = (run: RunView): string | number => COLUMNS[order.by]?.key(run) ?? 0;
  const rows = [...page.runs.entries()]
    .filter(([, run]) => (outcome === 'All' || run.outcome === outcome) && runHolds(query, run))
    .sort(([, a], [, b]) => order.sign * (key(a) < key(b) ? -1 : Number(key(a) > key(b))));
  const pick = (place: number): void =>
    setPicked(picked.includes(place) ? picked.filter((other) => other !== place) : [...picked, place].slice(-2));
  const [a, b] = picked;
  return (
    <section aria-label="Runs">
      <div class="toolbar">
        <Choice
          label="Outcome"
          options={['All', ...new Set(page.runs.map((run) => run.outcome))]}
          value={outcome}
          choose={setOutcome}
        />
        {a !== undefined && b !== undefined ? (
          <a class="action" href={diffLink(a, b)}>
            Compare the two runs
          </a>
        ) : (
          <span class="aside">Tick two runs to compare them</span>
        )}
      </div>
      <div class="card scrolls">
        <table>
          <thead>
            <tr>
              <td />
              {Object.keys(COLUMNS).map((by) => (
                <th
                  key={by}
                  scope="col"
                  aria-sort={by === order.by ? (order.sign > 0 ? 'ascending' : 'descending') : undefined}
                >
                  <button type="button" onClick={() => setOrder({ by, sign: by === order.by ? -order.sign : 1 })}>
                    {by}
                  </button>
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([place, run]) => (
              <tr key={place}>
                <td>
                  <input
                    type="checkbox"
                    aria-label={`Compare ${run.header.id}`}
                    checked={picked.includes(place)}
                    onChange={() => pick(place)}
                  />
                </td>
                {Object.entries(COLUMNS).map(([name, column]) => (
                  <td key={name}>{column.cell?.(run, place) ?? column.key(run)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </section>
  );
}
