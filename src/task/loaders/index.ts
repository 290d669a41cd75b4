import { InputError } from '../../lib/errors.ts';
import type { Settings } from '../../settings/settings.ts';
import type { Task } from '../task.ts';
import type { LoadOptions, TaskLoader } from './loader.ts';
import { markdown } from './markdown.ts';

/** The first that recognises a path loads it. */
const LOADERS: TaskLoader[] = [markdown];

const loaderOf = (path: string): TaskLoader | undefined => LOADERS.find((loader) => loader.recognises(path));

export function loadTask(path: string, flags: Settings = {}, options: LoadOptions = {}): Task {
  return (loaderOf(path) ?? markdown).load(path, flags, options);
}

/** The tasks that a path names: itself, or those under a folder. */
export function findTasks(path: string): string[] {
  if (loaderOf(path)) return [path];
  const tasks = LOADERS.flatMap((loader) => loader.under(path));
  if (tasks.length === 0) throw new InputError(`The folder ${path} holds no task (*.md). "belljar init" writes one.`);
  return tasks;
}
