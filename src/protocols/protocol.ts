// One model API. The gateway passes its bodies through and stores them as they are. Only a protocol looks inside.

import type { z } from 'zod';
import type { JsonPath } from '../lib/json.ts';
import type { ApiName } from '../settings/apis.ts';
import type { MessageContent, ReplyContent, Service, ToolCall } from './content.ts';
import type { ApiError } from './errors.ts';

/** A request, a message or a reply, in its API's own shape. */
export type Native = Record<string, unknown>;

/** A variable of the host whose value goes to the API with every request, as the key does. */
export interface HeaderVariable {
  variable: string;
  /** In lower case. With none, the variable holds a `Name: value` on each line. */
  header?: string;
  /** The hosts that get it, if not all. */
  onlyFor?: RegExp;
}

/** Where the API is, and how a caller proves who it is. */
export interface Access {
  name: ApiName;
  /** As it stands in "The answer is not one of …". */
  title: string;
  publicUrl: string;
  /** The vendor's own hosts, which --offline refuses. */
  publicHosts: RegExp;
  /** The variables that the vendor's SDK reads. */
  urlVariable: string;
  apiKeyVariables: [usual: string, ...others: string[]];
  apiKeyHeader: string;
  /** An address as a user typed it, in the form that the vendor's SDK takes. */
  baseUrlOf(address: string): string;
  /** Where a request for this path of the gateway goes. */
  urlOf(baseUrl: string, path: string): string;
  /** The headers that carry the API key of these variables, if they hold one. */
  credentialsIn(variables: Record<string, string | undefined>): Record<string, string>;
  /** Of two for one header, the later wins. */
  hostHeaders?: HeaderVariable[];
  carriesApiKey(headers: Headers, apiKey: string): boolean;
  /** What the API demands of a caller that names none. */
  defaultHeaders: Record<string, string>;
  /** Whether this is the vendor's own model, rather than one of another server that speaks the API. */
  isOwnModel(model: string): boolean;
  defaultModel: string;
}

export type Endpoint = 'reply' | 'count' | 'models';

/** A use of the API that needs the user's leave, under the name by which --allow-api gives it. */
export interface FeatureUse {
  feature: string;
  at: JsonPath;
  /** What is wrong with it, if not that it could reach or store something outside the sandbox. */
  why?: string;
}

/** What may pass the gateway. All of these are lists of what is allowed. */
export interface Passage<Request> {
  endpointOf(method: string, path: string): Endpoint | undefined;
  endpointsInWords: string;
  /** For any other route. */
  refusalStatus: number;
  /** The request as belljar keeps it: its body, which is not checked yet, with what its address says. */
  requestOf(body: unknown, url: URL): unknown;
  /** The body that leaves for the API, with what the gateway forces unless it is among the `allowed` features. */
  bodyOf(request: Request, allowed: Set<string>, endpoint: Endpoint): Native;
  /** Where to ask for a reply to this, with the query. */
  replyPath(request: Request): string;
  forwardedHeaders: string[];
  returnedHeaders: string[];
  queryParameters: string[];
  /** With `trustsHistory`, the model's own earlier turns may hold anything that it sent. */
  featuresUsed(request: Request, trustsHistory: boolean): Iterable<FeatureUse>;
  /** Names that are allowed along with a feature, with spaces between them. */
  comesWith: Record<string, string>;
}

export type CacheMarkers = { at: JsonPath; value: unknown }[];

/** A request, in the parts that a transcript stores apart. Cache markers move between requests; the rest does not. */
export interface RequestParts<Message> {
  messages: Message[];
  system: unknown;
  tools: unknown;
  cache: CacheMarkers;
  params: Record<string, unknown>;
}

export interface RequestContent<Message = Native> {
  model: string;
  isStreamed: boolean;
  /** What it asks for. That sets the price, where the reply does not say how it was served. */
  service?: Service;
  messages: Message[];
  toolNames: (string | undefined)[];
}

/** How the bodies map to turns, calls and results. */
export interface Bodies<Request, Message, Reply> {
  schemas: { request: z.ZodType<Request>; message: z.ZodType<Message>; reply: z.ZodType<Reply> };
  /** The field of a request that holds the conversation. */
  messagesField: string;
  readRequest(request: Request): RequestContent<Message>;
  speakerOf(message: Message): 'user' | 'model' | 'other';
  /** Whether the model's messages in a row are one turn of it. */
  splitsTurns: boolean;
  readMessage(message: Message): MessageContent;
  readReply(reply: Reply): ReplyContent;
  /** Where an API has several kinds of reply: whether this one is of the kind that the request asks for. */
  answers?(reply: Reply, request: Request): boolean;
  /** Its `messages` are those of `readRequest`, and its `params` have the `model`. */
  takeApart(request: Request): RequestParts<Message>;
  putTogether(parts: Omit<RequestParts<Message>, 'cache'>): Request;
  /** A reply that broke off was still paid for, and its last count of output tokens never came. */
  withEstimatedOutput(reply: Reply): Reply;
}

/** One streamed reply, as it arrives. */
export interface ReplyStream<Reply> {
  builder: { reply: Reply | undefined; done: boolean };
  /**
   * Takes one server-sent event, and throws if that is no part of a reply. An event `mustWait` when an agent could
   * act on it: it is passed on only once the whole reply is recorded.
   */
  add(
    event: string | undefined,
    data: string,
  ): { error: ApiError } | { text: string; isPing: boolean; mustWait: boolean };
  /** The body has ended before the builder was done. Where a whole reply needs no last event, this makes it so. */
  end?(): void;
}

/** Errors and replies as they travel. */
export interface Wire<Request, Reply> {
  errorIn(body: unknown): ApiError | undefined;
  /** What an error's body says about trying again, as the headers `x-should-retry` and `retry-after-ms`. */
  retryHints?(body: unknown): Record<string, string>;
  errorResponse(status: number, error: ApiError, headers?: Record<string, string>): Response;
  replyResponse(reply: Reply, isStreamed: boolean): Response;
  /** Where agents mend a call that was cut off, and run it although it is no step: the reply as they may see it. */
  withoutCutOffCalls?(reply: Reply): Reply;
  /** For the request as the agent made it. */
  readStream(request: Request): ReplyStream<Reply>;
  /** The name of the event that ends a whole reply. */
  lastEvent: string;
  pingEvent: string;
  errorEvent(error: ApiError): string;
  /** The reply's content as a stream, with an error in place of its end. */
  brokenStream(reply: Reply, error: ApiError): Response;
}

/** What a scripted model does in one turn. */
export interface ScriptedTurn {
  /** Unique in its script. The reply's ids are made from it. */
  name: string;
  say?: string;
  think?: string;
  calls: Omit<ToolCall, 'id'>[];
  /** In the API's own words. */
  stop?: string;
  usage?: { input?: number; output?: number };
}

/** The API's part, where a script or a recording plays it. */
export interface StandIn<Request, Reply> {
  /** Why the real API would reject this. `lastStop` is the stop reason that the script gave the turn before. */
  faultIn(request: Request, headers: Record<string, string>, lastStop: string | undefined): string | undefined;
  scriptedReply(turn: ScriptedTurn, request: Request): Reply;
  /** Estimates a token count, and lists no models. */
  answerQuery(path: string, request: Request | undefined): Response;
}

export interface Protocol<Request = Native, Message = Native, Reply = Native>
  extends Access,
    Passage<Request>,
    Bodies<Request, Message, Reply>,
    Wire<Request, Reply>,
    StandIn<Request, Reply> {}
