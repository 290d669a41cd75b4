// What a request or a reply says, in the same terms for every API.

import { sha256 } from '../lib/hash.ts';
import { canonical, isRecord } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';

export interface ToolCall {
  /** Empty where the API gave it none. */
  id: string;
  name: string;
  /** A text, for a tool that takes free text, and for arguments that are not JSON. */
  input: unknown;
}

export interface CallResult {
  /** As the agent sent it. */
  callId: unknown;
  /** The tool's, where results may have no id. */
  name?: string;
  output: string;
  isError: boolean;
}

export interface MessageContent {
  text: string;
  calls: ToolCall[];
  results: CallResult[];
  holdsOnlyResults: boolean;
}

/** How a request is served, where that can change its price. In the API's own words. */
export interface Service {
  /** Such as "default", "flex", "priority" or "fast". */
  serviceTier?: string;
  /** Where the request is kept, such as "global" or "us". */
  region?: string;
}

/** In tokens. */
export interface Usage extends Service {
  /** Less those that were read from the cache or written to it. */
  input: number;
  /** With those of its reasoning. */
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The part of `cacheWrite` that is kept for an hour, which costs more. */
  longCacheWrite: number;
  /** The cost, where the API states it. That wins over any price. */
  usd?: number;
}

/** From fields of a body, which may hold anything. */
export const serviceOf = (serviceTier: unknown, region?: unknown): Service => ({
  ...(typeof serviceTier === 'string' && serviceTier && { serviceTier }),
  ...(typeof region === 'string' && region && { region }),
});

/** OpenRouter adds `cost` to the usage of each API. With the user's own key at a vendor, that is only its fee. */
export function statedCost(usage: unknown): Pick<Usage, 'usd'> {
  if (!isRecord(usage)) return {};
  const { cost, is_byok, cost_details } = usage;
  const atVendor = is_byok === true ? isRecord(cost_details) && cost_details.upstream_inference_cost : 0;
  const isAmount = (value: unknown): value is number => Number.isFinite(value) && (value as number) >= 0;
  return isAmount(cost) && isAmount(atVendor) ? { usd: cost + atVendor } : {};
}

export interface ReplyContent {
  model?: string;
  text: string;
  thought: string;
  /** It has reasoning that is encrypted, or only counted. */
  hidesThought?: true;
  /** Every call that it holds, a broken one too. */
  calls: ToolCall[];
  /** Those that it really asks for: not one that was cut off, nor any in a reply that must be discarded. */
  completeCalls: ToolCall[];
  usage?: Usage;
}

/** For a reply's content. `sign` is whatever shows that the model reasoned. */
export const hiddenThought = (sign: unknown): Pick<ReplyContent, 'hidesThought'> =>
  sign ? { hidesThought: true } : {};

export function totalTokens(usage: Usage | undefined): { input: number; output: number } {
  if (!usage) return { input: 0, output: 0 };
  return { input: usage.input + usage.cacheRead + usage.cacheWrite, output: usage.output };
}

/**
 * What identifies a turn of the model's, whether it comes as a reply or as an agent repeats it in its history, the
 * surest first. Some agents tidy a call's input, and others invent its id.
 */
export function turnIdentities({ text, calls }: Pick<MessageContent, 'text' | 'calls'>): string[] {
  // A client may keep a streamed text in pieces, which are then joined by line breaks.
  if (calls.length === 0) return [text.replace(/\s/g, '')];
  const byInput = sha256(canonical(calls.map(({ name, input }) => [name, input])));
  return calls.every(({ id }) => id) ? [calls.map(({ name, id }) => `${name}:${id}`).join(), byInput] : [byInput];
}

/** Content that is a string, or a list of parts of which some have a `text`. Most APIs and logs write it so. */
export function textOf(content: unknown): string {
  if (typeof content === 'string') return content;
  if (!Array.isArray(content)) return '';
  return content.flatMap((part) => (typeof part?.text === 'string' ? [part.text] : [])).join('\n');
}

/** An image counts as a screenshot would, whatever its bytes. */
const charactersIn = (value: unknown): number =>
  JSON.stringify(value).replace(/("data":"|;base64,)[\w+/=]{5000,}"/g, ' '.repeat(5000)).length;

const charactersInMessage = remembered(charactersIn);

/** About four characters to a token. */
export const estimateTokens = (value: unknown): number => Math.ceil(charactersIn(value) / 4);

/** The same for a request, whose `field` holds messages that earlier requests had too. */
export function estimateRequestTokens(request: Record<string, unknown>, field: string): number {
  const messages = request[field];
  if (!Array.isArray(messages) || messages.length === 0) return estimateTokens(request);
  const withCommas = messages.reduce((sum: number, message) => sum + charactersInMessage(message) + 1, -1);
  return Math.ceil((charactersIn({ ...request, [field]: [] }) + withCommas) / 4);
}
