import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { isWithin, realPath } from '../lib/paths.ts';
import { mapPaths, merge, Settings } from '../settings/settings.ts';
import type { Run } from '../transcript/run.ts';
import { loadTask } from './loaders/index.ts';
import type { Task } from './task.ts';

/** The task that a run came from, if the run still lies in its store and the task where it was. `more` wins over its flags. */
export function taskOf(run: Run, more: Settings = {}): Task | undefined {
  const runs = dirname(dirname(run.file));
  const isInStore = basename(runs) === 'runs' && existsSync(join(runs, '..', 'key'));
  return isInStore ? loadOrigin(run, dirname(dirname(runs)), more) : undefined;
}

/** The same for a run that was copied out of the store in `project`. It may be anyone's, so no path may lead out of that. */
export function taskWithin(project: string, run: Run): Task | undefined {
  const { file, flags } = run.header.origin;
  const paths = [file];
  mapPaths(Settings.safeParse(flags).data ?? {}, (path) => String(paths.push(path)));
  const isInside = paths.every((path) => isWithin(realPath(project), realPath(resolve(project, path))));
  return isInside ? loadOrigin(run, project, {}) : undefined;
}

function loadOrigin({ header: { origin } }: Run, base: string, more: Settings): Task | undefined {
  const path = resolve(base, origin.file);
  const flags = Settings.safeParse(origin.flags).data;
  if (!origin.file || !flags || !existsSync(path)) return undefined;
  return loadTask(
    path,
    merge(
      mapPaths(flags, (relative) => resolve(base, relative)),
      more,
    ),
    { lenient: true },
  );
}
