import { tryParse } from '../../lib/json.ts';
import { textOf } from '../../protocols/content.ts';
import { numberOf, recordOf, recordsOf, stringOf } from '../fields.ts';
import { type Call, ImportedRun } from '../imported-run.ts';
import type { Importer } from './importer.ts';

type Fields = Record<string, unknown>;
type Made = Pick<Call, 'id' | 'tool' | 'input'>;

const FENCED_COMMAND = /^```(\w*bash\w*|sh|shell|python)\s*$/m;

/** A step from a source that ATIF does not define may hold calls, so it is read as the agent's, and reported. */
export function isAgents({ source, step_id }: Fields, run: ImportedRun): boolean {
  if (source === 'user' || source === 'system') return false;
  if (source !== 'agent')
    run.problems.push({ line: 0, problem: `step ${stringOf(step_id)} has the unknown source "${stringOf(source)}"` });
  return true;
}

/** Some agents write their calls into the message: OpenHands as tags, and Terminus as JSON or tags. */
function callsInText(text: string): Made[] {
  const tagged = (source: string, name: string): [string, string][] =>
    source
      .split(`<${name}=`)
      .slice(1)
      .map((part) => [
        part.slice(0, part.indexOf('>')),
        part
          .slice(part.indexOf('>') + 1)
          .split(`</${name}>`, 1)
          .join(),
      ]);
  const functions = tagged(text, 'function').map(([tool, body]) => ({
    id: '',
    tool,
    input: Object.fromEntries(tagged(body, 'parameter')),
  }));
  const { commands } = recordOf(
    text.includes('"keystrokes"') && tryParse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)),
  );
  const typed = [
    ...recordsOf(commands).map(({ keystrokes }) => keystrokes),
    ...text
      .split('<keystrokes')
      .slice(1)
      .map((part) =>
        part
          .slice(part.indexOf('>') + 1)
          .split('</keystrokes>', 1)
          .join(),
      ),
  ];
  return [...functions, ...typed.map((keystrokes) => ({ id: '', tool: 'keystrokes', input: { keystrokes } }))];
}

function readSteps(trajectory: Fields, run: ImportedRun, thread: string, parent?: Call): void {
  const children = new Map(
    recordsOf(trajectory.subagent_trajectories).map((child, at) => [
      stringOf(child.trajectory_id ?? child.session_id) || String(at),
      child,
    ]),
  );
  for (const step of recordsOf(trajectory.steps)) {
    const text = textOf(step.message);
    const results = recordsOf(recordOf(step.observation).results);
    let calls: Call[] = [];
    if (!isAgents(step, run) || step.is_copied_context) run.hear(text, step.source === 'user' && !parent);
    else {
      const listed = recordsOf(step.tool_calls).map((call) => ({
        id: stringOf(call.tool_call_id),
        tool: stringOf(call.function_name),
        input: call.arguments,
      }));
      calls = (listed.length > 0 ? listed : callsInText(text)).map((call, at) => ({
        ...call,
        thread,
        parent,
        turn: step,
        ...(at === 0 && listed.length > 0 && { said: text, thought: stringOf(step.reasoning_content) }),
      }));
      if (calls.length === 0 && (text.includes('"keystrokes"') || (results.length > 0 && FENCED_COMMAND.test(text))))
        run.problems.push({
          line: 0,
          problem: `the commands in the text of step ${stringOf(step.step_id)} cannot be read`,
        });
      for (const call of calls) run.calls.push(call);
      run.model ||= stringOf(step.model_name);
      if (!parent) run.closing = calls.length > 0 ? '' : text;
    }
    run.requireSubagents(
      calls,
      () => children.size > 0 || results.some((result) => recordsOf(result.subagent_trajectory_ref).length > 0),
    );
    for (const result of results) {
      // One result with no id, after several calls, is the terminal after the last of them.
      const waiting = calls.filter((each) => !each.result);
      const call =
        waiting.find(({ id }) => id && id === result.source_call_id) ?? waiting.at(results.length === 1 ? -1 : 0);
      if (call) call.result = { output: textOf(result.content), isError: false };
      else run.hear(textOf(result.content), false);
      for (const { trajectory_id, session_id, trajectory_path } of recordsOf(result.subagent_trajectory_ref)) {
        const id = stringOf(trajectory_id ?? session_id);
        const child = children.get(id);
        children.delete(id);
        if (child) readSteps(child, run, `${thread}/${id}`, call);
        else
          run.problems.push({
            line: 0,
            problem: `a subagent's steps are in another file: ${stringOf(trajectory_path) || id}`,
          });
      }
    }
  }
  for (const [id, child] of children) readSteps(child, run, `${thread}/${id}`);
}

export const atifV1: Importer = {
  name: 'atif',
  title: 'ATIF',
  recognises: ({ schema_version, steps }) => stringOf(schema_version).startsWith('ATIF-v1') && Array.isArray(steps),
  read: ({ values }) =>
    values.map(({ value }) => {
      const trajectory = recordOf(value);
      const { total_prompt_tokens, total_completion_tokens, total_cost_usd } = recordOf(trajectory.final_metrics);
      const run = Object.assign(new ImportedRun(), {
        model: stringOf(recordOf(trajectory.agent).model_name),
        inputTokens: numberOf(total_prompt_tokens) ?? 0,
        outputTokens: numberOf(total_completion_tokens) ?? 0,
        usd: numberOf(total_cost_usd),
      });
      readSteps(trajectory, run, '');
      if (trajectory.continued_trajectory_ref)
        run.problems.push({
          line: 0,
          problem: `the run goes on in another file: ${stringOf(trajectory.continued_trajectory_ref)}`,
        });
      return run;
    }),
};
