import { API_SHARE } from '../gateway/meter.ts';
import type { SandboxSpec } from '../runtime/sandbox.ts';
import { pathMatcher } from '../workspace/globs.ts';
import type { Plan } from './plan.ts';

/** How long the last scan and the logs may take, after an interrupt and otherwise. */
export const LAST_LOOK_MS = { interrupted: 5000, otherwise: 300_000 };

export const DAY_SECONDS = 24 * 3600;

/** What a runtime needs to know of a plan. */
export function sandboxSpecOf(id: string, { task, compose, environment, files }: Plan): SandboxSpec {
  const { agent, images, ports, unsealed } = environment;
  const { workspace, copies, content } = files;
  const startSeconds = Math.max(30, Math.ceil(task.limits.minutes * 60));
  // The clock stands still for checks and a saved test, and while a person decides.
  const checks = task.precheck + Math.max(1, task.confirm) * task.limits.attempts;
  const isProtected = task.protect.length > 0 ? pathMatcher(task.protect) : undefined;
  return {
    id,
    compose,
    agent,
    images,
    ports,
    unsealed,
    workspace,
    copies,
    content,
    isProtected,
    startSeconds,
    lifeSeconds: Math.ceil(
      (2 + API_SHARE) * startSeconds +
        (checks + (task.setup ? 1 : 0)) * task.limits.commandSeconds +
        (task.approve ? DAY_SECONDS : 0) +
        LAST_LOOK_MS.otherwise / 1000,
    ),
  };
}
