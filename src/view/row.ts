import { basename } from 'node:path';
import { worstOf } from '../audit/audit.ts';
import type { Audited } from '../audit/named-runs.ts';
import { gravestFirst, worstFirst } from '../audit/review/ranking.ts';
import { hasNoLog } from '../diff/counted.ts';
import { isTime } from '../formats/fields.ts';
import { oneLine } from '../lib/text.ts';
import { auditVerdict, nameOf } from '../report/audits/findings.ts';
import { workerLabel } from '../report/experiments/scores.ts';
import { costLabel, known, knownTokens, openings, outcomeLabel } from '../report/summary.ts';
import type { Run } from '../transcript/run.ts';
import { TRANSCRIPT } from '../transcript/writer.ts';
import type { Key, RunRow } from './page.ts';

/** A time with no zone is given as the log has it. */
function startOf({ header: { time, imported } }: Run): string | null {
  if (imported?.undated || !isTime(time)) return null;
  const hasZone = /(Z|[+-]\d\d:?\d\d)$/.test(time.slice(10));
  return (hasZone ? new Date(time).toISOString() : time).slice(0, 19).replace('T', ' ') + (hasZone ? ' UTC' : '');
}

/** A log that names no task is named after its file, and is better known by its goal. */
function taskOf({ header: { task, imported } }: Run): string {
  const isFileName = imported && /\.(jsonl?|ndjson|traj|md|txt|log|out|gz|zst)$/.test(task.name);
  return (isFileName && oneLine(task.goal.trim().slice(0, 400).replace(/\s+/g, ' '), 70)) || oneLine(task.name);
}

export function rowOf(run: Run, key: Key): RunRow {
  const { header, totals, outcome, running, problems } = run;
  const { model } = header;
  return {
    key,
    id: oneLine(header.id),
    task: taskOf(run),
    model: workerLabel(run) + (model.source === 'live' ? ' (live)' : ''),
    outcome: running ? 'running' : outcome,
    label: outcomeLabel(run),
    started: startOf(run),
    steps: hasNoLog(run) ? null : totals.steps,
    tokens: knownTokens(totals, model),
    usd: totals.usd,
    cost: costLabel(totals.usd, model).replace(/^cost /, ''),
    ms: known(totals.ms, model),
    warnings: [...openings(run, { isBrief: true }), ...(problems.length > 0 ? ['damaged'] : [])],
  };
}

/** Many logs have one name, in different folders. A server shows their paths, which a page that is passed on must not. */
export function servedRow(run: Run, key: Key): RunRow {
  const { file, header } = run;
  const isLog = header.imported && basename(file) !== TRANSCRIPT;
  return { ...rowOf(run, key), ...(isLog && { id: nameOf({ transcript: file, header }) }) };
}

/** For the table's column, in the order of `belljar audit`. */
export function auditCells(audits: Audited[]): Map<Audited, NonNullable<RunRow['audit']>> {
  return new Map(
    worstFirst(audits).map((audited, rank) => {
      const [worst, wrong] = [worstOf(audited), audited.dismissed?.length];
      const value = auditVerdict(audited) + (wrong ? `; ${wrong} marked wrong` : '');
      const tone = worst === 'error' ? 'bad' : worst === 'warning' || !audited.complete ? 'warn' : 'good';
      return [audited, { value, tone, rank, gravest: oneLine(gravestFirst(audited.findings)[0]?.rule ?? '') }];
    }),
  );
}
