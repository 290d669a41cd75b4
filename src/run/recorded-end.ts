import type { RecordedEnd } from '../agent/external.ts';
import { RECORDING_ENDS } from '../diff/divergence.ts';
import { Halt } from '../errors.ts';
import type { Recording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';

/** How a run ended, for its replay to end likewise where the recorded answers run out. */
export function recordedEnd({ outcome, reason, verdictBy, verdicts }: Run, { exchanges }: Recording): RecordedEnd {
  const halt =
    outcome === 'limit' || outcome === 'blocked'
      ? new Halt(outcome, `As recorded: ${reason}`)
      : new Halt('interrupted', RECORDING_ENDS);
  return {
    replies: exchanges.filter(({ error }) => !error).length,
    attempts: verdicts.at(-1)?.attempt ?? 0,
    verdictBy,
    halt: verdictBy || outcome === 'unverified' ? undefined : halt,
  };
}
