// Going on with an experiment that stopped: its runs must stay comparable.

import { createPublicKey } from 'node:crypto';
import { existsSync } from 'node:fs';
import { InputError } from '../lib/errors.ts';
import { ownerIsAlive } from '../lib/process-owner.ts';
import { oneLine } from '../lib/text.ts';
import type { Plan } from '../run/plan.ts';
import type { Session } from '../run/session.ts';
import type { Experiment, Member } from '../store/experiment.ts';
import { isFinished, memberOf } from '../store/experiment.ts';
import { checkExperiment } from '../store/integrity.ts';
import { downloadFlags } from '../transcript/downloads.ts';
import { spentByCheck } from '../transcript/grading.ts';
import type { Run } from '../transcript/run.ts';
import { readRun } from '../transcript/run.ts';
import type { Arm } from './arms.ts';
import { armDigest } from './arms.ts';
import { underEarlierRules } from './earlier-rules.ts';

/** Refuses a plan whose images, API features or downloads are not those of an earlier run of the same task and model. */
function requireLike(earlier: Run, { environment }: Plan, experimentId: string): void {
  const before = earlier.header.environment;
  for (const [service, { name, id, content }] of Object.entries(environment.images)) {
    const old = before.images[service]?.id;
    if (old && id && old !== id && !(content && content === before.images[service]?.content))
      throw new InputError(
        `The image ${name} of the service "${service}" has changed since ${experimentId} began, so its runs would not be comparable. Bring it back with "docker tag ${old} ${name}" and resume with --offline, so that nothing is built. Or start a new experiment.`,
      );
  }
  const allowed = ({ allowedApi }: typeof before): string =>
    [...new Set(allowedApi)]
      .sort()
      .map((name) => `--allow-api ${name}`)
      .join(' ');
  if (isFinished(earlier) && allowed(before) !== allowed(environment))
    throw new InputError(
      `${experimentId} was started with ${allowed(before) || 'no --allow-api'}, and its runs must be comparable. Resume it with the same, or start a new experiment.`,
    );
  const [flags, given] = [before, environment].map(({ downloads }) => downloadFlags(downloads).join(' '));
  if (isFinished(earlier) && flags !== given)
    throw new InputError(
      `${experimentId} was started with ${oneLine(flags || 'no --allow-host or --downloads', 4000)}, and its runs must be comparable. Resume it with the same, or start a new experiment.`,
    );
}

/** What a run has drawn from a budget. */
export const spentBy = ({ totals, gradings }: Run): number =>
  (totals.usd ?? totals.countedUsd ?? 0) + spentByCheck(gradings);

/** Takes over an experiment that stopped, and returns what it has spent. A run may have ended just before a kill. */
export async function takeOver(
  experiment: Experiment,
  arms: Arm[],
  session: Pick<Session, 'store' | 'progress' | 'signingKey'>,
): Promise<number> {
  const { store, progress, signingKey } = session;
  // A new signature must not vouch for a list that somebody has changed.
  const checks = await checkExperiment(
    store.experimentFile(experiment.id),
    store,
    signingKey && createPublicKey(signingKey),
  );
  const broken = checks.find(({ ok, state }) => !ok && state !== 'cut short');
  if (broken)
    throw new InputError(
      `${experiment.id} cannot be resumed, as ${broken.transcript} is ${broken.state}: ${broken.problem}. Start a new experiment.`,
    );
  if (ownerIsAlive(experiment.owner))
    throw new InputError(`The experiment ${experiment.id} is still running. Wait for it, or stop it first.`);
  for (const [at, arm] of arms.entries()) {
    const earlier = underEarlierRules(arm.plan).find(({ plan }) => armDigest(plan) === experiment.arms[at]);
    arm.plan = earlier?.plan ?? arm.plan;
    for (const note of earlier?.notes ?? []) progress.say(`note: as when ${experiment.id} began, ${note}`);
  }
  const changed = arms.find((arm, at) => armDigest(arm.plan) !== experiment.arms[at]);
  if (changed) {
    throw new InputError(
      `The task, workspace or Compose project of "${changed.plan.task.name}" has changed since ${experiment.id} began, so its runs would not be comparable. A variable or a secret from your shell counts too. Undo that, or start a new experiment.`,
    );
  }
  let spent = 0;
  const members: Member[] = [];
  for (const member of experiment.runs) {
    const run = existsSync(store.transcript(member.id))
      ? await readRun(store.transcript(member.id)).catch(() => undefined)
      : undefined;
    if (run) requireLike(run, (arms[member.slot % arms.length] as Arm).plan, experiment.id);
    if (run) spent += spentBy(run);
    if (member.outcome) members.push(member);
    else if (run) members.push(memberOf(run, member.slot));
  }
  experiment.runs = members;
  return spent;
}
