// A judge's answers to the user's question, a row for each run.

import type { About } from '../../audit/named-runs.ts';
import { markdownText, oneLine, plural } from '../../lib/text.ts';
import type { AnswerResult } from '../../results.ts';
import { markdownTable } from '../comparisons/diff.ts';
import { csv } from '../csv.ts';
import { runRows, runTable } from '../run-table.ts';
import type { Style } from '../style.ts';
import { modelLabel } from '../summary.ts';
import { nameOf, placeOf } from './findings.ts';
import { readingNotes } from './reading.ts';

export type Answered = AnswerResult & About;

const MOST_COUNTED = 8;

const answerLabel = ({ answer, complete }: Answered): string =>
  answer === null ? 'incomplete' : `${oneLine(answer, 60)}${complete ? '' : ' (incomplete)'}`;

function evidenceLine({ quotes: [first], gaps: [gap], explanation }: Answered): string {
  const quote = first ? `${placeOf(first)}: "${oneLine(first.quote, 100)}"` : '(no quote)';
  const said = explanation === null ? [] : [`${quote} ${oneLine(explanation, 160)}`];
  return [...said, ...(gap ? [`not read: ${oneLine(gap, 200)}`] : [])].join('; ');
}

const rowsOf = (answers: Answered[]): string[][] =>
  runRows(answers, ['answer', 'evidence'], (each) => [answerLabel(each), evidenceLine(each)]);

function notesOn(answers: Answered[]): string[] {
  const groups = [...Map.groupBy(answers, (each) => answerLabel(each).toLowerCase())];
  const counts = groups.sort(([, a], [, b]) => b.length - a.length).map(([label, runs]) => `${runs.length} ${label}`);
  const rest = counts.length - MOST_COUNTED;
  const shown = [...counts.slice(0, MOST_COUNTED), ...(rest > 0 ? [`and ${plural(rest, 'other answer')}`] : [])];
  return [`${plural(answers.length, 'run')}: ${shown.join(', ')}`, ...readingNotes(answers)];
}

export const answersText = (answers: Answered[], style: Style): string =>
  [runTable(rowsOf(answers), style), ...notesOn(answers)].join('\n\n');

export const answersMarkdown = (answers: Answered[]): string =>
  [
    `### ${markdownText(answers[0]?.question ?? '')}`,
    markdownTable(rowsOf(answers)),
    ...notesOn(answers).map(markdownText),
  ].join('\n\n');

export const answersCsv = (answers: Answered[]): string =>
  csv([
    ['run', 'complete', 'answer', 'explanation', 'step', 'quote', 'dropped', 'judge', 'gaps'],
    ...answers.map((each) => {
      const { complete, answer, explanation, quotes, judge, gaps } = each;
      const [first, by] = [quotes[0], judge && modelLabel(judge.model)];
      return [
        nameOf(each),
        complete,
        answer,
        explanation,
        first?.step,
        first?.quote,
        judge?.dropped,
        by,
        gaps.join(' | '),
      ];
    }),
  ]);

export const answerJson = ({ header, ...rest }: Answered): object => ({
  id: header?.id ?? null,
  model: header?.model ?? null,
  ...rest,
});
