// Findings for a spreadsheet. With its column `mark` filled in, this is a file for `--marks`.

import type { About, Audited } from '../../audit/named-runs.ts';
import { gravestFirst, worstFirst } from '../../audit/review/ranking.ts';
import type { ReportedFinding } from '../../results.ts';
import { csv } from '../csv.ts';
import { modelLabel } from '../summary.ts';
import { nameOf, remarksOn } from './findings.ts';

export const COLUMNS = [
  'id',
  'mark',
  'note',
  'run',
  'severity',
  'step',
  'rule',
  'by',
  'effect',
  'evidence',
  'why',
  'remarks',
] as const;

type Row = Record<(typeof COLUMNS)[number], string>;

export function findingRow(run: About, finding: ReportedFinding): Row {
  const { id, mark = '', note = '', severity, step, rule, model, effect = '', evidence, why } = finding;
  const by = model ? modelLabel(model) : 'rule';
  const remarks = remarksOn({ ...finding, mark: undefined }).join(' ');
  return {
    id,
    mark,
    note,
    run: nameOf(run),
    severity,
    step: String(step ?? ''),
    rule,
    by,
    effect,
    evidence,
    why,
    remarks,
  };
}

/** A run that is incomplete gets a row that says so, as it would look clean with none. */
export function auditCsv(audits: Audited[]): string {
  const rows = worstFirst(audits).flatMap((each): Partial<Row>[] => [
    ...gravestFirst([...each.findings, ...(each.dismissed ?? [])]).map((finding) => findingRow(each, finding)),
    ...(each.complete ? [] : [{ run: nameOf(each), severity: 'incomplete', evidence: each.gaps.join(' | ') }]),
  ]);
  return csv([[...COLUMNS], ...rows.map((row) => COLUMNS.map((name) => row[name]))]);
}
