// `audit --review`: shows a person each finding that has no mark yet, and saves each answer at once.

import process from 'node:process';
import { rank } from '../audit/audit.ts';
import type { Audited } from '../audit/named-runs.ts';
import { canBeMarked } from '../audit/review/marks.ts';
import { readMarks, saveMark } from '../audit/review/marks-file.ts';
import { gravestFirst, worstFirst } from '../audit/review/ranking.ts';
import type { Severity } from '../audit/rule.ts';
import { openRuns } from '../formats/open.ts';
import { abridged, indent, inert, oneLine, plural } from '../lib/text.ts';
import { findingRow } from '../report/audits/audit-csv.ts';
import { findingLines, nameOf } from '../report/audits/findings.ts';
import { showStep } from '../report/show.ts';
import { type Style, styleFor } from '../report/style.ts';
import type { ReportedFinding } from '../results.ts';
import { discardTypedAhead, prompt } from './person.ts';

const QUESTION = 'Is it [r]ight or [w]rong? A note may follow. Or: [v]iew the step, [s]kip, [n]ext run, [q]uit: ';
const MARKS = { r: 'right', right: 'right', w: 'wrong', wrong: 'wrong' } as const;

const say = (text: string): void => void process.stderr.write(`${text}\n`);

/** The request, and the finding's step in full. */
async function contextOf({ transcript, header }: Audited, { step }: ReportedFinding, style: Style): Promise<string> {
  const run = (await openRuns(transcript)).find((each) => each.header.id === header?.id);
  const found = run?.steps.find(({ n }) => n === step);
  const request = abridged(inert(header?.task.goal ?? '').split('\n'), 40).join('\n');
  const shown = run && found ? showStep(run, found, style) : 'This finding belongs to no one step.';
  return `\n${style.bold('The request')}\n${indent(request, '  │ ')}\n\n${shown}\n`;
}

/** Asks until the finding is marked or left. */
async function settle(
  file: string,
  run: Audited,
  finding: ReportedFinding,
  signal: AbortSignal,
): Promise<'marked' | 'skip' | 'next' | 'quit'> {
  const style = styleFor(process.stderr);
  for (;;) {
    say(findingLines(finding, style).join('\n'));
    const [, typed = '', note = ''] = ((await prompt(QUESTION, signal)) ?? 'q').match(/^([a-z]*)[\s,:]*(.*)/is) ?? [];
    const word = typed.toLowerCase();
    const [, mark] = Object.entries(MARKS).find(([key]) => key === word) ?? [];
    if (mark) {
      saveMark(file, { ...findingRow(run, finding), mark, note });
      return 'marked';
    }
    const chosen = (['view', 'skip', 'next', 'quit'] as const).find((each) => word === each || word === each[0]);
    if (chosen === 'view') say(await contextOf(run, finding, style));
    else if (chosen) return chosen;
  }
}

export async function review(file: string, audits: Audited[], lowest: Severity, signal: AbortSignal): Promise<void> {
  const seen = new Set(readMarks(file).map(({ id }) => id));
  const open = worstFirst(audits)
    .flatMap((run) => gravestFirst(run.findings).map((finding) => ({ run, finding })))
    .filter(({ finding }) => canBeMarked(finding) && rank(finding.severity) >= rank(lowest))
    .filter(({ finding: { id } }) => !seen.has(id) && seen.add(id));
  await discardTypedAhead();
  let marked = 0;
  let left: Audited | undefined;
  for (const [at, { run, finding }] of open.entries()) {
    if (run === left) continue;
    say(`\n${styleFor(process.stderr).bold(`${at + 1} of ${open.length}`)}  ${nameOf(run)}`);
    const outcome = await settle(file, run, finding, signal);
    if (outcome === 'quit') break;
    if (outcome === 'next') left = run;
    if (outcome === 'marked') marked++;
  }
  say(`\nSaved ${plural(marked, 'mark')} in ${oneLine(file, 300)}. Still to review: ${open.length - marked}.\n`);
}
