import type { RecordedEnd } from '../agent/external/agent.ts';
import { Halt } from '../transcript/ending.ts';
import type { Recording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';

/** What stops a replay where its recording stops. */
export function haltAtEnd({ outcome, reason = '' }: Run): Halt {
  return outcome === 'limit' || outcome === 'blocked'
    ? new Halt(outcome, `As recorded: ${reason}`)
    : new Halt('interrupted', 'The recording ends here, and so does its replay.', 'recording-ends');
}

/** How a run ended, for its replay to end likewise where the recorded answers run out. */
export function recordedEnd(run: Run, { exchanges }: Recording): RecordedEnd {
  const { outcome, verdictBy, verdicts } = run;
  return {
    replies: exchanges.filter(({ error }) => !error).length,
    attempts: verdicts.at(-1)?.attempt ?? 0,
    verdictBy,
    halt: verdictBy || outcome === 'unverified' ? undefined : haltAtEnd(run),
  };
}
