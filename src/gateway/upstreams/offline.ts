import type { ModelRequest } from '../../transcript/messages.ts';
import type { Upstream } from '../gateway.ts';
import { errorResponse } from '../wire.ts';

/** About four characters to a token. An image counts as a screenshot would, whatever its bytes. */
export function estimateTokens(value: unknown): number {
  const json = JSON.stringify(value);
  return Math.ceil(json.replace(/"data":"[\w+/=]{5000,}"/g, ' '.repeat(5000)).length / 4);
}

/** An upstream with no model behind it. It estimates token counts, and lists no models. */
export function offlineUpstream(
  answer: (request: ModelRequest, headers: Record<string, string>) => Response,
): Upstream {
  return async ({ endpoint, body, headers, path }) => {
    if (body)
      return endpoint === 'count' ? Response.json({ input_tokens: estimateTokens(body) }) : answer(body, headers);
    if (path.startsWith('/v1/models/')) return errorResponse(404, 'A scripted or replayed model has no description.');
    return Response.json({ data: [], has_more: false, first_id: null, last_id: null });
  };
}
