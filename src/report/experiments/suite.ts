import { baselinesOf } from '../../diff/baselines.ts';
import { sidesOf } from '../../diff/sides.ts';
import { duration, oneLine, table } from '../../lib/text.ts';
import type { Run } from '../../transcript/run.ts';
import { markdownTable } from '../comparisons/diff.ts';
import { checkModelLabels } from '../grading.ts';
import { junitOf, type TestCase } from '../junit.ts';
import type { Style } from '../style.ts';
import { openings, outcomeLabel } from '../summary.ts';
import { baselinesMarkdown, baselinesText } from './baselines.ts';
import { sidesMarkdown, sidesText, workerLabel } from './scores.ts';

const about = (run: Run): string =>
  [
    run.verdictBy === 'script' && !run.opening ? 'no model call' : workerLabel(run),
    ...checkModelLabels(run),
    ...openings(run, { isBrief: true }),
  ].join('; ');

/** A task of a folder that was not run. */
export interface Skipped {
  name: string;
  why: string;
  /** Where it could not be run, and nobody chose that. */
  exitStatus?: number;
}

function rows(runs: Run[], skipped: Skipped[]): string[][] {
  return [
    ['level', 'task', 'outcome', 'time', 'model', 'run'],
    ...runs.map((run) => [
      String(run.header.task.level ?? 0),
      oneLine(run.header.task.name),
      outcomeLabel(run),
      duration(run.totals.ms),
      about(run),
      oneLine(run.header.id),
    ]),
    ...skipped.map(({ name, why }) => ['', oneLine(name), `skipped (${oneLine(why, 60)})`, '', '', '']),
  ];
}

function tally(runs: Run[], skipped: Skipped[]): string {
  const groups = Map.groupBy(runs, ({ outcome, header }) => (header.task.quarantined ? 'quarantined' : outcome));
  return [
    ...[...groups].map(([name, some]) => `${some.length} ${name}`),
    ...(skipped.length > 0 ? [`${skipped.length} skipped`] : []),
  ].join(', ');
}

export function suiteText(runs: Run[], skipped: Skipped[], style: Style): string {
  return [
    `${table(rows(runs, skipped), (cell, row) => (row === 0 ? style.dim(cell) : cell))}\n${style.bold(tally(runs, skipped))}`,
    ...sidesText(sidesOf([{ name: '', runs }]), style),
    ...baselinesText(baselinesOf(runs), style),
  ].join('\n\n');
}

export function suiteMarkdown(runs: Run[], skipped: Skipped[]): string {
  const reasons = ['reason', ...runs.map(({ outcome, reason }) => (outcome === 'passed' ? '' : (reason ?? '')))];
  return [
    `**${tally(runs, skipped)}**`,
    ...baselinesMarkdown(baselinesOf(runs)),
    markdownTable(rows(runs, skipped).map((row, at) => [...row, reasons[at] ?? ''])),
    ...sidesMarkdown(sidesOf([{ name: '', runs }])),
  ].join('\n\n');
}

/** A quarantined test that did not pass is reported as skipped, so that CI shows it and stays green. */
function junitKind({ outcome, header }: Run): 'failure' | 'error' | 'skipped' | undefined {
  if (outcome === 'passed' || outcome === 'unverified') return undefined;
  if (outcome === 'error' || outcome === 'interrupted') return 'error';
  return header.task.quarantined ? 'skipped' : 'failure';
}

export const junitXml = (runs: Run[], skipped: Skipped[]): string =>
  junitOf([
    ...runs.map((run) => {
      const [{ task, id }, kind] = [run.header, junitKind(run)];
      return {
        group: `level ${task.level ?? 0}`,
        name: task.name,
        ms: run.totals.ms,
        trouble: kind && { kind, message: `${outcomeLabel(run)}: ${run.reason ?? ''}` },
        output: `${outcomeLabel(run)}; ${about(run)}; run ${id}`,
      };
    }),
    ...skipped.map(
      ({ name, why }): TestCase => ({ group: 'skipped', name, trouble: { kind: 'skipped', message: why } }),
    ),
  ]);
