import { resolve } from 'node:path';
import { inParallel } from '../async.ts';
import { type Filter, readied, selectTasks } from '../catalog/catalog.ts';
import { TestHistory } from '../catalog/history.ts';
import { InputError } from '../errors.ts';
import { type ApiOptions, isPublicApi, LOCAL_MODEL } from '../gateway/upstreams/live.ts';
import { portable } from '../paths.ts';
import { requireAtHand } from '../runtime/images.ts';
import { mapPaths, Settings } from '../task/settings.ts';
import { loadTask } from '../task/task.ts';
import { type Design, type Experiment, readExperiment } from '../transcript/experiment.ts';
import { Store } from '../transcript/store.ts';
import { castFor, requirePerson, requirePrice, requireScriptsUsed } from './casting.ts';
import { type ContextOptions, openContext } from './context.ts';
import { type Arm, type Results, type ScheduleOptions, schedule } from './experiment.ts';
import { type ForkPoint, forkArms } from './fork.ts';
import { type Context, planTask } from './plan.ts';
import { resumedOptions, splitFlags, withConditions } from './resume.ts';
import { requireSealed, requireUsed, sealTask } from './sealed-project.ts';

export interface RunOptions extends ContextOptions, ApiOptions, ScheduleOptions, Filter {
  /** Wake the agent even for a test that has a saved script. */
  fresh?: boolean;
  /** They override the tasks' own. */
  settings?: Settings;
  /** Each task runs with each of these. */
  models?: string[];
  /** Scripted models. The repeats take them in turn. */
  scripts?: string[];
  repeat?: number;
  /** For a fork of a run whose project is not here. */
  secrets?: string;
}

/** A design, with its paths made absolute. */
export interface Located extends Omit<Design, 'flags'> {
  settings: Settings;
}

/** Checks every task before it connects to the engine, and plans every one before the first starts. */
async function taskArms(
  { tasks: files, settings, models, scripts, repeat }: Located,
  options: RunOptions,
): Promise<{ arms: Arm[]; context: Context }> {
  const { unseal = [] } = options;
  const history = new TestHistory(new Store(options.store));
  // Offline, that is reported together with all else that is missing.
  const isRefused = options.offline && scripts.length === 0 && isPublicApi(options);
  const entries = files.map((file) => {
    // A saved script would answer for every repeat and model alike.
    const task = readied(loadTask(file, settings), history, !options.fresh && repeat === 1 && models.length < 2);
    requirePerson(task.brief, options.person);
    for (const model of models.length > 0 ? models : [task.settings.model])
      requirePrice({ ...task.settings, model }, options.budgetUsd);
    return { task, casting: isRefused && !task.brief.playback ? undefined : castFor(task.brief, scripts, options) };
  });
  const lacksModel = entries.some(({ casting }) => !casting);
  const checked = await inParallel(entries, 4, async (entry) => ({
    ...entry,
    project: await sealTask(entry.task, unseal),
  }));
  const sealed = checked.map(({ project }) => project.sealed);
  sealed.forEach(requireSealed);
  requireUsed(unseal, sealed);

  const context = await openContext(options);
  if (options.offline) {
    const images = await inParallel(checked, 4, ({ project: { project, sealed } }) =>
      context.runtime.missingImages(sealed.compose, project.folder),
    );
    requireAtHand([...images.flat(), ...(lacksModel ? [`${LOCAL_MODEL}: the public API is refused`] : [])]);
  }
  const hidden = [...files, ...scripts, ...(options.sign ? [resolve(options.sign)] : [])];
  const arms = await inParallel(
    checked,
    1,
    async ({ task, project, casting = castFor(task.brief, scripts, options) }) => {
      const plan = await planTask(task, project, context, { hidden });
      return (models.length > 0 ? models : [plan.model]).map((model) => ({ plan: { ...plan, model }, casting }));
    },
  );
  return { arms: arms.flat(), context };
}

async function carryOut(design: Design, options: RunOptions, resumed?: Experiment): Promise<Results> {
  const absolute = (path: string): string => resolve(new Store(options.store).base, path);
  const located: Located = {
    ...design,
    tasks: design.tasks.map(absolute),
    scripts: design.scripts.map(absolute),
    fork: design.fork && { ...design.fork, run: absolute(design.fork.run) },
    settings: mapPaths(Settings.parse(splitFlags(design).settings), absolute),
  };
  if (!resumed) requireScriptsUsed(options.scripts ?? [], design.repeat);
  if (design.scripts.length > 0 && options.baseUrl)
    options.progress?.say('note: the model is scripted, so --base-url is not used');
  const { arms, context } = await (located.fork
    ? forkArms(located.fork, located, options)
    : taskArms(located, options));
  // Nobody sits through a long experiment, unless it is to approve its steps.
  const isAttended = arms.length * design.repeat === 1 || arms.some(({ plan }) => plan.task.approve);
  const remembered = withConditions(
    design,
    located.scripts,
    arms.map(({ plan }) => plan),
    options,
  );
  return schedule(arms, remembered, isAttended ? context : { ...context, person: undefined }, options, resumed);
}

function designOf(
  tasks: string[],
  fork: ForkPoint | undefined,
  { store, settings = {}, models = [], scripts = [], repeat = 1, runtime, context, namespace }: RunOptions,
): Design {
  const relative = (path: string): string => portable(new Store(store).base, resolve(path));
  return {
    tasks: tasks.map(relative),
    fork: fork && { ...fork, run: relative(fork.run) },
    flags: mapPaths(settings, relative),
    models: [...new Set(models)],
    scripts: scripts.map(relative),
    repeat,
    where: runtime && { runtime, context, namespace },
  };
}

/** Runs task files, or folders of them. */
export async function runTasks(paths: string[], options: RunOptions = {}): Promise<Results> {
  const { files, skipped } = selectTasks(paths, options);
  for (const { name, why } of skipped) options.progress?.say(`skipped ${name}: ${why}`);
  return { ...(await carryOut(designOf(files, undefined, options), options)), skipped };
}

/** Rebuilds the state before a step of a run, and goes on from there with a model. */
export function forkRun(point: ForkPoint, options: RunOptions = {}): Promise<Results> {
  return carryOut(designOf([], point, options), options);
}

/** Finishes an experiment as it was designed. Ways to open the seal are not part of that: they are flags, every time. */
export function resumeExperiment(name: string, paths: string[], options: RunOptions = {}): Promise<Results> {
  const experiment = readExperiment(new Store(options.store).findExperiment(name));
  const given = designOf(paths.length > 0 ? selectTasks(paths, options).files : [], undefined, options);
  const started = { ...experiment.design, flags: splitFlags(experiment.design).settings };
  const differs = (['tasks', 'flags', 'models', 'scripts', 'repeat'] as const).find((key) => {
    const text = JSON.stringify(given[key]);
    const isGiven = key === 'repeat' ? options.repeat !== undefined : !['[]', '{}'].includes(text);
    return isGiven && text !== JSON.stringify(started[key]);
  });
  if (differs)
    throw new InputError(
      `${experiment.id} was started with other ${differs === 'repeat' ? 'repeats' : differs}. Resume it with just --resume, or start a new experiment.`,
    );
  if (experiment.signature && !options.sign)
    throw new InputError(`${experiment.id} is signed. Resume it with --sign KEY.`);
  return carryOut(experiment.design, resumedOptions(experiment, options), experiment);
}
