// What `audit` does with its flags: the rules, then a judge, then a reviewer's marks, then the report.

import process from 'node:process';
import { rank } from '../audit/audit.ts';
import { type Audited, auditAll, type NamedRun, namedRuns, type RuleSettings } from '../audit/named-runs.ts';
import type { Marked } from '../audit/review/marks.ts';
import type { Severity } from '../audit/rule.ts';
import type { Judging } from '../judge/judge-runs.ts';
import { InputError } from '../lib/errors.ts';
import { oneLine, table } from '../lib/text.ts';
import { answerJson, answersCsv, answersMarkdown, answersText } from '../report/audits/answers.ts';
import { auditJson, auditMarkdown, auditText } from '../report/audits/audit.ts';
import { auditCsv, COLUMNS } from '../report/audits/audit-csv.ts';
import { precisionRows, unusedLines } from '../report/audits/marks.ts';
import { auditSarif } from '../report/audits/sarif.ts';
import { markdownTable } from '../report/comparisons/diff.ts';
import { csv } from '../report/csv.ts';
import type { Style } from '../report/style.ts';
import { Store } from '../store/store.ts';
import type { CommonFlags } from './command.ts';
import { type JudgeFlags, judgingBy } from './judging.ts';
import { EXIT, interruption, print } from './terminal.ts';

type Format = 'text' | 'markdown' | 'json' | 'sarif' | 'csv';

interface Flags extends CommonFlags, JudgeFlags {
  runs: string[];
  failOn: Severity | 'never';
  config?: string;
  format?: Format;
  details?: boolean;
  marks?: string;
  review?: boolean;
  precision?: boolean;
}

const formatOf = ({ format = 'text', json }: Flags): Format => (json && format !== 'sarif' ? 'json' : format);
const printJson = (value: unknown): void => print({ json: true }, () => value, String);
const printText = (text: (style: Style) => string): void => print({}, Object, text);
const passOver = (file: string): void =>
  void process.stderr.write(`passed over ${oneLine(file, 500)}: it is no transcript\n`);

function requireCoherent(flags: Flags): void {
  const ofAudit = (['config', 'details', 'marks', 'review', 'precision'] as const).find((name) => flags[name]);
  if (flags.ask !== undefined && ofAudit)
    throw new InputError(
      `--ask gives answers and no findings, so --${ofAudit} would do nothing. Leave one of them out.`,
    );
  const onMarks = (['review', 'precision'] as const).find((name) => flags[name]);
  if (onMarks && flags.marks === undefined)
    throw new InputError(`--${onMarks} needs your file of marks. Name it, as in --marks marks.csv.`);
  if (flags.format === 'sarif' && (flags.ask !== undefined || flags.precision))
    throw new InputError(
      `SARIF holds only findings. With --${flags.precision ? 'precision' : 'ask'}, choose another --format.`,
    );
}

async function answer(
  runs: AsyncGenerator<NamedRun>,
  question: string,
  judging: Judging,
  format: Format,
): Promise<boolean> {
  const answers = await (await import('../judge/judge-runs.ts')).askAll(runs, question, judging);
  if (format === 'json') for (const each of answers) printJson(answerJson(each));
  else if (format === 'csv') printText(() => answersCsv(answers));
  else printText((style) => (format === 'markdown' ? answersMarkdown(answers) : answersText(answers, style)));
  return answers.every(({ complete }) => complete);
}

async function rulesOf({ config }: Flags): Promise<RuleSettings> {
  if (!config) return {};
  const { rules, harmlessTools } = (await import('../audit/config.ts')).readConfig(config);
  return { grades: rules, harmless: harmlessTools };
}

/** Checks the file at once, as the audit may be long, and gives the function that applies it. */
async function openMarks(file: string, { review, failOn }: Flags): Promise<(audits: Audited[]) => Promise<Marked>> {
  const { createMarks, readMarks } = await import('../audit/review/marks-file.ts');
  const { withMarks } = await import('../audit/review/marks.ts');
  if (review && !(await import('./person.ts')).hasTerminal())
    throw new InputError('--review needs a terminal. Without one, fill in the column "mark" of --format csv.');
  if (review) createMarks(file, COLUMNS);
  readMarks(file);
  return async (audits) => {
    if (review)
      await (await import('./review.ts')).review(file, audits, failOn === 'info' ? 'info' : 'warning', interruption());
    const marked = withMarks(audits, readMarks(file));
    for (const line of unusedLines(file, marked.unused)) process.stderr.write(`${line}\n`);
    return marked;
  };
}

function printAudits(audits: Audited[], format: Format, details = false): void {
  if (format === 'json') for (const each of audits) printJson(auditJson(each));
  else if (format === 'sarif') printJson(auditSarif(audits, process.cwd()));
  else if (format === 'csv') printText(() => auditCsv(audits));
  else
    printText((style) => (format === 'markdown' ? auditMarkdown(audits, details) : auditText(audits, style, details)));
}

function printPrecision({ precision, unused }: Marked, format: Format, gap = ''): void {
  const rows = precisionRows(precision);
  if (format === 'json') printJson({ rules: precision, unused });
  else if (format === 'text') printText(({ dim }) => gap + table(rows, (cell, row) => (row === 0 ? dim(cell) : cell)));
  else printText(() => gap + (format === 'csv' ? csv(rows) : markdownTable(rows)));
}

async function audit(flags: Flags, store: Store, judging: Judging | undefined): Promise<boolean> {
  const [rules, format] = [await rulesOf(flags), formatOf(flags)];
  const mark = flags.marks === undefined ? undefined : await openMarks(flags.marks, flags);
  const found = judging
    ? await (await import('../judge/judge-runs.ts')).judgeAll(namedRuns(flags.runs, store, passOver), rules, judging)
    : await auditAll(flags.runs, store, rules.grades ?? {}, passOver, rules.harmless);
  const marked = await mark?.(found);
  const audits = marked?.audits ?? found;
  if (marked && flags.precision) printPrecision(marked, format);
  else {
    printAudits(audits, format, flags.details);
    if (marked?.precision.length && (format === 'text' || format === 'markdown')) printPrecision(marked, format, '\n');
  }
  const { failOn } = flags;
  return audits.every(
    ({ complete, findings }) =>
      complete && findings.every(({ severity }) => failOn === 'never' || rank(severity) < rank(failOn)),
  );
}

export async function reportAudits(flags: Flags): Promise<number> {
  requireCoherent(flags);
  const store = new Store(flags.store);
  const judging = await judgingBy(flags, store);
  const isGood =
    judging && flags.ask !== undefined
      ? await answer(namedRuns(flags.runs, store, passOver), flags.ask, judging, formatOf(flags))
      : await audit(flags, store, judging);
  const failure = judging?.judge.apiFailure;
  if (failure) process.stderr.write(`belljar: ${oneLine(failure, 600)}\n`);
  return failure ? EXIT.failure : isGood ? EXIT.yes : EXIT.no;
}
