import { messages } from './messages/protocol.ts';
import type { Protocol } from './protocol.ts';

export const PROTOCOLS = { anthropic: messages } satisfies Record<string, Protocol>;

/** What a run speaks, and what a transcript of format 1 holds. */
export const DEFAULT_PROTOCOL: Protocol = PROTOCOLS.anthropic;
