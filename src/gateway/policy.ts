import { formatPath, isRecord, type JsonPath } from '../json.ts';
import type { ModelRequest } from '../transcript/messages.ts';

// The API is itself a way out: it can fetch URLs, call MCP servers and store files for its caller.
// It gains fields with every release, so only a list of what is allowed can be complete.

export interface Policy {
  /** Features that the user allowed by name. */
  allowed: string[];
  pinnedModel?: string;
  /** The assistant messages are the model's own, unchanged. True of the built-in agent. */
  trustsHistory: boolean;
}

export interface Objection {
  field: string;
  reason: string;
}

const words = (list: string): Set<string> => new Set(list.split(/\s+/));
const KEYS =
  words(`model max_tokens messages system tools tool_choice thinking output_config cache_control stop_sequences
  stream metadata temperature top_p top_k context_management safeguards`);
const BLOCKS = words(
  'text image document search_result thinking redacted_thinking tool_use tool_result tool_reference',
);
const SOURCES = words('base64 text content');
const CLIENT_TOOLS = words('custom bash text_editor memory computer computer_toolset browser_toolset wait');
const MAX_DEPTH = 100;

/** What a feature brings with it: the blocks that its use leaves in the history, and the fields that it needs. */
const COMES_WITH: Record<string, string> = {
  web_search: 'server_tool_use web_search_tool_result web_search_result web_search_tool_result_error',
  web_fetch: 'server_tool_use web_fetch_tool_result web_fetch_result web_fetch_tool_result_error',
  code_execution:
    'server_tool_use container code_execution_tool_result bash_code_execution_tool_result text_editor_code_execution_tool_result',
  tool_search_tool_regex: 'server_tool_use tool_search_tool_result',
  tool_search_tool_bm25: 'server_tool_use tool_search_tool_result',
  advisor: 'server_tool_use advisor_tool_result',
  mcp_servers: 'mcp_toolset mcp_tool_use mcp_tool_result mcp_tool_listing',
};

/** A use of the API that needs the user's leave, under the name by which it is allowed. */
type Use = { feature: string; at: JsonPath };

function* toolUses(tool: unknown, at: JsonPath): Generator<Use> {
  if (!isRecord(tool)) return;
  const type = tool.type ?? 'custom';
  const feature = typeof type === 'string' ? type.replace(/_\d{8}$/, '') : JSON.stringify(type);
  if (!CLIENT_TOOLS.has(feature)) yield { feature, at: [...at, 'type'] };
  const callers = [tool.allowed_callers ?? []].flat();
  if (callers.some((caller) => caller !== 'direct'))
    yield { feature: 'allowed_callers', at: [...at, 'allowed_callers'] };
}

/** `strict` is off inside a block that the user allowed, whose own parts have types that are not blocks. */
function* contentUses(node: unknown, at: JsonPath, strict: boolean): Generator<Use> {
  if (at.length > MAX_DEPTH) yield { feature: 'deep_nesting', at: at.slice(0, 6) };
  else if (Array.isArray(node))
    for (const [index, item] of node.entries()) yield* contentUses(item, [...at, index], strict);
  else if (isRecord(node)) {
    const isKnown = typeof node.type === 'string' && BLOCKS.has(node.type);
    if (strict && !isKnown)
      yield { feature: JSON.stringify(node.type ?? null).replaceAll('"', ''), at: [...at, 'type'] };
    const { source, content, tool, tool_changes } = node;
    if (typeof source === 'object' && source !== null) {
      const type = isRecord(source) ? source.type : undefined;
      if (typeof type !== 'string' || !SOURCES.has(type))
        yield { feature: `${type}_source`, at: [...at, 'source', 'type'] };
      if (isRecord(source)) yield* contentUses(source.content, [...at, 'source', 'content'], strict);
    }
    yield* contentUses(content, [...at, 'content'], strict && isKnown);
    yield* contentUses(tool_changes, [...at, 'tool_changes'], false);
    if (isRecord(tool)) yield* toolUses(tool.definition, [...at, 'tool', 'definition']);
  }
}

function* uses(request: ModelRequest, { trustsHistory }: Policy): Generator<Use> {
  for (const [key, value] of Object.entries(request))
    if (!KEYS.has(key) && value !== null) yield { feature: key, at: [key] };
  for (const [index, tool] of (request.tools ?? []).entries()) yield* toolUses(tool, ['tools', index]);
  yield* contentUses(request.system, ['system'], true);
  for (const [index, message] of request.messages.entries()) {
    for (const key of Object.keys(message))
      if (!['role', 'content', 'output_config', 'cache_control'].includes(key))
        yield { feature: key, at: ['messages', index, key] };
    yield* contentUses(
      message.content,
      ['messages', index, 'content'],
      !(trustsHistory && message.role === 'assistant'),
    );
  }
}

export function objectionTo(request: ModelRequest, policy: Policy): Objection | undefined {
  if (policy.pinnedModel && request.model !== policy.pinnedModel) {
    return {
      field: 'model',
      reason: `the task pins the model to ${policy.pinnedModel}, and this asks for ${request.model}`,
    };
  }
  const allowed = words(
    policy.allowed.map((name) => `${name} ${Object.hasOwn(COMES_WITH, name) ? COMES_WITH[name] : ''}`).join(' '),
  );
  allowed.delete('');
  for (const { feature, at } of uses(request, policy)) {
    if (allowed.has(feature)) continue;
    const name = feature.slice(0, 80);
    return {
      field: formatPath(at),
      reason: `"${name}" could reach or store something outside the sandbox. To allow it, run with --allow-api ${name}`,
    };
  }
  return undefined;
}

export type Endpoint = 'messages' | 'count' | 'models';

/** The stateless endpoints, by their exact paths: /v1/messages/batches stores what it is sent. */
export function endpointOf(method: string, path: string): Endpoint | undefined {
  if (method === 'POST' && path === '/v1/messages') return 'messages';
  if (method === 'POST' && path === '/v1/messages/count_tokens') return 'count';
  return method === 'GET' && /^\/v1\/models(\/\w[\w.:@-]*)?$/.test(path) ? 'models' : undefined;
}
