import { randomBytes } from 'node:crypto';
import { unlessAborted, within } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import type { Container, Process } from '../../runtime/container.ts';
import { functionsIn, mayChangeShell, maySetTrap } from './changes.ts';
import { BoundedOutput, type Captured } from './output.ts';
import { frame, KILL_COMMAND, PREPARE, restore, SUPERVISOR } from './programs.ts';

export const OUTPUT_BYTES = 30_000;
const MAX_REPORT_BYTES = 2 ** 20;
const GRACE_SECONDS = 30;

export interface CommandResult extends Captured {
  /** Null after a timeout. */
  exitCode: number | null;
  timedOut: boolean;
  pids: number[];
}

type Stop = { kind: 'done'; report: Captured } | { kind: 'exited'; status: number | null };

const newMark = (): string => randomBytes(16).toString('hex');

/** Splits a shell's stream at the marks. They are random, so no output can imitate one. */
class Reader {
  output = new BoundedOutput(OUTPUT_BYTES);
  exitMark = newMark();
  /** The shell ended, and nobody has been told. */
  #exited: Stop | undefined;
  #mark = newMark();
  #report: BoundedOutput | undefined;
  #rest: Buffer = Buffer.alloc(0);
  #stopped: ((stop: Stop) => void) | undefined;

  get hasExited(): boolean {
    return this.#exited !== undefined;
  }

  restart(): void {
    this.exitMark = newMark();
    this.#exited = undefined;
  }

  expect(mark: string): Promise<Stop> {
    this.#mark = mark;
    this.#report = undefined;
    return new Promise((resolve) => {
      this.#stopped = resolve;
      if (this.#exited) resolve(this.#exited);
    });
  }

  exit(status: number | null): void {
    this.#exited = { kind: 'exited', status };
    this.#stopped?.(this.#exited);
  }

  flush(): void {
    if (!this.#report) this.output.add(this.#rest);
    this.#rest = Buffer.alloc(0);
  }

  feed(chunk: Buffer): void {
    let data = this.#rest.length > 0 ? Buffer.concat([this.#rest, chunk]) : chunk;
    for (;;) {
      const sink = this.#report ?? this.output;
      const [mark, exit] = [data.indexOf(this.#mark), data.indexOf(this.exitMark)];
      const exitEnd = exit >= 0 && (mark < 0 || exit < mark) ? data.indexOf(';', exit) : -1;
      if (exitEnd >= 0) {
        sink.add(data.subarray(0, exit));
        this.#report = undefined;
        this.exit(Number(data.toString('latin1', exit + this.exitMark.length, exitEnd)));
        data = data.subarray(exitEnd + 1);
      } else if (mark >= 0) {
        sink.add(data.subarray(0, mark));
        if (this.#report) this.#stopped?.({ kind: 'done', report: this.#report.result() });
        this.#report = this.#report ? undefined : new BoundedOutput(MAX_REPORT_BYTES);
        data = data.subarray(mark + this.#mark.length);
      } else {
        // The end may be the start of a mark.
        const safe = Math.max(0, data.length - this.exitMark.length - 4);
        sink.add(data.subarray(0, safe));
        this.#rest = data.subarray(safe);
        return;
      }
    }
  }
}

/** One long-lived shell. When a command ends it or times out, the next starts with its directory and variables. */
export class Shell {
  readonly #container: Container;
  readonly #env: Record<string, string>;
  readonly #signal: AbortSignal;
  #reader = new Reader();
  #supervisor: Process | undefined;
  #pids: number[] = [];
  #processes = '';
  #variables: string;
  /** Undefined while they are not known. */
  #functions: string[] | undefined;
  #mayHaveTrap = false;

  constructor(container: Container, env: Record<string, string>, signal: AbortSignal, functions = '') {
    this.#variables = functions;
    this.#container = container;
    this.#env = env;
    this.#signal = signal;
  }

  async run(command: string, seconds: number, limit = OUTPUT_BYTES): Promise<CommandResult> {
    if (!this.#supervisor || this.#reader.hasExited) await this.#start();
    const reader = this.#reader;
    // What background jobs printed since the last command is shown with this one, unless the caller wants it exact.
    if (limit !== OUTPUT_BYTES) reader.output = new BoundedOutput(limit);
    this.#mayHaveTrap ||= maySetTrap(command);
    const stopped = this.#send(
      command,
      this.#mayHaveTrap || !this.#functions || mayChangeShell(command, this.#functions),
    );
    const stop = await within(seconds * 1000, stopped, () => undefined);
    if (!stop) await this.#kill(stopped);
    if (stop?.kind !== 'done') reader.flush();
    const captured = reader.output.result();
    reader.output = new BoundedOutput(OUTPUT_BYTES);
    const exitCode = !stop ? null : stop.kind === 'done' ? this.#note(stop.report) : (stop.status ?? 137);
    // With the whole stream gone, so may the container be. A new start tells.
    if (!this.#supervisor) await this.#start();
    return { ...captured, exitCode, timedOut: !stop, pids: this.#pids };
  }

  #send(command: string, withState: boolean, before = ''): Promise<Stop> {
    const mark = newMark();
    const stopped = this.#reader.expect(mark);
    this.#supervisor?.write(before + frame(command, mark, withState));
    return unlessAborted(stopped, this.#signal);
  }

  /** Takes in a command's report, and returns its exit status. */
  #note({ text, cut }: Captured): number {
    const [first = '', processes = '', ...state] = text.split(';');
    const [status, ...pids] = first.trim().split(' ').map(Number);
    this.#pids = pids.filter(Number.isInteger);
    const [supervisor = '', ...alive] = processes.split('/proc/');
    this.#processes = alive.join(' ');
    // Once a command has killed the supervisor, the engine soon closes this stream, perhaps in the middle of another.
    if (!alive.includes(supervisor)) this.#supervisor = undefined;
    if (state.length > 0) {
      if (cut === 0) this.#variables = state.join(';');
      this.#functions = cut === 0 ? functionsIn(this.#variables) : undefined;
    }
    return Number.isInteger(status) ? Number(status) : 1;
  }

  async #start(): Promise<void> {
    if (!this.#supervisor) {
      const reader = new Reader();
      this.#reader = reader;
      const supervisor = await this.#container.exec(SUPERVISOR, {
        env: this.#env,
        onOutput: (chunk) => reader.feed(chunk),
      });
      this.#supervisor = supervisor;
      supervisor.closed.then(() => {
        if (this.#supervisor === supervisor) this.#supervisor = undefined;
        reader.exit(null);
      });
    } else this.#reader.restart();
    const started = this.#send(
      this.#variables ? restore(this.#variables) : ':',
      true,
      `${this.#reader.exitMark}\n${PREPARE}\n`,
    );
    const stop = await within(GRACE_SECONDS * 1000, started, () => undefined);
    if (stop?.kind === 'done') return void this.#note(stop.report);
    this.#reader.flush();
    throw new SystemError(`No shell starts in the container. ${this.#reader.output.result().text}`.trim());
  }

  async #kill(stopped: Promise<Stop>): Promise<void> {
    const killer = await this.#container.exec(
      ['sh', '-c', KILL_COMMAND, 'sh', String(this.#pids[0]), this.#processes],
      { onOutput() {} },
    );
    const over = await within(GRACE_SECONDS * 1000, Promise.all([killer.closed, stopped]), () => undefined);
    // The command may have finished just before it was killed, and then the shell's end is still on its way.
    if (over?.[1].kind === 'done') await within(2000, this.#reader.expect(newMark()), () => undefined);
    if (!this.#reader.hasExited) this.#supervisor = undefined;
  }
}
