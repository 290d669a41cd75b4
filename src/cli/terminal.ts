import process from 'node:process';
import { jsonLine } from '../lib/text.ts';
import { type Style, styleFor } from '../report/style.ts';
import { Halt } from '../transcript/ending.ts';
import type { Outcome } from '../transcript/events.ts';

export const EXIT = { yes: 0, no: 1, badInput: 2, failure: 3, interrupted: 130 } as const;

export const EXIT_BY_OUTCOME: Record<Outcome, number> = {
  passed: EXIT.yes,
  unverified: EXIT.yes,
  failed: EXIT.no,
  blocked: EXIT.no,
  limit: EXIT.no,
  error: EXIT.failure,
  interrupted: EXIT.interrupted,
};

let written: Promise<unknown> = Promise.resolve();

export function write(content: string): void {
  written = new Promise((resolve) => process.stdout.write(content, resolve));
}

/** Prints a result: as a line of JSON with --json, and as text otherwise. */
export function print(flags: { json?: boolean }, json: () => unknown, text: (style: Style) => string): void {
  write(`${flags.json ? jsonLine(json()) : text(styleFor(process.stdout))}\n`);
}

/** Resolves when all that was printed has left the process. */
export async function flushed(): Promise<void> {
  await written;
  for (const stream of [process.stdout, process.stderr]) await new Promise((resolve) => stream.write('', resolve));
}

/** The first Ctrl-C ends the work in order. A second one gives up on that. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  let first = 0;
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      // A wrapper such as npx passes on the signal that the terminal has already sent to us both.
      if (first && Date.now() - first > 1000) {
        process.stderr.write('\nbelljar: stopped before the clean-up. "belljar gc" finishes it.\n');
        process.exit(EXIT.interrupted);
      }
      first ||= Date.now();
      controller.abort(new Halt('interrupted', `belljar got ${name}.`));
    });
  }
  return controller.signal;
}
