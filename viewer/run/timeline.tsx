// A run at a glance: where its time and tokens went, and what its screens showed.

import type { JSX } from 'preact';
import { duration, plural } from '../../src/lib/text.ts';
import type { RunView, StepView } from '../../src/view/page.ts';
import { page } from '../data.ts';

const MOST_SPANS = 300;
const MOST_FRAMES = 200;

const sum = (steps: StepView[], value: (step: StepView) => number): number =>
  steps.reduce((total, step) => total + value(step), 0);
const percent = (share: number): string => `${100 * share}%`;

interface Props {
  run: RunView;
  current?: string;
  link(id: string): string;
}

/** Each step is as wide as it took. In a long run, a span stands for several. */
export function Timeline({ run: { steps, findings, header }, current, link }: Props): JSX.Element | null {
  // The time of a step that runs others includes theirs.
  const children = Map.groupBy(steps, ({ parentStep }) => parentStep);
  const ownMs = ({ n, toolMs }: StepView): number =>
    Math.max(0, toolMs - sum(children.get(n) ?? [], (child) => child.modelMs + child.toolMs));
  const [modelMs, toolMs] = [sum(steps, (step) => step.modelMs), sum(steps, ownMs)];
  const [total, size] = [modelMs + toolMs, Math.ceil(steps.length / MOST_SPANS)];
  const flagged = new Set(
    findings.flatMap(({ step, severity, mark }) => (severity === 'info' || mark === 'wrong' ? [] : step)),
  );
  let before = 0;
  const spans = [...Map.groupBy(steps, (_, at) => Math.floor(at / size)).values()].map((some) => {
    const [model, tool] = [sum(some, (step) => step.modelMs), sum(some, ownMs)];
    const [left, width] = [before, total > 0 ? (model + tool) / total : some.length / steps.length];
    before += width;
    return { some, model, tool, left, width, tokens: Math.max(...some.map((step) => step.tokens)) };
  });
  const most = Math.max(0, ...spans.map(({ tokens }) => tokens));
  if (total === 0 && most === 0) return null;
  // A log shows when a call came, and not what the time before it went on.
  const waiting = header.imported ? 'before calls' : 'model';
  return (
    <figure class="card timeline" aria-label="Time and tokens">
      <figcaption>
        <b>Time and tokens</b>
        <span class="aside tokens">
          {most > 0 ? `at most ${plural(most, 'token')} in a reply` : 'tokens by step unknown'}
        </span>
        {modelMs > 0 && <span class="aside model">{`${waiting} ${duration(modelMs)}`}</span>}
        {toolMs > 0 && <span class="aside tool">tools {duration(toolMs)}</span>}
        {total === 0 && <span class="aside">times unknown</span>}
      </figcaption>
      <div class={most > 0 ? 'spans' : 'spans flat'}>
        {spans.map(({ some, model, tool, left, width, tokens }) => {
          const [first, last] = [some[0]?.n, some.at(-1)?.n];
          const figures = [
            model > 0 && `${waiting} ${duration(model)}`,
            tool > 0 && `tool ${duration(tool)}`,
            tokens > 0 && plural(tokens, 'token'),
          ];
          const label = `${first === last ? `Step ${first}` : `Steps ${first} to ${last}`}: ${figures.filter(Boolean).join(', ')}`;
          return (
            <a
              key={first}
              href={link(`step-${first}`)}
              title={label}
              aria-label={label}
              aria-current={some.some(({ n }) => `step-${n}` === current) ? 'location' : undefined}
              tabIndex={-1}
              style={{ left: percent(left), width: percent(width) }}
            >
              <span class="lane">
                {tokens > 0 && <span class="tokens" style={{ height: percent(tokens / most) }} />}
              </span>
              <span class="time">
                <span class="model" style={{ flexGrow: model }} />
                <span class="tool" style={{ flexGrow: tool }} />
              </span>
              <span
                class={`flag ${some.some(({ n }) => flagged.has(n)) ? 'warn' : some.some(({ status }) => status) ? 'bad' : 'none'}`}
              />
            </a>
          );
        })}
      </div>
      <div class="axis aside" aria-hidden="true">
        {[0, 0.5, 1].map((share) => (
          <span key={share}>
            {total > 0 ? duration(share * total) : `step ${Math.max(1, Math.ceil(share * steps.length))}`}
          </span>
        ))}
      </div>
    </figure>
  );
}

/** Each screen that differs from the one before. Of very many, every so many, the last included. */
export function FilmStrip({ run, current, link }: Props): JSX.Element | null {
  const frames = run.frames.filter(({ image }, at, all) => page.images[image] && image !== all[at - 1]?.image);
  const every = Math.ceil(frames.length / MOST_FRAMES);
  if (frames.length < 2) return null;
  return (
    <nav class="card film" aria-label="Screens">
      {frames
        .filter((_, at) => (frames.length - 1 - at) % every === 0)
        .map(({ image, step, at }, place) => (
          <a key={place} href={link(at)} aria-current={at === current ? 'location' : undefined}>
            <img class="frame" src={page.images[image] ?? ''} alt="" loading="lazy" />
            {at.startsWith('end') ? 'End of step' : 'Step'} {step}
          </a>
        ))}
    </nav>
  );
}
