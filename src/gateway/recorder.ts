import type { Body } from '../transcript/events.ts';
import { withoutMarkers } from '../transcript/history.ts';
import { type Message, type ModelRequest, type Reply, turnKey } from '../transcript/messages.ts';
import type { TranscriptWriter } from '../transcript/writer.ts';

/** One request, and the conversation that it belongs to. */
export interface Turn {
  request: number;
  thread: number;
}

interface Thread {
  id: number;
  /** Its latest request, that request's messages as JSON, and the reply. */
  request: number;
  messages: string[];
  replyKey?: string;
  failed: boolean;
}

type Parts = Pick<Body<'request'>, 'system' | 'tools' | 'cache' | 'params'> & { messages: Message[]; texts: string[] };

function commonPrefix(a: string[], b: string[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Writes requests and responses. A request is stored as its difference from the one that it continues. */
export class Recorder {
  readonly #transcript: TranscriptWriter;
  readonly #threads: Thread[] = [];
  #requests = 0;
  #queries = 0;

  constructor(transcript: TranscriptWriter) {
    this.#transcript = transcript;
  }

  request(body: ModelRequest, headers: Record<string, string>): Turn {
    const { messages, texts, ...setup } = this.#takeApart(body);
    const lastTurn = messages.findLast(({ role }) => role === 'assistant');
    const earlier = this.#threadOf(texts, lastTurn && turnKey(lastTurn.content));
    const keep = earlier ? commonPrefix(texts, earlier.messages) : 0;
    const turn = { request: ++this.#requests, thread: earlier?.id ?? this.#threads.length };
    this.#transcript.write('request', {
      ...turn,
      parent: earlier?.request ?? null,
      keep,
      append: messages.slice(keep),
      ...setup,
      headers,
    });
    this.#threads[turn.thread] = { id: turn.thread, request: turn.request, messages: texts, failed: false };
    return turn;
  }

  response({ request, thread: id }: Turn, response: Omit<Body<'response'>, 'request'> & { reply?: Reply }): void {
    this.#transcript.write('response', { request, ...response });
    const thread = this.#threads[id];
    if (thread?.request !== request) return;
    thread.failed = response.error !== undefined;
    thread.replyKey = response.reply && turnKey(response.reply.content);
  }

  /** A request that asks for no reply. It belongs to no conversation, but may repeat one. Returns its number. */
  query(about: Pick<Body<'query'>, 'path' | 'headers' | 'afterStep'>, body: ModelRequest | undefined): number {
    const query = ++this.#queries;
    this.#transcript.write('query', {
      query,
      method: body ? 'POST' : 'GET',
      ...about,
      ...(body && this.#beside(body)),
    });
    return query;
  }

  answer(answer: Body<'answer'>): void {
    this.#transcript.write('answer', answer);
  }

  #beside(body: ModelRequest): Partial<Body<'query'>> {
    const { messages, texts, ...setup } = this.#takeApart(body);
    let [parent, keep]: [number | null, number] = [null, 0];
    for (const thread of this.#threads) {
      const shared = commonPrefix(texts, thread.messages);
      if (shared > keep) [parent, keep] = [thread.request, shared];
    }
    return { parent, keep, append: messages.slice(keep), ...setup };
  }

  #takeApart(body: ModelRequest): Parts {
    const { messages: marked, system, tools, ...params } = body;
    const cache: Body<'request'>['cache'] = [];
    const stored = (value: unknown, key: string): string | undefined =>
      value === undefined ? undefined : this.#transcript.blobs.put(JSON.stringify(withoutMarkers(value, [key], cache)));
    const digests = { system: stored(system, 'system'), tools: stored(tools, 'tools') };
    const messages = withoutMarkers(marked, ['messages'], cache);
    const texts = messages.map((message) => JSON.stringify(message));
    return { messages, texts, ...digests, cache, params };
  }

  #threadOf(texts: string[], lastTurn: string | undefined): Thread | undefined {
    const shared = this.#threads.map((thread) => ({ thread, length: commonPrefix(texts, thread.messages) }));
    // With no turn of the model in it, a request opens a conversation, unless it repeats one that got no usable reply.
    if (lastTurn === undefined) {
      return shared.find(
        ({ thread, length }) => length === thread.messages.length && (thread.failed || length < texts.length),
      )?.thread;
    }
    const longestFirst = shared.sort((a, b) => b.length - a.length);
    return (
      longestFirst.find(({ thread }) => thread.replyKey === lastTurn) ?? longestFirst.find(({ length }) => length > 0)
    )?.thread;
  }
}
