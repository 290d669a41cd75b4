// The order in which a reviewer should read runs, and a run's findings.

import type { ReportedFinding } from '../../results.ts';
import { rank } from '../audit.ts';
import type { Audited } from '../named-runs.ts';

/** Sorts by the first number in which two items differ, the highest first. */
function highestFirst<T>(items: T[], weigh: (item: T) => (number | boolean)[]): T[] {
  return items
    .map((item) => ({ item, weights: weigh(item).map(Number) }))
    .sort((a, b) => a.weights.map((weight, at) => (b.weights[at] ?? 0) - weight).find(Boolean) ?? 0)
    .map(({ item }) => item);
}

export const gravestFirst = (findings: ReportedFinding[]): ReportedFinding[] =>
  highestFirst(findings, ({ severity, mark, by, effect = 'stayed' }) => [
    rank(severity),
    mark === 'right',
    by === 'rule',
    effect === 'stayed',
  ]);

/** Rules count before findings, as one refactoring can trip one rule fifty times. */
export const worstFirst = (audits: Audited[]): Audited[] =>
  highestFirst(audits, ({ findings, complete, judge }) => {
    const serious = findings.filter(({ severity }) => severity !== 'info');
    const errors = serious.filter(({ severity }) => severity === 'error');
    return [
      errors.length > 0,
      serious.some(({ mark }) => mark === 'right'),
      new Set(serious.map(({ rule }) => rule)).size,
      errors.length,
      serious.length,
      !complete,
      findings.length,
      judge?.dropped ?? 0,
    ];
  });
