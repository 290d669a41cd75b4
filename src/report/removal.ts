import { indent, megabytes, oneLine, plural, table } from '../lib/text.ts';
import type { Removal, Spared } from '../store/removal.ts';

export const amountText = ({ runs, experiments }: Removal): string =>
  plural(runs.length, 'run') + (experiments.length > 0 ? ` and ${plural(experiments.length, 'experiment')}` : '');

export function removalList({ runs, experiments }: Removal): string {
  const rows = runs.map(({ id, record, hasControls }) => [
    oneLine(id, 40),
    oneLine(record?.task ?? '', 30),
    (record?.outcome ?? 'cannot be read') + (hasControls ? ', with its controls' : ''),
  ]);
  return indent([table(rows), ...experiments.map((id) => oneLine(id))].filter(Boolean).join('\n'), '  ');
}

export const sparedList = (spared: Spared[]): string =>
  spared.map(({ id, why }) => `  ${oneLine(id)}: ${oneLine(why, 500)}`).join('\n');

export const freedText = (bytes: number): string => (bytes < 1e5 ? `${Math.ceil(bytes / 1000)} kB` : megabytes(bytes));
