// Other agents' built-in tools that change no file of the project, though their names do not show it.

const words = (list: string): string[] => list.split(/\s+/);

export const HARMLESS_TOOLS: ReadonlySet<string> = new Set([
  // Gemini CLI
  ...words(`activate_skill cli_help codebase_investigator tracker_add_dependency tracker_create_task tracker_update_task
    tracker_visualize`),
  // Qwen Code
  ...words(`task_create task_update team_create team_delete request_shutdown loop_wakeup enter_worktree exit_worktree
    record_artifact record_source update_goal propose_goal zoom_image display_image`),
  // opencode
  ...words('todowrite todoread webfetch websearch codesearch'),
  // Copilot CLI
  ...words('rg session_store_sql write_agent store_memory vote_memory'),
]);

/** Names that say nothing in another tool's log. `codemode` and `batch` only call other tools, whose calls are steps. */
const BY_FORMAT = new Map([
  ['pi', ['codemode']],
  ['opencode', ['batch']],
  ['copilot-cli', ['sql']],
]);

export const harmlessIn = (format = ''): string[] => BY_FORMAT.get(format) ?? [];
