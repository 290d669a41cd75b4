import type { KeyObject } from 'node:crypto';
import type { Person } from '../agent/oversight.ts';
import { explained, InputError, SystemError } from '../lib/errors.ts';
import { plural } from '../lib/text.ts';
import type { Progress } from '../report/progress.ts';
import { SILENT } from '../report/progress.ts';
import type { RuntimeChoice } from '../runtime/choice.ts';
import { runtimeChoice } from '../runtime/choice.ts';
import { openRuntime } from '../runtime/runtimes.ts';
import type { Runtime } from '../runtime/sandbox.ts';
import { spelledAlike } from '../settings/hosts.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import { removeDeadScratch } from '../store/scratch.ts';
import { Store } from '../store/store.ts';
import { readSigningKey } from '../transcript/signature.ts';
import type { Removals } from './series.ts';

/** What the runs of one command share, before anything is connected. */
export interface SessionOptions {
  store: Store;
  where: RuntimeChoice;
  progress: Progress;
  signal: AbortSignal;
  /** Rejected Compose attributes to let through, as SERVICE.ATTRIBUTE. */
  unseal: string[];
  /** API features to allow. */
  allowApi: string[];
  /** Values of --allow-host, each in its one spelling. */
  allowHost: string[];
  /** Runs or experiments whose recorded downloads are served. */
  downloads: string[];
  /** Absent when nobody is there to approve or answer. */
  person?: Person;
  /** A PEM file with an Ed25519 private key. */
  signingKeyFile?: string;
}

export interface Session extends SessionOptions {
  runtime: Runtime;
  signingKey?: KeyObject;
  /** In a series of runs: the sandboxes that are still being removed. */
  removals?: Removals;
}

/** The same as a command's flags or a program's options give it, with any part missing. */
export interface SessionFlags
  extends RuntimeChoice,
    Partial<Omit<SessionOptions, 'store' | 'where' | 'signingKeyFile'>> {
  store?: string;
  sign?: string;
  /** Print the stack of an error that ends a run. */
  debug?: boolean;
}

export function sessionOptions(flags: SessionFlags): SessionOptions {
  const { progress = SILENT, signal = new AbortController().signal, unseal = [], allowApi = [], person } = flags;
  return {
    store: new Store(flags.store),
    where: runtimeChoice(flags),
    progress: flags.debug ? progress : { say: (message) => progress.say(message), watch: () => progress.watch() },
    signal,
    unseal,
    allowApi,
    allowHost: spelledAlike(flags.allowHost ?? []),
    downloads: flags.downloads ?? [],
    person,
    signingKeyFile: flags.sign,
  };
}

/** Connects to the runtime, and removes what killed runs left there. */
export async function openSession(options: SessionOptions, { startsSandboxes = true } = {}): Promise<Session> {
  const { store, where, progress, signingKeyFile } = options;
  const signingKey = signingKeyFile === undefined ? undefined : readSigningKey(signingKeyFile, 'private');
  const runtime = await openRuntime(where, store);
  if (startsSandboxes && runtime.refusal) throw new SystemError(runtime.refusal);
  try {
    removeDeadScratch(store);
    const dead = await runtime.collect();
    if (dead.length > 0) progress.say(`removed what ${plural(dead.length, 'killed run')} left behind`);
  } catch (error) {
    progress.say(explained(error).message);
    progress.trace?.(error);
  }
  return { ...options, runtime, signingKey };
}

export function requirePerson({ approve }: TaskSpec, person: Person | undefined): void {
  if (approve && !person)
    throw new InputError('Approving steps needs a terminal, and there is none. Run this in one, or without "approve".');
}
