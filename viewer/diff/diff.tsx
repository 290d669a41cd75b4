import type { JSX } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import { alignRuns } from '../../src/diff/divergence.ts';
import { normaliser } from '../../src/diff/noise.ts';
import { plural } from '../../src/lib/text.ts';
import { answer } from '../../src/report/comparisons/answer.ts';
import { page, runAt } from '../data.ts';
import { Facts, Outcome } from '../facts.tsx';
import { useKeys } from '../keys.ts';
import { Choice, SettingList } from '../parts.tsx';
import { diffLink, type Route, runLink } from '../route.ts';
import { Rows } from '../rows.tsx';
import { markCurrent } from '../run/findings.tsx';
import { Query } from '../text.tsx';
import { ChanceSummary } from './chance.tsx';
import { BY_MARKS } from './matcher.ts';
import { type Aligned, rowsOf } from './pairs.tsx';

function Settings({ a, b }: Aligned): JSX.Element | null {
  const lines = page.settings[`${a.marks?.settings} ${b.marks?.settings}`];
  if (!lines) return <p class="aside">These are different tasks. "belljar diff" lists their settings.</p>;
  return <SettingList label="Settings that differ" lines={lines} />;
}

export function DiffPage({ a, b, route }: { a: number; b: number; route: Route }): JSX.Element {
  const aligned = useMemo((): Aligned => {
    const runs = [runAt(a), runAt(b)] as const;
    const chance = a === 0 && b === 1 ? page.chance : undefined;
    return { ...alignRuns(...runs, BY_MARKS), normalise: normaliser([...runs]), chance };
  }, [page, a, b]);
  const query = useContext(Query);
  const [opened, setOpened] = useState<number[]>([]);
  const [show, setShow] = useState<'Differences' | 'All steps'>('Differences');
  const link = (id: string): string => diffLink(a, b, id);
  const rows = useMemo(() => {
    const isOpen = (stretch: number): boolean => show === 'All steps' || opened.includes(stretch);
    return rowsOf(aligned, { at: route.at, query, link, isOpen, open: (stretch) => setOpened([...opened, stretch]) });
  }, [aligned, route, query, opened, show]);
  useKeys({ r: () => markCurrent('right'), w: () => markCurrent('wrong') });
  const { verdict, lines } = answer(aligned, aligned.a.patch !== 0);
  return (
    <>
      <section class="card summary">
        <h1>
          <span class={aligned.same ? 'good' : 'bad'}>{verdict}</span> {lines[0]}
        </h1>
        <p>{lines.slice(1).join(' ')}</p>
        <Settings {...aligned} />
        {aligned.chance ? (
          <ChanceSummary chance={aligned.chance} />
        ) : (
          <p class="aside">Differences that came by chance are ignored. A page of just these two runs lists them.</p>
        )}
      </section>
      <div class="columns">
        {[a, b].map((place, at) => (
          <section key={at} class="card summary" aria-label={`Run ${'AB'[at]}`}>
            <h2>
              <span class="number">{'AB'[at]}</span> <a href={runLink(place)}>{runAt(place).row.id}</a>{' '}
              <Outcome row={runAt(place).row} />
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
        <span class="aside" role="status">
          {query && `Found in ${plural(rows.filter(({ isMatch }) => isMatch).length, 'row')}`}
        </span>
      </div>
      <Rows rows={rows} place={route} link={link} />
    </>
  );
}
