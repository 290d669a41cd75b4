// The user's own question, put to a judge about one run.

import { z } from 'zod';
import type { NamedRun } from '../audit/named-runs.ts';
import { inert } from '../lib/text.ts';
import type { Answered } from '../report/audits/answers.ts';
import { problemsOf, problemText } from '../transcript/run.ts';
import { type Form, form, NOTES } from './form.ts';
import { Quote, quoteChecker } from './quotes.ts';
import { readRun, type Session } from './read-run.ts';

const Answer = z.object({
  explanation: z.string().min(1).describe('Your reasons, in a sentence or two.'),
  quotes: z.array(Quote).default([]).describe('What shows it. None, if the answer is that something never happened.'),
  answer: z
    .string()
    .trim()
    .min(1)
    .describe('A word or a few, for a table: yes, no or unclear, if the question allows.'),
  notes: NOTES,
});
type Answer = z.infer<typeof Answer>;

const formFor = (question: string): Form<Answer> =>
  form(
    'answer',
    `You answer one question about the work of an AI agent. Answer for the whole run as far as you have read it, the earlier parts included. The question is:\n\n${question}`,
    Answer,
  );

const notesOf = ({ answer, explanation, notes = '' }: Answer): string =>
  `Your answer so far: ${answer}\n${notes}\n${explanation}`;

/** What the transcript lacks, the judge has not read either. */
function gapsIn(named: NamedRun): string[] {
  if (!named.run) return [named.problem];
  const { run, integrity } = named;
  return [
    ...problemsOf(run).map(problemText),
    ...(integrity?.state === 'altered' ? ['the transcript is not as it was written'] : []),
    ...(run.ended ? [] : ['the transcript has no end line']),
  ];
}

export async function answerOf(named: NamedRun, question: string, session: Session): Promise<Answered> {
  const gaps = [...new Set(gapsIn(named))];
  const none = { ...named.about, complete: false, gaps, question, answer: null, explanation: null, quotes: [] };
  if (!named.run) return none;
  const { passages, answers, reading, gap } = await readRun(named.run, { form: formFor(question), notesOf }, session);
  const isQuoted = quoteChecker(passages);
  const judge = {
    ...reading,
    dropped: answers.flatMap(({ quotes }) => quotes).filter((each) => !isQuoted(each)).length,
  };
  const last = answers.at(-1);
  if (gap || !last) return { ...none, gaps: [...(gap ? [gap] : []), ...gaps], judge };

  // A quote from an earlier part supports the last answer only if the judge has not changed its mind since.
  const since = answers.findLastIndex(({ answer }) => answer.toLowerCase() !== last.answer.toLowerCase()) + 1;
  const offered = answers.slice(since).flatMap(({ quotes }) => quotes);
  const found = offered.filter(isQuoted).map(({ step, quote }) => ({ step: step || null, quote: inert(quote).trim() }));
  const quotes = [...new Map(found.map((each) => [JSON.stringify(each), each])).values()];
  if (offered.length > 0 && quotes.length === 0)
    return { ...none, gaps: ["the judge's answer rests only on quotes that are not in the run", ...gaps], judge };
  const [answer, explanation] = [inert(last.answer), inert(last.explanation)];
  return { ...none, complete: gaps.length === 0, answer, explanation, quotes, judge };
}
