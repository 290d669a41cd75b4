import type { ProposedCall } from '../diff/circles.ts';
import { CircleFinder } from '../diff/circles.ts';
import { normaliser } from '../diff/noise.ts';
import type { Meter } from '../gateway/meter.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import { inputText } from '../transcript/actions.ts';
import { Halt } from '../transcript/ending.ts';
import type { Body, FileChange } from '../transcript/events.ts';
import type { TranscriptWriter } from '../transcript/writer.ts';

export type Answer = Pick<Body<'decision'>, 'choice' | 'message'>;

export interface Question extends Pick<Body<'decision'>, 'about' | 'step'> {
  task: string;
  /** The proposed action, the agent's question, or the patch. It comes from the agent. */
  text: string;
}

export type Person = (question: Question, signal: AbortSignal) => Promise<Answer>;

interface Surroundings {
  transcript: TranscriptWriter;
  meter: Meter;
  signal: AbortSignal;
}

/** Keeps a person in control of a run, and stops an agent that goes in circles. */
export class Oversight {
  readonly #task: TaskSpec;
  readonly #person: Person | undefined;
  readonly #run: Surroundings;
  readonly #circles: CircleFinder;
  readonly #approved = new Set<number>();
  /** An approved step has changed a file. Whether a command writes is never guessed from its text. */
  #trusted = false;

  constructor(task: TaskSpec, person: Person | undefined, run: Surroundings) {
    this.#task = task;
    this.#person = person;
    this.#run = run;
    this.#circles = new CircleFinder(task.limits.repeats, normaliser([], task.noise, [Date.now()]));
  }

  /** Returns what to tell the agent, if the step must not run. */
  async review(call: ProposedCall, readOnly: boolean): Promise<string | undefined> {
    const { approve } = this.#task;
    const isFree = approve === 'each' ? call.tool === 'ask_human' : !approve || readOnly || this.#trusted;
    if (isFree) return undefined;
    const text = `${call.tool}  ${inputText(call)}`;
    const { choice, message = '' } = await this.#decide('step', call.step, text);
    if (choice !== 'approve')
      return `A person refused this call, and it did not run: ${text.slice(0, 300)}\n${message}`.trim();
    this.#approved.add(call.step);
    return undefined;
  }

  /** Returns what to tell the agent, if its work is not accepted. */
  async accept(patch: () => Promise<string>): Promise<string | undefined> {
    if (!this.#task.approve) return undefined;
    const { choice, message = '' } = await this.#decide('done', this.#run.meter.steps, await patch());
    return choice === 'approve'
      ? undefined
      : `A person looked at your changes, and did not accept them.\n${message}`.trim();
  }

  async ask(step: number, question: string): Promise<string> {
    return (await this.#decide('question', step, question)).message ?? '';
  }

  observe(call: ProposedCall, output: string, changes: FileChange[]): void {
    if (changes.length > 0 && this.#approved.has(call.step)) this.#trusted = true;
    const circle = this.#circles.add(call, () => output, changes);
    if (circle && this.#run.meter.isLive)
      throw new Halt('limit', `The agent was going in circles: ${circle} (limits.repeats).`);
  }

  async #decide(about: Question['about'], step: number, text: string): Promise<Answer> {
    const { meter, transcript, signal } = this.#run;
    meter.stopClock();
    const { choice, message } =
      (await this.#person?.({ about, step, text, task: this.#task.name }, signal)) ?? ({ choice: 'absent' } as Answer);
    meter.startClock();
    transcript.write('decision', { about, step, choice, message });
    if (choice === 'end') throw new Halt('interrupted', 'A person ended the run.');
    if (choice === 'absent')
      throw new Halt('blocked', about === 'question' ? `The agent asks: ${text}` : 'Nobody was there to approve.');
    return { choice, message };
  }
}
