import { statSync } from 'node:fs';
import { dirname } from 'node:path';
import process from 'node:process';
import { type Project, resolveProject } from '../compose/resolve.ts';
import { DEFAULT_AGENT_SERVICE, seal } from '../compose/seal.ts';
import type { Sealed } from '../compose/sealing.ts';
import { InputError } from '../errors.ts';
import { Keys } from '../key.ts';
import { realPath } from '../paths.ts';
import { type Checked, refusalText } from '../report/check.ts';
import { fitOf, type RuntimeOptions } from '../runtime/runtimes.ts';
import type { Settings } from '../task/settings.ts';
import { loadTask, type Task } from '../task/task.ts';
import { ownFilesOf, surveyWorkspace } from './task-workspace.ts';

export interface SealedProject {
  project: Project;
  sealed: Sealed;
}

/** Resolves and seals the Compose project that settings name, or else the one nearest to `folder`. Needs no engine. */
async function sealProject(settings: Settings, folder: string, unseal: string[]): Promise<SealedProject> {
  const { service: agent = DEFAULT_AGENT_SERVICE, image, dockerfile, only } = settings;
  if (!/^[\w.-]+$/.test(agent))
    throw new InputError(`"${agent}" cannot be the name of a service. Use letters, digits, "-", "_" and ".".`);
  const workspace = settings.workspace && realPath(settings.workspace);
  if (workspace && !statSync(workspace, { throwIfNoEntry: false })?.isDirectory()) {
    throw new InputError(
      `The workspace ${workspace} is not a folder. Set "workspace" to the folder that the agent should get.`,
    );
  }
  const project = await resolveProject(settings, folder, agent, new Keys());
  const sealed = seal(project.model, {
    host: project,
    workspace,
    partialWorkspace: only !== undefined,
    agent,
    image,
    dockerfile,
    browser: settings.browser,
    unseal,
  });
  return { project, sealed };
}

export function sealTask(task: Task, unseal: string[]): Promise<SealedProject> {
  return sealProject({ workspace: dirname(task.file), ...task.settings }, dirname(task.file), unseal);
}

/** What sealing makes of a task or, with none, of a Compose file. */
export async function checkProject(
  taskFile: string | undefined,
  flags: Settings,
  { unseal = [], ...options }: RuntimeOptions & { unseal?: string[] },
): Promise<Checked> {
  const here = process.cwd();
  const task = taskFile ? loadTask(taskFile, flags) : undefined;
  const { project, sealed } = await (task ? sealTask(task, unseal) : sealProject(flags, here, unseal));
  if (!taskFile && project.composeFiles.length === 0)
    throw new InputError(`There is no Compose file in or above ${here}. Name a task, or use --compose FILE.`);
  if (sealed.refusals.length === 0) requireUsed(unseal, [sealed]);
  const { changes, refusals } = await fitOf(sealed, project.folder, options);
  const warnings = task ? (await surveyWorkspace(task, project, ownFilesOf(task, project))).warnings : [];
  return { ...sealed, changes: [...sealed.changes, ...changes], refusals: [...sealed.refusals, ...refusals], warnings };
}

export function requireSealed({ refusals }: Pick<Sealed, 'refusals'>): void {
  if (refusals.length > 0)
    throw new InputError(['The Compose project cannot be sealed:', ...refusals.map(refusalText)].join('\n'));
}

/** A flag that lifts nothing is a typing mistake, or out of date. */
export function requireUsed(unseal: string[], sealed: Sealed[]): void {
  const idle = unseal.find((flag) => !sealed.some(({ unsealed }) => unsealed.includes(flag)));
  if (idle)
    throw new InputError(
      `--unseal ${idle} lifts no refusal of an app service. "belljar check" prints the names that it takes.`,
    );
}
