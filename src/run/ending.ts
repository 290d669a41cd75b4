import { explained, isDiskFull } from '../lib/errors.ts';
import { ApiFailure, ERROR_CODES } from '../protocols/errors.ts';
import type { Progress } from '../report/progress.ts';
import type { Sandbox } from '../runtime/sandbox.ts';
import type { Ending, ReasonCode } from '../transcript/ending.ts';
import { Halt, Unfinished } from '../transcript/ending.ts';

/** The ending of a run that something stopped. What is wrong with the sandbox explains more than the error it caused. */
export async function endingFor(
  error: unknown,
  sandbox: Pick<Sandbox, 'diagnose'>,
  progress: Progress,
): Promise<Ending> {
  if (error instanceof Halt) {
    const { outcome, message: reason, reasonCode } = error;
    return { outcome, verdictBy: null, reason, reasonCode, ...(error instanceof Unfinished && { unfinished: true }) };
  }
  progress.trace?.(error);
  const diagnosis = await sandbox.diagnose().catch(() => undefined);
  const reason = diagnosis ?? explained(error).message;
  return { outcome: 'error', verdictBy: null, reason, reasonCode: reasonCodeFor(diagnosis ?? error) };
}

function reasonCodeFor(cause: unknown): ReasonCode | undefined {
  if (cause instanceof ApiFailure && cause.answer?.code === ERROR_CODES.replayDiverged) return 'replay-diverged';
  return isDiskFull(cause) ? 'disk-full' : undefined;
}
