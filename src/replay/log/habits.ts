// How an agent runs a command, and what its log keeps of the result.

import type { Run, Step } from '../../transcript/run.ts';

export interface Habits {
  /** What one command leaves to the next. */
  keeps: 'nothing' | 'folder' | 'all';
  /** It reads stdout and stderr apart, so the order of their lines is lost. */
  splitsStreams: boolean;
  isClaudeCode: boolean;
}

/** `external` is any but the built-in agent, in belljar's own ATIF. */
const FRESH_AGENTS = /mini-swe|codex|gemini|opencode|^pi$|qwen|inspect|aider|^external$/;
const FRESH_TOOLS = /^(exec|exec_command|shell|shell_command|local_shell|container\.exec|run_shell_command)$/;
const ONE_STREAM = /mini-swe|openhands|swe-agent|terminus|^belljar$/;

export function habitsOf({ header: { imported } }: Run, { tool }: Pick<Step, 'tool'>): Habits {
  const agent = `${imported?.trial?.agent ?? imported?.agent ?? imported?.format}`;
  const isClaudeCode = /claude/.test(agent) || /^(Bash|(Multi)?Edit)$/.test(tool);
  const keeps = isClaudeCode ? 'folder' : FRESH_AGENTS.test(agent) || FRESH_TOOLS.test(tool) ? 'nothing' : 'all';
  return { keeps, isClaudeCode, splitsStreams: !ONE_STREAM.test(agent) };
}
