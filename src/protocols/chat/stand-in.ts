import { estimateRequestTokens, estimateTokens } from '../content.ts';
import { noModels } from '../openai/access.ts';
import type { ScriptedTurn, StandIn } from '../protocol.ts';
import { bodies } from './bodies.ts';
import type { Call, ModelRequest, Reply } from './shapes.ts';

/** So that a script that was written for the Messages API means the same here. */
const STOPS = new Map([
  ['max_tokens', 'length'],
  ['refusal', 'content_filter'],
  ['end_turn', 'stop'],
  ['tool_use', 'tool_calls'],
]);

function scriptedReply({ name, say, think, calls, stop, usage }: ScriptedTurn, request: ModelRequest): Reply {
  const finish = stop ? (STOPS.get(stop) ?? stop) : calls.length > 0 ? 'tool_calls' : 'stop';
  const made = calls.map(({ name: tool, input }, index): Call => {
    const id = `call_scripted_${name}_${index}`;
    const whole = typeof input === 'string' ? input : JSON.stringify(input);
    const text = finish === 'length' && index === calls.length - 1 ? whole.slice(0, -1) : whole;
    return request.tools?.some(({ custom }) => custom?.name === tool)
      ? { id, type: 'custom', custom: { name: tool, input: text } }
      : { id, type: 'function', function: { name: tool, arguments: text } };
  });
  const message = {
    role: 'assistant',
    content: say ?? (made.length > 0 ? null : ''),
    ...(think !== undefined && { reasoning_content: think }),
    ...(made.length > 0 && { tool_calls: made }),
  };
  const [input, output] = [
    usage?.input ?? estimateRequestTokens(request, bodies.messagesField),
    usage?.output ?? estimateTokens(message),
  ];
  return {
    id: `chatcmpl-scripted-${name}`,
    object: 'chat.completion',
    created: 1,
    model: request.model,
    choices: [{ index: 0, message, finish_reason: finish }],
    usage: { prompt_tokens: input, completion_tokens: output, total_tokens: input + output },
  };
}

/** What the real API rejects, so that an agent which passes against a script does not fail against it. */
function faultIn({ messages, tools }: ModelRequest): string | undefined {
  if (messages.length === 0) return 'messages: must not be empty';
  if (tools?.some(({ function: declared }) => declared && !/^[\w-]{1,64}$/.test(declared.name ?? '')))
    return "tools: a function's name must be 1 to 64 letters, digits, underscores and dashes";
  let open: unknown[] = [];
  for (const [index, { role, tool_calls: calls, tool_call_id: id }] of messages.entries()) {
    if (role === 'tool' && !open.includes(id)) return `messages[${index}]: no call before it has the id ${id}`;
    if (role !== 'tool' && open.length > 0) break;
    if (calls?.length === 0) return `messages[${index}].tool_calls: must not be empty`;
    open = role === 'tool' ? open.toSpliced(open.indexOf(id), 1) : (calls ?? []).map((call) => call.id);
  }
  return open.length > 0 ? `messages: the call ${open[0]} is not followed by a message with its result` : undefined;
}

export const standIn: StandIn<ModelRequest, Reply> = { faultIn, scriptedReply, answerQuery: noModels };
