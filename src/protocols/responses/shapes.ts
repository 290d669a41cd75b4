// The parts of the Responses API that belljar reads. Everything else passes through untouched.

import { z } from 'zod';
import { isRecord } from '../../lib/json.ts';

export const Part = z.looseObject({ type: z.string().optional() });
export type Part = z.infer<typeof Part>;

const Tool = z.looseObject({ type: z.string().optional(), name: z.string().optional() });

/** A message, a call, a result or a piece of reasoning. */
export const Item = z
  .looseObject({
    type: z.string().nullish(),
    role: z.string().optional(),
    content: z.union([z.string(), z.array(Part)]).nullish(),
    // That of a configuration_update is an object, with the changes.
    tools: z.union([z.array(Tool), Tool]).nullish(),
  })
  .refine(({ type, role, content, id }) => (type ?? (role === undefined ? id : content)) != null, {
    error: 'an item needs a type, or a role and its content',
  });
export type Item = z.infer<typeof Item>;

const count = z.number().nonnegative().nullish();
export const TokenCounts = z.looseObject({
  input_tokens: count,
  output_tokens: count,
  input_tokens_details: z
    .looseObject({
      cached_tokens: count,
      cache_write_tokens: count,
      cache_write_tokens_details: z.looseObject({ ttl_12h_tokens: count }).nullish(),
    })
    .nullish(),
});
export type TokenCounts = z.infer<typeof TokenCounts>;

export const hasFailed = (status: unknown): boolean => status === 'failed' || status === 'cancelled';

export const Reply = z.looseObject({
  model: z.string().optional(),
  output: z.array(Item),
  // A response that failed comes with the status 200 too, and is no reply.
  status: z
    .string()
    .refine((status) => !hasFailed(status))
    .nullish(),
  incomplete_details: z.looseObject({ reason: z.string().nullish() }).nullish(),
  usage: TokenCounts.nullish(),
});
export type Reply = z.infer<typeof Reply>;

export const ModelRequest = z.looseObject({
  model: z.string(),
  input: z.union([z.string(), z.array(Item)], 'expected a text or a list of items').nullish(),
  instructions: z.string().nullish(),
  tools: z.array(Tool).nullish(),
  stream: z.boolean().nullish(),
});
export type ModelRequest = z.infer<typeof ModelRequest>;

/** Marks a request for a compaction, which only its address tells from others. A symbol, so that no body can claim it. */
export const COMPACTS = Symbol('compacts');

/** Its output is the history to go on with, and nothing in it is new. */
export const isCompaction = (reply: Reply): boolean => reply.object === 'response.compaction';

/** A message may leave out its type, and so may a reference to a stored item. */
export const typeOf = ({ type, role }: Item): string => type ?? (role === undefined ? 'item_reference' : 'message');

export const itemsOf = ({ input }: ModelRequest): Item[] =>
  typeof input === 'string' ? [{ role: 'user', content: input }] : (input ?? []);

export const partsOf = (value: unknown): Part[] => (Array.isArray(value) ? value.filter(isRecord) : []);

export type DeclaredTool = Part & { namespace?: string };

/** From a list of tools, with those inside its namespaces. */
export const toolsIn = (tools: unknown, namespace?: string): DeclaredTool[] =>
  partsOf(tools).flatMap((tool) =>
    tool.type === 'namespace' ? toolsIn(tool.tools, String(tool.name)) : [{ ...tool, namespace }],
  );

function declaredBy({ type, tools }: Item): unknown {
  if (type === 'configuration_update' && isRecord(tools))
    return partsOf([tools.add, tools.replace].flat()).map(({ definition }) => definition);
  return type === 'additional_tools' || type === 'tool_search_output' ? tools : [];
}

export const declaredTools = (request: ModelRequest): DeclaredTool[] =>
  [request.tools, ...itemsOf(request).map(declaredBy)].filter(Boolean).flatMap((tools) => toolsIn(tools));

/** A tool that the API defines has no name but its type. */
export const nameOf = ({ name, type }: Part): string => String(name ?? type);
