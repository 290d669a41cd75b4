import { shellWord } from '../lib/shell-word.ts';
import { oneLine } from '../lib/text.ts';
import { isBare } from '../settings/bare.ts';
import type { TaskSpec } from '../settings/task-spec.ts';

/** Which agent ran, short enough for a table. */
export function agentLabel(task: TaskSpec): string {
  const bare = isBare(task);
  if (bare === undefined) return task.command ? 'a command' : 'built-in';
  return bare ? 'Claude Code, bare' : 'Claude Code, not bare';
}

/** A line on how a preset agent was started. Other agents have none. */
export function presetLines(task: TaskSpec): string[] {
  const bare = isBare(task);
  if (bare === undefined) return [];
  const words = (task.args ?? []).map((word) => (/^[\w=.,/:-]+$/.test(word) ? word : shellWord(word)));
  const args = words.length > 0 ? `; arguments: ${oneLine(words.join(' '), 200)}` : '';
  return [
    `${agentLabel(task)}: ${bare ? 'ignores' : 'reads'} the workspace's CLAUDE.md, skills, hooks and MCP servers${args}`,
  ];
}
