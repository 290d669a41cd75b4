// The list beside a run: a line for each step and each message, with findings and failures marked.

import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Tone } from '../../src/view/page.ts';
import { rowsInSight } from '../rows.tsx';
import { Found } from '../text.tsx';

export interface Entry {
  id: string;
  number?: number;
  isNested?: boolean;
  label(): string;
  marks: { sign: string; meaning: string; tone: Tone }[];
}

const LINE = 26;
const LINES_DRAWN = 120;

/** The row at the top of the window. */
function useReading(): string | undefined {
  const [id, setId] = useState<string>();
  useEffect(() => {
    const look = (): void => setId(rowsInSight()[0]?.id);
    addEventListener('scroll', look);
    return () => removeEventListener('scroll', look);
  }, []);
  return id;
}

interface Props {
  entries: Entry[];
  current?: string;
  link(id: string): string;
  children: ComponentChildren;
}

export function SideList({ entries, current, link, children }: Props): JSX.Element {
  const box = useRef<HTMLElement>(null);
  const [scrolled, setScrolled] = useState(0);
  const reading = useReading();
  const bringIntoSight = (id: string | undefined): void => {
    const [list, top] = [box.current, LINE * entries.findIndex((entry) => entry.id === id)];
    if (list && top >= 0 && (top < list.scrollTop || top + LINE > list.scrollTop + list.clientHeight))
      list.scrollTop = top - list.clientHeight / 3;
  };
  useLayoutEffect(() => bringIntoSight(reading), [reading]);
  useLayoutEffect(() => bringIntoSight(current), [current]);
  const first = Math.max(0, Math.min(Math.floor(scrolled / LINE) - 20, entries.length - LINES_DRAWN));
  return (
    <aside class="card side">
      {children}
      <nav ref={box} aria-label="Steps" onScroll={({ currentTarget }) => setScrolled(currentTarget.scrollTop)}>
        <div style={{ height: `${LINE * entries.length}px`, paddingTop: `${LINE * first}px` }}>
          {entries.slice(first, first + LINES_DRAWN).map(({ id, number, isNested, label, marks }) => (
            <a
              key={id}
              href={link(id)}
              class={[isNested && 'under', id === reading && 'reading', number === undefined && 'between']
                .filter(Boolean)
                .join(' ')}
              aria-current={id === current ? 'location' : undefined}
              tabIndex={id === (current ?? entries[0]?.id) ? 0 : -1}
            >
              <span class="aside">{number}</span>
              <span>
                <Found text={label()} />
              </span>
              {marks.map(({ sign, meaning, tone }) => (
                <b key={sign} class={tone} role="img" aria-label={meaning} title={meaning}>
                  {sign}
                </b>
              ))}
            </a>
          ))}
        </div>
      </nav>
    </aside>
  );
}
