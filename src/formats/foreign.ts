import { basename } from 'node:path';
import { isRecord } from '../json.ts';
import { DEFAULT_LIMITS } from '../task/settings.ts';
import { sha256 } from '../transcript/blobs.ts';
import { delegates } from '../transcript/deeds.ts';
import { type Body, type Event, type EventOf, type EventType, FORMAT, type Outcome } from '../transcript/events.ts';
import type { Problem } from '../transcript/run.ts';
import { VERSION } from '../version.ts';

// Other tools' files are read by their shape, and no field can be relied on.
export const recordOf = (value: unknown): Record<string, unknown> => (isRecord(value) ? value : {});
export const recordsOf = (value: unknown): Record<string, unknown>[] =>
  Array.isArray(value) ? value.filter(isRecord) : [];
export const stringOf = (value: unknown): string =>
  typeof value === 'string' ? value : typeof value === 'number' ? String(value) : '';
export const numberOf = (value: unknown): number | undefined =>
  typeof value === 'number' && Number.isFinite(value) ? value : undefined;

export interface Call {
  tool: string;
  input: unknown;
  id: string;
  /** Calls of one conversation share a thread, and calls of one reply share a turn. */
  thread: string;
  turn: unknown;
  parent?: Call;
  said?: string;
  thought?: string;
  result?: { output: string; isError: boolean; exitCode?: number };
}

export const noSubagent = ({ tool }: Call): string =>
  `the calls of the subagent that ${tool} started are not in the log`;

/** One run of another tool, as its reader fills it in. */
export class Foreign {
  name = '';
  model = '';
  goal = '';
  time = '';
  ms = 0;
  closing = '';
  outcome: Outcome = 'unverified';
  inputTokens = 0;
  outputTokens = 0;
  usd: number | undefined;
  readonly told: string[] = [];
  readonly calls: Call[] = [];
  /** A problem of the whole file has line 0. */
  readonly problems: Problem[] = [];

  /** A run that failed before it began has nothing to show. Any other that shows nothing was not understood. */
  get isEmpty(): boolean {
    return this.calls.length + this.told.length === 0 && !this.goal && !this.closing && this.outcome !== 'error';
  }

  /** Reports the calls that started a subagent of which the file says nothing. */
  requireSubagents(calls: Call[], isFound: (call: Call) => boolean): void {
    for (const call of calls.filter((each) => delegates(each.tool) && !each.result?.isError && !isFound(each)))
      this.problems.push({ line: 0, problem: noSubagent(call) });
  }

  hear(text: string, fromUser: boolean): void {
    if (!text.trim()) return;
    if (fromUser && !this.goal) this.goal = text.trim();
    else this.told.push(text);
  }
}

/** A file's JSON: the one value of a document, or the values of its lines, or those of an archive's entries. */
export interface Source {
  file: string;
  values: { line: number; value: unknown; entry?: string }[];
}

export interface Format {
  name: string;
  recognises(value: Record<string, unknown>): boolean;
  read(source: Source): Promise<Foreign[]> | Foreign[];
}

export const EMPTY_TREE = '{"folders":[],"files":[]}';

function headerOf(foreign: Foreign, format: string, file: string, id: string): Body<'run'> {
  const { name, goal, model, told, problems } = foreign;
  const workspace = { tree: sha256(EMPTY_TREE), prefix: '', ignore: [], tracked: [] };
  return {
    format: FORMAT,
    id,
    belljar: VERSION,
    task: {
      name: name || basename(file),
      goal,
      env: {},
      protect: [],
      noise: [],
      precheck: 0,
      confirm: 1,
      limits: DEFAULT_LIMITS,
      prices: {},
    },
    origin: { file: '', flags: {} },
    model: { id: model || 'an unknown model', source: 'imported' },
    parent: null,
    imported: { format, told, problems },
    environment: {
      platform: '',
      agent: '',
      images: {},
      compose: {},
      ports: [],
      copies: [],
      unsealed: [],
      allowedApi: [],
      secretsKey: '',
      workspace,
    },
  };
}

/** The run as belljar's own events, so that everything else needs to know only those. */
export function eventsOf(foreign: Foreign, format: string, file: string, id: string): [EventOf<'run'>, ...Event[]] {
  const event = <T extends EventType>(type: T, body: Body<T>): EventOf<T> => ({
    ...body,
    type,
    seq: 0,
    time: foreign.time,
    hash: '',
  });
  const numbering = <T>(first: number): ((key: T) => number) => {
    const numbers = new Map<T, number>();
    return (key) => numbers.get(key) ?? numbers.set(key, numbers.size + first).get(key) ?? first;
  };
  const [stepOf, turnOf, threadOf] = [numbering<Call>(1), numbering<unknown>(1), numbering<string>(0)];
  const speech = (request: number, text = '', thinking = ''): Event[] =>
    text || thinking
      ? [
          event('response', {
            request,
            status: 200,
            ms: 0,
            reply: {
              content: [
                { type: 'thinking', thinking },
                { type: 'text', text },
              ],
            },
          }),
        ]
      : [];
  foreign.calls.forEach(stepOf);
  const steps = foreign.calls.flatMap((call): Event[] => {
    const [step, turn] = [stepOf(call), turnOf(call.turn)];
    const { id: callId, tool, input = {}, parent, result } = call;
    return [
      ...speech(turn, call.said, call.thought),
      event('call', {
        step,
        thread: threadOf(call.thread),
        turn,
        callId,
        parentStep: parent ? stepOf(parent) : null,
        mode: 'reported',
        tool,
        input,
      }),
      ...(result ? [event('result', { step, ...result })] : []),
    ];
  });
  const { outcome, inputTokens, outputTokens, usd = null, ms, calls, closing } = foreign;
  const end = event('end', {
    outcome,
    verdictBy: null,
    totals: { steps: calls.length, inputTokens, outputTokens, usd, ms },
  });
  return [event('run', headerOf(foreign, format, file, id)), ...steps, ...speech(turnOf({}), closing), end];
}
