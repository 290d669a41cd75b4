// What a comparison let pass as chance, and what is flaky.

import type { JSX } from 'preact';
import { plural } from '../../src/lib/text.ts';
import type { Chance } from '../../src/view/page.ts';

export const chanceAt = (chance: Chance | undefined, step: number | null): Omit<Chance, 'lines'> => ({
  ignored: chance?.ignored.filter((each) => each.step === step) ?? [],
  flaky: chance?.flaky.filter((each) => each === step) ?? [],
});

export function Ignored({
  ignored,
  isPlaced = false,
}: {
  ignored: Chance['ignored'];
  isPlaced?: boolean;
}): JSX.Element | null {
  if (ignored.length === 0) return null;
  return (
    <details class="ignored">
      <summary>{isPlaced ? 'What was ignored, and why' : `${plural(ignored.length, 'difference')} ignored`}</summary>
      <ul>
        {ignored.map(({ step, part, why, a, b }, at) => (
          <li key={at}>
            {isPlaced && <span class="aside">{step === null ? `the ${part}` : `step ${step}`}: </span>}
            <code>
              {a || '(nothing)'} → {b || '(nothing)'}
            </code>{' '}
            <span class="aside">a difference {why}</span>
          </li>
        ))}
      </ul>
    </details>
  );
}

export function ChanceSummary({ chance }: { chance: Chance }): JSX.Element {
  return (
    <>
      {chance.lines.map((line) => (
        <p key={line} class={line.startsWith('Flaky') ? 'warn' : undefined}>
          {line}
        </p>
      ))}
      <Ignored ignored={chance.ignored} isPlaced />
    </>
  );
}
