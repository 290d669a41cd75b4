import { ApiFailure, Halt } from '../errors.ts';
import type { Turn } from '../gateway/recorder.ts';
import { isRecord } from '../json.ts';
import {
  type Block,
  completeCalls,
  isClaude,
  isCutOff,
  type Message,
  type ModelRequest,
  type Reply,
  type ToolCall,
} from '../transcript/messages.ts';
import { type Agent, SANDBOX_VARIABLES, type Stage } from './agent.ts';
import { type Ask, modelClient } from './model.ts';
import { CUT_OFF } from './prompt.ts';
import { shown, withoutOldScreens } from './screens.ts';
import { Shell } from './shell.ts';
import { failure, type Tool, type ToolResult, told, type Workbench } from './tools.ts';

const REPLY_TOKENS = { claude: 32_000, other: 4096 };
/** Replies in a row that may bring neither a call nor an end. */
const MAX_IDLE_REPLIES = 8;

/** Leads the agent along a recording. Any method may throw a Halt, where the recording ends or no longer fits. */
export interface Guide {
  /** What to send in place of the agent's own request. */
  request(own: ModelRequest): Promise<ModelRequest>;
  beforeStep?(step: number, phase: 'call' | 'run'): void;
  finished?(): Promise<void>;
}

/** What to ask for beside the conversation. Local servers know no caching or thinking, and have little room. */
export function modelSettings(
  model: string,
  replyTokens?: number,
): Pick<ModelRequest, 'model'> & Record<string, unknown> {
  if (!isClaude(model)) return { model, max_tokens: replyTokens ?? REPLY_TOKENS.other };
  const thinks = model.startsWith('claude-') && !/-(3|4-[015]|4-\d{8})(-|$)/.test(model);
  return {
    model,
    max_tokens: replyTokens ?? REPLY_TOKENS.claude,
    cache_control: { type: 'ephemeral' },
    ...(thinks && { thinking: { type: 'adaptive', display: 'summarized' } }),
  };
}

/** The reply as it goes back into the history: unchanged, less a block that was cut off and text that the API would reject. */
function keptBlocks(reply: Reply): Block[] {
  const isPartial = isCutOff(reply) && reply.content.at(-1)?.type !== 'text';
  return (isPartial ? reply.content.slice(0, -1) : reply.content).filter(
    ({ type, text }) => type !== 'text' || String(text).trim(),
  );
}

/** What one conversation is for. A prerequisite test is a conversation of its own, under the step that started it. */
export interface Role {
  goal: string;
  system: string;
  tools: Tool[];
  parentStep: number | null;
  /** Whether a tool has ended the conversation. */
  isOver?(): boolean;
}

export class BuiltInAgent implements Agent {
  readonly #stage: Stage;
  readonly #role: Role;
  readonly #guide: Guide | undefined;
  readonly #ask: Ask;
  readonly #bench: Workbench;
  /** Its messages only ever grow: thinking blocks and the prompt cache are both bound to all that came before. */
  #request: ModelRequest;

  constructor(stage: Stage, role: Role, guide?: Guide) {
    this.#role = role;
    const { brief, sandbox, signal, shell } = stage;
    this.#stage = stage;
    this.#guide = guide;
    this.#ask = modelClient(stage.openGateway({}), stage.token, signal, () => stage.meter.msLeft);
    this.#bench = {
      shell,
      files: new Shell(sandbox.agent, SANDBOX_VARIABLES, signal),
      commandSeconds: brief.limits.commandSeconds,
      blobs: stage.transcript.blobs,
      ask: (question) => stage.oversight.ask(stage.meter.steps, question),
    };
    this.#request = {
      ...modelSettings(stage.model, brief.limits.replyTokens),
      system: role.system,
      tools: role.tools.map(({ name, description, input_schema }) => ({ name, description, input_schema })),
      messages: [],
    };
  }

  async attempt(feedback?: string): Promise<void> {
    this.#append('user', feedback ?? this.#role.goal);
    let idle: Reply['stop_reason'][] = [];
    // A recording's own end stands in for this limit.
    while (idle.length < MAX_IDLE_REPLIES || !this.#stage.meter.isLive) {
      this.#request.messages = withoutOldScreens(this.#request.messages);
      this.#request = (await this.#guide?.request(this.#request)) ?? this.#request;
      const { reply, turn } = await this.#ask(this.#request);
      const next = await this.#follow(reply, turn);
      if (next === 'done') return;
      idle = next === 'acted' ? [] : [...idle, reply.stop_reason];
    }
    if (idle.includes('server_timeout'))
      throw new ApiFailure('The model API failed: it ran out of time before the reply was whole. Run again later.');
    throw new Halt(
      'limit',
      `The model gave ${MAX_IDLE_REPLIES} replies in a row with neither a complete call nor an end. Try another model.`,
    );
  }

  async #follow(reply: Reply, turn: Turn): Promise<'acted' | 'again' | 'done'> {
    const stop = reply.stop_reason;
    if (stop === 'refusal') {
      const why = isRecord(reply.stop_details)
        ? (reply.stop_details.explanation ?? reply.stop_details.category)
        : undefined;
      throw new Halt('blocked', `The model refused to go on${why ? `: ${why}` : '.'}`);
    }
    if (stop === 'model_context_window_exceeded') throw new Halt('limit', "The model's context is full.");
    if (stop === 'schema_enforcement_failed' || stop === 'server_timeout') return 'again';

    this.#append('assistant', keptBlocks(reply));
    const answers: Block[] = [];
    for (const call of completeCalls(reply)) {
      if (this.#role.isOver?.()) break;
      const step = this.#stage.meter.steps + 1;
      const result = await this.#step(call, turn);
      answers.push({
        type: 'tool_result',
        tool_use_id: call.id,
        content: shown(result, this.#stage.brief.browser ? step : undefined, this.#bench.blobs),
        ...(result.isError && { is_error: true }),
      });
    }
    this.#append('user', isCutOff(reply) ? [...answers, { type: 'text', text: CUT_OFF }] : answers);
    if (this.#role.isOver?.()) return 'done';
    if (answers.length > 0) return 'acted';
    return isCutOff(reply) || stop === 'pause_turn' || stop === 'compaction' ? 'again' : 'done';
  }

  async #step({ id: callId, name, input }: ToolCall, { request, thread }: Turn): Promise<ToolResult> {
    const { meter, transcript, watcher, oversight } = this.#stage;
    this.#guide?.beforeStep?.(meter.steps + 1, 'call');
    const step = meter.takeStep();
    transcript.write('call', {
      step,
      thread,
      turn: request,
      callId,
      parentStep: this.#role.parentStep,
      mode: 'executed',
      tool: name,
      input,
    });
    this.#guide?.beforeStep?.(step, 'run');

    const tool = this.#role.tools.find((each) => each.name === name);
    const action = { step, thread, tool: name, input };
    const refusal = tool
      ? await oversight.review(action, tool.readOnly)
      : `There is no tool "${name}". Use one of: ${this.#role.tools.map((each) => each.name).join(', ')}.`;
    const began = performance.now();
    const result = tool && refusal === undefined ? await tool.run(input, this.#bench) : failure(refusal ?? '');
    transcript.write('result', { step, ...result, ms: Math.round(performance.now() - began) });
    oversight.observe(action, told(result), tool?.readOnly ? [] : await watcher.scan(step, step));
    return result;
  }

  #append(role: 'user' | 'assistant', content: Message['content']): void {
    if (content.length > 0) this.#request.messages.push({ role, content });
  }
}
