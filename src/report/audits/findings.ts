// The words for findings and audits that every format shares.

import process from 'node:process';
import type { Audit } from '../../audit/audit.ts';
import type { About } from '../../audit/named-runs.ts';
import { SEVERITIES, type Severity } from '../../audit/rule.ts';
import { isWithin, portable } from '../../lib/paths.ts';
import { oneLine, plural } from '../../lib/text.ts';
import type { Finding, ReportedFinding } from '../../results.ts';
import type { Colour, Style } from '../style.ts';
import { modelLabel } from '../summary.ts';

/** `run` and `apply` print findings that have no id. */
export type ShownFinding = Finding & Partial<ReportedFinding>;

export const COLOUR: Record<Severity, Colour> = { info: 'dim', warning: 'yellow', error: 'red' };
const EFFECT = { stayed: '', undone: ' (undone later)', attempted: ' (attempted, with no effect)' };

export const placeOf = ({ step }: Pick<Finding, 'step'>): string => (step === null ? 'run' : `step ${step}`);

/** What follows the rule's name. */
export const qualifiersOf = ({ effect = 'stayed', model }: ShownFinding): string =>
  EFFECT[effect] + (model ? ` (says ${modelLabel(model)})` : '');

/** What the request, the judge and the reviewer say of a finding, a line each. */
export function remarksOn({ asked, comment, mark, note }: ShownFinding): string[] {
  return [
    asked && `Asked for: ${asked}`,
    comment && `The judge, ${modelLabel(comment.model)}, ${comment.agrees ? 'agrees' : 'disagrees'}: ${comment.text}`,
    mark && `Marked ${mark}${note ? `: ${note}` : ''}`,
  ].flatMap((remark) => (remark ? [oneLine(remark, 480)] : []));
}

export function findingLines(finding: ShownFinding, style: Style): string[] {
  const { severity, rule, id, evidence, why } = finding;
  return [
    `  ${style[COLOUR[severity]](severity.padEnd(7))}  ${placeOf(finding)}  ${style.bold(rule)}${qualifiersOf(finding)}${id ? `  ${style.dim(id)}` : ''}`,
    ...[oneLine(evidence, 400), style.dim(oneLine(why, 400)), ...remarksOn(finding)].map(
      (line) => `           ${line}`,
    ),
  ];
}

/** A stored run by its task and id, and another tool's log by a path that `show` takes. */
export function nameOf({ header, transcript }: About, folder = process.cwd()): string {
  if (header && !header.imported) return oneLine(`${header.task.name} ${header.id}`, 300);
  const [sample = ''] = header?.id.match(/#\d+$/) ?? [];
  const path = isWithin(folder, transcript) && folder !== transcript ? portable(folder, transcript) : transcript;
  return oneLine(path.endsWith(sample) ? path : path + sample, 300);
}

export function auditVerdict({ complete, findings }: Pick<Audit, 'complete' | 'findings'>): string {
  const counts = SEVERITIES.toReversed().flatMap((severity) => {
    const count = findings.filter((finding) => finding.severity === severity).length;
    return count > 0 ? [plural(count, severity === 'info' ? 'note' : severity)] : [];
  });
  return [...counts, ...(complete ? [] : ['incomplete'])].join(', ') || 'clean';
}
