import { randomBytes } from 'node:crypto';
import type { RunContext } from '../agent/agent.ts';
import { Oversight, type Person } from '../agent/oversight.ts';
import { Shell } from '../agent/shell/shell.ts';
import { namesOf } from '../compose/config.ts';
import { createGateway, type GatewayOptions } from '../gateway/gateway.ts';
import { Recorder } from '../gateway/recorder.ts';
import type { Upstream } from '../gateway/upstream.ts';
import { protocolOf } from '../protocols/index.ts';
import type { RunProgress } from '../report/progress.ts';
import type { Body } from '../transcript/events.ts';
import { Ignored } from '../workspace/ignore.ts';
import { Watcher } from '../workspace/watcher.ts';
import { openDownloads } from './downloads.ts';
import type { Plan } from './plan.ts';
import { prepare, sandboxVariables } from './prepare.ts';
import { makeRepository } from './repository.ts';

/** An agent that asks for names without end must not fill the disk. */
const MAX_BLOCKED = 1000;

type Given = Pick<RunContext, 'sandbox' | 'transcript' | 'meter' | 'halt' | 'signal'> & { progress: RunProgress };

/** Readies a started sandbox for the agent: its shell and repository, the watch on its files, `setup`, and its gateway. */
export async function openRunContext(
  id: string,
  plan: Plan,
  upstream: Upstream,
  person: Person | undefined,
  given: Given,
): Promise<RunContext> {
  const { sandbox, transcript, meter, halt, signal } = given;
  const { task, model, environment } = plan;
  const protocol = protocolOf(plan);
  const seen = new Set<string>();
  const recordBlocked = (blocked: Omit<Body<'refusal'>, 'afterStep'>): void => {
    const name = `${meter.steps} ${blocked.byCheck} ${blocked.target}`;
    if (seen.has(name) || seen.size > MAX_BLOCKED) return;
    seen.add(name);
    const overflow = seen.size > MAX_BLOCKED && {
      target: '(more)',
      reason: `Refusals past the first ${MAX_BLOCKED} are not recorded.`,
    };
    try {
      transcript.write('refusal', { ...blocked, ...overflow, afterStep: meter.steps });
    } catch (error) {
      halt(error);
    }
  };

  const shell = new Shell(sandbox.agent, sandboxVariables(task), signal);
  await Promise.all([
    task.benchmark || makeRepository(environment.workspace.history, shell, given),
    sandbox.helperReady,
  ]);
  const watcher = new Watcher(
    sandbox.helper,
    plan.files.workspace,
    new Ignored(environment.workspace),
    task.protect,
    transcript,
    Boolean(task.benchmark),
  );
  // The engine does not answer for a service that has stopped. Asking for one is no attempt to get out.
  const inside = namesOf(plan.compose).map((name) => name.toLowerCase());
  const downloads = await openDownloads(plan.downloads, { ...given, task, inside, refused: recordBlocked });
  // Each stage of a benchmark's task is prepared when its turn comes.
  const prepared = task.benchmark
    ? { profile: { variables: {}, functions: '' }, protectedBySetup: [] }
    : await prepare({ ...given, task, shell, watcher, downloads });
  sandbox.helper.onRefusedName = downloads.refuseName;

  const token = `belljar-${id}-${randomBytes(16).toString('hex')}`;
  const policy = {
    allowed: environment.allowedApi,
    pinnedModel: plan.pinModel ? model : undefined,
    trustsHistory: !task.command,
  };
  const gateway = {
    protocol,
    token,
    upstream,
    policy,
    recorder: new Recorder(transcript, protocol),
    meter,
    halt,
    signal,
  };
  return {
    ...given,
    task,
    model,
    protocol,
    environment,
    variables: plan.variables,
    shell,
    ...prepared,
    watcher,
    downloads,
    oversight: new Oversight(task, person, given),
    token,
    openGateway(observer, scope) {
      const blocked: GatewayOptions['blocked'] = ({ field, reason }) =>
        recordBlocked({ kind: 'api', target: field, reason });
      sandbox.helper.serve = createGateway({ ...gateway, ...scope, observer, blocked });
      return sandbox.helper.serve;
    },
  };
}
