import type { Person } from '../agent/oversight.ts';
import { explained } from '../errors.ts';
import { type Progress, SILENT } from '../report/progress.ts';
import { fitOf, openRuntime, type RuntimeOptions } from '../runtime/runtimes.ts';
import { plural } from '../text.ts';
import { readKey } from '../transcript/signature.ts';
import { Store } from '../transcript/store.ts';
import type { Context } from './plan.ts';

export interface ContextOptions extends RuntimeOptions {
  progress?: Progress;
  signal?: AbortSignal;
  unseal?: string[];
  allowApi?: string[];
  person?: Person;
  /** A PEM file with an Ed25519 private key. */
  sign?: string;
  /** Print the stack of an error that ends a run. */
  debug?: boolean;
}

/** Connects to the runtime, and removes what killed runs left there. */
export async function openContext(options: ContextOptions): Promise<Context> {
  const { signal = new AbortController().signal, unseal = [], allowApi = [], person, sign, offline } = options;
  const given = options.progress ?? SILENT;
  const progress: Progress = options.debug
    ? given
    : { say: (message) => given.say(message), watch: () => given.watch() };
  const signingKey = sign === undefined ? undefined : readKey(sign, 'private');
  const runtime = await openRuntime(options);
  try {
    const dead = await runtime.collect();
    if (dead.length > 0) progress.say(`removed what ${plural(dead.length, 'killed run')} left behind`);
  } catch (error) {
    progress.say(explained(error).message);
    progress.trace?.(error);
  }
  const fit: Context['fit'] = (sealed, folder) => fitOf(sealed, folder, options);
  return {
    store: new Store(options.store),
    fit,
    runtime,
    progress,
    signal,
    unseal,
    allowApi,
    person,
    signingKey,
    offline,
  };
}
