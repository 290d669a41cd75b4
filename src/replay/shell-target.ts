// What `shell` opens: a task's sandbox, or a run's at some moment.

import { statSync } from 'node:fs';
import { InputError } from '../lib/errors.ts';
import { type Plan, planTask } from '../run/plan.ts';
import { openSession, type Session, type SessionOptions } from '../run/session.ts';
import type { Settings } from '../settings/settings.ts';
import { isBenchmarkTask, loadTask } from '../task/loaders/index.ts';
import { sealTask } from '../task/project.ts';
import { readRecording } from '../transcript/recording.ts';
import { allowingAs, planAgain, readOriginal, type SandboxSource } from './original.ts';
import { type Moment, requireStep } from './rebuild.ts';
import { replaySource } from './stand-ins.ts';

export interface ShellTarget extends SandboxSource {
  /** A task file, or a run. */
  target: string;
  at?: number;
  /** Flags that override the task's keys. */
  settings: Settings;
}

interface Planned {
  plan: Plan;
  moment?: Moment;
  session: Session;
}

const isTask = (name: string): boolean =>
  isBenchmarkTask(name) ||
  /\.(md|markdown)$/i.test(name) ||
  (!/\.jsonl?$/i.test(name) && Boolean(statSync(name, { throwIfNoEntry: false })?.isFile()));

async function planOfTask(
  { target, at, recorded, secrets, settings }: ShellTarget,
  options: SessionOptions,
): Promise<Planned> {
  if (at !== undefined || recorded || secrets)
    throw new InputError(
      `--at, --recorded and --secrets are for a run, and ${target} is a task. Name a run, such as "latest".`,
    );
  const task = loadTask(target, settings);
  const project = await sealTask(task, options.unseal);
  const session = await openSession(options);
  return { plan: await planTask(task, project, session), session };
}

async function planOfRun({ target, at, settings, ...from }: ShellTarget, options: SessionOptions): Promise<Planned> {
  const [key] = Object.keys(settings);
  if (key)
    throw new InputError(`A run is opened as it was made, so "${key}" cannot be set. Name its task to change that.`);
  const original = await readOriginal(options.store.find(target));
  requireStep(original, at);
  const session = await openSession(allowingAs(original, options));
  const { noise, ...plan } = await planAgain(original, session, from);
  // No model ever goes live here, and the hosts are for the person.
  if (plan.downloads?.policy.allowedHosts.length) plan.downloads.isRerun = false;
  const source = replaySource(original, await readRecording(original.file), noise);
  return { plan, moment: { original, at, source, noise }, session };
}

export const planShell = (asked: ShellTarget, options: SessionOptions): Promise<Planned> =>
  (isTask(asked.target) ? planOfTask : planOfRun)(asked, options);
