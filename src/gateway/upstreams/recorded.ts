import { likeness } from '../../diff/align.ts';
import type { Normalise } from '../../diff/noise.ts';
import { type Message, type ModelRequest, newMessages, textOf, turnKey } from '../../transcript/messages.ts';
import type { Exchange, Recording } from '../../transcript/recording.ts';
import type { Upstream } from '../gateway.ts';
import { errorResponse, replyResponse } from '../wire.ts';
import { offlineUpstream } from './offline.ts';

export const DIVERGED = 'The replay has diverged: the recording holds no answer to this request.';

/** Finds a request by its last assistant message or, when it opens a conversation, by its tools and first message. */
function keyOf(messages: Message[], tools: ModelRequest['tools'], normalise: Normalise): string {
  const turns = messages.filter(({ role }) => role === 'assistant');
  const last = turns.at(-1);
  if (last) return `turn ${turns.length} ${turnKey(last.content)}`;
  const names = (tools ?? []).map(({ name }) => name).sort();
  return `opening ${names} ${normalise(textOf(messages.find(({ role }) => role === 'user')?.content))}`;
}

/** Tells apart requests with one key, such as the next turn and a side request for a summary. */
function hintOf(messages: Message[], normalise: Normalise): string {
  return normalise(
    newMessages(messages)
      .map(({ content }) => textOf(content))
      .join('\n'),
  );
}

/** Below this share of words in common, two first messages open different conversations. */
const ALIKE = 0.5;

/** The key of the recorded opening, with the same tools, that is most like this one. Chance may be all that differs. */
function nearestOpening(key: string, keys: string[]): string | undefined {
  const [tools = ''] = key.match(/^opening \S* /) ?? [];
  const words = (text: string): Set<string> => new Set(text.slice(tools.length).match(/\w+/g));
  return keys
    .filter((each) => tools && each.startsWith(tools))
    .map((each) => ({ each, score: likeness(words(key), words(each)) }))
    .filter(({ score }) => score >= ALIKE)
    .sort((a, b) => b.score - a.score)[0]?.each;
}

/** Serves recorded replies, in whatever order they are asked for. Errors that a retry got past are not repeated. */
export function recordedUpstream(recording: Recording, normalise: Normalise): Upstream {
  const index = new Map<string, { exchange: Exchange; hint: string; served: boolean }[]>();
  for (const exchange of recording.exchanges) {
    const messages = recording.history.messages(exchange.request);
    const opens = !messages.some(({ role }) => role === 'assistant');
    const key = keyOf(messages, opens ? recording.history.setup(exchange.request).tools : [], normalise);
    index.set(key, [...(index.get(key) ?? []), { exchange, hint: hintOf(messages, normalise), served: false }]);
  }

  return offlineUpstream(({ messages, tools, stream }) => {
    const key = keyOf(messages, tools, normalise);
    const all = index.get(key) ?? index.get(nearestOpening(key, [...index.keys()]) ?? key) ?? [];
    const hint = all.length > 1 ? hintOf(messages, normalise) : undefined;
    const alike = all.filter((entry) => entry.hint === hint);
    const candidates = alike.length > 0 ? alike : all;
    const answered = candidates.filter(({ exchange }) => !exchange.error);
    const found = answered.find(({ served }) => !served) ?? answered.at(-1) ?? candidates.at(-1);
    if (!found) return errorResponse(400, DIVERGED, { 'x-should-retry': 'false' });
    found.served = true;
    const { reply, error, status } = found.exchange;
    if (reply && !error) return replyResponse(reply, stream);
    return Response.json(
      { type: 'error', error },
      { status: status >= 400 && status < 600 ? status : 500, headers: { 'x-should-retry': 'false' } },
    );
  });
}
