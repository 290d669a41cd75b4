import type { Person } from '../agent/oversight.ts';
import { InputError } from '../errors.ts';
import type { Upstream } from '../gateway/gateway.ts';
import { priceOf } from '../gateway/prices.ts';
import { type ApiOptions, chooseApi, liveUpstream, NoModel } from '../gateway/upstreams/live.ts';
import { loadScript, type Script } from '../gateway/upstreams/script.ts';
import { scriptedUpstream } from '../gateway/upstreams/scripted.ts';
import type { Progress } from '../report/progress.ts';
import { DEFAULT_MODEL, type Settings } from '../task/settings.ts';
import { plural } from '../text.ts';
import type { Brief, Limits } from '../transcript/events.ts';
import type { Casting } from './run.ts';

type CastOptions = ApiOptions & { progress?: Progress };

/** A script's place is the number of the model's turns so far, so a fork can start past its end. */
function notingIfPast(script: Script, progress: Progress | undefined): Upstream {
  const upstream = scriptedUpstream(script);
  let isFirst = script.conversations.length === 0;
  return (request) => {
    const place = request.body?.messages.filter(({ role }) => role === 'assistant').length ?? 0;
    if (isFirst && place > 0 && place >= script.turns.length)
      progress?.say(
        `note: no turn of --script is used, as the run goes on at turn ${place + 1}, and the script has ${script.turns.length}`,
      );
    isFirst = false;
    return upstream(request);
  };
}

/** Scripted models, which repeats take in turn, or with none the live API. Fails at once on a bad script or a missing key. */
export function cast(scriptFiles: string[], limits: Limits, options: CastOptions): (repeat: number) => Casting {
  const scripts = scriptFiles.map(loadScript);
  if (scripts.length > 0)
    return (repeat) => ({
      source: 'scripted',
      upstream: () => notingIfPast(scripts[repeat % scripts.length] as Script, options.progress),
    });
  const api = chooseApi(options);
  return () => ({ source: 'live', upstream: () => liveUpstream(api, limits.apiSeconds) });
}

/** As `cast`, but a test that has a saved script runs with no key too. */
export function castFor(task: Brief, scriptFiles: string[], options: ApiOptions): (repeat: number) => Casting {
  try {
    return cast(scriptFiles, task.limits, options);
  } catch (error) {
    if (!(error instanceof NoModel && task.playback)) throw error;
    return () => ({ source: 'live', missing: error.message, upstream: () => () => Promise.reject(error) });
  }
}

/** Repeats take the scripts in turn, so one past the last repeat would never be used. */
export function requireScriptsUsed(scripts: string[], repeat?: number): void {
  const unused = scripts.slice(repeat ?? 1);
  if (unused.length === 0) return;
  const why =
    repeat === undefined
      ? 'this command takes one script. Give only one.'
      : `repeats take the scripts in turn, and each task and model has ${plural(repeat, 'repeat')}. Use --repeat ${scripts.length}, or fewer scripts.`;
  throw new InputError(`--script ${unused.join(', ')} would not be used: ${why}`);
}

export function requirePerson({ approve }: Brief, person: Person | undefined): void {
  if (approve && !person)
    throw new InputError('Approving steps needs a terminal, and there is none. Run this in one, or without "approve".');
}

/** A limit in dollars that the user set must not go unenforced in silence. */
export function requirePrice({ model = DEFAULT_MODEL, prices, limits }: Settings, budgetUsd?: number): void {
  if ((limits?.usd ?? budgetUsd) === undefined || priceOf(model, prices)) return;
  throw new InputError(
    `A limit in dollars cannot be enforced, as the price of ${model} is unknown. Add it to the task: prices: { "${model}": { input: 3, output: 15 } }`,
  );
}
