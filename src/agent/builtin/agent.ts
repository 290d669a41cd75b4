import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import type { RequestPlace } from '../../gateway/recorder.ts';
import type { ToolCall } from '../../protocols/content.ts';
import { ApiFailure } from '../../protocols/errors.ts';
import type { Native } from '../../protocols/protocol.ts';
import { Halt } from '../../transcript/ending.ts';
import { type Agent, type RunContext, SANDBOX_VARIABLES } from '../agent.ts';
import { Shell } from '../shell/shell.ts';
import { modelClient } from './client/ask.ts';
import type { ModelTurn } from './client/conversation.ts';
import { Conversation } from './client/conversation.ts';
import type { ShownResult, Stop } from './client/dialect.ts';
import { CUT_OFF } from './prompt.ts';
import { serviceTools } from './service-tools.ts';
import { failure, resultText, type Tool, type ToolContext, type ToolResult } from './tools.ts';

/** Replies in a row that may bring neither a call nor an end. */
const MAX_IDLE_REPLIES = 8;

/** Leads the agent along a recording. Any method may throw a Halt, where the recording ends or no longer fits. */
export interface ReplayHooks {
  /** What to send in place of the agent's own request. */
  request?: (own: Native) => Promise<Native>;
  beforeStep?(step: number, phase: 'call' | 'run'): void;
  /** A benchmark's agent starts on this stage. */
  atStage?(index: number): void;
  /** After how long the recorded command was ended, if it was. */
  timedOutAfter?(step: number): number | undefined;
  finished?(): Promise<void>;
}

/** What one conversation is for. A prerequisite test is a conversation of its own, under the step that started it. */
export interface Assignment {
  goal: string;
  system: string;
  tools: Tool[];
  parentStep: number | null;
  /** Whether a tool has ended the conversation. */
  isOver?(): boolean;
}

export class BuiltInAgent implements Agent {
  readonly #context: RunContext;
  readonly #assignment: Assignment;
  readonly #hooks: ReplayHooks | undefined;
  readonly #conversation: Conversation;
  readonly #toolContext: ToolContext;

  constructor(context: RunContext, assignment: Assignment, hooks?: ReplayHooks) {
    this.#assignment = { ...assignment, tools: [...assignment.tools, ...serviceTools(context)] };
    const { task, sandbox, signal, shell } = context;
    this.#context = context;
    this.#hooks = hooks;
    this.#toolContext = {
      shell,
      files: new Shell(sandbox.agent, SANDBOX_VARIABLES, signal),
      folder: context.environment.workdir ?? WORKSPACE,
      commandSeconds: task.limits.commandSeconds,
      keepsLineEnds: task.ordinary === true,
      blobs: context.transcript.blobs,
      ask: (question) => context.oversight.ask(context.meter.steps, question),
    };
    const ask = modelClient(
      context.protocol,
      context.openGateway({}),
      context.token,
      signal,
      () => context.meter.msLeft,
    );
    const choice = { protocol: context.protocol, model: context.model, replyTokens: task.limits.replyTokens };
    this.#conversation = new Conversation(ask, choice, assignment.system, this.#assignment.tools);
  }

  async attempt(feedback?: string): Promise<void> {
    this.#conversation.tell(feedback ?? this.#assignment.goal);
    let idle: Stop[] = [];
    // A recording's own end stands in for this limit.
    while (idle.length < MAX_IDLE_REPLIES || !this.#context.meter.isLive) {
      const turn = await this.#conversation.next(this.#hooks?.request);
      const next = await this.#follow(turn);
      if (next === 'done') return;
      idle = next === 'acted' ? [] : [...idle, turn.stop];
    }
    if (idle.includes('timed out'))
      throw new ApiFailure('The model API failed: it ran out of time before the reply was whole. Run again later.');
    const advice = idle.every((stop) => stop === 'cut off')
      ? 'Each was cut off at the output limit. Raise limits.replyTokens, or try another model.'
      : 'Try another model.';
    throw new Halt(
      'limit',
      `The model gave ${MAX_IDLE_REPLIES} replies in a row with neither a complete call nor an end. ${advice}`,
    );
  }

  async #follow({ stop, why, calls, place, keep }: ModelTurn): Promise<'acted' | 'again' | 'done'> {
    if (stop === 'declined') throw new Halt('blocked', `The model refused to go on${why ? `: ${why}` : '.'}`);
    if (stop === 'context full') throw new Halt('limit', "The model's context is full.");
    if (stop === 'discarded' || stop === 'timed out') return 'again';

    keep();
    const results: ShownResult[] = [];
    for (const call of calls) {
      if (this.#assignment.isOver?.()) break;
      const step = this.#context.meter.steps + 1;
      results.push(this.#shown(call, step, await this.#step(call, place)));
    }
    this.#conversation.answer(results, stop === 'cut off' ? CUT_OFF : undefined);
    if (this.#assignment.isOver?.()) return 'done';
    if (results.length > 0) return 'acted';
    return stop === 'done' ? 'done' : 'again';
  }

  /** A result as the model gets it. With a browser it is numbered, so that a verdict can cite it. */
  #shown({ id, name }: ToolCall, step: number, result: ToolResult): ShownResult {
    const { task, transcript } = this.#context;
    return {
      callId: id,
      tool: name,
      text: (task.browser ? `[step ${step}]\n` : '') + resultText(result),
      images: result.images?.map(({ blob, mediaType }) => ({ mediaType, bytes: transcript.blobs.read(blob) })),
      isError: result.isError,
    };
  }

  async #step({ id, name, input }: ToolCall, { request, thread }: RequestPlace): Promise<ToolResult> {
    const { meter, transcript, watcher, oversight, signal, secondsFor } = this.#context;
    signal.throwIfAborted();
    this.#hooks?.beforeStep?.(meter.steps + 1, 'call');
    const step = meter.takeStep();
    transcript.write('call', {
      step,
      thread,
      turn: request,
      callId: id || `call_${step}`,
      parentStep: this.#assignment.parentStep,
      mode: 'executed',
      tool: name,
      input,
    });
    this.#hooks?.beforeStep?.(step, 'run');

    const tool = this.#assignment.tools.find((each) => each.name === name);
    const call = { step, thread, tool: name, input };
    const denial = tool
      ? await oversight.review(call, tool.readOnly)
      : `There is no tool "${name}". Use one of: ${this.#assignment.tools.map((each) => each.name).join(', ')}.`;
    const began = performance.now();
    const toolContext = { ...this.#toolContext, ...(secondsFor && { commandSeconds: secondsFor(step) }) };
    const result = tool && denial === undefined ? await tool.run(input, toolContext) : failure(denial ?? '');
    transcript.write('result', { step, ...result, ms: Math.round(performance.now() - began) });
    oversight.observe(call, resultText(result), tool?.readOnly ? [] : await watcher.scan(step, step));
    return result;
  }
}
