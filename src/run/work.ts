import type { Agent, Stage } from '../agent/agent.ts';
import { ExternalAgent } from '../agent/external.ts';
import { feedbackOn } from '../agent/prompt.ts';
import { told } from '../agent/tools.ts';
import { patchForReview } from '../report/git-patch.ts';
import type { Watch } from '../report/progress.ts';
import type { Body } from '../transcript/events.ts';
import { precheckOf } from '../transcript/run.ts';
import { verify } from './verify.ts';

export type Ending = Omit<Body<'end'>, 'totals'>;

/** Finds a flaky or passing check before any token is spent. Returns an ending unless it fails steadily. */
async function precheck(command: string, stage: Stage): Promise<Ending | undefined> {
  const verdicts: Body<'verdict'>[] = [];
  while (verdicts.length < stage.brief.precheck) verdicts.push(await verify(command, 0, stage));
  const state = precheckOf(verdicts)?.state;
  if (state === 'passing')
    return {
      outcome: 'passed',
      verdictBy: 'command',
      reason: 'The check passes already, so the agent was not started.',
    };
  const reason =
    'The check is flaky, so the agent was not started: a pass would prove nothing. Make the check steady first.';
  return state === 'flaky' ? { outcome: 'blocked', verdictBy: null, reason } : undefined;
}

/** Runs the check as often as the task demands, and returns the first failure. */
async function confirm(command: string, attempt: number, stage: Stage): Promise<Body<'verdict'> | undefined> {
  for (let pass = 0; pass < Math.max(1, stage.brief.confirm); pass++) {
    const verdict = await verify(command, attempt, stage);
    if (!verdict.passed) return verdict;
  }
  return undefined;
}

async function patchSoFar({ watcher, meter, transcript }: Stage): Promise<string> {
  await watcher.finish(meter.steps);
  return patchForReview(watcher, transcript.blobs);
}

/** The agent works, and its work is checked. A failed check or a person's refusal goes back to the agent. */
export async function work(agent: Agent, stage: Stage, attempts: number, watch: Watch): Promise<Ending> {
  const command = stage.brief.verify;
  if (command && stage.brief.precheck > 0) {
    watch.phase('prechecking');
    const ending = await precheck(command, stage);
    if (ending) return ending;
  }
  let feedback: string | undefined;
  for (let attempt = 1; ; ) {
    watch.phase(attempt === 1 ? 'the agent works' : `the agent works, attempt ${attempt} of ${attempts}`);
    stage.meter.startClock();
    await agent.attempt(feedback);
    // The check's time is not the model's. limits.commandSeconds bounds it.
    stage.meter.stopClock();
    if (command) watch.phase('verifying');
    const failure = command ? await confirm(command, attempt, stage) : undefined;
    if (command && failure) {
      const excuse = agent instanceof ExternalAgent && agent.excuse();
      if (excuse) throw excuse;
      const reason = `The check still fails after attempt ${attempt} of ${attempts}.`;
      if (attempt++ >= attempts) return { outcome: 'failed', verdictBy: 'command', reason };
      feedback = feedbackOn(command, told(failure));
      continue;
    }
    feedback = await stage.oversight.accept(() => patchSoFar(stage));
    if (feedback === undefined)
      return command ? { outcome: 'passed', verdictBy: 'command' } : { outcome: 'unverified', verdictBy: null };
  }
}
