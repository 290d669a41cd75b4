import { plural } from '../../lib/text.ts';
import type { Reading } from '../../results.ts';
import { costLabel, modelLabel } from '../summary.ts';

export const droppedText = (dropped: number): string =>
  `${plural(dropped, 'claim')} of the judge dropped, as the run does not hold what it cites`;

/** Who judged these runs, how much of them, and at what cost. Nothing where there was no judge. */
export function readingNotes(runs: { judge?: Reading }[]): string[] {
  const readings = runs.flatMap(({ judge }) => judge ?? []);
  const [first] = readings;
  if (!first) return [];
  const sum = (count: (reading: Reading) => number): number => readings.reduce((total, each) => total + count(each), 0);
  const usd = readings.some((each) => each.usd === null) ? null : sum((each) => each.usd ?? 0);
  const dropped = sum((each) => each.dropped);
  const facts = [
    `${sum((each) => each.answered)} of ${plural(
      sum((each) => each.parts),
      'part',
    )} read`,
    `${sum((each) => each.cached)} from the cache`,
    plural(
      sum((each) => each.inputTokens + each.outputTokens),
      'token',
    ),
    costLabel(usd, first.model),
  ];
  return [`Judged by ${modelLabel(first.model)}: ${facts.join(', ')}${dropped > 0 ? `; ${droppedText(dropped)}` : ''}`];
}
