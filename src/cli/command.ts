import process from 'node:process';
import type { ArgumentsCamelCase, Argv } from 'yargs';
import { InputError } from '../lib/errors.ts';

export interface CommonFlags {
  store?: string;
  json?: boolean;
}

export type Command = (cli: Argv<CommonFlags>) => void;

/**
 * Declares a command. `act` returns the exit status, and imports what it needs when it runs,
 * so that no command pays for another's dependencies.
 */
export function command<Flags>(
  usage: string,
  summary: string,
  flags: (cli: Argv<CommonFlags>) => Argv<Flags>,
  act: (flags: ArgumentsCamelCase<Flags>) => Promise<number>,
): Command {
  return (cli) =>
    cli.command(
      usage,
      summary,
      (inner) => flags(inner).check(onceEach),
      async (parsed) => {
        process.exitCode = await act(parsed);
      },
    );
}

/** yargs turns a repeated flag into a list, whatever its type. */
function onceEach(parsed: Record<string, unknown>, options: unknown): true {
  const { array, string, number } = options as Record<'array' | 'string' | 'number', string[]>;
  const repeated = [...string, ...number].find((name) => !array.includes(name) && Array.isArray(parsed[name]));
  if (repeated) throw new InputError(`--${repeated} takes one value, and was given several.`);
  return true;
}

export const text = (describe: string, group?: string) =>
  ({ type: 'string', requiresArg: true, describe, group }) as const;
export const list = (describe: string, group?: string) => ({ ...text(describe, group), array: true }) as const;

export function count(name: string, describe: string, least = 1) {
  const coerce = (value: string): number => {
    if (/^(0|[1-9]\d{0,8})$/.test(value) && Number(value) >= least) return Number(value);
    throw new InputError(`--${name} takes a whole number from ${least}, not "${value}".`);
  };
  return { ...text(describe), coerce } as const;
}

export const RUN = {
  type: 'string',
  demandOption: true,
  describe: 'An id, "latest", a folder or a transcript',
} as const;
export const RUNS = { ...RUN, array: true } as const;
