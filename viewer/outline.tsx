import type { JSX } from 'preact';
import { oneLine } from '../src/lib/text.ts';
import type { Finding } from '../src/results.ts';
import type { StepView } from '../src/view/page.ts';
import { page, textOf } from './data.ts';
import { SEVERITY_TONE } from './step.tsx';
import { Found } from './text.tsx';

const MOST_FRAMES = 8;

/** A step on one line. */
export function OutlineRow({
  step,
  link,
  findings = [],
}: {
  step: StepView;
  link: string;
  findings?: Finding[];
}): JSX.Element {
  return (
    <a class={`card outline ${step.parentStep === null ? '' : 'nested'}`} href={link}>
      <span class="number">{step.n}</span>
      <b>{step.tool}</b>
      <code>
        <Found text={oneLine(textOf(step.input))} />
      </code>
      {step.patch > 0 && <span class="badge">files</span>}
      {step.status && <span class="badge bad">{step.status}</span>}
      {findings.slice(0, 2).map(({ rule, severity }, at) => (
        <span key={at} class={`badge ${SEVERITY_TONE[severity]}`}>
          {rule}
        </span>
      ))}
    </a>
  );
}

/** The screens of a run at a glance: some of those that differ from the one before, the last included. */
export function FilmStrip({ steps, link }: { steps: StepView[]; link(step: StepView): string }): JSX.Element | null {
  const frames = steps
    .flatMap((step) => (step.result?.images ?? []).map((image) => ({ step, source: page.images[image] })))
    .filter(({ source }, at, all) => source && source !== all[at - 1]?.source);
  const every = Math.ceil(frames.length / MOST_FRAMES);
  if (frames.length < 2) return null;
  return (
    <nav class="card film" aria-label="Screens">
      {frames
        .filter((_, at) => (frames.length - 1 - at) % every === 0)
        .map(({ step, source }) => (
          <a key={step.n} href={link(step)}>
            <img class="frame" src={source ?? ''} alt="" />
            Step {step.n}
          </a>
        ))}
    </nav>
  );
}
