import { remembered } from '../lib/remembered.ts';
import { turnIdentities } from '../protocols/content.ts';
import { lastModelTurn } from '../protocols/conversation.ts';
import type { Native, Protocol } from '../protocols/protocol.ts';
import type { Body } from '../transcript/events.ts';
import type { TranscriptWriter } from '../transcript/writer.ts';
import { handedTask } from './handed-task.ts';

/** One request, and the conversation that it belongs to. */
export interface RequestPlace {
  request: number;
  thread: number;
}

interface Thread {
  id: number;
  /** Its latest request, that request's messages as JSON, and the reply. */
  request: number;
  messages: string[];
  replyIdentities?: string[];
  failed: boolean;
}

type Parts = Pick<Body<'request'>, 'system' | 'tools' | 'cache' | 'params'> & { messages: Native[]; texts: string[] };

const jsonOf = remembered((message: Native) => JSON.stringify(message));

function commonPrefix(a: string[], b: string[]): number {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

/** Writes requests and responses. A request is stored as its difference from the one that it continues. */
export class Recorder {
  readonly #transcript: TranscriptWriter;
  readonly #protocol: Protocol;
  readonly #threads: Thread[] = [];
  #requests = 0;
  #queries = 0;

  constructor(transcript: TranscriptWriter, protocol: Protocol) {
    this.#protocol = protocol;
    this.#transcript = transcript;
  }

  request(body: Native, headers: Record<string, string>): RequestPlace {
    const { messages, texts, ...setup } = this.#takeApart(body);
    const lastTurn = lastModelTurn(this.#protocol, messages);
    // A subagent that starts from its parent's history opens a conversation all the same, unless it is trying again.
    const earlier = handedTask(this.#protocol, messages)
      ? this.#threads.find((thread) => thread.failed && commonPrefix(texts, thread.messages) === texts.length)
      : this.#threadOf(texts, lastTurn && turnIdentities(lastTurn));
    const keep = earlier ? commonPrefix(texts, earlier.messages) : 0;
    const place = { request: ++this.#requests, thread: earlier?.id ?? this.#threads.length };
    this.#transcript.write('request', {
      ...place,
      parent: earlier?.request ?? null,
      keep,
      append: messages.slice(keep),
      ...setup,
      headers,
    });
    this.#threads[place.thread] = { id: place.thread, request: place.request, messages: texts, failed: false };
    return place;
  }

  response({ request, thread: id }: RequestPlace, response: Omit<Body<'response'>, 'request'>): void {
    this.#transcript.write('response', { request, ...response });
    const thread = this.#threads[id];
    if (thread?.request !== request) return;
    thread.failed = response.error !== undefined;
    thread.replyIdentities = response.reply && turnIdentities(this.#protocol.readReply(response.reply));
  }

  /** A request that asks for no reply. It belongs to no conversation, but may repeat one. Returns its number. */
  query(about: Pick<Body<'query'>, 'path' | 'headers' | 'afterStep'>, body: Native | undefined): number {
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

  #beside(body: Native): Partial<Body<'query'>> {
    const { messages, texts, ...setup } = this.#takeApart(body);
    let [parent, keep]: [number | null, number] = [null, 0];
    for (const thread of this.#threads) {
      const shared = commonPrefix(texts, thread.messages);
      if (shared > keep) [parent, keep] = [thread.request, shared];
    }
    return { parent, keep, append: messages.slice(keep), ...setup };
  }

  #takeApart(body: Native): Parts {
    const { messages, system, tools, cache, params } = this.#protocol.takeApart(body);
    const stored = (value: unknown): string | undefined =>
      value === undefined ? undefined : this.#transcript.blobs.put(JSON.stringify(value));
    const texts = messages.map(jsonOf);
    return { messages, texts, system: stored(system), tools: stored(tools), cache, params };
  }

  #threadOf(texts: string[], lastTurn: string[] | undefined): Thread | undefined {
    const shared = this.#threads.map((thread) => ({ thread, length: commonPrefix(texts, thread.messages) }));
    // With no turn of the model in it, a request opens a conversation, unless it repeats one that got no usable reply.
    if (lastTurn === undefined) {
      return shared.find(
        ({ thread, length }) => length === thread.messages.length && (thread.failed || length < texts.length),
      )?.thread;
    }
    const longestFirst = shared.sort((a, b) => b.length - a.length);
    const [replied] = lastTurn.flatMap((identity) =>
      longestFirst.filter(({ thread }) => thread.replyIdentities?.includes(identity)),
    );
    return (replied ?? longestFirst.find(({ length }) => length > 0))?.thread;
  }
}
