import { textOf } from '../../../protocols/content.ts';
import { type Block, blocksOf, type Message, withoutThinking } from '../../../protocols/messages/shapes.ts';

/** Past this many results with an image, all but the last few are cut down. Rarely, as each cut costs the prompt cache. */
const MOST_SCREENS = 12;
const SCREENS_KEPT = 2;
const OLD_CHARACTERS = 600;

/** Keeps old screens from filling the context and the request. The history changes, so its thinking has to go too. */
export function withoutOldScreens(messages: Message[]): Message[] {
  const screens = messages
    .flatMap(({ content }) => blocksOf(content))
    .filter(({ type, content }) => type === 'tool_result' && Array.isArray(content));
  if (screens.length <= MOST_SCREENS) return messages;
  const old = new Set(screens.slice(0, -SCREENS_KEPT));
  const cut = (block: Block): Block =>
    old.has(block)
      ? {
          ...block,
          content: `${textOf(block.content).slice(0, OLD_CHARACTERS).toWellFormed()}\n[The rest of this old screen was removed.]`,
        }
      : block;
  return withoutThinking(
    messages.map((message) =>
      typeof message.content === 'string' ? message : { ...message, content: message.content.map(cut) },
    ),
  );
}
