import { hasNoLog } from '../diff/counted.ts';
import { oneLine, table } from '../lib/text.ts';
import type { Outcome } from '../transcript/events.ts';
import type { Run } from '../transcript/run.ts';
import { workerLabel } from './experiments/scores.ts';
import type { Style } from './style.ts';
import { costLabel, OUTCOME_COLOUR, openings, outcomeLabel, timeLabel } from './summary.ts';

const HEADINGS = ['run', 'task', 'outcome', 'steps', 'cost', 'time', 'model'];

export function listRow(run: Run): string[] {
  const { header, totals, problems } = run;
  const notes = [
    workerLabel(run),
    ...(header.experiment ? [oneLine(header.experiment.id)] : []),
    ...openings(run),
    ...(problems.length > 0 ? ['DAMAGED'] : []),
  ];
  return [
    oneLine(header.id, 40),
    oneLine(header.task.name, 30),
    outcomeLabel(run),
    hasNoLog(run) ? 'unknown' : String(totals.steps),
    header.model.source === 'none' ? '' : costLabel(totals.usd, header.model),
    timeLabel(totals, header.model),
    notes.join('; '),
  ];
}

export function listText(rows: string[][], style: Style): string {
  return table([HEADINGS, ...rows], (cell, row, column) => {
    if (row === 0) return style.dim(cell);
    if (HEADINGS[column] !== 'outcome') return cell;
    return style[OUTCOME_COLOUR[cell.split(' ')[0] as Outcome] ?? OUTCOME_COLOUR.interrupted](cell);
  });
}
