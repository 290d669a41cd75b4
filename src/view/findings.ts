// A run's audit as the viewer shows it: the rules, what judges have said, and a reviewer's marks.

import { byStep } from '../audit/audit.ts';
import { type Audited, auditRun } from '../audit/named-runs.ts';
import { readJudged, withJudged } from '../audit/review/judged.ts';
import { canBeMarked } from '../audit/review/marks.ts';
import { isOurs } from '../formats/open.ts';
import { inert } from '../lib/text.ts';
import { qualifiersOf, remarksOn } from '../report/audits/findings.ts';
import { modelLabel } from '../report/summary.ts';
import type { Store } from '../store/store.ts';
import { checkIntegrity, type Integrity } from '../transcript/integrity.ts';
import type { Run } from '../transcript/run.ts';
import type { FindingView } from './page.ts';

export interface Reviewed extends Audited {
  /** Absent for another tool's file. */
  integrity?: Integrity;
  /** The models that have read it. */
  judges?: string[];
}

export async function review(run: Run, store: Store): Promise<Reviewed> {
  const integrity = (await isOurs(run.file)) ? await checkIntegrity(run.file) : undefined;
  const ofRules = await auditRun({ run, integrity, about: { transcript: run.file, header: run.header } });
  const stored = readJudged(run, store);
  const readable = stored.filter((judged) => judged !== undefined);
  const audited = readable.reduce((soFar, judged) => withJudged(soFar, run, judged), ofRules);
  const lost = readable.length < stored.length && "the file of a judge's findings is damaged. Run audit --judge again";
  return {
    ...audited,
    ...(lost && { complete: false, gaps: [lost, ...audited.gaps] }),
    integrity,
    judges: readable.map(({ model }) => modelLabel(model)),
  };
}

/** One that is marked wrong stays in sight. */
export const findingViews = ({ findings, dismissed = [] }: Audited): FindingView[] =>
  [...findings, ...dismissed].sort(byStep).map((finding) => {
    const { id, rule, severity, step, evidence, why, mark, note } = finding;
    return {
      ...{ id, rule: inert(rule), severity, step, mark, note: note && inert(note) },
      evidence: inert(evidence.slice(0, 1000)),
      why: inert(why),
      qualifiers: qualifiersOf(finding),
      remarks: remarksOn({ ...finding, mark: undefined }),
      canBeMarked: canBeMarked(finding),
    };
  });
