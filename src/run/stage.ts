import { randomBytes } from 'node:crypto';
import { SANDBOX_VARIABLES, type Stage } from '../agent/agent.ts';
import { Oversight, type Person } from '../agent/oversight.ts';
import { Shell } from '../agent/shell.ts';
import { createGateway, type GatewayOptions, type Upstream } from '../gateway/gateway.ts';
import { Recorder } from '../gateway/recorder.ts';
import type { Body } from '../transcript/events.ts';
import { Ignored } from '../workspace/ignore.ts';
import { Watcher } from '../workspace/watcher.ts';
import type { Plan } from './plan.ts';

/** An agent that asks for names without end must not fill the disk. */
const MAX_REFUSALS = 1000;

/** One commit, the same in every run. In a subshell, so that it leaves no trace in the agent's shell. */
const FRESH_REPOSITORY = `(command -v git && git init -q --template= && git symbolic-ref HEAD refs/heads/main &&
  printf '[user]\\nname = belljar\\nemail = belljar@sandbox.test\\n[gc]\\nauto = 0\\n[maintenance]\\nauto = false\\n' >> .git/config &&
  git -c core.compression=0 -c core.bigFileThreshold=1 add -A && git commit -q --no-verify --no-gpg-sign --allow-empty -m 'The workspace, as the task gave it') >/dev/null 2>&1`;

type Given = Pick<Stage, 'sandbox' | 'transcript' | 'meter' | 'halt' | 'signal'>;

/** Readies a started sandbox for the agent: its shell and repository, the watch on its files, and its gateway. */
export async function setStage(
  id: string,
  plan: Plan,
  upstream: Upstream,
  person: Person | undefined,
  given: Given,
): Promise<Stage> {
  const { sandbox, transcript, meter, halt, signal } = given;
  const { task: brief, model, environment } = plan;
  const seen = new Set<string>();
  const refuse = (refusal: Omit<Body<'refusal'>, 'afterStep'>): void => {
    const key = `${meter.steps} ${refusal.target}`;
    if (seen.has(key) || seen.size > MAX_REFUSALS) return;
    seen.add(key);
    const overflow = seen.size > MAX_REFUSALS && {
      target: '(more)',
      reason: `Refusals past the first ${MAX_REFUSALS} are not recorded.`,
    };
    try {
      transcript.write('refusal', { ...refusal, ...overflow, afterStep: meter.steps });
    } catch (error) {
      halt(error);
    }
  };
  sandbox.helper.onRefusedName = (target) =>
    refuse({ kind: 'dns', target, reason: 'It is not the name of a service.' });

  const shell = new Shell(sandbox.agent, SANDBOX_VARIABLES, signal);
  await shell.run(FRESH_REPOSITORY, 600);
  const watcher = new Watcher(
    sandbox.helper,
    plan.contents.workspace,
    new Ignored(environment.workspace),
    brief.protect,
    transcript,
  );
  await watcher.scan(0, 0);

  const token = `belljar-${id}-${randomBytes(16).toString('hex')}`;
  const policy = {
    allowed: environment.allowedApi,
    pinnedModel: plan.pinModel ? model : undefined,
    trustsHistory: !brief.command,
  };
  const gateway = { token, upstream, policy, recorder: new Recorder(transcript), meter, halt, signal };
  return {
    ...given,
    brief,
    model,
    environment,
    shell,
    watcher,
    oversight: new Oversight(brief, person, given),
    token,
    openGateway(observer) {
      const refused: GatewayOptions['refused'] = ({ field, reason }) => refuse({ kind: 'api', target: field, reason });
      sandbox.helper.serve = createGateway({ ...gateway, observer, refused });
      return sandbox.helper.serve;
    },
  };
}
