import { spawn } from 'node:child_process';
import process from 'node:process';
import { codeOf } from '../lib/errors.ts';
import { ApiKeys } from './api-keys.ts';

export interface Finished {
  /** Null when the program is not installed. */
  status: number | null;
  stdout: string;
  stderr: string;
}

export interface SpawnOptions {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** With a promise, which must not reject, the program starts up meanwhile. */
  input?: string | Promise<string>;
  /** Of the input and of stdout. */
  encoding?: 'utf8' | 'latin1';
  signal?: AbortSignal;
}

/** Runs a program of the host to its end, with no shell and without the API key. */
export function runProgram([program = '', ...args]: string[], options: SpawnOptions = {}): Promise<Finished> {
  const { cwd, input, signal, encoding = 'utf8' } = options;
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    // In a process group of its own, so that Ctrl-C reaches only belljar, which decides what to stop and when.
    const grouped = process.platform !== 'win32';
    const child = spawn(program, args, {
      cwd,
      env: { ...new ApiKeys().childEnvironment(), ...options.env },
      detached: grouped,
    });
    const stop = (): void => {
      try {
        if (child.pid) process.kill(grouped ? -child.pid : child.pid, 'SIGKILL');
      } catch {
        // It ended by itself a moment ago.
      }
    };
    signal?.addEventListener('abort', stop);
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.stdout?.on('data', (chunk) => stdout.push(chunk));
    child.stderr?.on('data', (chunk) => stderr.push(chunk));
    child.stdin?.on('error', () => {});
    Promise.resolve(input).then((text) => child.stdin?.end(text && Buffer.from(text, encoding)));
    child.on('error', (error) =>
      codeOf(error) === 'ENOENT' ? resolve({ status: null, stdout: '', stderr: '' }) : reject(error),
    );
    child.on('close', (status) => {
      signal?.removeEventListener('abort', stop);
      if (signal?.aborted) reject(signal.reason);
      else
        resolve({
          status: status ?? 1,
          stdout: Buffer.concat(stdout).toString(encoding),
          stderr: Buffer.concat(stderr).toString(),
        });
    });
  });
}
