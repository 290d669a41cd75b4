// What a reviewer's marks do to audits, and what they say about the rules.

import { type Interval, wilson } from '../../diff/statistics.ts';
import type { Model, ReportedFinding } from '../../results.ts';
import type { Audited } from '../named-runs.ts';
import { runKeyIn } from './finding-ids.ts';
import type { Mark } from './marks-file.ts';

/** A `stale` mark is of a run that was audited, and an `unknown` one of no such run. A `refused` one has no effect. */
export interface UnusedMark extends Mark {
  why: 'stale' | 'unknown' | 'refused';
}

export interface Precision {
  rule: string;
  /** For a judge's findings. */
  model?: Model;
  right: number;
  wrong: number;
  /** Warnings and errors only, as nobody is asked to review notes. */
  unmarked: number;
  /** The share of the marked findings that are right, with its 95% interval. Null when none is marked. */
  precision: Interval | null;
}

export interface Marked<Each extends Audited = Audited> {
  audits: Each[];
  precision: Precision[];
  unused: UnusedMark[];
}

/** Nothing in an altered transcript can be trusted, so that finding stays whatever a file says. */
export const canBeMarked = ({ rule }: ReportedFinding): boolean => rule !== 'integrity';

function precisionOf(findings: ReportedFinding[]): Precision[] {
  // A folder may hold a run twice.
  const distinct = [...new Map(findings.map((finding) => [finding.id, finding])).values()];
  const counted = distinct.filter((finding) => canBeMarked(finding) && (finding.mark || finding.severity !== 'info'));
  return [...Map.groupBy(counted, ({ rule }) => rule)]
    .map(([rule, own]) => {
      const count = (wanted?: Mark['mark']): number => own.filter(({ mark }) => mark === wanted).length;
      const [right, wrong, model] = [count('right'), count('wrong'), own[0]?.model];
      const precision = right + wrong > 0 ? wilson({ passed: right, runs: right + wrong }) : null;
      return { rule, ...(model && { model }), right, wrong, unmarked: count(), precision };
    })
    .sort((a, b) => (a.rule < b.rule ? -1 : 1));
}

/** A finding that is marked wrong no longer counts. No mark makes an incomplete audit complete. */
export function withMarks<Each extends Audited>(given: Each[], marks: Mark[]): Marked<Each> {
  const byId = new Map(marks.map((mark) => [mark.id, mark]));
  const marked = (finding: ReportedFinding): ReportedFinding => {
    const own = canBeMarked(finding) ? byId.get(finding.id) : undefined;
    return own ? { ...finding, mark: own.mark, ...(own.note && { note: own.note }) } : finding;
  };
  const audits = given.map((audited) => {
    const all = audited.findings.map(marked);
    const isWrong = ({ mark }: ReportedFinding): boolean => mark === 'wrong';
    return { ...audited, findings: all.filter((finding) => !isWrong(finding)), dismissed: all.filter(isWrong) };
  });
  const findings = audits.flatMap((each) => [...each.findings, ...each.dismissed]);
  const found = new Map(findings.map((finding) => [finding.id, finding]));
  const runs = new Set(audits.map(({ runKey }) => runKey));
  const unused = marks
    .filter(({ id }) => !found.get(id)?.mark)
    .map((mark): UnusedMark => {
      return { ...mark, why: found.has(mark.id) ? 'refused' : runs.has(runKeyIn(mark.id)) ? 'stale' : 'unknown' };
    });
  return { audits, precision: precisionOf(findings), unused };
}
