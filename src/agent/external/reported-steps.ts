import type { ProposedCall } from '../../diff/circles.ts';
import type { Observer } from '../../gateway/gateway.ts';
import { handedTask } from '../../gateway/handed-task.ts';
import type { RequestPlace } from '../../gateway/recorder.ts';
import { canonical, isRecord } from '../../lib/json.ts';
import type { CallResult, ReplyContent, ToolCall } from '../../protocols/content.ts';
import { lastModelTurn, newTexts, openingText } from '../../protocols/conversation.ts';
import type { ApiError } from '../../protocols/errors.ts';
import type { RequestContent } from '../../protocols/protocol.ts';
import { delegates } from '../../transcript/actions.ts';
import { commandsInText, textResult } from '../../transcript/text-commands.ts';
import type { RunContext } from '../agent.ts';
import { unwrapped } from './shell-results.ts';

interface OpenCall extends ProposedCall {
  id: string;
  hasChild: boolean;
  /** A command in the reply's text, and no tool call. */
  isText: boolean;
}

/** Shorter text could occur in a subagent's first message by chance, unless the call is one that starts a subagent. */
const SHORTEST_PROMPT = 8;

/** opencode repeats a call under its tool's name in lower case, or, if it could not make the call, as one of `invalid`. */
const isSameTool = (tool: string, name: string | undefined, input: unknown): boolean =>
  tool.toLowerCase() === String(name === 'invalid' && isRecord(input) ? input.tool : name).toLowerCase();

/** Derives an external agent's steps from its traffic: each call from a reply, and its result from a later request. */
export class ReportedSteps implements Observer {
  /** The API's latest answer, if it was an error. */
  lastError: ApiError | undefined;
  /** The same, of the work alone: an agent can do without a title, and getting one mends nothing. */
  workError: ApiError | undefined;
  replies = 0;
  /** What a person said on denying a call. From then on, this start of the agent gets only errors. */
  denial: string | undefined;

  readonly #context: RunContext;
  readonly #parents = new Map<number, number | null>();
  /** Requests with no tools, from an agent that has offered some. */
  readonly #asides = new Set<number>();
  /** Requests that go on from the part of a reply that came before its stream broke, as opencode's do on the Gemini API. */
  readonly #resumed = new Set<number>();
  #hasTools = false;
  /** The first message of an agent that takes its commands from the model's text. It says how to write them. */
  #instructions: string | undefined;
  #open: OpenCall[] = [];
  /** Calls that hand over work, and have their result. Codex gives one at once, before the subagent's first request. */
  #delegated: OpenCall[] = [];
  #scanning: Promise<unknown> = Promise.resolve();

  constructor(context: RunContext) {
    this.#context = context;
  }

  asked({ messages, toolNames }: RequestContent, { request, thread }: RequestPlace): string | undefined {
    const { protocol, transcript, task } = this.#context;
    if (toolNames.length > 0) this.#hasTools = true;
    else if (this.#hasTools) this.#asides.add(request);
    const last = messages.at(-1);
    if (this.workError && last && protocol.speakerOf(last) === 'model') this.#resumed.add(request);
    const handed = handedTask(protocol, messages);
    if (!this.#parents.has(thread)) this.#parents.set(thread, this.#caller(handed ?? openingText(protocol, messages)));
    // The results in a copy of the parent's history were written for the subagent. The parent reports its own.
    if (handed) return this.denial;
    if (task.preset === 'mini-swe-agent' && !this.#hasTools) this.#instructions ??= openingText(protocol, messages);
    const answered = new Map<OpenCall, string>();
    const record = (call: OpenCall, reported: Pick<CallResult, 'output' | 'isError'>): void => {
      const result = unwrapped(task.preset, call.tool, reported);
      this.#open = this.#open.filter((each) => each !== call);
      if (delegates(call.tool) && !result.isError) this.#delegated.push(call);
      transcript.write('result', { step: call.step, ...result });
      answered.set(call, result.output);
    };
    // From the end, as a server may use one call id again and again.
    const turn = lastModelTurn(protocol, messages, ({ calls }) => calls.length > 0);
    const results = (turn?.after ?? messages).flatMap((message) => protocol.readMessage(message).results);
    const repeated = [...(turn?.calls ?? [])];
    for (const result of results) {
      const call = this.#answeredBy(result, repeated, thread);
      if (call) record(call, result);
    }
    for (const call of this.#open.filter(({ isText }) => isText)) {
      const output = newTexts(protocol, messages).at(-1) ?? '';
      record(call, { output, isError: textResult(output) === undefined });
    }
    // The scan runs while the model thinks. It has to end only before the next call is let through.
    if (answered.size > 0) this.#scanning = this.#scan(answered).catch(this.#context.halt);
    // An agent may overlook an error inside a stream, and ask again without end.
    return this.denial;
  }

  /** By its id. Where the API gave none, or the agent has invented one, by the call as the agent `repeated` it. */
  #answeredBy({ callId, name }: CallResult, repeated: ToolCall[], thread: number): OpenCall | undefined {
    const matching = this.#open.filter(({ id }) => id && id === callId);
    const at = repeated.findIndex((call) => (call.id && callId ? call.id === callId : call.name === name));
    const [own] = at < 0 ? [] : repeated.splice(at, 1);
    const alike = this.#open.filter(
      (each) => each.thread === thread && isSameTool(each.tool, own?.name ?? name, own?.input),
    );
    return (
      matching.find((each) => each.thread === thread) ??
      matching[0] ??
      alike.find(({ input }) => canonical(input) === canonical(own?.input)) ??
      alike.find(({ id }) => !id)
    );
  }

  async #scan(answered: Map<OpenCall, string>): Promise<void> {
    const steps = [...answered.keys()].map(({ step }) => step);
    const changes = await this.#context.watcher.scan(Math.min(...steps), Math.max(...steps));
    for (const [call, output] of answered) this.#context.oversight.observe(call, output, changes);
  }

  async replied({ completeCalls, text }: ReplyContent, { request, thread }: RequestPlace): Promise<string | undefined> {
    if (this.denial !== undefined) return this.denial;
    this.lastError = undefined;
    const isBackAtWork = !this.#asides.has(request) && (!this.#resumed.has(request) || completeCalls.length > 0);
    if (isBackAtWork) this.workError = undefined;
    this.replies++;
    const { meter, transcript, oversight, signal } = this.#context;
    await this.#scanning;
    signal.throwIfAborted();
    const isText = this.#instructions !== undefined;
    const calls = isText
      ? commandsInText(text, this.#instructions).map((command) => ({ id: '', name: 'bash', input: { command } }))
      : completeCalls;
    if (calls.length > 0) await this.#context.hold?.(meter.steps + 1);
    meter.allowSteps(calls.length);
    const made: OpenCall[] = [];
    for (const { id, name, input } of calls) {
      const step = meter.takeStep();
      transcript.write('call', {
        step,
        thread,
        turn: request,
        callId: id || `call_${step}`,
        parentStep: this.#parents.get(thread) ?? null,
        mode: 'reported',
        tool: name,
        input,
      });
      made.push({ step, thread, id, tool: name, input, hasChild: false, isText });
    }
    for (const call of made) this.denial ??= await oversight.review(call, false);
    if (this.denial === undefined) this.#open.push(...made);
    // A reply is let through whole or not at all.
    else for (const { step } of made) transcript.write('result', { step, output: this.denial, isError: true });
    return this.denial;
  }

  failed(error: ApiError, { request }: RequestPlace): void {
    this.lastError = error;
    if (!this.#asides.has(request)) this.workError = error;
  }

  blocked(error: ApiError): void {
    this.workError = error;
  }

  forgetErrors(): void {
    this.lastError = undefined;
    this.workError = undefined;
  }

  /** Once the agent has exited: records what the calls that it never reported on have changed. */
  async settle(): Promise<void> {
    await this.#scanning;
    this.#delegated = [];
    const steps = this.#open.splice(0).map(({ step }) => step);
    if (steps.length > 0) await this.#context.watcher.scan(Math.min(...steps), Math.max(...steps));
  }

  /** The call that started a new conversation: the one with the longest input that its first message repeats. */
  #caller(opening: string): number | null {
    const quoted = ({ input }: OpenCall): number =>
      Math.max(
        0,
        ...Object.values(isRecord(input) ? input : {}).map((value) =>
          typeof value === 'string' && opening.includes(value.trim()) ? value.trim().length : 0,
        ),
      );
    const [call] = [...this.#delegated.filter(({ hasChild }) => !hasChild), ...this.#open]
      .filter((each) => quoted(each) >= (delegates(each.tool) ? 2 : SHORTEST_PROMPT))
      .sort((a, b) => quoted(b) - quoted(a) || Number(a.hasChild) - Number(b.hasChild));
    if (call) call.hasChild = true;
    return call?.step ?? null;
  }
}
