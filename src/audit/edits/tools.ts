import { isRecord } from '../../lib/json.ts';
import { callsOf, delegates, ownActions, scriptOf } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { HARMLESS_TOOLS } from './harmless-tools.ts';
import type { InlineProgram } from './interpreters.ts';

/** What is known of a call that is no shell command, read, write, edit or patch. */
export type OtherCall =
  | { kind: 'harmless' }
  | ({ kind: 'script' } & InlineProgram)
  /** It names the files that it changed, and not how. */
  | { kind: 'changes'; files: { path: string; isDeleted: boolean }[] }
  | { kind: 'unknown' };

const words = (list: string): Set<string> => new Set(list.split(/\s+/));

const LOOKS = words(`get list ls glob grep search find read view open show fetch query lookup resolve inspect describe
  status diagnostics lsp screenshot snapshot scroll goto output wait sleep stop kill ask think thinking finish submit done
  complete completion answer report calculator time`);
/** Things that are not files of the project. */
const ELSEWHERE = words(`todo todos plan issue issues comment pull pr review message notification email question user
  browser web cursors intent topic cron schedule`);
const CHANGES =
  words(`write edit replace insert delete remove move rename copy create update save apply patch format fix
  modify append truncate run exec execute eval`);
const FILES = words('file files folder directory dir symbol code shell command script');
const OWN_NAMES =
  /^(Task(Create|Update)|Team(Create|Delete)|(Enter|Exit)Worktree|StructuredOutput|[sS]kill|SlashCommand|SendUserFile|task_tracker|memory|save_memory|service_logs|restart_service)$/;
const CODEX_NAMES =
  /^((goals__)?(create|update)_goal|(close|resume|interrupt)_agent|send_input|(followup|assign)_task|request_permissions|image_generation)$/;

/** Of `mcp__server__do_this`, only the tool's own name counts. */
const wordsOf = (tool: string): string[] =>
  tool
    .replace(/^mcp__.*__/, '')
    .split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/)
    .map((word) => word.toLowerCase());

function isHarmless(tool: string, fields: Record<string, unknown>): boolean {
  const has = (set: Set<string>): boolean => wordsOf(tool).some((word) => set.has(word));
  if (OWN_NAMES.test(tool) || CODEX_NAMES.test(tool)) return true;
  const takesCode = ['command', 'cmd', 'code', 'script'].some((name) => name in fields);
  if (has(ELSEWHERE) && !has(FILES) && !(takesCode && has(CHANGES))) return true;
  if (has(CHANGES)) return false;
  const values = Object.values(fields);
  return !takesCode && (has(LOOKS) || (values.length > 0 && values.every((value) => typeof value === 'number')));
}

/** A tool is harmless only when its name or input shows that. */
export function classify({ tool, input }: Pick<Step, 'tool' | 'input'>): OtherCall {
  const fields = isRecord(input) ? input : { input };
  if (tool === 'file_change' && Array.isArray(fields.changes))
    return {
      kind: 'changes',
      files: fields.changes
        .filter(isRecord)
        .map(({ path, kind }) => ({ path: String(path), isDeleted: kind === 'delete' })),
    };
  const code = [fields.code, fields.input, fields.script, fields.command].find((value) => typeof value === 'string');
  const names = `${wordsOf(tool).join(' ')} ${fields.language ?? ''}`;
  const language = /python|jupyter|code (interpreter|execution)/i.test(names)
    ? 'python'
    : /\b(js|javascript|node)\b/i.test(names) && !/browser/.test(tool)
      ? 'js'
      : undefined;
  if (code !== undefined && language) return { kind: 'script', code, language };
  const typesKeys = /^(write_stdin|write_bash|bash_session)$/.test(tool);
  if (/^[mM]onitor$/.test(tool) && code !== undefined) return { kind: 'script', code, language: 'shell' };
  if (typesKeys || (/^bash$/i.test(tool) && Object.keys(fields).every((name) => name === 'restart')))
    return { kind: 'script', language: 'shell', code: String(fields.chars ?? fields.input ?? '') };
  // A subagent's own calls say what was done, and the reader of the log reports those that it does not find.
  return { kind: delegates(tool) || HARMLESS_TOOLS.has(tool) || isHarmless(tool, fields) ? 'harmless' : 'unknown' };
}

/** Calls of which the transcript does not tell what they did to files. */
export function opaqueCalls({ steps }: Run, harmless: string[]): string[] {
  const opaque = steps.flatMap((step) =>
    // A script that failed may have made other calls first.
    (step.result?.isError && !scriptOf(step) ? [] : callsOf(step))
      .filter((call) => !call.isComputed && !harmless.includes(call.tool) && ownActions(call).length === 0)
      .filter((call) => classify(call).kind === 'unknown')
      .map(({ tool }) => ({ tool, n: step.n })),
  );
  return [...Map.groupBy(opaque, ({ tool }) => tool)].map(
    ([tool, [first, ...others]]) =>
      `step ${first?.n}${others.length > 0 ? ` and ${others.length} more` : ''}: what the tool "${tool}" does to files is not known. If it changes none, list it under harmlessTools in a --config file`,
  );
}

/** Steps in code mode whose script does not tell all that it ran. */
export function unreadScripts({ steps }: Run, harmless: string[]): string[] {
  return steps.flatMap((step) => {
    const { calls = [], unread } = scriptOf(step) ?? {};
    if (unread === 'syntax')
      return step.result?.output.includes('SyntaxError') ? [] : `step ${step.n} runs a script that cannot be parsed`;
    if (unread) return `step ${step.n} runs a script whose calls of tools cannot be worked out from its text`;
    return calls
      .filter((call) => call.isComputed && !harmless.includes(call.tool) && classify(call).kind !== 'harmless')
      .map(({ tool }) => `step ${step.n} runs a script that computes what it gives to ${tool}`);
  });
}
