// What an external agent tells the model besides the results of tool calls. For an agent that takes its commands from
// the model's text, that is all there is to compare.

import { sha256 } from '../lib/hash.ts';
import { canonical } from '../lib/json.ts';
import { lastModelTurn, newTexts } from '../protocols/conversation.ts';
import type { Protocol } from '../protocols/protocol.ts';
import type { EventOf } from './events.ts';

export interface Turn {
  /** Of its request. */
  n: number;
  /** The same in every run for what answers the same reply. */
  key: string;
  /** What it answers: nothing, a reply with tool calls, or a reply of text alone. */
  follows: 'start' | 'calls' | 'text';
  /** The reply of text that it answers. */
  said: string;
  sent: string;
  afterStep: number;
  /** The time in which the agent made it. */
  since: number;
  until: number;
}

/** Returns the function that takes in a run's traffic, in order, and gives the turn that an event holds, if any. */
export function turnReader(
  protocol: Protocol,
  began: number,
): (event: EventOf<'request'> | EventOf<'response'>, afterStep: number) => Turn | undefined {
  const threadOf = new Map<number, number>();
  const threads = new Map<number, { answered: number; texts: number }>();
  const seen = new Map<string, number>();
  return (event, afterStep) => {
    const until = Date.parse(event.time);
    if ('thread' in event) threadOf.set(event.request, event.thread);
    const id = threadOf.get(event.request) ?? 0;
    const thread = threads.get(id) ?? { answered: began, texts: 0 };
    threads.set(id, thread);
    if (!('append' in event)) {
      thread.answered = until;
      return undefined;
    }
    const sent = newTexts(protocol, event.append).filter(Boolean).join('\n');
    if (!sent) return undefined;
    const reply = lastModelTurn(protocol, event.append);
    const calls = (reply?.calls ?? []).map(({ name, input }) => [name, input]);
    const follows = reply === undefined ? 'start' : calls.length > 0 ? 'calls' : 'text';
    const said = reply && follows === 'text' ? reply.text.trim() : '';
    // Conversations that run side by side open in any order. Their first words tell them apart.
    const about = { start: sent.match(/\b[a-z]+\b/gi)?.slice(0, 8), calls, text: [thread.texts, said] }[follows];
    if (follows === 'text') thread.texts++;
    const name = sha256(canonical([follows, about]));
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const key = `${name.slice(0, 16)} ${seen.get(name)}`;
    return { n: event.request, key, follows, said, sent, afterStep, since: thread.answered, until };
  };
}
