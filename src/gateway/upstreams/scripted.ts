import { type Block, type ModelRequest, type Reply, textOf } from '../../transcript/messages.ts';
import type { Upstream } from '../gateway.ts';
import { apiError, errorResponse, replyEvents, replyResponse, streamResponse } from '../wire.ts';
import { estimateTokens, offlineUpstream } from './offline.ts';
import type { Script, ScriptTurn } from './script.ts';
import { faultIn, prefixDigests, signature } from './strict.ts';

const PAST_THE_END: ScriptTurn = { say: 'The script has no more turns.' };

function replyFor(turn: ScriptTurn, name: string, request: ModelRequest): Reply {
  const calls = [turn, ...(turn.calls ?? [])].filter(({ bash, tool }) => (bash ?? tool) !== undefined);
  const content: Block[] = calls.map(({ bash, tool, input }, index) => ({
    type: 'tool_use',
    id: `toolu_scripted_${name}_${index}`,
    name: tool ?? 'bash',
    input: tool ? (input ?? {}) : { command: bash },
  }));
  if (turn.say?.trim()) content.unshift({ type: 'text', text: turn.say });
  if (turn.think !== undefined)
    content.unshift({
      type: 'thinking',
      thinking: turn.think,
      signature: signature(prefixDigests(request).at(-1), turn.think),
    });
  return {
    id: `msg_scripted_${name}`,
    type: 'message',
    role: 'assistant',
    model: request.model,
    content,
    stop_reason: turn.stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    usage: {
      input_tokens: turn.usage?.input ?? estimateTokens(request),
      output_tokens: turn.usage?.output ?? estimateTokens(content),
    },
  };
}

/** A model that follows a script. Its place in the script is the number of its turns in the request's history. */
export function scriptedUpstream(script: Script): Upstream {
  const failures = new Map<ScriptTurn, number>();
  return offlineUpstream((request, headers) => {
    const opening = textOf(request.messages.find(({ role }) => role === 'user')?.content);
    const conversation = script.conversations.findIndex(({ when }) => opening.includes(when));
    const { turns } = script.conversations[conversation] ?? script;
    const place = request.messages.filter(({ role }) => role === 'assistant').length;
    const fault = faultIn(request, headers, turns[place - 1]?.stop === 'pause_turn');
    if (fault) return errorResponse(400, fault);

    const turn = turns[place] ?? PAST_THE_END;
    const reply = replyFor(turn, `${conversation + 1}_${place + 1}`, request);
    const failed = failures.get(turn) ?? 0;
    if (!turn.fail || failed >= turn.fail.times) return replyResponse(reply, request.stream);
    failures.set(turn, failed + 1);
    const error = apiError(turn.fail.status, 'The script fails here.');
    if (turn.fail.midStream && request.stream)
      return streamResponse([...replyEvents(reply).slice(0, -2), { type: 'error', error }]);
    return errorResponse(turn.fail.status, error.message, { 'retry-after-ms': '10' });
  });
}
