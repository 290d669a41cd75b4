import type { JSX } from 'preact';
import { duration } from '../src/lib/text.ts';
import { type RunView, TONE } from '../src/view/page.ts';

export const tokensOf = ({ totals }: RunView): number => totals.inputTokens + totals.outputTokens;
export const counted = (count: number): string => count.toLocaleString('en-US');

export function Outcome({ run }: { run: RunView }): JSX.Element {
  return <span class={`badge ${TONE[run.outcome]}`}>{run.label}</span>;
}

/** What a reader must see first: who played the model, what it cost, and whether the record can be trusted. */
export function Facts({ run }: { run: RunView }): JSX.Element {
  const facts: { name: string; value: string; tone?: string }[] = [
    { name: 'Model', value: run.model },
    { name: 'Steps', value: counted(run.steps.length) },
    { name: 'Tokens', value: counted(tokensOf(run)) },
    { name: 'Cost', value: run.cost.replace(/^cost /, '') },
    { name: 'Time', value: duration(run.totals.ms) },
    ...run.trust,
  ];
  return (
    <>
      <dl class="facts">
        {facts.map(({ name, value, tone }) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd class={tone}>{value}</dd>
          </div>
        ))}
      </dl>
      {run.remarks.map((remark) => (
        <p key={remark} class="remark">
          {remark}
        </p>
      ))}
    </>
  );
}

export function Choice<T extends string>(props: {
  label: string;
  options: T[];
  value: T;
  choose(option: T): void;
}): JSX.Element {
  return (
    <fieldset class="choice" aria-label={props.label}>
      {props.options.map((option) => (
        <button key={option} type="button" aria-pressed={option === props.value} onClick={() => props.choose(option)}>
          {option}
        </button>
      ))}
    </fieldset>
  );
}
