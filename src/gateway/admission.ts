// Whether a request may leave the sandbox, and what of it does.

import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { MAX_REQUEST_BYTES } from '../../sandbox/helper/protocol.ts';
import { formatPath, isTooDeep, TOO_DEEP, tryParse } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';
import { PROTOCOLS } from '../protocols/index.ts';
import type { Native, Protocol } from '../protocols/protocol.ts';
import type { CheckedMessages } from './checked-messages.ts';
import type { Objection, Policy } from './policy.ts';
import { allowedFeatures, objectionTo } from './policy.ts';
import type { AllowedRequest } from './upstream.ts';

export interface Gate {
  protocol: Protocol;
  /** The placeholder API key of this run. */
  token: string;
  policy: Policy;
  signal: AbortSignal;
}

export type BlockedRequest = Objection & {
  status: number;
  /** The API that the caller spoke, if it is not the run's. */
  spoken?: Protocol;
};

export const headersNamed = (headers: Headers, names: string[]): Record<string, string> =>
  Object.fromEntries([...headers].filter(([name]) => names.includes(name)));

/** Compiled, since every request of an external agent holds the whole history. */
const requestSchema = remembered((protocol: Protocol): z.ZodType => z.compile(protocol.schemas.request));

const TOO_LARGE: BlockedRequest = { status: 413, field: 'body', reason: "it is over the API's limit of 32 MB" };

function faultIn(value: unknown, protocol: Protocol, policy: Policy): Objection | undefined {
  // Writing such a body out again would stall every run for seconds.
  if (!policy.trustsHistory && isTooDeep(value)) return { field: 'body', reason: `it ${TOO_DEEP}` };
  const [issue] = requestSchema(protocol).safeParse(value).error?.issues ?? [];
  if (!issue) return objectionTo(value as Native, protocol, policy);
  return { field: formatPath(issue.path) || 'body', reason: value === undefined ? 'it is not JSON' : issue.message };
}

/** The messages of a request whose body has none, and those that passed before. */
export interface MessagesApart {
  messages: Native[];
  checked: CheckedMessages;
}

async function readBody(
  request: Request,
  protocol: Protocol,
  policy: Policy,
  apart: MessagesApart | undefined,
): Promise<{ body: Native } | BlockedRequest> {
  // The API would decode these, and so read something other than what was checked.
  if (!['identity', null].includes(request.headers.get('content-encoding'))) {
    return { status: 400, field: 'content-encoding', reason: 'send the body uncompressed' };
  }
  const bytes = Buffer.from(await request.arrayBuffer());
  if (bytes.length > MAX_REQUEST_BYTES) return TOO_LARGE;
  const value = protocol.requestOf(tryParse(bytes.toString()), new URL(request.url)) as Native;
  const completed = apart?.checked.complete(value, apart.messages, (part) => !faultIn(part, protocol, policy));
  if (bytes.length + (completed?.bytes ?? 0) > MAX_REQUEST_BYTES) return TOO_LARGE;
  const body = completed?.whole ?? value;
  // An objection names its place in the whole request.
  const objection = completed?.hasPassed ? undefined : faultIn(body, protocol, policy);
  return objection ? { status: 400, ...objection } : { body };
}

function wrongRoute(protocol: Protocol, method: string, path: string): BlockedRequest {
  const field = `${method} ${path.slice(0, 200)}`;
  const spoken = PROTOCOLS.find((other) => other.endpointOf(method, path) === 'reply');
  if (!spoken)
    return {
      status: protocol.refusalStatus,
      field,
      reason: `only ${protocol.endpointsInWords} are allowed, and --allow-api opens no other route`,
    };
  const reason = `that is ${spoken.title}, and this run speaks ${protocol.title}. To change that, run with --api ${spoken.name}`;
  return { status: 400, field, reason, spoken };
}

export async function admit(
  request: Request,
  { protocol, token, policy, signal }: Gate,
  apart?: MessagesApart,
): Promise<AllowedRequest | BlockedRequest> {
  const url = new URL(request.url);
  const endpoint = protocol.endpointOf(request.method, url.pathname);
  if (!endpoint) return wrongRoute(protocol, request.method, url.pathname);
  if (!protocol.carriesApiKey(request.headers, token)) {
    return {
      status: 401,
      field: protocol.apiKeyHeader,
      reason: `use the placeholder key that the agent was given in ${protocol.apiKeyVariables[0]}`,
    };
  }
  const read = endpoint === 'models' ? { body: undefined } : await readBody(request, protocol, policy, apart);
  if ('status' in read) return read;
  const query = new URLSearchParams(
    [...url.searchParams].filter(([name]) => protocol.queryParameters.includes(name)),
  ).toString();
  const path = url.pathname + (query && `?${query}`);
  return {
    protocol,
    endpoint,
    path,
    headers: headersNamed(request.headers, protocol.forwardedHeaders),
    body: read.body,
    outgoing: read.body && protocol.bodyOf(read.body, allowedFeatures(protocol, policy), endpoint),
    signal: AbortSignal.any([signal, request.signal]),
  };
}

/** Another token in the same form, which comparisons know to be chance. */
export const renewedToken = (token: string): string => token.replace(/[^-]*$/, randomBytes(16).toString('hex'));
