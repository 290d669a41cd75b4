// What the real API rejects, so that an agent which passes against a script does not fail against it.

import { isRecord } from '../../lib/json.ts';
import { remembered } from '../../lib/remembered.ts';
import { bodies } from './bodies.ts';
import type { Content, ModelRequest, Part } from './shapes.ts';
import { camelCase, declarationsIn, holds, isGemini3OrLater, objectsAt, partsOf, signatureOf } from './shapes.ts';

interface Turn {
  index: number;
  isModels: boolean;
  parts: Part[];
}

const partsIn = remembered((content: Content) => partsOf(content));

/** Messages in a row from one side are one turn. */
function turnsOf(contents: Content[]): Turn[] {
  const turns: Turn[] = [];
  for (const [index, content] of contents.entries()) {
    const [last, isModels] = [turns.at(-1), bodies.speakerOf(content) === 'model'];
    if (last?.isModels === isModels) last.parts = last.parts.concat(partsIn(content));
    else turns.push({ index, isModels, parts: partsIn(content) });
  }
  return turns;
}

function faultInPart(part: Part): string | undefined {
  const signature = signatureOf(part);
  if (signature != null && !/^[\w+/-]*={0,2}$/.test(String(signature))) return 'thoughtSignature is not base64';
  if (!Object.entries(part).some(([key, value]) => value != null && camelCase(key) !== 'thought'))
    return 'a part must hold data';
  const results = objectsAt(part, 'functionResponse');
  if (results.some(({ name }) => !name)) return 'functionResponse.name must not be empty';
  return results.some(({ response }) => response != null && !isRecord(response))
    ? 'functionResponse.response must be an object'
    : undefined;
}

const faultInContent = remembered((content: Content): string | undefined => {
  if (!['', 'user', 'model', 'function'].includes(content.role?.toLowerCase() ?? ''))
    return `the role "${content.role}" is not valid: use user or model`;
  const parts = partsOf(content);
  return parts.length === 0 ? 'parts must not be empty' : parts.map(faultInPart).find(Boolean);
});

const names = (parts: Part[], key: string): string =>
  parts
    .flatMap((part) => objectsAt(part, key).map(({ name }) => name))
    .sort()
    .join(', ') || 'none';
const callsIn = remembered((parts: Part[]) => names(parts, 'functionCall'));
const resultsIn = remembered((parts: Part[]) => names(parts, 'functionResponse'));

function faultInResults(turn: Turn, before: Turn | undefined): string | undefined {
  if (turn.isModels)
    return before || callsIn(turn.parts) === 'none' ? undefined : 'a function call must follow a user turn';
  const [calls, results] = [callsIn(before?.parts ?? []), resultsIn(turn.parts)];
  return calls === results
    ? undefined
    : `the function responses (${results}) must be those of the function calls in the turn before (${calls})`;
}

const isUnsigned = remembered((parts: Part[]): boolean => {
  const first = parts.find((part) => holds(part, 'functionCall'));
  return first !== undefined && !signatureOf(first);
});

/** The API looks only at what came after the user's last words, and at the first of parallel calls. */
function unsignedTurn(turns: Turn[]): Turn | undefined {
  const start = turns.findLastIndex(({ isModels, parts }) => !isModels && parts.some(({ text }) => text != null));
  return turns.slice(start + 1).find(({ parts }) => isUnsigned(parts));
}

function faultInTools(request: ModelRequest): string | undefined {
  const names = declarationsIn(request).map(({ name }) => String(name ?? ''));
  const invalid = names.find((name) => !/^[a-z_][\w.:-]{0,127}$/i.test(name));
  if (invalid !== undefined) return `tools: invalid function name "${invalid}"`;
  const twice = names.find((name, at) => names.indexOf(name) !== at);
  return twice && `tools: duplicate function declaration: ${twice}`;
}

export function faultIn(request: ModelRequest): string | undefined {
  const { contents = [] } = request;
  if (contents.length === 0) return 'contents is not specified';
  for (const [index, content] of contents.entries()) {
    const fault = faultInContent(content);
    if (fault) return `contents[${index}]: ${fault}`;
  }
  const turns = turnsOf(contents);
  for (const [at, turn] of turns.entries()) {
    const fault = faultInResults(turn, turns[at - 1]);
    if (fault) return `contents[${turn.index}]: ${fault}`;
  }
  const unsigned = isGemini3OrLater(request.model) ? unsignedTurn(turns) : undefined;
  return unsigned ? `contents[${unsigned.index}]: function call is missing a thought_signature` : faultInTools(request);
}
