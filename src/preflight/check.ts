import process from 'node:process';
import { requireUsed } from '../compose/rejections.ts';
import { InputError } from '../lib/errors.ts';
import type { CheckedProject } from '../report/check.ts';
import type { RuntimeChoice } from '../runtime/choice.ts';
import { fitOf } from '../runtime/runtimes.ts';
import type { Settings } from '../settings/settings.ts';
import { Store } from '../store/store.ts';
import { loadTask } from '../task/loaders/index.ts';
import { sealProject, sealTask } from '../task/project.ts';
import { ownFilesOf, surveyWorkspace } from '../task/workspace.ts';

/** What sealing makes of a task or, with none, of a Compose file. */
export async function checkProject(
  taskFile: string | undefined,
  flags: Settings,
  { unseal = [], runtime, store }: Pick<RuntimeChoice, 'runtime'> & { unseal?: string[]; store?: string },
): Promise<CheckedProject> {
  const here = process.cwd();
  const task = taskFile ? loadTask(taskFile, flags) : undefined;
  const { project, sealed } = await (task ? sealTask(task, unseal) : sealProject(flags, here, unseal));
  if (!taskFile && project.composeFiles.length === 0)
    throw new InputError(`There is no Compose file in or above ${here}. Name a task, or use --compose FILE.`);
  if (sealed.refusals.length === 0) requireUsed(unseal, [sealed]);
  const { changes, refusals } = await fitOf(sealed, project.folder, { runtime }, new Store(store));
  const warnings = task ? (await surveyWorkspace(task, project, ownFilesOf(task, project))).warnings : [];
  return { ...sealed, changes: [...sealed.changes, ...changes], refusals: [...sealed.refusals, ...refusals], warnings };
}
