// Questions about a list of messages, whichever API they are of.

import type { MessageContent } from './content.ts';
import type { Native, Protocol } from './protocol.ts';

export const modelTurnsIn = (protocol: Protocol, messages: Native[]): number =>
  messages.filter((message) => protocol.speakerOf(message) === 'model').length;

export function lastModelTurn(protocol: Protocol, messages: Native[]): MessageContent | undefined {
  const last = messages.findLast((message) => protocol.speakerOf(message) === 'model');
  return last && protocol.readMessage(last);
}

/** The text of the user's first message. */
export function openingText(protocol: Protocol, messages: Native[]): string {
  const first = messages.find((message) => protocol.speakerOf(message) === 'user');
  return first ? protocol.readMessage(first).text : '';
}

/** The text of each message after the model's last turn: what the agent has to tell it now. */
export function newTexts(protocol: Protocol, messages: Native[]): string[] {
  return messages
    .slice(messages.findLastIndex((message) => protocol.speakerOf(message) === 'model') + 1)
    .map((message) => protocol.readMessage(message).text);
}
