import type { JSX } from 'preact';
import { plural } from '../../src/lib/text.ts';
import type { BisectionView, Key } from '../../src/view/page.ts';
import { percent } from '../facts.tsx';
import { SettingList, Table } from '../parts.tsx';
import { linkTo } from '../route.ts';

const MOST_LABELS = 12;

/** How often the check passed, when a trial took the run's own steps up to each point. */
function PassRates({
  bisection: { points, steps, isSampled, runs },
}: {
  bisection: BisectionView;
}): JSX.Element | null {
  if (points.length === 0) return null;
  const last = Math.max(1, ...points.map(({ afterStep }) => afterStep));
  const left = (step: number): string => `${(100 * step) / last}%`;
  const [first, key] = [steps[0], runs[0]?.key];
  let labelled = -last;
  return (
    <figure class="chart" aria-label="Pass rate by step">
      <figcaption class="aside">
        {isSampled
          ? 'The pass rate of forks, by the first step that they take anew, with 95% intervals'
          : 'Whether the check passes after each step'}
      </figcaption>
      <div class="area">
        {['100%', '50%', '0%'].map((label, at) => (
          <span key={label} class="level aside" style={{ top: percent(at / 2) }}>
            {label}
          </span>
        ))}
        {first !== undefined && <span class="blamed" style={{ left: left(first - 1), width: left(steps.length) }} />}
        {points
          .toSorted((a, b) => a.afterStep - b.afterStep)
          .map(({ afterStep, passed, runs: count, value, low, high }) => {
            // A fork is named by the first step that it takes anew.
            const step = isSampled ? afterStep + 1 : afterStep;
            const label = `${isSampled ? `Forks at step ${step}` : step > 0 ? `After step ${step}` : 'Before step 1'}: ${passed} of ${count} passed`;
            const hasRoom = afterStep - labelled >= last / MOST_LABELS;
            if (hasRoom) labelled = afterStep;
            const href = key && linkTo('run', key, step > 0 ? `step-${step}` : undefined);
            return (
              <a
                key={afterStep}
                class="sample"
                href={href}
                aria-label={label}
                title={label}
                style={{ left: left(afterStep) }}
              >
                {isSampled && <span class="range" style={{ top: percent(1 - high), bottom: percent(low) }} />}
                <span class="dot" style={{ top: percent(1 - value) }} />
                {hasRoom && <span class="tick aside">{step || 'start'}</span>}
              </a>
            );
          })}
      </div>
    </figure>
  );
}

const RunName = ({ run }: { run: { id: string; key?: Key } }): JSX.Element =>
  run.key ? <a href={linkTo('run', run.key)}>{run.id}</a> : <span>{run.id}</span>;

export function BisectionCard({
  bisection,
  isBrief = false,
}: {
  bisection: BisectionView;
  isBrief?: boolean;
}): JSX.Element {
  const { key, question, isFound, sentence, settings, steps, runs, notes, command, trials } = bisection;
  const [first, second] = runs;
  const Heading = isBrief ? 'h2' : 'h1';
  return (
    <section class="card summary" aria-label="Bisection">
      <Heading>
        {question} <span class={`badge ${isFound ? 'good' : 'warn'}`}>{isFound ? 'found' : 'not found'}</span>
      </Heading>
      <p>{sentence}</p>
      <SettingList label="The cause" lines={settings} />
      <PassRates bisection={bisection} />
      {notes.map((note) => (
        <p key={note} class="remark">
          {note}
        </p>
      ))}
      <p class="links">
        {first?.key && steps[0] !== undefined && (
          <a href={linkTo('run', first.key, `step-${steps[0]}`)}>Go to step {steps[0]}</a>
        )}
        {first?.key && second?.key && <a href={linkTo('diff', first.key, second.key)}>Compare the two runs</a>}
        {isBrief ? (
          <a href={linkTo('bisection', key)}>Its {plural(trials.length, 'trial')}</a>
        ) : (
          runs.map((run) => <RunName key={run.id} run={run} />)
        )}
      </p>
      {command && !isBrief && <code class="aside">{command}</code>}
    </section>
  );
}

export function BisectionPage({ bisection }: { bisection: BisectionView }): JSX.Element {
  return (
    <>
      <BisectionCard bisection={bisection} />
      <section class="card scrolls" aria-label="Trials">
        <Table
          rows={[
            ['Trial', 'What it tried', 'What came of it'],
            ...bisection.trials.map((trial) => [<RunName key={trial.id} run={trial} />, trial.label, trial.result]),
          ]}
        />
      </section>
    </>
  );
}
