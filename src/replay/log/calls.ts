// Another agent's call, as calls of the built-in agent's tools.

import { patchActions } from '../../audit/edits/patches.ts';
import { REPLACES_ALL } from '../../audit/edits/rebuild.ts';
import { recordOf } from '../../formats/fields.ts';
import { shellWord } from '../../lib/shell-word.ts';
import { type Action, callsOf, delegates, ownActions, quoted, scriptOf } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { type Habits, habitsOf } from './habits.ts';

export interface Call {
  tool: 'bash' | 'read_file' | 'write_file' | 'edit_file';
  input: Record<string, string>;
}

export type Translation =
  /** `shows` is what the log's result holds that can be compared, besides whether it failed. */
  | { kind: 'calls'; calls: Call[]; shows: 'output' | 'file' | 'nothing' | 'something else' }
  /** It did not touch the sandbox then, and so need not now. */
  | { kind: 'idle' }
  | { kind: 'impossible'; why: string };

class Impossible extends Error {}

/** The agent's own notes, and its words to the user. */
const BOOKKEEPING =
  /^(todo_?(write|read)|(write|update)_todos?|update_plan|task_?(create|update|list|get|tracker)|(enter|exit)_?plan_?mode|think|finish|submit|report_intent|update_topic|(mark_)?task_complete|wait_agent|close_agent)$/i;
const NEVER_RAN =
  /^(<tool_use_error>|The user (doesn't want|rejected)|Permission (to use|for this)|Commands? not executed|\[?Operation Cancelled|(exec command |patch )?rejected)/i;
const PATCH_COMMAND = /^apply_?patch\s*<<\s*(['"]?)(\w+)\1\n(.*)\n\2$/s;
const CWD_RESET = /^Shell cwd was reset to (.+)$/m;

/** What a call's translation depends on. */
interface Given extends Habits {
  fields: Record<string, unknown>;
  output: string;
}

/** With `withLineEnd`, the line break after the text goes too, where there is one. */
const replacingAll = ({ path, old, new: fresh }: Action & { kind: 'edit' }, withLineEnd: boolean): string =>
  [
    `(file=${shellWord(path)} old=${shellWord(old)} new=${shellWord(fresh)} done=`,
    'rest=$(cat "$file" && echo .) || exit; rest=${rest%.}',
    `case $rest in ${withLineEnd ? '*"$old\n"*) old="$old\n" ;; ' : ''}*"$old"*) ;; *) echo 'The text to replace is not in the file.'; exit 1 ;; esac`,
    'while :; do case $rest in *"$old"*) done=$done${rest%%"$old"*}$new rest=${rest#*"$old"} ;; *) break ;; esac; done',
    'printf %s "$done$rest" > "$file")',
  ].join('\n');

const bash = (command: string): Call => ({ tool: 'bash', input: { command } });

/** A comment or a here-document must end before the bracket. */
const inSubshell = (command: string): string => (/[\n#]/.test(command) ? `(\n${command}\n)` : `( ${command} )`);

const isInBackground = (fields: Given['fields']): boolean =>
  fields.run_in_background === true || fields.is_background === true || fields.mode === 'async';

function shellCall(command: string, { fields, keeps, output }: Given): Call {
  const isKeys =
    String(fields.is_input) === 'true' || (typeof fields.keystrokes === 'string' && !/\n$/.test(fields.keystrokes));
  if (isKeys || !command) throw new Impossible('it types into a program that is running, or waits for one');
  const folder = [fields.workdir, fields.dir_path, fields.directory, fields.cwd].find(
    (each) => each && typeof each === 'string',
  );
  const placed = folder ? `cd ${quoted(String(folder))} || exit\n${command}` : command;
  if (isInBackground(fields)) return bash(`${inSubshell(placed)} >/dev/null 2>&1 &`);
  const home = keeps === 'folder' && output.match(CWD_RESET)?.[1];
  if (home) return bash(`cd ${quoted(home)}; ${inSubshell(`cd "$OLDPWD"\n${command}`)}`);
  const stays = keeps === 'all' || (keeps === 'folder' && /\b(cd|pushd|popd)\b/.test(command));
  return bash(stays && !folder ? placed : inSubshell(placed));
}

function editCall(action: Action & { kind: 'edit' }, { fields, isClaudeCode }: Given): Call {
  const { path, old, new: fresh } = action;
  if (!old && fields.old_string === '') return { tool: 'write_file', input: { path, content: fresh } };
  if (!old) throw new Impossible('it inserts text at a line, or does not say where');
  const takesLine = isClaudeCode && fresh === '' && !old.endsWith('\n');
  if (takesLine || REPLACES_ALL.test(JSON.stringify(fields))) return bash(replacingAll(action, takesLine));
  return { tool: 'edit_file', input: { path, old_text: old, new_text: fresh } };
}

function callsFor(action: Action, given: Given): Call[] {
  switch (action.kind) {
    case 'shell': {
      const patch = action.command.match(PATCH_COMMAND)?.[3];
      return patch ? callsFor({ kind: 'patch', patch }, given) : [shellCall(action.command, given)];
    }
    case 'read':
      return [{ tool: 'read_file', input: { path: action.path } }];
    case 'write':
      return [{ tool: 'write_file', input: { path: action.path, content: action.content } }];
    case 'delete':
      return [bash(`rm -- ${quoted(action.path)}`)];
    case 'edit':
      return [editCall(action, given)];
    case 'patch': {
      const parts = patchActions(action.patch);
      if (parts.length === 0) throw new Impossible('its patch cannot be read');
      return parts.flatMap((part) => callsFor(part, { ...given, fields: {} }));
    }
  }
}

/** pi matches all the edits of a call against the file as it was, so one must not meet what another wrote. */
const editsMeet = (actions: Action[]): boolean =>
  actions.some(
    (later, at) =>
      later.kind === 'edit' &&
      actions.slice(0, at).some((each) => each.kind === 'edit' && each.new.includes(later.old)),
  );

export function translate(step: Step, log: Run): Translation {
  const { input, result } = step;
  const script = scriptOf(step);
  const own = callsOf(step).filter((call) => !BOOKKEEPING.test(call.tool) && !delegates(call.tool));
  const actions = own.flatMap(ownActions);
  const onlyEdits = actions.length > 0 && actions.every(({ kind }) => kind !== 'shell' && kind !== 'read');
  // An edit that failed may have failed for a rule of that agent's, and then must not take effect here.
  if (result?.isError && (onlyEdits || (result.exitCode === undefined && NEVER_RAN.test(result.output))))
    return { kind: 'idle' };
  if (script && (script.unread || script.hasBranches || script.calls.some(({ isComputed }) => isComputed)))
    return { kind: 'impossible', why: 'it runs a script whose calls follow from more than its text' };
  if (own.length === 0) return { kind: 'idle' };
  if (JSON.stringify(input)?.includes('"oldText"') && editsMeet(actions))
    return { kind: 'impossible', why: 'its edits are made at once, and would meet if they were made in turn' };
  try {
    const calls = own.flatMap((call) => {
      const some = ownActions(call);
      if (some.length === 0) throw new Impossible('it is no command, read, write or edit that the log holds in full');
      const given = {
        ...habitsOf(log, call),
        fields: recordOf(call.input),
        output: result?.output ?? '',
      };
      return some.flatMap((action) => callsFor(action, given));
    });
    const fields = recordOf(own[0]?.input);
    const isPlain = calls.length === 1 && !isInBackground(fields) && fields.keystrokes === undefined;
    const isEdit = onlyEdits || calls.every((call) => call.tool === 'edit_file' || call.tool === 'write_file');
    return {
      kind: 'calls',
      calls,
      shows: isEdit ? 'nothing' : !isPlain ? 'something else' : calls[0]?.tool === 'bash' ? 'output' : 'file',
    };
  } catch (error) {
    if (error instanceof Impossible) return { kind: 'impossible', why: error.message };
    throw error;
  }
}
