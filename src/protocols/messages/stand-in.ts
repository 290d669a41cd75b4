import { estimateRequestTokens, estimateTokens } from '../content.ts';
import { apiError } from '../errors.ts';
import type { ScriptedTurn, StandIn } from '../protocol.ts';
import { bodies } from './bodies.ts';
import type { Block, ModelRequest, Reply } from './shapes.ts';
import { faultIn, prefixDigests, signature } from './strict.ts';
import { wire } from './wire.ts';

function scriptedReply(turn: ScriptedTurn, request: ModelRequest): Reply {
  const { name, calls } = turn;
  const content: Block[] = calls.map((call, index) => ({
    type: 'tool_use',
    id: `toolu_scripted_${name}_${index}`,
    ...call,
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
      input_tokens: turn.usage?.input ?? estimateRequestTokens(request, bodies.messagesField),
      output_tokens: turn.usage?.output ?? estimateTokens(content),
      ...(request.speed != null && { speed: request.speed }),
      ...(request.inference_geo != null && { inference_geo: request.inference_geo }),
    },
  };
}

function answerQuery(path: string, request: ModelRequest | undefined): Response {
  if (request) return Response.json({ input_tokens: estimateTokens(request) });
  if (path.startsWith('/v1/models/'))
    return wire.errorResponse(404, apiError(404, 'A scripted or replayed model has no description.'));
  return Response.json({ data: [], has_more: false, first_id: null, last_id: null });
}

export const standIn: StandIn<ModelRequest, Reply> = { faultIn, scriptedReply, answerQuery };
