import type { Settings } from '../../settings/settings.ts';
import type { Task } from '../task.ts';

export interface LoadOptions {
  /** For a run that is over: its goal and check are in its transcript, so doubts about those do not matter. */
  lenient?: boolean;
}

/** One format of tasks. Whatever the format, the rest of belljar sees only the `Task`. */
export interface TaskLoader {
  /** Whether this path is one task of the format. */
  recognises(path: string): boolean;
  /** The tasks of the format under a folder. */
  under(folder: string): string[];
  /** `flags` win over what the task says. */
  load(path: string, flags: Settings, options: LoadOptions): Task;
}
