import type { RunContext } from '../agent/agent.ts';
import { feedbackOn } from '../agent/builtin/prompt.ts';
import { ToolServers } from '../agent/builtin/tool-servers.ts';
import { resultText } from '../agent/builtin/tools.ts';
import type { RunProgress } from '../report/progress.ts';
import { rewardLabel } from '../report/rewards.ts';
import { isBrowserTest } from '../settings/task-spec.ts';
import type { Ending } from '../transcript/ending.ts';
import { precheckOf } from '../transcript/run.ts';
import { hasCheck, verify } from '../verify/index.ts';
import type { CheckContext, Occasion, Verdict } from '../verify/verifier.ts';
import { agentTime } from './agent-time.ts';
import { objectionTo, startAgent, workUntilAccepted } from './agents.ts';
import { runStages } from './benchmark/stages.ts';
import { checkModelOf } from './check-model.ts';
import type { ModelSource } from './model-source.ts';

/** Finds a flaky or passing check before any token is spent. Returns an ending unless it fails steadily. */
async function precheck(context: CheckContext): Promise<Ending | undefined> {
  const verdicts: Verdict[] = [];
  while (verdicts.length < context.task.precheck) verdicts.push(await verify(context, { attempt: 0 }));
  const state = precheckOf(verdicts)?.state;
  if (state === 'passing')
    return {
      outcome: 'passed',
      verdictBy: 'command',
      reason: 'The check passes already, so the agent was not started.',
      rewards: verdicts.at(-1)?.rewards,
    };
  const reason =
    'The check is flaky, so the agent was not started: a pass would prove nothing. Make the check steady first.';
  return state === 'flaky' ? { outcome: 'blocked', verdictBy: null, reason } : undefined;
}

/** Runs the check as often as the task demands. Returns the first failure, or else the last pass. */
async function confirm(occasion: Occasion, context: CheckContext, source: ModelSource): Promise<Verdict> {
  const earlier = source.earlierVerdict?.(occasion.attempt, context.meter.steps);
  if (earlier) {
    const { by, passed, attempt, afterStep, output, exitCode, timedOut, rewards, noReward } = earlier;
    const verdict = { by, passed, attempt, afterStep, output, exitCode, timedOut, rewards, noReward };
    context.transcript.write('verdict', { ...verdict, inherited: true });
    return verdict;
  }
  await context.beforeCheck?.();
  await context.watcher.catchUp(context.meter.steps);
  context.progress.phase('verifying');
  let verdict = await verify(context, occasion);
  for (let pass = 1; pass < context.task.confirm && verdict.passed; pass++) verdict = await verify(context, occasion);
  return verdict;
}

export function checkContextOf(opened: RunContext, source: ModelSource, progress: RunProgress): CheckContext {
  const hooks = source.hooks?.(opened);
  return {
    hold: source.hold,
    ...opened,
    progress,
    atEnd: [],
    servers: new ToolServers(opened),
    checkModel: checkModelOf(opened, source),
    hooks,
    async beforeCheck() {
      source.beforeCheck?.(opened.meter.steps);
      if (!source.regrade) return;
      await opened.watcher.finish(opened.meter.steps);
      await source.regrade.requireSameWork(opened.transcript.file, progress);
    },
    noModel: source.noModel,
  };
}

/** The agent works, and its work is checked. A failed check or a person's denial goes back to the agent. */
export async function work(context: CheckContext, source: ModelSource): Promise<Ending> {
  const { task, progress } = context;
  if (task.benchmark) return runStages(task.benchmark, context, source);
  if (isBrowserTest(task)) return runBrowserTest(context);
  const { attempts = task.limits.attempts, recordedEnd } = source;
  const time = agentTime(context);
  const agent = await startAgent(time.context, recordedEnd);
  const [isChecked, isInPlace] = [hasCheck(task), task.verifyIn === 'agent'];
  if (isChecked && task.precheck > 0) {
    progress.phase('prechecking');
    const ending = await precheck(context);
    if (ending) return ending;
  }
  let feedback: string | undefined;
  for (let attempt = 1; ; ) {
    progress.phase(attempt === 1 ? 'the agent works' : `the agent works, attempt ${attempt} of ${attempts}`);
    const isLast = isInPlace && attempt >= attempts;
    const stop = await time.spend(() =>
      isLast ? workUntilAccepted(agent, context, feedback) : agent.attempt(feedback),
    );
    const verdict = isChecked ? await confirm({ attempt, limit: stop?.message }, context, source) : undefined;
    const judged = { verdictBy: verdict?.by ?? null, rewards: verdict?.rewards, noReward: verdict?.noReward };
    if (stop) return { outcome: verdict?.passed ? 'passed' : stop.outcome, ...judged, reason: stop.message };
    if (verdict && !verdict.passed) {
      const apiFailure = agent.apiFailure?.();
      if (apiFailure) throw apiFailure;
      const reason = `The check still fails after attempt ${attempt} of ${attempts}.`;
      if (attempt++ >= attempts) return { outcome: 'failed', ...judged, reason };
      const reward = rewardLabel(verdict);
      feedback = feedbackOn(task.verify ?? '', resultText(verdict) + (reward && `\n[${reward}]`));
      continue;
    }
    feedback = isLast ? undefined : await objectionTo(context);
    if (feedback === undefined) return { outcome: verdict ? 'passed' : 'unverified', ...judged };
  }
}

/** A browser test changes nothing, so all of its work is its check. */
async function runBrowserTest(context: CheckContext): Promise<Ending> {
  const { by, passed, blocked, output } = await verify(context, { attempt: 1 });
  const outcome = passed ? 'passed' : blocked ? 'blocked' : 'failed';
  return { outcome, verdictBy: by, reason: by === 'agent' ? output : undefined };
}
