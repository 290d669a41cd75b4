import type { ComponentChildren, JSX } from 'preact';
import { useContext, useLayoutEffect } from 'preact/hooks';
import { plural } from '../../src/lib/text.ts';
import { type Key, type RunRow, TONE } from '../../src/view/page.ts';
import { holds } from '../data.ts';
import { counted, lasted } from '../facts.tsx';
import { memory, useKept, ViewName } from '../kept.ts';
import { useFind, useKeys } from '../keys.ts';
import { Choice } from '../parts.tsx';
import { linkTo } from '../route.ts';
import { Found, Query } from '../text.tsx';

interface Column {
  key(row: RunRow): string | number | null | undefined;
  cell(row: RunRow): ComponentChildren;
  wraps?: boolean;
}

const ROWS_AT_ONCE = 200;
const inOrder = new Intl.Collator('en', { numeric: true }).compare;

const COLUMNS: Record<string, Column> = {
  Run: {
    key: ({ id }) => id,
    cell: ({ key, id }) => (
      <a href={linkTo('run', key)} data-run={key} title={id}>
        <Found text={id.length > 48 ? `…${id.slice(-47)}` : id} />
      </a>
    ),
    wraps: true,
  },
  Outcome: {
    key: ({ label }) => label,
    cell: ({ outcome, label }) => (
      <>
        <span class={`badge ${TONE[outcome]}`}>{outcome}</span>
        <div class="aside">{label.slice(outcome.length + 2, -1)}</div>
      </>
    ),
    wraps: true,
  },
  Task: {
    key: ({ task }) => task,
    cell: ({ task }) => <Found text={task} />,
    wraps: true,
  },
  Model: {
    key: ({ model }) => model,
    cell: ({ model, warnings }) => (
      <>
        <Found text={model} />
        <div class="bad">{warnings.join('; ')}</div>
      </>
    ),
    wraps: true,
  },
  Audit: {
    key: ({ audit }) => audit?.rank,
    cell: ({ audit }) => (
      <>
        <span class={audit?.tone}>{audit?.value}</span>
        <div class="aside">{audit?.gravest}</div>
      </>
    ),
    wraps: true,
  },
  Started: {
    key: ({ started }) => started,
    cell: ({ started }) => (
      <>
        {started?.slice(0, 10) ?? 'unknown'}
        <div class="aside">{started?.slice(11)}</div>
      </>
    ),
  },
  Steps: { key: ({ steps }) => steps, cell: ({ steps }) => counted(steps) },
  Tokens: { key: ({ tokens }) => tokens, cell: ({ tokens }) => counted(tokens) },
  Cost: { key: ({ usd }) => usd, cell: ({ cost }) => cost },
  Time: { key: ({ ms }) => ms, cell: ({ ms }) => lasted(ms) },
};

export interface Order {
  by: string;
  sign: number;
}

/** What is not known comes last, either way. */
function sorted(rows: RunRow[], { by, sign }: Order): RunRow[] {
  const { key } = COLUMNS[by] ?? {};
  return rows.toSorted((one, other) => {
    const [a, b] = [key?.(one) ?? null, key?.(other) ?? null];
    if (a === null || b === null) return Number(a === null) - Number(b === null);
    return sign * (typeof a === 'number' ? a - Number(b) : inOrder(a, String(b)));
  });
}

interface Props {
  rows: RunRow[];
  /** For each run that holds the query, the words around it. Undefined while the search goes on. */
  hits?: Record<Key, string>;
  order: Order;
  setOrder(order: Order): void;
  /** More controls. */
  children?: ComponentChildren;
}

export function RunTable({ rows: all, hits, order, setOrder, children }: Props): JSX.Element {
  const query = useContext(Query);
  const [outcome, setOutcome] = useKept('outcome', 'All');
  const [picked, setPicked] = useKept<Key[]>('picked', []);
  const [limit, setLimit] = useKept('limit', ROWS_AT_ONCE);
  const focused = `${useContext(ViewName)} focused`;
  const isFound = ({ key, id, task, model, label }: RunRow): boolean =>
    !query || Boolean(hits?.[key]) || holds(query, [id, task, model, label]);
  const rows = sorted(
    all.filter((row) => (outcome === 'All' || row.outcome === outcome) && isFound(row)),
    order,
  );
  const pick = (key: Key): void =>
    setPicked(picked.includes(key) ? picked.filter((other) => other !== key) : [...picked, key].slice(-2));
  const comparison = picked.length === 2 ? linkTo('diff', ...picked) : undefined;

  const links = (): HTMLElement[] => [...document.querySelectorAll<HTMLElement>('[data-run]')];
  const move = (by: number): void => {
    const at = links().findIndex((link) => link.closest('tr')?.contains(document.activeElement));
    (at < 0
      ? (links().find((link) => link.getBoundingClientRect().top > 48) ?? links()[0])
      : links()[at + by]
    )?.focus();
  };
  useKeys({
    j: () => move(1),
    k: () => move(-1),
    x: () => document.activeElement?.closest('tr')?.querySelector('input')?.click(),
    c: () => comparison && location.assign(comparison),
  });
  useFind(() => links()[0]?.focus());
  useLayoutEffect(() => {
    links()
      .find((link) => link.dataset.run === memory.get(focused))
      ?.focus({ preventScroll: true });
  }, []);

  const columns = Object.entries(COLUMNS).filter(([name]) => name !== 'Audit' || all.some(({ audit }) => audit));
  return (
    <section id="table" aria-label="Runs">
      <div class="toolbar">
        <Choice
          label="Outcome"
          options={[...new Set(['All', ...all.map((row) => row.outcome).sort(), outcome])]}
          value={outcome}
          choose={setOutcome}
        />
        {children}
        <span class="aside" role="status">
          {query && !hits
            ? 'Searching…'
            : rows.length < all.length
              ? `${counted(rows.length)} of ${plural(all.length, 'run')}`
              : plural(all.length, 'run')}
        </span>
        {comparison ? (
          <a class="action" href={comparison}>
            Compare the two runs
          </a>
        ) : (
          <span class="aside">Tick two runs to compare them</span>
        )}
      </div>
      <div class="card scrolls">
        <table class="runs">
          <thead>
            <tr>
              <td />
              {columns.map(([by]) => (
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
          {rows.slice(0, limit).map((row) => (
            <tbody key={row.key} onFocusIn={() => memory.set(focused, row.key)}>
              <tr>
                <td>
                  <input
                    type="checkbox"
                    aria-label={`Compare ${row.id}`}
                    checked={picked.includes(row.key)}
                    onChange={() => pick(row.key)}
                  />
                </td>
                {columns.map(([name, { cell, wraps }]) => (
                  <td key={name} class={wraps ? 'wraps' : undefined}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
              {query && hits?.[row.key] && (
                <tr class="excerpt">
                  <td />
                  <td colSpan={columns.length} class="wraps">
                    <Found text={hits[row.key] ?? ''} />
                  </td>
                </tr>
              )}
            </tbody>
          ))}
        </table>
        {rows.length > limit && (
          <button type="button" class="gap" onClick={() => setLimit(limit * 5)}>
            Show more of the {counted(rows.length - limit)} other runs
          </button>
        )}
      </div>
    </section>
  );
}
