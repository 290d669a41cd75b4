import type { Observer } from '../gateway/gateway.ts';
import type { Turn } from '../gateway/recorder.ts';
import type { ApiError } from '../gateway/wire.ts';
import { isRecord } from '../json.ts';
import { type Block, blocksOf, completeCalls, type ModelRequest, type Reply, textOf } from '../transcript/messages.ts';
import type { Stage } from './agent.ts';
import type { Action } from './oversight.ts';

interface OpenCall extends Action {
  id: string;
  hasChild: boolean;
}

/** Shorter text could occur in a subagent's first message by chance. */
const SHORTEST_PROMPT = 8;

function resultText({ content }: Block): string {
  if (!Array.isArray(content)) return textOf(content);
  return content.map((block) => (block?.type === 'text' ? block.text : `[${block?.type}]`)).join('\n');
}

/** Derives an external agent's steps from its traffic: each call from a reply, and its result from a later request. */
export class ReportedSteps implements Observer {
  /** The API's latest answer, if it was an error. */
  lastError: ApiError | undefined;
  /** The same, of the work alone: an agent can do without a title, and getting one mends nothing. */
  workError: ApiError | undefined;
  replies = 0;
  /** What a person said on refusing a call. From then on, this start of the agent gets only errors. */
  refusal: string | undefined;

  readonly #stage: Stage;
  readonly #parents = new Map<number, number | null>();
  /** Requests with no tools, from an agent that has offered some. */
  readonly #asides = new Set<number>();
  #hasTools = false;
  #open: OpenCall[] = [];
  #scanning: Promise<unknown> = Promise.resolve();

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  asked({ messages, tools }: ModelRequest, { request, thread }: Turn): void {
    if (tools?.length) this.#hasTools = true;
    else if (this.#hasTools) this.#asides.add(request);
    if (!this.#parents.has(thread))
      this.#parents.set(thread, this.#caller(textOf(messages.find(({ role }) => role === 'user')?.content)));
    const answered = new Map<OpenCall, string>();
    // From the end, as a server may use one call id again and again.
    const recent = messages.slice(
      Math.max(
        0,
        messages.findLastIndex(
          ({ role, content }) => role === 'assistant' && blocksOf(content).some(({ type }) => type === 'tool_use'),
        ),
      ),
    );
    for (const block of recent.flatMap(({ content }) => blocksOf(content))) {
      const matching = block.type === 'tool_result' ? this.#open.filter(({ id }) => id === block.tool_use_id) : [];
      const call = matching.find((each) => each.thread === thread) ?? matching[0];
      if (!call) continue;
      this.#open = this.#open.filter((each) => each !== call);
      this.#stage.transcript.write('result', {
        step: call.step,
        output: resultText(block),
        isError: block.is_error === true || block.status === 'failed',
      });
      answered.set(call, resultText(block));
    }
    // The scan runs while the model thinks. It has to end only before the next call is let through.
    if (answered.size > 0) this.#scanning = this.#scan(answered).catch(this.#stage.halt);
  }

  async #scan(answered: Map<OpenCall, string>): Promise<void> {
    const steps = [...answered.keys()].map(({ step }) => step);
    const changes = await this.#stage.watcher.scan(Math.min(...steps), Math.max(...steps));
    for (const [call, output] of answered) this.#stage.oversight.observe(call, output, changes);
  }

  async replied(reply: Reply, { request, thread }: Turn): Promise<string | undefined> {
    if (this.refusal !== undefined) return this.refusal;
    this.lastError = undefined;
    if (!this.#asides.has(request)) this.workError = undefined;
    this.replies++;
    const { meter, transcript, oversight, signal } = this.#stage;
    const calls = completeCalls(reply);
    await this.#scanning;
    signal.throwIfAborted();
    meter.allowSteps(calls.length);
    const made: OpenCall[] = [];
    for (const { id, name, input } of calls) {
      const step = meter.takeStep();
      transcript.write('call', {
        step,
        thread,
        turn: request,
        callId: id,
        parentStep: this.#parents.get(thread) ?? null,
        mode: 'reported',
        tool: name,
        input,
      });
      made.push({ step, thread, id, tool: name, input, hasChild: false });
    }
    for (const call of made) this.refusal ??= await oversight.review(call, false);
    if (this.refusal === undefined) this.#open.push(...made);
    // A reply is let through whole or not at all.
    else for (const { step } of made) transcript.write('result', { step, output: this.refusal, isError: true });
    return this.refusal;
  }

  failed(error: ApiError, { request }: Turn): void {
    this.lastError = error;
    if (!this.#asides.has(request)) this.workError = error;
  }

  refused(error: ApiError): void {
    this.workError = error;
  }

  forgetErrors(): void {
    this.lastError = undefined;
    this.workError = undefined;
  }

  /** Once the agent has exited: records what the calls that it never reported on have changed. */
  async settle(): Promise<void> {
    await this.#scanning;
    const steps = this.#open.splice(0).map(({ step }) => step);
    if (steps.length > 0) await this.#stage.watcher.scan(Math.min(...steps), Math.max(...steps));
  }

  /** The open call that started a new conversation: the one with the longest input that its first message repeats. */
  #caller(opening: string): number | null {
    const quoted = ({ input }: OpenCall): number =>
      Math.max(
        0,
        ...Object.values(isRecord(input) ? input : {}).map((value) =>
          typeof value === 'string' && opening.includes(value.trim()) ? value.trim().length : 0,
        ),
      );
    const [call] = this.#open
      .filter((each) => quoted(each) >= SHORTEST_PROMPT)
      .sort((a, b) => quoted(b) - quoted(a) || Number(a.hasChild) - Number(b.hasChild));
    if (call) call.hasChild = true;
    return call?.step ?? null;
  }
}
