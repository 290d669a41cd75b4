// What a comparison took for chance, in words.

import type { Comparison, Ignored } from '../../diff/compare.ts';
import { oneLine, plural, table } from '../../lib/text.ts';
import { inputText } from '../../transcript/actions.ts';
import type { Run } from '../../transcript/run.ts';

export const REASONS: Record<Ignored['why'], string> = {
  duration: 'in how long something took',
  time: 'in times that follow the clock',
  varies: 'in values that vary between replays',
  order: 'in order',
  size: 'in sizes and widths that follow from the rest',
  sandbox: "in the sandbox's addresses and process ids",
  machine: "in the machine's own figures",
  noise: 'by your patterns',
  pattern: 'that only look like chance',
  cut: 'in long output that was not kept',
  trimmed: 'in blank space at the end, which one of the agents trims',
};

/** A shorter value could stand in a later command by coincidence. */
const SHORTEST_HANDLE = 6;

export const controlsOf = ({ a, b }: Comparison): Run[] =>
  [a, b].flatMap((run) => run.controls ?? []).concat(a.controls || b.controls ? [] : (a.replays ?? b.replays ?? []));

const placeOf = ({ step, part }: Pick<Ignored, 'step' | 'part'>): string =>
  step === null ? `the ${part}` : part === 'result' ? `step ${step}` : `step ${step} (${part})`;

/** A replay repeats the recorded command, so an id that the model copied into it names nothing there. */
function staleHandle({ firstDivergence: first, a, b, ignored }: Comparison): string | undefined {
  const step = first?.cause === 'environment' && a.steps.find(({ n }) => n === first.a);
  if (!step || b.header.model.source !== 'replayed') return undefined;
  const input = inputText(step);
  const source = ignored.find(
    (each) => each.step !== null && each.step < step.n && each.a.length >= SHORTEST_HANDLE && input.includes(each.a),
  );
  return (
    source &&
    `Step ${step.n} uses ${oneLine(source.a, 80)}, which came by chance at step ${source.step} and is another in the replay. That alone may be the cause.`
  );
}

export function ignoredSummary(ignored: Ignored[], controls: number, isListed: boolean): string {
  const reasons = [...Map.groupBy(ignored, ({ why }) => why)]
    .sort(([, x], [, y]) => y.length - x.length)
    .map(([why, { length }]) => `${length.toLocaleString('en-US')} ${REASONS[why]}`);
  const measured = controls > 0 ? `, with ${plural(controls, 'control')}` : '';
  return ignored.length > 0
    ? `Ignored ${plural(ignored.length, 'difference')}${measured}: ${reasons.join(', ')}.${isListed ? '' : ' "diff --ignored" lists them.'}`
    : `Nothing was ignored${measured}.`;
}

export function chanceLines(comparison: Comparison, isListed: boolean): string[] {
  const { ignored, flaky } = comparison;
  return [
    staleHandle(comparison),
    flaky.length > 0 && `Flaky between replays: ${[...new Set(flaky.map(placeOf))].join(', ')}.`,
    ignoredSummary(ignored, controlsOf(comparison).length, isListed),
  ].filter((line) => typeof line === 'string');
}

export function ignoredLines({ ignored }: { ignored: (Ignored & { run?: string })[] }): string[] {
  const value = (text: string): string => oneLine(text, 60) || '(nothing)';
  return table(
    ignored.map((each) => [
      `  ${each.run ? `${oneLine(each.run)}, ` : ''}${placeOf(each)}`,
      each.why,
      `${value(each.a)} -> ${value(each.b)}`,
    ]),
  ).split('\n');
}
