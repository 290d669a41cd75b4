import type { Blobs } from '../transcript/blobs.ts';
import { type Block, blocksOf, type Message, textOf, withoutThinking } from '../transcript/messages.ts';
import { type ToolResult, told } from './tools.ts';

/** Past this many results with an image, all but the last few are cut down. Rarely, as each cut costs the prompt cache. */
const MOST_SCREENS = 12;
const SCREENS_KEPT = 2;
const OLD_CHARACTERS = 600;

/** A result as the model gets it. With a browser it is numbered, so that a verdict can cite it. */
export function shown(result: ToolResult, step: number | undefined, blobs: Blobs): string | Block[] {
  const text = (step ? `[step ${step}]\n` : '') + told(result);
  const images = (result.images ?? []).map(({ blob, mediaType }) => ({
    type: 'image',
    source: { type: 'base64', media_type: mediaType, data: blobs.read(blob).toString('base64') },
  }));
  return images.length > 0 ? [{ type: 'text', text }, ...images] : text;
}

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
