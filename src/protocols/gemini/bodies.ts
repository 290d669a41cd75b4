import { isRecord } from '../../lib/json.ts';
import { type CallResult, estimateTokens, hiddenThought, serviceOf, type Usage } from '../content.ts';
import type { Bodies } from '../protocol.ts';
import { callsOf } from './calls.ts';
import type { Part, TokenCounts } from './shapes.ts';
import { Content, declarationsIn, holds, ModelRequest, objectsAt, partsOf, Reply } from './shapes.ts';

/** The cached tokens are among the prompt's. Those of thoughts and of the API's own tools are counted apart. */
function usageOf(counts: TokenCounts | null | undefined): Usage | undefined {
  if (!counts || (counts.promptTokenCount ?? counts.candidatesTokenCount) == null) return undefined;
  const cacheRead = counts.cachedContentTokenCount ?? 0;
  return {
    input: Math.max(0, (counts.promptTokenCount ?? 0) - cacheRead) + (counts.toolUsePromptTokenCount ?? 0),
    output: (counts.candidatesTokenCount ?? 0) + (counts.thoughtsTokenCount ?? 0),
    cacheRead,
    cacheWrite: 0,
    longCacheWrite: 0,
    ...serviceOf(counts.serviceTier),
  };
}

/** Where clients put a result's text. Any other `response` is the result itself. */
const OUTPUT_KEYS = ['output', 'error', 'content', 'result'];

function outputOf(response: unknown, name: unknown): string {
  const asText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));
  if (!isRecord(response)) return asText(response ?? '');
  const fields = Object.entries(response).filter(([key, value]) => value != null && (key !== 'name' || value !== name));
  const isWrapped = fields.every(([key]) => OUTPUT_KEYS.includes(key));
  return isWrapped ? fields.map(([, value]) => asText(value)).join('\n') : asText(response);
}

function resultOf(result: Part): CallResult {
  const { id, name, response } = result;
  const media = partsOf(result).map((part) => {
    const [data] = objectsAt(part, 'inlineData');
    return String(data?.mimeType ?? data?.mime_type).startsWith('image/') ? '[image]' : '[file]';
  });
  return {
    callId: id,
    name: String(name ?? ''),
    output: [outputOf(response, name), ...media].join('\n'),
    isError: isRecord(response) && Boolean(response.error),
  };
}

const textsOf = (parts: Part[], isThought: boolean): string[] =>
  parts.flatMap(({ text, thought }) => (typeof text === 'string' && (thought === true) === isThought ? [text] : []));

const speakerOf = ({ role }: Content): 'user' | 'model' =>
  ['model', 'assistant'].includes(role?.toLowerCase() ?? '') ? 'model' : 'user';

export const bodies: Bodies<ModelRequest, Content, Reply> = {
  schemas: { request: ModelRequest, message: Content, reply: Reply },
  messagesField: 'contents',
  readRequest: (request) => ({
    model: request.model,
    service: serviceOf(request.serviceTier ?? request.service_tier),
    isStreamed: request.stream,
    messages: request.contents ?? [],
    toolNames: declarationsIn(request).map(({ name }) => (typeof name === 'string' ? name : undefined)),
  }),
  speakerOf,
  // The SDKs' chats keep each chunk of a streamed reply as a message of its own.
  splitsTurns: true,
  readMessage(content) {
    const parts = partsOf(content);
    const results = parts.flatMap((part) => objectsAt(part, 'functionResponse')).map(resultOf);
    return {
      // The model's parts are pieces of one text, and may end in the middle of a word.
      text: textsOf(parts, false).join(speakerOf(content) === 'model' ? '' : '\n'),
      calls: callsOf(parts),
      results,
      holdsOnlyResults: parts.every((part) => holds(part, 'functionResponse')),
    };
  },
  readReply({ candidates, modelVersion, usageMetadata }) {
    const answers = (candidates ?? []).map(({ content }) => partsOf(content));
    const written = (isThought: boolean): string =>
      answers.flatMap((parts) => textsOf(parts, isThought).join('') || []).join('\n');
    const calls = answers.flatMap(callsOf);
    return {
      model: modelVersion ?? undefined,
      text: written(false),
      thought: written(true),
      ...hiddenThought(usageMetadata?.thoughtsTokenCount && !written(true)),
      calls,
      // The API leaves out a call that is cut off or malformed. Agents run the others whatever the finishReason is.
      completeCalls: calls,
      usage: usageOf(usageMetadata),
    };
  },
  takeApart({ contents = [], tools, ...rest }) {
    const { ['systemInstruction' in rest ? 'systemInstruction' : 'system_instruction']: system, ...params } = rest;
    return { messages: contents, system, tools, cache: [], params };
  },
  putTogether: ({ params, system, tools, messages }) => ({
    model: '',
    stream: false,
    ...params,
    systemInstruction: system,
    tools,
    contents: messages,
  }),
  withEstimatedOutput(reply) {
    const { text, calls } = bodies.readReply(reply);
    const candidatesTokenCount = Math.max(
      reply.usageMetadata?.candidatesTokenCount ?? 0,
      estimateTokens([text, calls]),
    );
    return { ...reply, usageMetadata: { ...reply.usageMetadata, candidatesTokenCount } };
  },
};
