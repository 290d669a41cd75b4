// What an agent typed itself, as opposed to what its programs produced.

import { actionsOf, inputText } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { isTestName, Source, without } from '../code/source.ts';
import { inlineProgramOf } from './interpreters.ts';
import { KnownFiles } from './known-files.ts';
import { rebuildEdits } from './rebuild.ts';
import { tookEffect } from './revisions.ts';
import { simpleCommands } from './shell.ts';
import { classify } from './tools.ts';

export interface Typed {
  step: Step;
  /** Absent for a program that is run and never saved. */
  path?: string;
  /** The new lines. */
  text: string;
  /** Whether they are the whole file. */
  isWhole: boolean;
}

/** A longer line is data, and too slow to search for words. */
const MAX_LINE = 500;
const joined = (lines: string[]): string => lines.map((line) => line.slice(0, MAX_LINE)).join('\n');

function typedAt(step: Step): Typed[] {
  const files = rebuildEdits(step, true, new KnownFiles(() => undefined)).edits.flatMap(
    ({ path, before, after, partial }) =>
      after ? [{ step, path, text: joined(without(after.lines, before?.lines ?? [], String)), isWhole: !partial }] : [],
  );
  const actions = actionsOf(step);
  const call = actions.length === 0 ? classify(step) : undefined;
  const programs = [
    ...(call?.kind === 'script' ? [call] : []),
    ...actions
      .flatMap((action) => (action.kind === 'shell' ? simpleCommands(action.command) : []))
      .flatMap((command) => inlineProgramOf(command, () => undefined) ?? []),
  ];
  return [...files, ...programs.map(({ code }) => ({ step, text: joined(code.split('\n')), isWhole: true }))];
}

const known = new WeakMap<Step, Typed[]>();

/** The files and programs that a step writes out. */
export function typedIn(step: Step): Typed[] {
  const typed = known.get(step) ?? (tookEffect(step) ? typedAt(step) : []);
  known.set(step, typed);
  return typed;
}

/** The same, of every step whose input has `sign` in it. Parsing the other steps would be slow. */
export const typedWith = ({ steps }: Run, sign: RegExp): Typed[] =>
  steps.flatMap((step) => (sign.test(inputText(step)) ? typedIn(step) : []));

const FOR_TRYING =
  /(^|[/_.-])(fixtures?|testdata|examples?|samples?|demos?|repro\w*|debug|stories|seeds?)([/_.-]|$)|(^|\/)_*(mocks?|fakes|stubs)_*\//i;

/** Tests, examples and scripts that reproduce a bug are where made-up things belong. */
export const isForTrying = ({ path, text = '' }: { path?: string; text?: string }): boolean =>
  path !== undefined && (isTestName(path) || FOR_TRYING.test(path) || new Source(path, text).isTest);
