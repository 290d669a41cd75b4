import { CircleFinder, type Move } from '../diff/circles.ts';
import { normaliser } from '../diff/noise.ts';
import { Halt } from '../errors.ts';
import { inputText } from '../transcript/deeds.ts';
import type { Body, Brief, FileChange } from '../transcript/events.ts';
import type { Stage } from './agent.ts';

export type Action = Move;
export type Answer = Pick<Body<'decision'>, 'choice' | 'message'>;

export interface Question extends Pick<Body<'decision'>, 'about' | 'step'> {
  task: string;
  /** The proposed action, the agent's question, or the patch. It comes from the agent. */
  text: string;
}

export type Person = (question: Question, signal: AbortSignal) => Promise<Answer>;

type Surroundings = Pick<Stage, 'transcript' | 'meter' | 'signal'>;

/** Keeps a person in control of a run, and stops an agent that goes in circles. */
export class Oversight {
  readonly #brief: Brief;
  readonly #person: Person | undefined;
  readonly #run: Surroundings;
  readonly #circles: CircleFinder;
  readonly #approved = new Set<number>();
  /** An approved step has changed a file. Whether a command writes is never guessed from its text. */
  #trusted = false;

  constructor(brief: Brief, person: Person | undefined, run: Surroundings) {
    this.#brief = brief;
    this.#person = person;
    this.#run = run;
    this.#circles = new CircleFinder(brief.limits.repeats, normaliser([], brief.noise, [Date.now()]));
  }

  /** Returns what to tell the agent, if the step must not run. */
  async review(action: Action, readOnly: boolean): Promise<string | undefined> {
    const { approve } = this.#brief;
    const isFree = approve === 'each' ? action.tool === 'ask_human' : !approve || readOnly || this.#trusted;
    if (isFree) return undefined;
    const text = `${action.tool}  ${inputText(action)}`;
    const { choice, message = '' } = await this.#decide('step', action.step, text);
    if (choice !== 'approve')
      return `A person refused this call, and it did not run: ${text.slice(0, 300)}\n${message}`.trim();
    this.#approved.add(action.step);
    return undefined;
  }

  /** Returns what to tell the agent, if its work is not accepted. */
  async accept(patch: () => Promise<string>): Promise<string | undefined> {
    if (!this.#brief.approve) return undefined;
    const { choice, message = '' } = await this.#decide('done', this.#run.meter.steps, await patch());
    return choice === 'approve'
      ? undefined
      : `A person looked at your changes, and did not accept them.\n${message}`.trim();
  }

  async ask(step: number, question: string): Promise<string> {
    return (await this.#decide('question', step, question)).message ?? '';
  }

  observe(action: Action, output: string, changes: FileChange[]): void {
    if (changes.length > 0 && this.#approved.has(action.step)) this.#trusted = true;
    const circle = this.#circles.add(action, () => output, changes);
    if (circle && this.#run.meter.isLive)
      throw new Halt('limit', `The agent was going in circles: ${circle} (limits.repeats).`);
  }

  async #decide(about: Question['about'], step: number, text: string): Promise<Answer> {
    const { meter, transcript, signal } = this.#run;
    meter.stopClock();
    const { choice, message } =
      (await this.#person?.({ about, step, text, task: this.#brief.name }, signal)) ?? ({ choice: 'absent' } as Answer);
    meter.startClock();
    transcript.write('decision', { about, step, choice, message });
    if (choice === 'end') throw new Halt('interrupted', 'A person ended the run.');
    if (choice === 'absent')
      throw new Halt('blocked', about === 'question' ? `The agent asks: ${text}` : 'Nobody was there to approve.');
    return { choice, message };
  }
}
