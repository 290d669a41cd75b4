// A finding's id is `RUN-FINDING`, six hexadecimal digits each. A spreadsheet takes that for text, never for a number.

import { createHash } from 'node:crypto';
import { sha256 } from '../../lib/hash.ts';
import type { Finding, Model, ReportedFinding } from '../../results.ts';
import type { Run, Step } from '../../transcript/run.ts';

export const FINDING_ID = /^[\da-f]{6}-[\da-f]{6}$/;

const short = (parts: unknown[]): string => sha256(JSON.stringify(parts)).slice(0, 6);
const callOf = ({ callId, tool, input }: Step): unknown[] => [callId, tool, input];

/** Another tool's log has no id of ours. It is known by its start, which stays when it is moved, imported or continued. */
export const runKeyOf = ({ header, steps }: Run): string =>
  short(header.imported ? [header.task.goal, steps.slice(0, 1).map(callOf)] : [header.id]);

export const runKeyIn = (id: string): string => id.slice(0, 6);

/** Repeats of a task often start alike, so all that led up to a step tells their findings apart. */
function historiesOf({ header, steps }: Run, last: number): string[] {
  if (!header.imported) return [];
  const hash = createHash('sha256');
  return steps.slice(0, last).map((step) =>
    hash
      .update(JSON.stringify([callOf(step), step.result?.output]))
      .copy()
      .digest('hex'),
  );
}

/** Gives the findings of the rules, or of a `model`, their ids. A severity is no part of one, as `--config` changes it. */
export function identified(run: Run, findings: Finding[], model?: Model): ReportedFinding[] {
  const stepOf = ({ step }: Finding): number => step ?? run.steps.length;
  const histories = historiesOf(
    run,
    findings.reduce((last, finding) => Math.max(last, stepOf(finding)), 0),
  );
  const runKey = runKeyOf(run);
  const copies = new Map<string, number>();
  return findings.map((finding) => {
    const { rule, step, path, evidence } = finding;
    const content = JSON.stringify([histories[stepOf(finding) - 1], rule, step, path, evidence]);
    const copy = copies.get(content) ?? 0;
    copies.set(content, copy + 1);
    const id = `${runKey}-${short([content, copy])}`;
    return model ? { id, by: 'model', model, ...finding } : { id, by: 'rule', ...finding };
  });
}
