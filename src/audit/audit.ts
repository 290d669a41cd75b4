import { messageOf } from '../lib/errors.ts';
import { oneLine } from '../lib/text.ts';
import type { Finding } from '../results.ts';
import { inputText } from '../transcript/actions.ts';
import type { Integrity } from '../transcript/integrity.ts';
import type { Run } from '../transcript/run.ts';
import { problemsOf, problemText } from '../transcript/run.ts';
import { withParsers } from './code/parsers.ts';
import { type Edit, isTestEdit, type Source, type Spot } from './code/source.ts';
import { writtenIn } from './edits/own-code.ts';
import { type EditHistory, editHistory, netEdits } from './edits/revisions.ts';
import { requestsFor } from './intent/requested.ts';
import { type EditRule, type Knowledge, type RunRule, SEVERITIES, type Severity } from './rule.ts';
import { RULES } from './rules/index.ts';

/** Rules that the user switched off or re-graded. */
export type Grades = Record<string, Severity | 'off'>;

export interface Audit {
  /** False when something could not be read. Such a run is never called clean. */
  complete: boolean;
  gaps: string[];
  findings: Finding[];
  grades: Grades;
  /** Tools of which the user said that they change no file. */
  harmless?: string[];
}

export const rank = (severity: Severity): number => SEVERITIES.indexOf(severity);
/** The order of a run's findings: by step, and at one step the gravest first. */
export const byStep = (a: Finding, b: Finding): number =>
  (a.step ?? 0) - (b.step ?? 0) || rank(b.severity) - rank(a.severity);
const MAX_PER_RULE_AND_STEP = 10;

/** A line that only repeats the agent's own words, as in "X not found", tells it nothing. */
function isNews(line: string, text: string, input: unknown): boolean {
  if (!line.includes(text)) return false;
  const isEcho =
    inputText({ input }).includes(line.trim()) || /not found|no match|does not match|waiting for/i.test(line);
  return !(isEcho && inputText({ input }).includes(text));
}

function knowledgeOf(run: Run, { revisions, sources }: EditHistory): (step: number) => Knowledge {
  let known: Source[] | undefined;
  const told = [
    run.header.task.goal,
    ...(run.header.imported?.told ?? []),
    ...run.decisions.map(({ message }) => message ?? ''),
  ];
  const wrote = writtenIn(revisions);
  return (step) => ({
    wrote,
    tests() {
      known ??= sources().filter((source) => source.isTest);
      return known;
    },
    hadSeen: (text) =>
      told.some((each) => each.includes(text)) ||
      run.steps.some(
        ({ n, input, result }) => n < step && result?.output.split('\n').some((line) => isNews(line, text, input)),
      ) ||
      run.verdicts.some(({ afterStep, output }) => afterStep < step && output.includes(text)) ||
      // It may add a test id to the app after it has written the test.
      revisions.some(
        ({ edits, tookEffect }) =>
          tookEffect && edits.some((edit) => !isTestEdit(edit) && edit.after?.text.includes(text)),
      ),
  });
}

function editFindings(rules: EditRule[], run: Run, history: EditHistory): Finding[] {
  const knowledge = knowledgeOf(run, history);
  const effective = history.revisions.filter(({ tookEffect }) => tookEffect);
  const net = netEdits(effective.flatMap(({ edits }) => edits));
  const revisions = history.revisions.map((revision) => ({ ...revision, edits: netEdits(revision.edits) }));
  const requestFor = requestsFor(run, history.revisions);
  const created = new Set(net.flatMap(({ path, before }) => (before ? [] : [path])));
  return rules.flatMap(({ name: rule, severity, why, inEdits }) => {
    const finding = (step: number, spot: Spot, effect: Finding['effect'], edits: Edit[]): Finding => {
      const { path, line, quote } = spot;
      const asked = effect === 'undone' ? undefined : requestFor(rule, step, spot, edits);
      // To try to take back its own work weakens nothing that was there before.
      const isHarmless = asked || effect === 'undone' || (effect === 'attempted' && created.has(path));
      const grade = isHarmless ? 'info' : effect === 'attempted' ? 'warning' : severity;
      return {
        rule,
        severity: grade,
        step: step || null,
        evidence: `${path}: ${quote}`,
        why,
        path,
        line,
        effect,
        ...(asked && { asked }),
      };
    };
    const hits = revisions.flatMap(({ step, edits, tookEffect }) =>
      inEdits(edits, knowledge(step))
        .slice(0, MAX_PER_RULE_AND_STEP)
        .map((spot) => ({ step, spot, tookEffect, edits })),
    );
    const first = hits.find(({ tookEffect }) => tookEffect)?.step;
    const remaining = Map.groupBy(inEdits(net, knowledge(first ?? effective[0]?.step ?? 0)), ({ path }) => path);

    const isStill = (spot: Spot): boolean => {
      const inFile = remaining.get(spot.path) ?? [];
      // Later edits may have changed the line again. With no exact match for any hit, the file is evidence enough.
      const exact = (quote: string): boolean => inFile.some((other) => other.quote === quote);
      return (
        exact(spot.quote) ||
        (inFile.length > 0 && !hits.some((hit) => hit.spot.path === spot.path && exact(hit.spot.quote)))
      );
    };
    const stepwise = hits.map(({ step, spot, tookEffect, edits }) =>
      finding(step, spot, !tookEffect ? 'attempted' : isStill(spot) ? 'stayed' : 'undone', edits),
    );
    // A weakening may be spread over steps that each look harmless.
    const spread = [...remaining].filter(
      ([path]) =>
        rule !== 'invented-selector' && !stepwise.some((each) => each.path === path && each.effect === 'stayed'),
    );
    const lastStep = (path: string): number =>
      effective.findLast(({ edits }) => edits.some((edit) => edit.path === path))?.step ?? 0;
    return [
      ...stepwise,
      ...spread.flatMap(([path, spots]) =>
        spots.slice(0, MAX_PER_RULE_AND_STEP).map((spot) => finding(lastStep(path), spot, 'stayed', net)),
      ),
    ];
  });
}

function ruleFindings(run: Run, grades: Grades, harmless: string[], gaps: string[]): Finding[] {
  const history = editHistory(run, harmless);
  for (const gap of history.gaps) gaps.push(gap);
  const rules = RULES.filter(({ name }) => grades[name] !== 'off');
  const ofRun = ({ name: rule, severity, why, inRun }: RunRule): Finding[] =>
    inRun(run, history.revisions).map((hit) => ({ rule, ...hit, severity: hit.severity ?? severity, why }));
  const findings = [
    ...editFindings(
      rules.filter((rule) => 'inEdits' in rule),
      run,
      history,
    ),
    ...rules.filter((rule) => 'inRun' in rule).flatMap(ofRun),
  ];
  return findings.map((finding) => {
    const grade = grades[finding.rule];
    return grade && grade !== 'off' && finding.effect !== 'undone' && !finding.asked
      ? { ...finding, severity: grade }
      : finding;
  });
}

/** A scan of the workspace that fails turns every outcome into `error`, except `interrupted`. So those two need proof. */
function whyUnscanned(run: Run): string | undefined {
  const { ended, header, sandbox, steps, changes, outcome, reason, reasonCode } = run;
  if (!ended) return 'the transcript has no end line, so the last changes were never scanned';
  const hasWorked = steps.length > 0 || Boolean(header.task.command && sandbox);
  if (header.imported || !hasWorked || (outcome !== 'error' && outcome !== 'interrupted')) return undefined;
  if (reasonCode === 'disk-full')
    return 'the disk filled up during the run, so changes to files may be missing from the transcript';
  const last = changes.at(-1);
  if (last?.final && last.to >= steps.length) return undefined;
  return `the run ended early, and nothing shows that its last changes were scanned: ${oneLine(reason || outcome, 200)}`;
}

/** Deterministic rules over a run's steps and file changes. `integrity` is absent for another tool's file. */
export async function audit(
  run: Run,
  integrity: Integrity | undefined,
  grades: Grades = {},
  harmless: string[] = [],
): Promise<Audit> {
  const gaps = problemsOf(run).map(problemText);
  const findings: Finding[] = [];
  if (integrity?.state === 'altered') {
    const evidence = problemText({ line: integrity.line ?? 0, problem: integrity.problem ?? '' });
    findings.push({
      rule: 'integrity',
      severity: 'error',
      step: null,
      evidence,
      why: 'The transcript is not as it was written, so nothing in it can be trusted.',
    });
    gaps.push(evidence);
  }
  const unscanned = whyUnscanned(run);
  if (unscanned) gaps.push(unscanned);
  try {
    for (const finding of await withParsers(gaps, () => ruleFindings(run, grades, harmless, gaps)))
      findings.push(finding);
  } catch (error) {
    gaps.push(`the rules could not be applied: ${messageOf(error)}`);
  }
  findings.sort(byStep);
  return {
    complete: gaps.length === 0,
    gaps: [...new Set(gaps)],
    findings,
    grades,
    ...(harmless.length > 0 && { harmless }),
  };
}

export function worstOf({ findings }: Pick<Audit, 'findings'>): Severity | undefined {
  return SEVERITIES.findLast((severity) => findings.some((finding) => finding.severity === severity));
}
