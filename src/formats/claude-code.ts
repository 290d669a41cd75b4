import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { canonical, isRecord } from '../json.ts';
import { textOf, totalTokens, Usage } from '../transcript/messages.ts';
import { type Call, Foreign, type Format, numberOf, recordOf, recordsOf, type Source, stringOf } from './foreign.ts';
import { readJson } from './source.ts';

const SUBAGENT_TOOLS = ['Task', 'Agent'];

/** Reads session logs and stream-json alike. One message spans the lines that share its id. */
class Reader {
  readonly run = new Foreign();
  readonly #usage = new Map<string, Usage | undefined>();
  readonly #byId = new Map<string, Call[]>();
  readonly #followed = new Set<string>();
  readonly #speech = new Map<string, Pick<Call, 'said' | 'thought'>>();

  async read(source: Source, caller?: Call): Promise<void> {
    for (const { line, value } of source.values) {
      const record = recordOf(value);
      const parent = caller ?? this.#byId.get(stringOf(record.parent_tool_use_id))?.at(-1);
      const thread = parent
        ? `under ${this.run.calls.indexOf(parent)}`
        : stringOf(record.sessionId ?? record.session_id);
      const { content } = recordOf(record.message);
      const isMessage = record.type === 'user' || record.type === 'assistant';
      const isReadable = typeof content === 'string' || (Array.isArray(content) && content.every(isRecord));
      if (!isRecord(value) || (isMessage && !isReadable)) {
        this.run.problems.push({
          line: caller ? 0 : line,
          problem: `${caller ? `line ${line} of ${basename(source.file)} ` : ''}is not a record of Claude Code`,
        });
        continue;
      }
      this.#noteTime(stringOf(record.timestamp));
      if (record.type === 'assistant')
        this.#assistant(recordOf(record.message), {
          thread,
          parent,
          turn: `${thread} ${stringOf(recordOf(record.message).id) || line}`,
        });
      else if (record.type === 'user') await this.#user(record, source.file, parent === undefined);
      else if (record.type === 'result') this.#result(record);
    }
  }

  finish(): Foreign {
    for (const usage of this.#usage.values()) {
      this.run.inputTokens += totalTokens(usage).input;
      this.run.outputTokens += totalTokens(usage).output;
    }
    return this.run;
  }

  #noteTime(time: string): void {
    if (Number.isNaN(Date.parse(time))) return;
    this.run.time ||= time;
    this.run.ms = Math.max(this.run.ms, Date.parse(time) - Date.parse(this.run.time));
  }

  #assistant(message: Record<string, unknown>, place: Pick<Call, 'thread' | 'parent'> & { turn: string }): void {
    this.run.model ||= stringOf(message.model);
    this.#usage.set(place.turn, Usage.safeParse(message.usage).data);
    const speech = this.#speech.get(place.turn) ?? {};
    this.#speech.set(place.turn, speech);
    speech.said = textOf(message.content) || speech.said;
    if (speech.said && !place.parent) this.run.closing = speech.said;
    for (const block of recordsOf(message.content)) {
      speech.thought = stringOf(block.thinking) || speech.thought;
      if (block.type !== 'tool_use') continue;
      const call = { ...place, ...speech, id: stringOf(block.id), tool: stringOf(block.name), input: block.input };
      const namesakes = this.#byId.get(call.id) ?? [];
      // A call may be logged twice, but in some files every call has one placeholder for an id.
      const isRepeat = (other: Call): boolean =>
        other.tool === call.tool &&
        canonical(other.input) === canonical(call.input) &&
        (!other.result || namesakes.length === 1);
      if (namesakes.slice(-1).some(isRepeat)) continue;
      namesakes.push(call);
      this.#byId.set(call.id, namesakes);
      this.run.calls.push(call);
      this.#speech.delete(place.turn);
      [speech.said, speech.thought, this.run.closing] = [undefined, undefined, ''];
    }
  }

  async #user(record: Record<string, unknown>, file: string, isTop: boolean): Promise<void> {
    const { content } = recordOf(record.message);
    this.run.hear(textOf(content), isTop && !record.isMeta);
    for (const block of recordsOf(content).filter(({ type }) => type === 'tool_result')) {
      const call = this.#byId.get(stringOf(block.tool_use_id))?.find(({ result }) => !result);
      if (!call) continue;
      call.result = { output: textOf(block.content), isError: block.is_error === true };
      const agent =
        stringOf(recordOf(record.toolUseResult ?? record.tool_use_result).agentId) ||
        call.result.output.match(/agentId: ([\w-]+)/)?.[1];
      const isInline = this.run.calls.some(({ parent }) => parent === call);
      if (agent && SUBAGENT_TOOLS.includes(call.tool) && !isInline)
        await this.#follow(agent, call, file, stringOf(record.sessionId));
    }
  }

  async #follow(agent: string, caller: Call, from: string, session: string): Promise<void> {
    if (this.#followed.has(agent)) return;
    this.#followed.add(agent);
    const folders = [basename(from).replace(/\.jsonl(\.gz)?$/, ''), session].filter((name) => /^\w[\w.-]*$/.test(name));
    const places = [...folders.map((name) => join(dirname(from), name, 'subagents')), dirname(from)];
    const file = /^[\w-]+$/.test(agent)
      ? places.map((place) => join(place, `agent-${agent}.jsonl`)).find((path) => existsSync(path))
      : undefined;
    if (!file) {
      this.run.problems.push({
        line: 0,
        problem: `the calls of a subagent are in agent-${agent}.jsonl, which is not here`,
      });
      return;
    }
    const source = await readJson(file);
    for (const { line, problem } of source.problems)
      this.run.problems.push({ line: 0, problem: `line ${line} of ${basename(file)} ${problem}` });
    await this.read(source, caller);
  }

  #result(record: Record<string, unknown>): void {
    const usd = numberOf(record.total_cost_usd);
    if (usd !== undefined) this.run.usd = (this.run.usd ?? 0) + usd;
    this.run.ms = Math.max(this.run.ms, numberOf(record.duration_ms) ?? 0);
    if (record.is_error) this.run.outcome = record.subtype === 'error_max_turns' ? 'limit' : 'error';
  }
}

export const claudeCode: Format = {
  name: 'claude-code',
  recognises: ({ type, message, session_id, sessionId }) =>
    ((type === 'user' || type === 'assistant') && isRecord(message)) ||
    (typeof type === 'string' && typeof (session_id ?? sessionId) === 'string'),
  async read(source) {
    const reader = new Reader();
    await reader.read(source);
    return [reader.finish()];
  },
};
