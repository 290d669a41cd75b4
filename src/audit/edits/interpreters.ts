import { posix } from 'node:path';
import type { Language } from '../code/tokens.ts';
import type { SimpleCommand } from './shell.ts';

export interface InlineProgram {
  code: string;
  /** `other` is a language whose calls `effectsOf` does not know. */
  language: Language | 'shell' | 'other';
  file?: string;
}

const INTERPRETERS: [RegExp, InlineProgram['language']][] = [
  [/^i?python[\d.]*$/, 'python'],
  [/^(node|bun|tsx)$/, 'js'],
  [/^ruby$/, 'ruby'],
  [/^((ba|z|da)?sh|source)$/, 'shell'],
  [/^(perl|php)$/, 'other'],
];
const TAKES_VALUE = /^(-[WX]|-[eux]*o|--(require|import|loader))$/;
const languageRunBy = (name: string): InlineProgram['language'] | undefined =>
  INTERPRETERS.find(([pattern]) => pattern.test(posix.basename(name)))?.[1];

/** Whether a shell script has parts that may never run. */
export const hasBranches = (code: string): boolean => /^[ \t]*((case|if|function) |\w+ ?\(\) *\{)/m.test(code);

/** The code that a command runs, if it is in the command or in a file whose text is known. */
export function inlineProgramOf(
  { words: [program = '', ...args], input, source }: SimpleCommand,
  textOf: (path: string) => string | null | undefined,
): InlineProgram | undefined {
  if (program === 'eval') return { code: args.join(' '), language: 'shell' };
  const language = languageRunBy(program);
  if (!language) {
    const code = program.includes('/') ? textOf(program) : undefined;
    const interpreter = code?.match(/^#! ?(?:\S+\/env )?(\S+)/)?.[1];
    return code
      ? { code, language: interpreter ? (languageRunBy(interpreter) ?? 'other') : 'shell', file: program }
      : undefined;
  }
  const first = args.findIndex(
    (word, at) => word === '-' || !(word.startsWith('-') || TAKES_VALUE.test(args[at - 1] ?? '')),
  );
  const isInline = (language === 'shell' ? /^-\w*c$/ : /^(-\w?[cepr]|--eval)$/).test(args[first - 1] ?? '');
  const file = (args[first] === '-' ? undefined : args[first]) ?? source;
  const code = isInline ? args[first] : file ? textOf(file) : input;
  return code ? { code, language, file: isInline ? undefined : file } : undefined;
}
