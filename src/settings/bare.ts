import type { TaskSpec } from './task-spec.ts';

/** How the preset's command began before a task had the key `bare`. */
const ALWAYS_BARE = 'printf %s "$BELLJAR_GOAL" | claude --bare ';

/** Whether Claude Code ran with `--bare`. Undefined for every other agent. */
export const isBare = ({ bare, command }: TaskSpec): boolean | undefined =>
  bare ?? (command?.startsWith(ALWAYS_BARE) || undefined);
