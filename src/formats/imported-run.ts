import { delegates } from '../transcript/actions.ts';
import type { Body, Outcome } from '../transcript/events.ts';
import type { Problem } from '../transcript/run.ts';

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
  /** As the log writes it. Without one, a call has the time of its run, and a result that of its call. */
  time?: string;
  result?: { output: string; isError: boolean; exitCode?: number; overwrote?: string | true; time?: string };
}

export const noSubagent = ({ tool }: Call): string =>
  `the calls of the subagent that ${tool} started are not in the log`;

/** What happened between steps. */
export type Note = ({ type: 'stage' } & Body<'stage'>) | ({ type: 'verdict' } & Body<'verdict'>);

/** One run of another tool, as its reader fills it in. */
export class ImportedRun {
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
  workdir: string | undefined;
  /** In a format that many agents write. */
  agent: string | undefined;
  /** Only a trial of Harbor has these. */
  trial: NonNullable<Body<'run'>['imported']>['trial'];
  baseline: 'oracle' | 'nop' | undefined;
  ending: Partial<Omit<Body<'end'>, 'outcome' | 'totals'>> = {};
  readonly notes: Note[] = [];
  readonly told: string[] = [];
  /** `after` is the last call before it. */
  readonly prompts: { told: number; after?: Call; report: string }[] = [];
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

  hear(text: string, fromUser: boolean, after = this.calls.at(-1)): void {
    if (!text.trim()) return;
    if (fromUser && this.goal) this.prompts.push({ told: this.told.length, after, report: this.closing });
    if (fromUser && !this.goal) this.goal = text.trim();
    else this.told.push(text);
  }
}
