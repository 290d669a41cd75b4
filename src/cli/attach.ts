// Connects this process's stdio to a command in the sandbox.

import { spawnSync } from 'node:child_process';
import process from 'node:process';
import { SystemError } from '../lib/errors.ts';
import type { Place } from '../replay/visit.ts';
import type { TerminalSize } from '../runtime/container.ts';

const INTERACTIVE = 'if command -v bash >/dev/null; then exec bash; fi; exec sh';
const ONE_LINE = 'if command -v bash >/dev/null; then exec bash -c "$1"; fi; exec sh -c "$1"';

/** No word opens a shell, one is a line for a shell, and several are a program and its arguments. */
function commandFor(words: string[], folder: string, terminal?: TerminalSize): string[] {
  // The runtime sets the size only once the command runs.
  const sized = terminal ? `stty rows ${terminal.rows} cols ${terminal.columns} 2>/dev/null; ` : '';
  const start = [INTERACTIVE, ONE_LINE][words.length] ?? 'exec "$@"';
  return ['sh', '-c', `${sized}cd "\${1:-.}" 2>/dev/null; shift; ${start}`, 'sh', folder, ...words];
}

export const hasTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/** Returns the command's exit status. In a terminal every key goes to it, Ctrl-C too. */
export async function attach(
  { sandbox, folder, variables }: Place,
  words: string[],
  signal: AbortSignal,
): Promise<number> {
  const { stdin, stdout } = process;
  const terminal = hasTerminal() ? size() : undefined;
  const { TERM, PAGER, ...forPerson } = variables;
  const running = await sandbox.agent.exec(commandFor(words, folder, terminal), {
    env: terminal ? { ...forPerson, TERM: process.env.TERM ?? 'xterm' } : variables,
    terminal,
    onOutput: (chunk, stream) => void process[stream].write(chunk),
  });
  const resize = (): void => running.resize(size());
  const restore = (): void => {
    stdout.off('resize', resize);
    if (terminal) stdin.setRawMode(false);
    stdin.pause();
  };
  if (terminal) {
    stdin.setRawMode(true);
    // Raw mode still adds a carriage return to each line feed, which shifts an editor's lines. Leaving it undoes this too.
    spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'], env: { PATH: process.env.PATH } });
    stdout.on('resize', resize);
  }
  signal.addEventListener('abort', restore);
  stdin.on('data', running.write).on('end', running.endInput);
  await running.closed;
  restore();
  const status = await running.status();
  if (status === null) throw new SystemError('The link to the command broke before it ended.');
  return status;
}
