// The run that is executed again, and the plan to do so.

import { openRun } from '../formats/open.ts';
import { InputError } from '../lib/errors.ts';
import type { Plan } from '../run/plan.ts';
import { planTask } from '../run/plan.ts';
import type { Session, SessionOptions } from '../run/session.ts';
import { taskOf } from '../task/origin.ts';
import type { SealedProject } from '../task/project.ts';
import { sealTask } from '../task/project.ts';
import type { Task } from '../task/task.ts';
import { requireUnaltered } from '../transcript/integrity.ts';
import type { Run } from '../transcript/run.ts';
import { requireIntact } from '../transcript/run.ts';
import { planFromRecording } from './recorded-plan.ts';

export interface SandboxSource {
  /** Start the sandbox as it was recorded, even if the project is here. */
  recorded?: boolean;
  /** A file of NAME=VALUE lines with the recorded sandbox's secrets. */
  secrets?: string;
  /** Finds the task whose project gives the sandbox. Default: `taskOf` */
  findTask?(run: Run): Task | undefined;
}

/** A run whose settings are about to be used again. Its blobs must be sound too, as they go into the sandbox. */
export async function readSound(file: string): Promise<Run> {
  const run = requireIntact(await openRun(file));
  if (run.header.imported || run.header.redacted) {
    const wayOut = run.header.imported ? ', and "replay --task TASK" makes a run of it' : '';
    throw new InputError(
      `${run.header.id} is ${run.header.imported ? "another tool's transcript" : 'a redacted copy'}, so it cannot be executed or applied. "show", "diff" and "audit" take it${wayOut}.`,
    );
  }
  await requireUnaltered(run);
  return run;
}

/** A run that is about to be executed again. */
export async function readOriginal(file: string): Promise<Run> {
  const run = await readSound(file);
  if (!run.sandbox)
    throw new InputError(
      `The run ${run.header.id} never got a sandbox, so there is nothing to execute again. Use "belljar run".`,
    );
  return run;
}

/** Nothing that a replayed agent asks leaves the machine, so what its run was allowed to ask the API is harmless. */
export const allowingAs = <S extends SessionOptions>({ header }: Run, session: S): S => ({
  ...session,
  allowApi: header.environment.allowedApi,
});

/** The recorded task and workspace, in the project's sandbox as it is now, or else in the one that `baseline` had. */
export async function planAgain(
  original: Run,
  session: Session,
  { recorded, secrets, findTask = taskOf }: SandboxSource,
  baseline = original,
): Promise<Plan & { noise: string[] }> {
  session.store.claim(original.header.id);
  const current = async (): Promise<{ task: Task; project: SealedProject } | undefined> => {
    const task = recorded ? undefined : findTask(original);
    return task && { task, project: await sealTask({ ...task, spec: original.header.task }, session.unseal) };
  };
  const { task, project } =
    (await current().catch((error) => {
      throw error instanceof InputError
        ? new InputError(`${error.message}\nOr leave the project aside, with --recorded.`)
        : error;
    })) ?? {};
  if (!task || !project) {
    if (!recorded)
      session.progress.say(
        'the project is not here, or the run lies outside its store, so the sandbox starts as it was recorded',
      );
    return { ...(await planFromRecording(baseline, session, secrets)), noise: [] };
  }
  const plan = await planTask(task, project, session, { workspaceOf: original });
  const { id: model, api = 'anthropic' } = original.header.model;
  return { ...plan, task: original.header.task, model, api, noise: task.spec.noise };
}
