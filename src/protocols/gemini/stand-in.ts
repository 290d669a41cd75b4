import { estimateRequestTokens, estimateTokens } from '../content.ts';
import { apiError } from '../errors.ts';
import type { ScriptedTurn, StandIn } from '../protocol.ts';
import { bodies } from './bodies.ts';
import { errorResponse } from './errors.ts';
import type { ModelRequest, Part, Reply } from './shapes.ts';
import { faultIn } from './strict.ts';

/** As in the real API, calls have no ids, and the signature is on the first call, or else on the last part. */
function scriptedReply({ name, think, say, calls, stop, usage }: ScriptedTurn, request: ModelRequest): Reply {
  const thoughts: Part[] = think ? [{ text: think, thought: true }] : [];
  const said: Part[] = say ? [{ text: say }] : [];
  const called: Part[] = calls.map((call) => ({ functionCall: { name: call.name, args: call.input } }));
  const parts = [...thoughts, ...said, ...called];
  const promptTokenCount = usage?.input ?? estimateRequestTokens(request, bodies.messagesField);
  const candidatesTokenCount = usage?.output ?? estimateTokens(parts);
  const signed = called[0] ?? said[0];
  if (signed) signed.thoughtSignature = btoa(`scripted-${name}`);
  return {
    candidates: [{ content: { role: 'model', parts }, finishReason: stop ?? 'STOP', index: 0 }],
    usageMetadata: { promptTokenCount, candidatesTokenCount, totalTokenCount: promptTokenCount + candidatesTokenCount },
    modelVersion: request.model,
    responseId: `scripted_${name}`,
  };
}

function answerQuery(path: string, request: ModelRequest | undefined): Response {
  if (request) return Response.json({ totalTokens: estimateTokens(request) });
  if (/^\/\w+\/models\//.test(path))
    return errorResponse(404, apiError(404, 'A scripted or replayed model has no description.'));
  return Response.json({ models: [] });
}

export const standIn: StandIn<ModelRequest, Reply> = { faultIn, scriptedReply, answerQuery };
