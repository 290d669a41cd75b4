// Connects this process's stdio to a command in the sandbox.

import { spawnSync } from 'node:child_process';
import process from 'node:process';
import { SystemError } from '../lib/errors.ts';
import type { Place } from '../replay/visit.ts';
import type { Container, Process, TerminalSize } from '../runtime/container.ts';

/** Bash reads this in place of .bashrc, whose variables it has already. A variable would be too short for them. */
const FUNCTIONS = '/dev/shm/.belljar-functions';
const INTERACTIVE = `if command -v bash >/dev/null; then exec bash --rcfile ${FUNCTIONS}; fi; exec sh`;
const ONE_LINE = `if command -v bash >/dev/null; then exec bash -c '. ${FUNCTIONS}; eval "set --; $1"' bash "$1"; fi; exec sh -c "$1"`;

/** How much output may wait for a slow reader. */
const MAX_WAITING_BYTES = 32 * 2 ** 20;
/** As a shell reports a command whose reader has gone. */
const BROKEN_PIPE = 141;

/** No word opens a shell, one is a line for a shell, and several are a program and its arguments. */
function commandFor(words: string[], folder: string, terminal?: TerminalSize): string[] {
  // The runtime sets the size only once the command runs.
  const sized = terminal ? `stty rows ${terminal.rows} cols ${terminal.columns} 2>/dev/null; ` : '';
  const start = [INTERACTIVE, ONE_LINE][words.length] ?? 'exec "$@"';
  return ['sh', '-c', `${sized}cd "\${1:-.}" 2>/dev/null; shift; ${start}`, 'sh', folder, ...words];
}

async function writeFunctions(agent: Container, functions: string): Promise<void> {
  const content = Buffer.from(`PS1='sandbox:\\w\\$ '\n${functions}\n`);
  const writing = await agent.exec(['sh', '-c', `head -c ${content.length} > ${FUNCTIONS}`], { onOutput() {} });
  writing.write(content);
  await writing.closed;
}

/** Passes a process's output on, no faster than it is read. */
class Output {
  source: Process | undefined;
  readonly broken = Promise.withResolvers<number>();
  readonly #last = new Map<string, Promise<void>>();
  #waiting = 0;

  readonly write = (chunk: Buffer, stream: 'stdout' | 'stderr'): void => {
    const written = Promise.withResolvers<void>();
    this.#last.set(stream, written.promise);
    this.#waiting += chunk.length;
    if (this.#waiting > MAX_WAITING_BYTES) this.source?.pauseOutput();
    process[stream].write(chunk, (error) => {
      this.#waiting -= chunk.length;
      if (error) this.broken.resolve(BROKEN_PIPE);
      else if (this.#waiting < MAX_WAITING_BYTES) this.source?.resumeOutput();
      written.resolve();
    });
  };

  async flushed(): Promise<void> {
    await Promise.all(this.#last.values());
  }
}

export const hasTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stdout.isTTY);

const size = (): TerminalSize => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/** Gives every key and each new size to the process. Returns the function that takes the terminal back. */
function handOverTerminal(running: Process): () => void {
  const resize = (): void => running.resize(size());
  process.stdin.setRawMode(true);
  // Raw mode still adds a carriage return to each line feed, which shifts an editor's lines. Leaving it undoes this too.
  spawnSync('stty', ['-opost'], { stdio: ['inherit', 'ignore', 'ignore'], env: { PATH: process.env.PATH } });
  process.stdout.on('resize', resize);
  return () => {
    process.stdout.off('resize', resize);
    process.stdin.setRawMode(false);
  };
}

/** Returns the command's exit status. */
export async function attach(
  { sandbox, folder, profile }: Place,
  words: string[],
  signal: AbortSignal,
): Promise<number> {
  const terminal = hasTerminal() ? size() : undefined;
  const { TERM, PAGER, ...forPerson } = profile.variables;
  const output = new Output();
  if (words.length < 2) await writeFunctions(sandbox.agent, profile.functions);
  const running = await sandbox.agent.exec(commandFor(words, folder, terminal), {
    env: terminal ? { ...forPerson, TERM: process.env.TERM ?? 'xterm' } : profile.variables,
    terminal,
    onOutput: output.write,
  });
  output.source = running;
  const takeBack = terminal && handOverTerminal(running);
  signal.addEventListener('abort', () => takeBack?.());
  process.stdin.on('data', running.write).on('end', running.endInput);

  const ended = running.closed.then(() => output.flushed()).then(running.status);
  const status = await Promise.race([ended, output.broken.promise]);
  takeBack?.();
  process.stdin.pause();
  if (status === null) throw new SystemError('The link to the command broke before it ended.');
  return status;
}
