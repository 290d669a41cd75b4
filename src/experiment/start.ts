// The way from a request to its runs: a design, a plan for each arm of it, and then their execution.

import { selectTasks } from '../browser-tests/catalog.ts';
import { InputError } from '../lib/errors.ts';
import type { ForkPoint } from '../replay/hand-over.ts';
import { requireScriptsUsed } from '../run/model-source.ts';
import type { Design, Experiment } from '../store/experiment.ts';
import { readExperiment } from '../store/experiment.ts';
import { planArms } from './arms.ts';
import { designOf, localDesign, splitFlags } from './design.ts';
import type { Results } from './execute.ts';
import { executeArms } from './execute.ts';
import type { RunRequest } from './request.ts';
import { requireSameDesign, resumedRequest, withConditions } from './resume.ts';

async function planAndExecute(design: Design, request: RunRequest, resumed?: Experiment): Promise<Results> {
  const { server, fresh, secrets, schedule } = request;
  const { store, progress } = request.session;
  const local = localDesign(design, store);
  if (!resumed) requireScriptsUsed(request.variations.scripts, design.repeat);
  if (design.scripts.length > 0 && server.baseUrl)
    progress.say('note: the model is scripted, so --base-url is not used');

  const {
    arms,
    session,
    leftOut = [],
  } = await planArms(local, {
    server,
    session: request.session,
    fresh,
    secrets,
    budgetUsd: schedule.budgetUsd,
    apiAt: resumed && ((arm) => splitFlags(design).conditions?.apis?.[arm] ?? 'anthropic'),
  });
  const plans = arms.map(({ plan }) => plan);
  const skipped = leftOut.map(({ name, error: { message, exitStatus } }) => {
    const why = message
      .replace(/^The task .* cannot be run:/, '')
      .replace(/\s+/g, ' ')
      .trim();
    progress.say(`skipped ${name}: ${why}`);
    return { name, why, exitStatus };
  });
  const tasks = design.tasks.filter((_, at) => !leftOut.some(({ file }) => file === local.tasks[at]));
  const remembered = withConditions({ ...design, tasks }, local.scripts, plans, { server, fresh }, store);
  // Nobody sits through a long experiment, unless it is to approve its steps.
  const isAttended = arms.length * design.repeat === 1 || plans.some(({ task }) => task.approve);
  const attended = isAttended ? session : { ...session, person: undefined };
  return { ...(await executeArms(arms, remembered, attended, schedule, resumed)), skipped };
}

/** Runs task files, or folders of them. */
export async function runTasks(paths: string[], request: RunRequest): Promise<Results> {
  const { filter, variations, session } = request;
  const { files, skipped } = selectTasks(paths, filter);
  for (const { name, why } of skipped) session.progress.say(`skipped ${name}: ${why}`);
  const results = await planAndExecute(designOf(files, undefined, variations, session), request);
  return { ...results, skipped: [...skipped, ...(results.skipped ?? [])] };
}

/** Rebuilds the state before a step of a run, and goes on from there with a model. */
export function forkRun(point: ForkPoint, request: RunRequest): Promise<Results> {
  return planAndExecute(designOf([], point, request.variations, request.session), request);
}

/** Finishes an experiment as it was designed. Ways to open the seal are not part of that: they are flags, every time. */
export function resumeExperiment(name: string, paths: string[], request: RunRequest): Promise<Results> {
  const { filter, variations, session } = request;
  const experiment = readExperiment(session.store.findExperiment(name));
  if (experiment.regradeOf)
    throw new InputError(
      `${experiment.id} is a regrade, which is not resumed. Use: belljar regrade ${experiment.regradeOf}`,
    );
  const given = designOf(paths.length > 0 ? selectTasks(paths, filter).files : [], undefined, variations, session);
  requireSameDesign(experiment, given, variations.repeat !== undefined);
  return planAndExecute(experiment.design, resumedRequest(experiment, request), experiment);
}
