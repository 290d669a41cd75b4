import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useKeys } from './route.ts';

export interface Row {
  /** Its name in a link. */
  id: string;
  /** "n" and "p" stop here. */
  isNotable?: boolean;
  draw(): ComponentChildren;
}

const CHUNK = 25;
const USUAL_HEIGHT = 140;

/** Rows that are drawn only while they are near the window, and otherwise keep their height. */
function Chunk({ rows, isWanted, current }: { rows: Row[]; isWanted: boolean; current?: string }): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const height = useRef(rows.length * USUAL_HEIGHT);
  const [isNear, setNear] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver(
      (entries) => {
        height.current = box.current?.offsetHeight ?? 0;
        setNear(entries.at(-1)?.isIntersecting ?? false);
      },
      { rootMargin: '3000px' },
    );
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  const isDrawn = isNear || isWanted;
  return (
    <div ref={box} style={{ height: isDrawn ? '' : `${height.current}px` }}>
      {isDrawn &&
        rows.map(({ id, draw }) => (
          <div key={id} id={id} class="row" tabIndex={-1} aria-current={id === current ? 'step' : undefined}>
            {draw()}
          </div>
        ))}
    </div>
  );
}

interface Props {
  rows: Row[];
  /** A new object scrolls to its row, even if that is the same. */
  place: { at?: string };
  link(id: string): string;
}

/** A list of any length, with the keys that move through it. */
export function Rows({ rows, place, link }: Props): JSX.Element {
  const current = rows.findIndex(({ id }) => id === place.at);
  useLayoutEffect(() => {
    const row = current < 0 ? null : document.getElementById(place.at ?? '');
    row?.focus({ preventScroll: true });
    row?.scrollIntoView({ block: 'start' });
  }, [place]);
  const go = (row: Row | undefined): void => row && location.replace(link(row.id));
  useKeys({
    j: () => go(rows[current + 1]),
    k: () => go(rows[current - 1]),
    n: () => go(rows.find((row, at) => at > current && row.isNotable)),
    p: () => go(rows.findLast((row, at) => at < current && row.isNotable)),
  });
  const chunks = Array.from({ length: Math.ceil(rows.length / CHUNK) }, (_, at) =>
    rows.slice(at * CHUNK, (at + 1) * CHUNK),
  );
  // The chunks around the current row are drawn with it, so that it does not move once they are measured.
  const isWanted = (at: number): boolean => Math.abs(at - Math.floor(Math.max(current, 0) / CHUNK)) <= 1;
  return (
    <div class="rows">
      {chunks.map((chunk, at) => (
        <Chunk key={`${chunk[0]?.id} ${chunk.length}`} rows={chunk} isWanted={isWanted(at)} current={place.at} />
      ))}
      {rows.length === 0 && <p class="empty">Nothing matches.</p>}
    </div>
  );
}
