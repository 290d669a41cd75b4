import process from 'node:process';
import { stackOf } from '../lib/errors.ts';
import { inert, oneLine } from '../lib/text.ts';
import { protocolOf } from '../protocols/index.ts';
import { inputText } from '../transcript/actions.ts';
import type { Event, Totals } from '../transcript/events.ts';
import { addUsage, type Run } from '../transcript/run.ts';
import { presetLines } from './agent.ts';
import { droppedReply } from './dropped-reply.ts';
import { type Style, styleFor } from './style.ts';
import { modelLabel, openings, totalsLabel, verdictLabel } from './summary.ts';
import { TruncationWatch } from './truncation.ts';

/** What a run tells whoever waits for it. */
export interface RunProgress extends Disposable {
  phase(name: string): void;
  note(message: string): void;
  event(event: Event): void;
}

export interface Progress {
  say(message: string): void;
  watch(): RunProgress;
  /** Prints where an error arose. */
  trace?(error: unknown): void;
}

export const SILENT: Progress = {
  say() {},
  watch: () => ({ phase() {}, note() {}, event() {}, [Symbol.dispose]() {} }),
};

/** For many runs of which only the result matters. A terminal keeps their status lines, and a pipe gets no step. */
export const briefly = (progress: TerminalProgress, stream: NodeJS.WriteStream): Progress => ({
  say: (message) => progress.say(message),
  trace: (error) => progress.trace(error),
  watch: () => (isLive(stream) ? progress : SILENT).watch(),
});

const isLive = (stream: NodeJS.WriteStream): boolean => Boolean(stream.isTTY) && process.env.TERM !== 'dumb';

interface Status {
  phase: string;
  began: number;
  totals: Totals;
  header?: Run['header'];
}

const MAX_STATUS_LINES = 12;
const REDRAW_MS = 200;

function lineFor(event: Event, style: Style): string | undefined {
  switch (event.type) {
    case 'run':
      return [
        `${oneLine(event.task.name)}: run ${event.id} with ${modelLabel(event.model)}`,
        ...presetLines(event.task),
        ...openings({ header: event }).map(style.red),
      ].join('\n');
    case 'call':
      return `${String(event.step).padStart(3)}  ${style.cyan(oneLine(event.tool, 30))}  ${oneLine(inputText(event), 100)}`;
    case 'response':
      return event.error && style.yellow(`     the request failed: ${oneLine(event.error.message)}`);
    case 'refusal':
      return style.yellow(`     refused: ${oneLine(event.target)}`);
    case 'verdict': {
      const [who, what] = verdictLabel(event);
      return `     ${who} ${(event.passed ? style.green : style.red)(what)}`;
    }
    default:
      return undefined;
  }
}

/** Plain lines for a pipe. A terminal also gets a status line for each run, kept below them. */
export class TerminalProgress implements Progress {
  readonly #stream: NodeJS.WriteStream;
  readonly #style: Style;
  readonly #live: boolean;
  /** With several runs at once, each line names its run, and a terminal leaves the steps out. */
  readonly #many: boolean;
  readonly #statuses = new Set<Status>();
  #drawn = 0;
  #paused = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(stream: NodeJS.WriteStream, many = false) {
    this.#stream = stream;
    this.#style = styleFor(stream);
    this.#live = isLive(stream);
    this.#many = many;
  }

  say(message: string): void {
    this.#print(this.#style.dim(oneLine(message, 1000)));
  }

  fail(message: string): void {
    this.#print(`belljar: ${inert(message)}`);
  }

  trace(error: unknown): void {
    this.#print(inert(stackOf(error)));
  }

  /** Clears the status lines while something else uses the terminal. */
  async aside<T>(work: () => T | Promise<T>): Promise<T> {
    this.#paused++;
    this.#print();
    try {
      return await work();
    } finally {
      this.#paused--;
    }
  }

  watch(): RunProgress {
    const status: Status = {
      phase: '',
      began: Date.now(),
      totals: { steps: 0, inputTokens: 0, outputTokens: 0, usd: 0, ms: 0 },
    };
    this.#statuses.add(status);
    if (this.#live) this.#timer ??= setInterval(() => this.#print(), REDRAW_MS);
    const tagged = (line: string): string => (this.#many ? `[${status.header?.id.slice(-8)}] ${line}` : line);
    const truncation = new TruncationWatch();
    return {
      phase: (name) => {
        status.phase = name;
        this.#print(this.#live ? undefined : tagged(name));
      },
      note: (message) => this.say(tagged(`note: ${message}`)),
      event: (event) => {
        if (event.type === 'run') status.header = event;
        if (event.type === 'call') status.totals.steps++;
        if (event.type === 'response' && event.reply)
          addUsage(status.totals, protocolOf(status.header?.model ?? {}).readReply(event.reply).usage, event.usd);
        const line = this.#many && this.#live ? undefined : lineFor(event, this.#style);
        if (line) this.#print(tagged(line));
        const warning = truncation.see(event) ?? (status.header && droppedReply(event, status.header.model));
        if (warning) this.#print(tagged(this.#style.yellow(`     warning: ${warning}`)));
      },
      [Symbol.dispose]: () => {
        this.#statuses.delete(status);
        this.#print();
        if (this.#statuses.size > 0) return;
        clearInterval(this.#timer);
        this.#timer = undefined;
      },
    };
  }

  #print(line?: string): void {
    const shown = this.#live && !this.#paused ? [...this.#statuses].slice(0, MAX_STATUS_LINES) : [];
    const statuses = shown.flatMap(({ phase, began, totals, header }) => {
      if (!header) return [];
      const text = `${this.#many ? `${header.task.name} ${header.id.slice(-8)}: ` : ''}${phase} (${totalsLabel({ ...totals, ms: Date.now() - began }, header.model)})`;
      return [this.#style.dim(oneLine(text, (this.#stream.columns || 80) - 1))];
    });
    const erase = this.#drawn > 0 ? `\x1b[${this.#drawn}F\x1b[J` : '';
    this.#drawn = statuses.length;
    const text = erase + [...(line === undefined ? [] : [line]), ...statuses].map((each) => `${each}\n`).join('');
    if (text) this.#stream.write(text);
  }
}
