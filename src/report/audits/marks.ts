import type { Precision, UnusedMark } from '../../audit/review/marks.ts';
import { abridged, oneLine, plural } from '../../lib/text.ts';
import { percent } from '../experiments/scores.ts';
import { modelLabel } from '../summary.ts';

export function precisionRows(rules: Precision[]): string[][] {
  return [
    ['rule', 'right', 'wrong', 'unmarked', 'precision', '95% interval'],
    ...rules.map(({ rule, model, right, wrong, unmarked, precision }) => [
      model ? `${rule}, by ${modelLabel(model)}` : rule,
      ...[right, wrong, unmarked].map(String),
      precision ? percent(precision.value) : 'unknown',
      precision ? `${percent(precision.low)} to ${percent(precision.high)}` : '',
    ]),
  ];
}

const WHY_UNUSED: Record<UnusedMark['why'], string> = {
  stale: 'is stale: its run has no such finding now. A rule or --config has changed, or it was a finding of --judge',
  unknown: 'is unknown: it belongs to none of these runs',
  refused: 'has no effect: a finding of "integrity" cannot be marked',
};

export function unusedLines(file: string, unused: UnusedMark[]): string[] {
  const lines = [...Map.groupBy(unused, ({ why }) => why)].flatMap(([why, marks]) =>
    abridged(
      marks.map(({ row, id }) => `  row ${row}: ${id} ${WHY_UNUSED[why]}`),
      10,
    ),
  );
  return unused.length > 0 ? [`${oneLine(file, 300)} has ${plural(unused.length, 'unused mark')}:`, ...lines] : [];
}
