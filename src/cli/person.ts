import process from 'node:process';
import { createInterface, type Interface } from 'node:readline';
import type { Answer, Person, Question } from '../agent/oversight.ts';
import { pause, unlessAborted } from '../lib/async.ts';
import { indent, oneLine, spelledOut } from '../lib/text.ts';
import type { TerminalProgress } from '../report/progress.ts';
import { paintPatch } from '../report/show.ts';
import { styleFor } from '../report/style.ts';

export const hasTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

let input: Interface | undefined;
let typed: (string | undefined)[] = [];

function listen(): Interface {
  input ??= createInterface({ input: process.stdin, terminal: false })
    .on('line', (line) => typed.push(line.trim()))
    .on('close', () => typed.push(undefined));
  return input;
}

/** What was typed before a question was shown is no answer to it. The end of input stays. */
export async function discardTypedAhead(): Promise<void> {
  listen();
  await pause(50);
  typed = typed.filter((line) => line === undefined);
}

/** Reads a line, or undefined at the end of input. The terminal stays in its own line mode, so Ctrl-C is still a signal. */
export async function prompt(text: string, signal?: AbortSignal): Promise<string | undefined> {
  process.stderr.write(text);
  const next =
    typed.length > 0
      ? Promise.resolve()
      : new Promise((resolve) => listen().once('line', resolve).once('close', resolve).setMaxListeners(0));
  await (signal ? unlessAborted<unknown>(next, signal) : next);
  return typed[0] === undefined ? undefined : typed.shift();
}

/** Only a "y" that is typed after the question is a yes. */
export async function confirm(question: string): Promise<boolean> {
  await discardTypedAhead();
  return /^y(es)?$/i.test((await prompt(`${question} [y/N] `)) ?? '');
}

async function converse({ about, step, task, text }: Question, signal: AbortSignal): Promise<Answer> {
  await discardTypedAhead();
  const style = styleFor(process.stderr);
  const heading =
    about === 'done'
      ? 'The agent is done. Its changes:'
      : about === 'step'
        ? `Step ${step} would run:`
        : 'The agent asks:';
  // Nothing is abridged or dropped: what a person approves is all that runs.
  const shown = about === 'done' ? paintPatch(spelledOut(text), style) : spelledOut(text);
  process.stderr.write(`\n${style.bold(`${oneLine(task)}: ${heading}`)}\n${indent(shown || '(none)', '  │ ')}\n`);
  if (about === 'question') {
    const message = await prompt('Your answer (none ends the run as blocked): ', signal);
    return message ? { choice: 'answer', message } : { choice: 'absent' };
  }
  for (;;) {
    const answer =
      (await prompt('Approve? [y]es, [n]o with a message, [q]uit the run: ', signal))?.toLowerCase() ?? 'q';
    if (['y', 'yes'].includes(answer)) return { choice: 'approve' };
    if (['q', 'quit'].includes(answer)) return { choice: 'end' };
    if (['n', 'no'].includes(answer))
      return { choice: 'refuse', message: (await prompt('Message for the agent: ', signal)) || undefined };
  }
}

/** The person at the terminal, if there is one. Runs that go on at once take turns. */
export function terminalPerson(progress: TerminalProgress): Person | undefined {
  let turn: Promise<unknown> = Promise.resolve();
  const person: Person = (question, signal) => {
    const answer = turn.then(() => progress.aside(() => converse(question, signal)));
    turn = answer.catch(() => {});
    return answer;
  };
  return hasTerminal() ? person : undefined;
}
