import type { JSX } from 'preact';
import type { StepView } from '../src/view/page.ts';

const MOST_BARS = 120;
const FEWEST_SLOTS = 8;

interface Props {
  title: string;
  steps: StepView[];
  value(step: StepView): number;
  unit(value: number): string;
  link(step: StepView): string;
}

/** A bar for each step. In a long run, a bar stands for the highest of several. */
export function Plot({ title, steps, value, unit, link }: Props): JSX.Element | null {
  const size = Math.ceil(steps.length / MOST_BARS);
  const bars = [...Map.groupBy(steps, (_, at) => Math.floor(at / size)).values()].map((some) =>
    some.reduce((highest, step) => (value(step) > value(highest) ? step : highest)),
  );
  const top = Math.max(0, ...bars.map(value));
  if (top === 0) return null;
  return (
    <figure class="card plot">
      <figcaption>
        <b>{title}</b> <span class="aside">at most {unit(top)}</span>
      </figcaption>
      <div class="bars" style={{ gridTemplateColumns: `repeat(${Math.max(FEWEST_SLOTS, bars.length)}, 1fr)` }}>
        {bars.map((step) => {
          const label = `Step ${step.n}: ${unit(value(step))}`;
          return (
            <a key={step.n} href={link(step)} title={label} aria-label={label} tabIndex={-1}>
              <span class={step.status ? 'bad' : ''} style={{ height: `${(100 * value(step)) / top}%` }} />
            </a>
          );
        })}
      </div>
    </figure>
  );
}
