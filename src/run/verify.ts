import { SANDBOX_VARIABLES, type Stage } from '../agent/agent.ts';
import { Shell } from '../agent/shell.ts';
import { recorded } from '../agent/tools.ts';
import { unlessAborted } from '../async.ts';
import { stoppingAtFailure } from '../task/check-script.ts';
import type { Body } from '../transcript/events.ts';

/** Runs the task's check where the agent cannot reach it, and records the verdict. */
export async function verify(
  command: string,
  attempt: number,
  { sandbox, brief, transcript, meter, signal }: Stage,
): Promise<Body<'verdict'>> {
  const began = Date.now();
  await using container = await unlessAborted(sandbox.verifier(), signal);
  const script = brief.verifyStops ? stoppingAtFailure(command) : command;
  const result = await new Shell(container, SANDBOX_VARIABLES, signal).run(script, brief.limits.commandSeconds);
  const { isError, ...output } = recorded(result, transcript.blobs);
  // A check that died with the engine is no verdict on the agent's work.
  await sandbox.helper.call('ping', null);
  const verdict = {
    by: 'command',
    passed: !isError,
    attempt,
    afterStep: meter.steps,
    ...output,
    ms: Date.now() - began,
  } as const;
  transcript.write('verdict', verdict);
  return verdict;
}
