import { InputError } from '../lib/errors.ts';
import { shellWord } from '../lib/shell-word.ts';
import type { Settings } from '../settings/settings.ts';
import type { TaskSpec } from '../settings/task-spec.ts';

const CLAUDE_CODE_VARIABLES = {
  // Lets it skip permission prompts as root.
  IS_SANDBOX: '1',
  CLAUDE_CONFIG_DIR: '/tmp/claude-config',
  // Nothing but the Messages API can be reached, and nothing but its stable fields is allowed.
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
  CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS: '1',
  CLAUDE_CODE_DISABLE_ADVISOR_TOOL: '1',
  // Steadier recordings: no fingerprint in the prompt, and no side requests.
  CLAUDE_CODE_ATTRIBUTION_HEADER: '0',
  CLAUDE_CODE_DISABLE_TERMINAL_TITLE: '1',
  CLAUDE_CODE_DISABLE_NONSTREAMING_FALLBACK: '1',
};

export function claudeCode({ bare = true, args = [] }: Settings): Pick<TaskSpec, 'command' | 'env' | 'bare'> {
  const words = [
    // The goal goes in on stdin, where a leading dash cannot be taken for a flag.
    'printf %s "$BELLJAR_GOAL" | claude',
    ...(bare ? ['--bare'] : []),
    '--print --model "$BELLJAR_MODEL" --dangerously-skip-permissions',
    '--disallowedTools WebSearch,WebFetch --output-format stream-json --verbose',
    ...args.map(shellWord),
  ];
  return { command: words.join(' '), env: CLAUDE_CODE_VARIABLES, bare };
}

/** Reports name these by their keys, and an argument would make them wrong. */
const SET_BY_KEYS = { '--bare': 'bare', '--model': 'model' };

/** Refuses a preset's keys where they would do nothing, or contradict another key. */
export function requirePreset({ agent, command, args = [], bare }: Settings, path: string): void {
  const key = args.length > 0 ? 'args' : bare === undefined ? undefined : 'bare';
  if (key && agent !== 'claude-code')
    throw new InputError(
      `${path}: "${key}" is for a preset agent, and this task has ${command ? 'a "command"' : 'the built-in one'}. ${
        command ? 'Write the arguments into that command.' : `Set "agent: claude-code", or remove "${key}".`
      }`,
    );
  for (const [flag, name] of Object.entries(SET_BY_KEYS))
    if (args.some((word) => word.split('=')[0] === flag))
      throw new InputError(`${path}: take ${flag} out of "args", and set the key "${name}".`);
}
