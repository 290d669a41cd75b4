// Planning: from a design to a plan and a model for each task and model in it.

import { basename, resolve } from 'node:path';
import { prepareTask } from '../browser-tests/catalog.ts';
import { TestHistory } from '../browser-tests/history.ts';
import { requireSealed, requireUsed } from '../compose/rejections.ts';
import { isPublicApi, LOCAL_MODEL } from '../gateway/upstreams/server.ts';
import { inParallel } from '../lib/async.ts';
import { InputError } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { canonical } from '../lib/json.ts';
import { protocolOf } from '../protocols/index.ts';
import { forkBase, forkedModel, forkSource, readForked } from '../replay/fork.ts';
import type { ForkPoint } from '../replay/hand-over.ts';
import { planAgain } from '../replay/original.ts';
import { type ChosenModel, chooseModel, requireServed, requireSpoken } from '../run/choose-model.ts';
import type { ModelSources } from '../run/model-source.ts';
import { chooseModelsFor, requirePrice } from '../run/model-source.ts';
import type { Plan } from '../run/plan.ts';
import { planTask } from '../run/plan.ts';
import type { Session } from '../run/session.ts';
import { openSession, requirePerson } from '../run/session.ts';
import { requireAtHand } from '../runtime/images.ts';
import { preloadRuntime } from '../runtime/runtimes.ts';
import type { ApiName } from '../settings/apis.ts';
import { flagsInSuite } from '../task/benchmark/suite-variables.ts';
import { type LeftOut, LeftOutTasks } from '../task/left-out.ts';
import { isBenchmarkTask, loadTask } from '../task/loaders/index.ts';
import { sealTask } from '../task/project.ts';
import type { Task } from '../task/task.ts';
import type { LocalDesign } from './design.ts';
import type { RunRequest } from './request.ts';

/** One task with one model. */
export interface Arm {
  plan: Plan;
  sources: ModelSources;
}

export interface PlannedArms {
  arms: Arm[];
  session: Session;
  leftOut?: LeftOut[];
}

/** A digest of what an arm starts from. */
export const armDigest = ({ task, model, api, environment }: Plan): string =>
  sha256(
    canonical([
      // The command says whether it is bare, and an old experiment's task does not.
      { ...task, playback: undefined, quarantined: undefined, bare: undefined },
      api === 'anthropic' ? model : [api, model],
      environment.workspace.tree,
      environment.compose,
      environment.copies,
      ...(environment.workspace.history ? [environment.workspace.history.head] : []),
      ...[environment.held, environment.variables].filter(Boolean),
    ]),
  );

type Asked = Pick<RunRequest, 'server' | 'session' | 'fresh' | 'secrets'> & {
  budgetUsd?: number;
  /** In a resume, the API that each arm had. The flags and variables that chose it may be gone. */
  apiAt?(arm: number): ApiName;
};

/** Checks every task before it connects to the engine, and plans every one before the first starts. */
async function taskArms(
  design: LocalDesign,
  { server, session: options, fresh, budgetUsd, apiAt }: Asked,
): Promise<PlannedArms> {
  const { tasks: files, settings, models, scripts, repeat } = design;
  const { store, unseal, person, progress, signingKeyFile } = options;
  const history = new TestHistory(store);
  // Offline, that is reported together with all else that is missing.
  const isBarred = (chosen: ChosenModel): boolean =>
    Boolean(server.offline) && scripts.length === 0 && isPublicApi(protocolOf(chosen), server);
  const sourcesOf = ({ spec }: Task, chosen: ChosenModel): ModelSources =>
    chooseModelsFor(spec, protocolOf(chosen), scripts, server, progress);
  const hints = { baseUrl: server.baseUrl, isScripted: scripts.length > 0 };
  let armCount = 0;
  const leftOut = new LeftOutTasks();
  // A resume must find every task as it was.
  const optional = (file: string, name = basename(file)): Omit<LeftOut, 'error'> | false =>
    files.length > 1 && !apiAt && isBenchmarkTask(file) && { file, name };
  const loaded = await inParallel(files, 1, (file) =>
    leftOut.attempt(optional(file), () => ({ file, task: loadTask(file, settings) })),
  );
  const flagsFor = flagsInSuite(
    loaded.flat().map(({ task }) => task),
    settings,
  );
  const entries = loaded.flat().map(({ file, task: first }) => {
    const flags = flagsFor(first);
    const written = flags === settings ? first : loadTask(file, flags);
    // A saved test would answer for every repeat and model alike.
    const task = prepareTask(written, history, !fresh && repeat === 1 && models.length < 2);
    requirePerson(task.spec, person);
    if (task.spec.baseline && models.length > 0)
      throw new InputError(`${task.spec.baseline} asks no model, so --model would not be used. Leave it out.`);
    const players = (models.length > 0 ? models : [task.settings.model]).map((model) => {
      const chosen = chooseModel({ ...task.settings, model, api: apiAt?.(armCount++) ?? task.settings.api }, hints);
      if (task.spec.baseline) return { chosen, sources: sourcesOf(task, chosen) };
      requireSpoken(chosen, task.settings, task.file);
      if (scripts.length === 0 && !task.spec.playback) requireServed(chosen, server, task.file);
      requirePrice(chosen.model, task.settings, budgetUsd);
      return { chosen, sources: isBarred(chosen) && !task.spec.playback ? undefined : sourcesOf(task, chosen) };
    });
    return { task, players, optional: optional(file, task.spec.name) };
  });
  const lacksModel = entries.some(({ players }) => players.some(({ sources }) => !sources));
  preloadRuntime(options.where);
  const resolved = await inParallel(entries, 4, (entry) =>
    leftOut.attempt(entry.optional, async () => ({ ...entry, project: await sealTask(entry.task, unseal) })),
  );
  const accepted = await inParallel(resolved.flat(), 1, (entry) =>
    leftOut.attempt(entry.optional, () => {
      requireSealed(entry.project.sealed, entry.task.folder && entry.task.spec.name);
      return entry;
    }),
  );
  const checked = accepted.flat();
  leftOut.requireSome(checked);
  requireUsed(
    unseal,
    checked.map(({ project }) => project.sealed),
  );

  const session = await openSession(options);
  if (session.where.offline) {
    const images = await inParallel(checked, 4, ({ project: { project, sealed } }) =>
      session.runtime.missingImages(sealed.compose, project.folder),
    );
    requireAtHand([...images.flat(), ...(lacksModel ? [`${LOCAL_MODEL}: the public API is refused`] : [])]);
  }
  const hidden = [...files, ...scripts, ...(signingKeyFile ? [resolve(signingKeyFile)] : [])];
  const planned = await inParallel(checked, 1, async ({ task, project, players, optional }) => {
    session.signal.throwIfAborted();
    const plans = await leftOut.attempt(optional, () => planTask(task, project, session, { hidden }));
    return plans.flatMap((plan) =>
      players.map(({ chosen, sources = sourcesOf(task, chosen) }) => ({ plan: { ...plan, ...chosen }, sources })),
    );
  });
  leftOut.requireSome(planned.flat());
  return { arms: planned.flat(), session, leftOut: leftOut.all };
}

/** Also gives the arms of a fork of the same run at another step. */
export async function forkArms(
  point: ForkPoint,
  { settings, models, scripts, repeat }: LocalDesign,
  { server, session: options, secrets, budgetUsd }: Asked,
): Promise<PlannedArms & { armsAt(step: number): Promise<Arm[]> }> {
  const original = await readForked(point);
  const recorded = original.header.task;
  const task = {
    ...recorded,
    approve: settings.approve ?? recorded.approve,
    limits: { ...recorded.limits, ...settings.limits },
    prices: { ...recorded.prices, ...settings.prices },
  };
  requirePerson(task, options.person);
  const chosen = (models.length > 0 ? models : [undefined]).map((name) => forkedModel(original, name, server));
  // A saved test cannot stand in for the model of a fork.
  const protocol = protocolOf(original.header.model);
  const live = chooseModelsFor({ ...task, playback: undefined }, protocol, scripts, server, options.progress);

  const session = await openSession(options);
  const plan = await planAgain(original, session, { recorded: point.recorded, secrets });
  const person = chosen.length * repeat === 1 || task.approve ? session.person : undefined;
  for (const { model } of chosen) requirePrice(model, { ...settings, prices: task.prices }, budgetUsd);
  const armsAt = async (at: number): Promise<Arm[]> => {
    const base = await forkBase({ ...point, at }, original, plan.noise);
    return chosen.map(({ model }) => ({
      plan: { ...plan, task, model, pinModel: false },
      sources: (number) => forkSource(base, live(number), person),
    }));
  };
  return { arms: await armsAt(point.at), session, armsAt };
}

export const planArms = (design: LocalDesign, asked: Asked): Promise<PlannedArms> =>
  design.fork ? forkArms(design.fork, design, asked) : taskArms(design, asked);
