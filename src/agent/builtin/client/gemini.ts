// A conversation as the Gemini API wants it.

import { isRecord } from '../../../lib/json.ts';
import { remembered } from '../../../lib/remembered.ts';
import type { Content, ModelRequest, Part, Reply } from '../../../protocols/gemini/shapes.ts';
import { blockOf, finishOf, holds, isGemini, isGemini3OrLater, partsOf } from '../../../protocols/gemini/shapes.ts';
import type { Dialect, ModelChoice, ShownResult, Stop, ToolDescription } from './dialect.ts';
import { REPLY_TOKENS } from './dialect.ts';
import { oldScreens, oldScreenText } from './screens.ts';

/** Google's word for a call that another model made. */
const NO_SIGNATURE = 'skip_thought_signature_validator';

function modelSettings({ model, replyTokens }: ModelChoice): ModelRequest {
  const thinks = isGemini(model) && !/gemini-(1|2\.0)\b/.test(model);
  const generationConfig = {
    maxOutputTokens: replyTokens ?? (thinks ? REPLY_TOKENS.own : REPLY_TOKENS.other),
    ...(thinks && { thinkingConfig: { includeThoughts: true } }),
  };
  return { model, stream: true, generationConfig };
}

/** `parameters` takes only a small part of JSON Schema, which the schemas of MCP servers do not keep to. */
function declaration({ name, description, inputSchema }: ToolDescription): Part {
  const { $schema: _, ...schema } = inputSchema as Part;
  return { name, description, parametersJsonSchema: { type: 'object', ...schema } };
}

function resultPart({ callId, tool, text, images = [], isError }: ShownResult): Part {
  const parts = images.map(({ mediaType, bytes }) => ({
    inlineData: { mimeType: mediaType, data: bytes.toString('base64') },
  }));
  return {
    functionResponse: {
      ...(callId && { id: callId }),
      name: tool,
      response: { [isError ? 'error' : 'output']: text },
      ...(parts.length > 0 && { parts }),
    },
  };
}

/** Only Gemini 3 and later take images inside a result. For any other model they follow it. */
function withImagesPlaced(parts: Part[], model: string): Part[] {
  if (isGemini3OrLater(model)) return parts;
  return parts.flatMap((part) => {
    if (!isRecord(part.functionResponse)) return [part];
    const { parts: _, ...functionResponse } = part.functionResponse;
    return [{ functionResponse }, ...partsOf(part.functionResponse)];
  });
}

const appended = (request: ModelRequest, role: string, parts: Part[]): ModelRequest =>
  parts.length > 0 ? { ...request, contents: [...(request.contents ?? []), { role, parts }] } : request;

const rewritten = ({ contents = [] }: ModelRequest, change: (parts: Part[], role: unknown) => Part[]): Content[] =>
  contents
    .map((content) => ({ ...content, parts: change(partsOf(content), content.role) }))
    .filter(({ parts }) => parts.length > 0);

const screensIn = (parts: Part[]): Part[] =>
  parts.filter(
    ({ functionResponse: result }, at) =>
      isRecord(result) && (result.parts || holds(parts[at + 1] ?? {}, 'inlineData')),
  );
const hasScreens = remembered((content: Content) => screensIn(partsOf(content)).length > 0);

function cutDown({ functionResponse }: Part): Part {
  const { parts: _, response, ...result } = functionResponse as Part;
  const texts = Object.entries(response as Part).map(([key, text]) => [key, oldScreenText(String(text))]);
  return { functionResponse: { ...result, response: Object.fromEntries(texts) } };
}

/** The signatures stay: the API demands them, whatever has changed around them. */
function withoutOldScreens(request: ModelRequest): ModelRequest {
  const old = oldScreens((request.contents ?? []).filter(hasScreens).flatMap((content) => screensIn(partsOf(content))));
  if (old.size === 0) return request;
  const contents = rewritten(request, (parts) => {
    let isOld = false;
    return parts.flatMap((part) => {
      if (holds(part, 'inlineData')) return isOld ? [] : [part];
      isOld = old.has(part);
      return [isOld ? cutDown(part) : part];
    });
  });
  return { ...request, contents };
}

function withoutThinking(parts: Part[], model: string): Part[] {
  const kept = parts
    .filter(({ thought, text }) => !thought && text !== '')
    .map(({ thoughtSignature: _, ...part }) => part);
  const first = isGemini3OrLater(model) ? kept.find((part) => holds(part, 'functionCall')) : undefined;
  return kept.map((part) => (part === first ? { ...part, thoughtSignature: NO_SIGNATURE } : part));
}

const STOPS = new Map<string, Stop>([
  ['STOP', 'done'],
  ['MAX_TOKENS', 'cut off'],
  ['CONTINUATION', 'cut off'],
]);
const FILTERED = /SAFETY|RECITATION|PROHIBITED_CONTENT|^(BLOCKLIST|SPII|LANGUAGE|ESCALATION|MODEL_ARMOR)$/;

export const geminiDialect: Dialect<ModelRequest, Reply> = {
  open: (choice, system, tools) => ({
    ...modelSettings(choice),
    ...(system && { systemInstruction: { parts: [{ text: system }] } }),
    ...(tools.length > 0 && { tools: [{ functionDeclarations: tools.map(declaration) }] }),
    contents: [],
  }),
  withText: (request, text) => appended(request, 'user', [{ text }]),
  withResults: (request, results, note) =>
    appended(request, 'user', [
      ...withImagesPlaced(results.map(resultPart), request.model),
      ...(note ? [{ text: note }] : []),
    ]),
  withReply: (request, reply) => appended(request, 'model', partsOf(reply.candidates?.[0]?.content)),
  withoutOldScreens,
  forModel: (request, choice) => ({
    ...modelSettings(choice),
    systemInstruction: request.systemInstruction,
    tools: request.tools,
    contents: rewritten(request, (parts, role) =>
      (role === 'model' ? withoutThinking : withImagesPlaced)(parts, choice.model),
    ),
  }),
  stopOf(reply) {
    const blocked = blockOf(reply);
    if (blocked) return { stop: 'declined', why: `the API blocked the prompt (${blocked})` };
    const [candidate] = reply.candidates ?? [];
    const reason = finishOf(candidate) ?? '';
    if (FILTERED.test(reason))
      return { stop: 'declined', why: candidate?.finishMessage ? `${candidate.finishMessage} (${reason})` : reason };
    // Such as MALFORMED_FUNCTION_CALL. Only STOP says that the model has finished.
    return { stop: STOPS.get(reason) ?? 'discarded' };
  },
};
