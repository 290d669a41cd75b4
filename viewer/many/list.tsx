// The first page of `view --serve`: all its runs.

import type { JSX } from 'preact';
import { useContext, useLayoutEffect } from 'preact/hooks';
import { plural } from '../../src/lib/text.ts';
import type { Listing, Matches } from '../../src/view/page.ts';
import { counted, Outcomes } from '../facts.tsx';
import { useKept } from '../kept.ts';
import { FromServer } from '../parts.tsx';
import { usePlace } from '../place.ts';
import { linkTo, type Route } from '../route.ts';
import { useAnswer, usePolled } from '../server.ts';
import { Query } from '../text.tsx';
import { type Order, RunTable } from './table.tsx';

const TYPING_MS = 200;

function Fold({
  title,
  count,
  children,
}: {
  title: string;
  count: number;
  children: JSX.Element[];
}): JSX.Element | null {
  const [isOpen, setOpen] = useKept(title, count <= 5);
  if (count === 0) return null;
  return (
    <details open={isOpen} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        {title} ({counted(count)})
      </summary>
      <ul>{children}</ul>
    </details>
  );
}

/** The last search's result stays while it is asked again, so that Back finds the table as it was. A new count of `runs` asks again. */
function useMatches(query: string, runs: number): { matches?: Matches; problem?: string } {
  const { value, problem } = useAnswer(query ? { ask: 'search', query, runs } : undefined, TYPING_MS);
  const [last, keep] = useKept<{ query?: string; matches?: Matches }>('matches', {});
  useLayoutEffect(() => value && keep({ query, matches: value }), [value]);
  return { matches: value ?? (last.query === query ? last.matches : undefined), problem };
}

interface Props {
  listing: Listing;
  route: Route;
  withAudits: boolean;
  audit(): void;
}

function List({ listing, route, withAudits, audit }: Props): JSX.Element {
  const { title, rows, groups, bisections, problems, unread, unaudited, marksFile } = listing;
  const query = useContext(Query);
  const [order, setOrder] = useKept<Order>('order', { by: 'Started', sign: -1 });
  const { matches, problem } = useMatches(query, unread > 0 ? 0 : rows.length);
  const members = Map.groupBy(rows, ({ group }) => group);
  const doubts = query ? [...(problem ? [problem] : []), ...(matches?.problems ?? [])] : [];
  usePlace(route);
  useLayoutEffect(() => {
    document.title = `${title} · belljar`;
  }, [title]);
  const startAudit = (): void => {
    audit();
    setOrder({ by: 'Audit', sign: 1 });
  };
  return (
    <>
      <section class="card summary folds">
        <h1>
          {title} <Outcomes rows={rows} />
        </h1>
        {unread > 0 && <p class="warn">{plural(unread, 'more file')} to read…</p>}
        <Fold title="Experiments and other groups" count={groups.length}>
          {groups.map(({ key, name }) => (
            <li key={key}>
              <a href={linkTo('group', key)}>{name}</a> <Outcomes rows={members.get(key) ?? []} />
            </li>
          ))}
        </Fold>
        <Fold title="Bisections" count={bisections.length}>
          {bisections.map(({ key, sentence }) => (
            <li key={key}>
              <a href={linkTo('bisection', key)}>{key}</a> {sentence}
            </li>
          ))}
        </Fold>
        <Fold title="Files that cannot be read" count={problems.length}>
          {problems.map((each) => (
            <li key={each} class="bad">
              {each}
            </li>
          ))}
        </Fold>
        {doubts.length > 0 && (
          <p class="bad" role="alert">
            The search is incomplete: {doubts.slice(0, 5).join('; ')}
          </p>
        )}
      </section>
      <RunTable rows={rows} hits={problem ? {} : matches?.hits} order={order} setOrder={setOrder}>
        {withAudits ? (
          <span class="aside">
            {unaudited > 0 ? `${plural(unaudited, 'run')} to audit…` : `Marks are in ${marksFile}`}
          </span>
        ) : (
          <button type="button" class="action" onClick={startAudit}>
            Audit all, worst first
          </button>
        )}
      </RunTable>
    </>
  );
}

export function ListPage({ route }: { route: Route }): JSX.Element {
  const [withAudits, setAudits] = useKept('audits', false);
  const { value, problem } = usePolled(
    { ask: 'list', have: '', withAudits },
    ({ unread, unaudited }) => unread + unaudited > 0,
  );
  return (
    <FromServer problem={problem}>
      {value && <List listing={value} route={route} withAudits={withAudits} audit={() => setAudits(true)} />}
    </FromServer>
  );
}
