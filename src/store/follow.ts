import { dirname } from 'node:path';
import { pause } from '../lib/async.ts';
import { statOf } from '../lib/paths.ts';
import { type Run, readRun } from '../transcript/run.ts';
import { activityIn } from './inventory.ts';

const POLL_MS = 200;
/** A long transcript is read less often, so that reading it takes about this share of the time. */
const READING_SHARE = 0.2;

/** The run as it is now, and again whenever it has grown. The last one is not `running`: it has ended, or its process is gone. */
export async function* followRun(transcript: string): AsyncGenerator<Run> {
  let size: number | bigint | undefined = -1;
  for (;;) {
    const began = performance.now();
    // Asked before the reading, so that the last lines of a process that has just ended are not missed.
    const isOver = activityIn(dirname(transcript)) === 'over';
    const now = statOf(transcript)?.size;
    if (isOver || now !== size) {
      size = now;
      const run = await readRun(transcript);
      if (isOver || run.ended) return yield run;
      yield { ...run, running: true, reason: 'The run is still under way.' };
    }
    await pause(Math.max(POLL_MS, (performance.now() - began) / READING_SHARE));
  }
}
