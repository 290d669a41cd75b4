// Finds words in runs without opening them.

import { unlessBadInput } from '../../lib/errors.ts';
import { isRecord, tryParse } from '../../lib/json.ts';
import { inert, withoutColour } from '../../lib/text.ts';
import { newTexts } from '../../protocols/conversation.ts';
import { protocolOf } from '../../protocols/index.ts';
import type { Protocol } from '../../protocols/protocol.ts';
import { inputText } from '../../transcript/actions.ts';
import { type Envelope, type Event, eventSchema } from '../../transcript/events.ts';
import { readLines } from '../../transcript/lines.ts';
import { blobsBeside } from '../../transcript/reader.ts';
import { unspill } from '../../transcript/spill.ts';
import { excerptOf } from '../page.ts';

/** What a reader is shown of a line, but for the content of files and of the services' logs. */
export function textsOf(event: Event, protocol: Protocol): (string | undefined)[] {
  switch (event.type) {
    case 'run': {
      const { patch, scores = [], told = [] } = event.imported ?? {};
      return [event.task.goal, patch, ...scores.flatMap(({ value, details }) => [value, details]), ...told];
    }
    case 'request':
      return newTexts(protocol, event.append);
    case 'response': {
      const reply = event.reply && protocol.readReply(event.reply);
      return [reply?.text, reply?.thought, event.error?.message];
    }
    case 'message':
      return [event.text, event.thought];
    case 'call':
      return [event.tool, inputText(event)];
    case 'result':
    case 'setup':
    case 'verdict':
      return [event.output];
    case 'files':
    case 'elsewhere':
      return event.changes.map(({ path }) => path);
    case 'download':
      return [event.url];
    case 'refusal':
      return [event.target];
    case 'decision':
      return [event.message];
    case 'end':
      return [event.reason, event.noReward];
    default:
      return [];
  }
}

export function firstExcerpt(texts: (string | undefined)[], query: string): string | undefined {
  for (const text of texts) {
    const excerpt = text && excerptOf(withoutColour(text), query);
    if (excerpt) return inert(excerpt);
  }
  return undefined;
}

/** What JSON may have between two words of ASCII. */
const BETWEEN = String.raw`(?:[^a-z\d]|\\[bfnrt]|\\u[\da-f]{4})+`;

/**
 * Returns the test of whether a line may hold a query, and so is worth parsing: it has the query's words in their order. A
 * line with colour codes or with text in a blob may hold it unseen, and a call is shown otherwise than it is stored.
 */
function sieveFor(query: string): (line: string) => boolean {
  const words = query.match(/[a-z\d]+/g);
  const pattern = words ? new RegExp(words.join(BETWEEN), 'i') : new RegExp(query.match(/\p{L}+/u)?.[0] ?? '', 'iu');
  return (line) =>
    line.startsWith('{"type":"call"') || line.includes('\\u001b') || line.includes('"spilled"') || pattern.test(line);
}

/** In belljar's own transcript. `isWhole` is false if a line that may hold the query cannot be read. */
export async function searchTranscript(file: string, query: string): Promise<{ excerpt?: string; isWhole: boolean }> {
  const mayHold = sieveFor(query);
  let [protocol, isWhole]: [Protocol | undefined, boolean] = [undefined, true];
  for await (const lines of readLines(file))
    for (const { text: line, ended } of lines) {
      if (protocol && !mayHold(line)) continue;
      const value = tryParse(line);
      const schema = isRecord(value) && eventSchema(String(value.type), protocol ?? protocolOf({}));
      try {
        if (schema) unspill(value as Envelope, blobsBeside(file));
      } catch (error) {
        isWhole = unlessBadInput(error) ?? false;
      }
      const event = schema && (schema.safeParse(value).data as Event | undefined);
      if (!event && ended && schema !== undefined) isWhole = false;
      if (!event) continue;
      protocol ??= protocolOf(event.type === 'run' ? event.model : {});
      const excerpt = firstExcerpt(textsOf(event, protocol), query);
      if (excerpt) return { excerpt, isWhole };
    }
  return { isWhole };
}
