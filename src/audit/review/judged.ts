// What a judge made of a run, kept beside its records so that the viewer can show it with no model.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { sha256 } from '../../lib/hash.ts';
import { canonical, tryParse } from '../../lib/json.ts';
import type { ReportedFinding } from '../../results.ts';
import { API_NAMES } from '../../settings/apis.ts';
import { type Store, timeOfId } from '../../store/store.ts';
import { writeWhole } from '../../store/write-whole.ts';
import type { Run } from '../../transcript/run.ts';
import { byStep } from '../audit.ts';
import type { Audited } from '../named-runs.ts';
import { SEVERITIES } from '../rule.ts';
import { identified, runKeyOf } from './finding-ids.ts';

const Judged = z.object({
  format: z.literal(1),
  model: z.object({
    id: z.string(),
    source: z.enum(['live', 'scripted', 'replayed', 'imported', 'none']),
    api: z.enum(API_NAMES).optional(),
  }),
  findings: z.array(
    z.object({
      rule: z.string().startsWith('judge-'),
      severity: z.enum(SEVERITIES),
      step: z.int().nullable(),
      evidence: z.string(),
      why: z.string(),
    }),
  ),
  /** By the id of a rule's finding. */
  comments: z.record(z.string(), z.object({ agrees: z.boolean(), text: z.string() })),
  /** Why it did not read to the end. */
  gap: z.string().optional(),
});
export type Judged = z.infer<typeof Judged>;

/** An id is the transcript's own word, and may name a folder only if it has the form of ours. */
export const judgeFolderOf = (run: Run, store: Store): string =>
  store.judgeFolder(timeOfId(run.header.id) ? run.header.id : runKeyOf(run));

/** Logs that start alike share a folder, and a session may go on after it was judged. */
function prefixOf({ hash, header, steps, closing }: Run): string {
  const told = () => steps.map(({ tool, input, result }) => sha256(JSON.stringify([tool, input, result?.output])));
  return `findings-${(hash || sha256(JSON.stringify([header.task.goal, told(), closing]))).slice(0, 16)}-`;
}

/** It takes the place of what the same model said before. */
export function saveJudged(run: Run, store: Store, judged: Omit<Judged, 'format'>): void {
  const folder = judgeFolderOf(run, store);
  const file = join(folder, `${prefixOf(run)}${sha256(canonical(judged.model)).slice(0, 8)}.json`);
  writeWhole(file, `${JSON.stringify({ format: 1, ...judged })}\n`);
}

/** A file that is damaged is undefined. */
export function readJudged(run: Run, store: Store): (Judged | undefined)[] {
  const folder = judgeFolderOf(run, store);
  if (!existsSync(folder)) return [];
  const prefix = prefixOf(run);
  return readdirSync(folder)
    .filter((name) => name.startsWith(prefix) && name.endsWith('.json'))
    .map((name) => Judged.safeParse(tryParse(readFileSync(join(folder, name), 'utf8'))).data);
}

/** A judge adds findings and comments, and has no way to take anything away. */
export function withJudged(
  audited: Audited,
  run: Run,
  { model, findings, comments, gap }: Omit<Judged, 'format'>,
): Audited {
  const commented = audited.findings.map((finding): ReportedFinding => {
    const comment = comments[finding.id];
    return comment ? { ...finding, comment: { model, ...comment } } : finding;
  });
  return {
    ...audited,
    complete: audited.complete && !gap,
    gaps: [...(gap ? [gap] : []), ...audited.gaps],
    findings: [...commented, ...identified(run, findings, model)].sort(byStep),
  };
}
