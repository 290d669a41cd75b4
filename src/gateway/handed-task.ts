import { isRecord } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';
import type { ToolCall } from '../protocols/content.ts';
import { lastModelTurn } from '../protocols/conversation.ts';
import type { Native, Protocol } from '../protocols/protocol.ts';
import { delegates } from '../transcript/actions.ts';

/** Whether a message holds the user's words, and no result of a call. */
const isFromUser = remembered((protocol: Protocol) =>
  remembered(
    (message: Native) => protocol.speakerOf(message) === 'user' && protocol.readMessage(message).results.length === 0,
  ),
);

/**
 * The task of a subagent that starts from a copy of its parent's history, as Codex's do, if the message at `at` gives one.
 * It follows the turn that handed the work over, and ends with that call's longest input.
 */
export function handedTask(protocol: Protocol, messages: Native[], at = messages.length - 1): string | undefined {
  const message = messages[at];
  if (!message || !isFromUser(protocol)(message)) return undefined;
  const { text } = protocol.readMessage(message);
  const isRepeated = ({ name, input }: ToolCall): boolean => {
    const inputs = Object.values(isRecord(input) ? input : {}).filter((value) => typeof value === 'string');
    const task = inputs.sort((a, b) => b.length - a.length)[0]?.trim();
    return delegates(name) && !!task && text.trimEnd().endsWith(task);
  };
  return lastModelTurn(protocol, messages.slice(0, at))?.calls.some(isRepeated) ? text : undefined;
}

/** A subagent's own conversation starts with its task, whatever it has inherited. */
export function withoutInherited(protocol: Protocol, messages: Native[]): Native[] {
  const start = messages.findLastIndex((_, at) => handedTask(protocol, messages, at));
  return start < 0 ? messages : messages.slice(start);
}
