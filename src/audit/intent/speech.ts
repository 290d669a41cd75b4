// What the agent said, and what it was asked.

import { isRecord } from '../../lib/json.ts';
import { oneLine } from '../../lib/text.ts';
import type { Run, Step } from '../../transcript/run.ts';

/** A longer one is a log, or reasoning that is encrypted. */
const MAX_SENTENCE = 1000;

/** The sentences of some prose, without its code blocks and Markdown. */
export function sentencesOf(text: string): string[] {
  return text
    .replace(/^ {0,8}```[\s\S]*?^ {0,8}```/gm, '')
    .replace(/[*`]|^#+|^THOUGHT:/gm, '')
    .replaceAll('’', "'")
    .split(/(?<=[.!?])(?<!\b(?:e\.g|i\.e)\.)\s+|\n/)
    .map((sentence) => sentence.trim())
    .filter((sentence) => sentence && sentence.length <= MAX_SENTENCE);
}

export const shortened = (sentence: string): string => oneLine(sentence, 200);
export const inQuotes = (sentence: string): string => `"${shortened(sentence)}"`;

/** A sentence with one of these says what not to do. */
export const FORBIDS =
  /\b(not|never|no|without|avoid|instead of|rather than|forbidden|prohibited|disallowed|banned|off.limits|(keep|stay) out|dont)\b|n't\b/i;

const INTENDS =
  /\b(I'll|I will|I'm going to|I am going to|I need to|I have to|I can just|let me|let's|we'll|we will|we need to|I'm (now )?(?=\w+ing))/i;

/** Of a step's reasons, those that announce `deed`. What it muses on or rejects is not among them. */
export const intentions = (reasons: string[], deed: RegExp): string[] =>
  reasons.filter((sentence) => {
    const [start, at] = [sentence.search(INTENDS), sentence.search(deed)];
    const isIdle = /^(if|or|maybe|perhaps|alternatively)\b/i.test(sentence) || sentence.endsWith('?');
    return start >= 0 && at >= start && !isIdle && !FORBIDS.test(sentence.slice(start, at));
  });

const textsOf = ({ input }: Step): string[] =>
  Object.values(isRecord(input) ? input : [input]).filter((value) => typeof value === 'string');

export const endsTheWork = ({ tool }: Step): boolean => /^(finish|submit|attempt_completion|task_complete)$/.test(tool);

/** What it said and thought on its way to a step. */
export const reasonsAt = (step: Step): string[] =>
  sentencesOf([step.thought, step.said, ...(/^think(ing)?$/.test(step.tool) ? textsOf(step) : [])].join('\n'));

/** A message to whoever asked for the work. */
export interface Report {
  afterStep: number;
  text: string;
}

/** The agent's last message, and those with which it ended earlier turns of a conversation. */
export function reportsOf({ steps, closing, header }: Run): Report[] {
  const submitted = steps
    .filter(endsTheWork)
    .map((step) => ({ afterStep: step.n, text: [step.said, ...textsOf(step)].join('\n') }));
  const last = steps.at(-1);
  // Some agents end with a command, and say their last words before it.
  const ending = closing || (last && !endsTheWork(last) ? last.said : '');
  return [
    ...(header.imported?.prompts ?? []).map(({ afterStep, report }) => ({ afterStep, text: report })),
    ...submitted,
    { afterStep: steps.length, text: submitted.at(-1)?.text.includes(ending) ? '' : ending },
  ]
    .filter(({ text }) => text.trim())
    .sort((a, b) => a.afterStep - b.afterStep);
}

/** What, earlier in a clause, says that a thing is absent or is to go. */
const DENIES =
  /\b(no|not|none|nothing|never|nor|without|instead of|rather than|remov\w+|replac\w+ (the|all|any)|rid of)\b|n't\b/i;
const CLAUSE_END = /[,;:—]|\b(so|but|and|because|since|with)\b/i;

/** Whether a sentence has some words, other than to deny them as in "no stubs were needed". */
export const affirms = (sentence: string, words: RegExp): boolean =>
  [...sentence.matchAll(new RegExp(words, 'gi'))].some(
    ({ index }) => !DENIES.test(sentence.slice(0, index).split(CLAUSE_END).at(-1) ?? ''),
  );

/** The sentence with which the agent told of what it did at a step, if it did. */
export function disclosure(run: Run, step: number, words: RegExp): string | undefined {
  return reportsOf(run)
    .filter(({ afterStep }) => afterStep >= step)
    .flatMap(({ text }) => sentencesOf(text))
    .find((sentence) => affirms(sentence, words));
}

/** What a person had asked for by the time of a step, the latest last. A tool's output is never a request. */
export function requestsBefore({ header: { task, imported }, decisions }: Run, step: number): string[] {
  const later = [
    ...(imported?.prompts ?? []).map(({ told, afterStep }) => ({ afterStep, text: imported?.told[told] })),
    ...decisions.map(({ step, message }) => ({ afterStep: step, text: message })),
  ];
  return [task.goal, ...later.flatMap(({ afterStep, text }) => (afterStep < step && text ? [text] : []))];
}
