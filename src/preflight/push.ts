import { refuseApiKeyInBuilds } from '../compose/contexts.ts';
import { requireSealed } from '../compose/rejections.ts';
import { inParallel } from '../lib/async.ts';
import { pushImages } from '../runtime/push.ts';
import type { ImageOptions } from '../runtime/sandbox.ts';
import type { Settings } from '../settings/settings.ts';
import { Store } from '../store/store.ts';
import { findTasks, loadTask } from '../task/loaders/index.ts';
import { sealTask } from '../task/project.ts';

export async function pushTasks(
  paths: string[],
  flags: Settings,
  options: Omit<ImageOptions, 'folder'> & { repository: string; store?: string },
): ReturnType<typeof pushImages> {
  const projects = await inParallel(paths.flatMap(findTasks), 4, async (file) => {
    const { project, sealed } = await sealTask(loadTask(file, flags), []);
    requireSealed(sealed);
    refuseApiKeyInBuilds(project, sealed.compose);
    return { compose: sealed.compose, folder: project.folder };
  });
  return pushImages(projects, options.repository, new Store(options.store), options);
}
