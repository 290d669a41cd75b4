import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import process from 'node:process';
import { InputError } from '../lib/errors.ts';
import { portable, upward } from '../lib/paths.ts';
import type { Skipped } from '../report/experiments/suite.ts';
import { API_KEY_VARIABLES, ApiKeys, apiKeysAmong } from '../secrets/api-keys.ts';
import type { Settings } from '../settings/settings.ts';
import type { CatalogTest } from '../settings/task-spec.ts';
import { isBrowserTest } from '../settings/task-spec.ts';
import { defaultsFileIn, folderDefaults } from '../task/defaults.ts';
import { findTasks, isBenchmarkTask, loadTask } from '../task/loaders/index.ts';
import { markdownUnder } from '../task/loaders/markdown.ts';
import { type Status, writeStatus } from '../task/status.ts';
import type { Task } from '../task/task.ts';
import type { TestHistory } from './history.ts';

const isSkipped = ({ settings: { status } }: Task): boolean => status === 'disabled' || status === 'invalid';

export function statusOf(task: Task, history: TestHistory): { status: Status; reason?: string } {
  const { status = 'enabled', statusReason: reason } = task.settings;
  const goal = unlessBad(() => filledGoal(task));
  return status === 'enabled' && history.isUnsteady(task.file, goal === undefined ? undefined : { ...task.spec, goal })
    ? { status: 'quarantined', reason: 'it flips between pass and fail' }
    : { status, reason };
}

export function setStatus(files: string[], status: Status, reason: string | undefined, history: TestHistory): void {
  const other = files.find((file) => !/\.(md|markdown)$/i.test(file));
  if (other)
    throw new InputError(`${other} is not a Markdown test, so nothing was changed. Name tests, or their folder.`);
  for (const { file } of files.map((each) => loadTask(each))) {
    writeStatus(file, status, reason);
    if (status === 'enabled') history.restart(file);
  }
}

function unlessBad<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The goal, with each {{ENV.NAME}} filled in from the variables that the task declares. ${{ env.NAME }} is a workflow's, and stays. */
function filledGoal({ file, spec, settings: { variables = {} } }: Task): string {
  return spec.goal.replace(/(?<!\$)\{\{\s*(ENV)\.([^\s{}]+)\s*\}\}/gi, (written, prefix: string, name: string) => {
    if (prefix !== 'ENV') throw new InputError(`${file}: write ${written} as {{ENV.${name}}}.`);
    const value = variables[name] ?? process.env[name];
    if (API_KEY_VARIABLES.includes(name) || new ApiKeys(apiKeysAmong([[name, value]])).values.length > 0)
      throw new InputError(`${file}: {{ENV.${name}}} is the API key, which a task never gets.`);
    if (!Object.hasOwn(variables, name))
      throw new InputError(`${file}: {{ENV.${name}}} is not declared. Add ${name} under "variables".`);
    if (value === undefined) throw new InputError(`${file}: {{ENV.${name}}} has no value. Set the variable ${name}.`);
    return value;
  });
}

/** A test's catalog is the topmost folder whose belljar.yml asks for a browser, or else its own. */
function rootOf({ file }: Task): string {
  const asks = (folder: string): boolean =>
    defaultsFileIn(folder) !== undefined && folderDefaults(folder).browser === true;
  return upward(dirname(file)).findLast(asks) ?? dirname(file);
}

/** Its path in its catalog, since tests in two folders may have one file name. */
export const testName = (task: Task): string => portable(rootOf(task), task.file).replace(/\.(md|markdown)$/i, '');

/** A test that cannot run is no prerequisite. It gets its error when it is run itself. */
function prerequisite(file: string, flags: Settings): CatalogTest | undefined {
  return unlessBad(() => {
    const task = loadTask(file, flags);
    const { level = 0, tags = [], authoring } = task.spec;
    return isBrowserTest(task.spec) && !isSkipped(task) && !authoring
      ? { name: testName(task), level, tags, goal: filledGoal(task) }
      : undefined;
  });
}

/** A task as it is about to run: its variables filled in, with its catalog and its saved Playwright test. */
export function prepareTask(task: Task, history: TestHistory, usesSavedTest: boolean): Task {
  if (task.spec.benchmark) return task;
  const spec = {
    ...task.spec,
    goal: filledGoal(task),
    quarantined: statusOf(task, history).status === 'quarantined' || undefined,
  };
  if (!isBrowserTest(spec)) return { ...task, spec };
  const siblings = markdownUnder(rootOf(task));
  const test = {
    ...spec,
    name: testName(task),
    catalog: siblings.flatMap((file) => prerequisite(file, task.flags) ?? []),
  };
  const playback = usesSavedTest && !spec.authoring ? history.savedTestFor(task.file, test) : undefined;
  return { ...task, siblings, spec: { ...test, playback } };
}

export interface Filter {
  tag?: string[];
  maxLevel?: number;
}

/** The tasks that paths name, low levels first. A folder's disabled and invalid tests are skipped; one named by itself is not. */
export function selectTasks(
  paths: string[],
  { tag = [], maxLevel = Number.POSITIVE_INFINITY }: Filter,
): { files: string[]; skipped: Skipped[] } {
  const named = paths.flatMap((path) => findTasks(path).map((file) => ({ file, path })));
  // A benchmark's task that does not load is reported, and left out, when it is planned.
  const broken = named.filter(
    ({ file }) => named.length > 1 && isBenchmarkTask(file) && !unlessBad(() => loadTask(file)),
  );
  const found = named
    .filter((each) => !broken.includes(each))
    .map(({ file, path }) => ({ file, task: loadTask(file), inFolder: statSync(path).isDirectory() }));
  const wanted = found.filter(
    ({ task: { spec } }) =>
      (spec.level ?? 0) <= maxLevel && (tag.length === 0 || tag.some((each) => spec.tags?.includes(each))),
  );
  const skipped = wanted.filter(({ task, inFolder }) => inFolder && isSkipped(task));
  const chosen = wanted
    .filter((each) => !skipped.includes(each))
    .sort((a, b) => (a.task.spec.level ?? 0) - (b.task.spec.level ?? 0));
  if (chosen.length + broken.length === 0)
    throw new InputError(
      `No enabled task in ${paths.join(', ')} fits --tag and --max-level. "belljar catalog list" shows them.`,
    );
  return {
    files: [...chosen, ...broken].map(({ file }) => file),
    skipped: skipped.map(({ task: { spec, settings } }) => ({
      name: spec.name,
      why: [settings.status, settings.statusReason].filter(Boolean).join(', '),
    })),
  };
}
