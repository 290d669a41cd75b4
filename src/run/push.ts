import { inParallel } from '../async.ts';
import { refuseKeyInBuilds } from '../compose/contexts.ts';
import { pushImages } from '../runtime/push.ts';
import type { ImageOptions } from '../runtime/sandbox.ts';
import type { Settings } from '../task/settings.ts';
import { findTasks, loadTask } from '../task/task.ts';
import { Store } from '../transcript/store.ts';
import { requireSealed, sealTask } from './sealed-project.ts';

export async function pushTasks(
  paths: string[],
  flags: Settings,
  options: Omit<ImageOptions, 'folder'> & { repository: string; store?: string },
): ReturnType<typeof pushImages> {
  const projects = await inParallel(paths.flatMap(findTasks), 4, async (file) => {
    const { project, sealed } = await sealTask(loadTask(file, flags), []);
    requireSealed(sealed);
    refuseKeyInBuilds(project, sealed.compose);
    return { compose: sealed.compose, folder: project.folder };
  });
  return pushImages(projects, options.repository, new Store(options.store), options);
}
