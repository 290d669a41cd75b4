import type { RunContext } from '../agent/agent.ts';
import type { ReplayHooks } from '../agent/builtin/agent.ts';
import type { RecordedEnd } from '../agent/external/agent.ts';
import type { Person } from '../agent/oversight.ts';
import type { Budget } from '../gateway/meter.ts';
import { priceOf } from '../gateway/prices.ts';
import type { Upstream } from '../gateway/upstream.ts';
import { type CheckSource, liveForCheck, refusing, scriptedForCheck } from '../gateway/upstreams/for-check.ts';
import { liveUpstream } from '../gateway/upstreams/live.ts';
import { loadModelScript, type ModelScript } from '../gateway/upstreams/model-script.ts';
import { recordedForCheck, recordedIfSame } from '../gateway/upstreams/recorded-check.ts';
import { scriptedUpstream } from '../gateway/upstreams/scripted.ts';
import type { ServerChoice } from '../gateway/upstreams/server.ts';
import { findServer, NoModel } from '../gateway/upstreams/server.ts';
import { InputError } from '../lib/errors.ts';
import { plural } from '../lib/text.ts';
import { modelTurnsIn } from '../protocols/conversation.ts';
import type { Protocol } from '../protocols/protocol.ts';
import type { Progress, RunProgress } from '../report/progress.ts';
import type { Limits } from '../settings/limits.ts';
import type { Settings } from '../settings/settings.ts';
import type { TaskSpec } from '../settings/task-spec.ts';
import type { Body } from '../transcript/events.ts';
import type { Run } from '../transcript/run.ts';

/** Who plays the model. Live, scripted and replayed runs differ in nothing else. */
export interface ModelSource {
  kind: Body<'run'>['model']['source'];
  /** Given the addresses and names of the new sandbox. */
  upstream(sandbox: Body<'sandbox'>): Upstream;
  /** Who answers a check that asks a model. */
  check?: CheckSource;
  /** The experiment's, on which such a check draws. */
  budget?: Budget;
  /** Why there is no model to ask. Only a browser test with a saved Playwright test runs without one. */
  noModel?: string;
  parent?: Body<'run'>['parent'];
  /** The replay to which this run is a control. */
  controlOf?: string;
  /** The bisection of which this run is a trial. */
  trialOf?: string;
  hooks?(context: RunContext): ReplayHooks | undefined;
  hold?: RunContext['hold'];
  /** May throw a Halt, so that the work is not checked. */
  beforeCheck?(afterStep: number): void;
  /** Stands in for the person of the session. */
  person?: Person;
  /** Fewer attempts than the task allows, when the recording holds no more. */
  attempts?: number;
  /** In a replay. */
  recordedEnd?: RecordedEnd;
  /** A recorded verdict that stands in for the check at this point. A regrade checks only the final work. */
  earlierVerdict?(attempt: number, afterStep: number): Body<'verdict'> | undefined;
  /** In a replay whose check is another. */
  regrade?: {
    /** Halts unless the steps so far did what they did in the recording. */
    requireSameWork(transcript: string, progress: RunProgress): Promise<void>;
  };
}

/** Gives each repeat its model. */
export type ModelSources = (repeat: number) => ModelSource;

/** A script's place is the number of the model's turns so far, so a fork can start past its end. */
function notingIfPast(script: ModelScript, progress: Progress | undefined): Upstream {
  const upstream = scriptedUpstream(script);
  let isFirst = script.conversations.length === 0;
  return (request) => {
    const { protocol, body } = request;
    const place = body ? modelTurnsIn(protocol, protocol.readRequest(body).messages) : 0;
    if (isFirst && place > 0 && place >= script.turns.length)
      progress?.say(
        `note: no turn of --script is used, as the run goes on at turn ${place + 1}, and the script has ${script.turns.length}`,
      );
    isFirst = false;
    return upstream(request);
  };
}

/** Model scripts, which repeats take in turn, or with none the live API. Fails at once on a bad script or a missing key. */
export function chooseModels(
  protocol: Protocol,
  scriptFiles: string[],
  choice: ServerChoice,
  limits: Limits,
  progress?: Progress,
): ModelSources {
  const scripts = scriptFiles.map(loadModelScript);
  if (scripts.length > 0)
    return (repeat) => ({
      kind: 'scripted',
      upstream: () => notingIfPast(scripts[repeat % scripts.length] as ModelScript, progress),
    });
  const server = findServer(protocol, choice);
  return () => ({ kind: 'live', upstream: () => liveUpstream(server, limits.apiSeconds) });
}

const NO_AGENT_MODEL: ModelSource = {
  kind: 'none',
  upstream: () => refusing('The agent of this run has no model.'),
};

/** A browser test that has a saved Playwright test runs with no API key too. */
function chooseAgentModels(
  task: TaskSpec,
  protocol: Protocol,
  scriptFiles: string[],
  choice: ServerChoice,
  progress?: Progress,
): ModelSources {
  try {
    return chooseModels(protocol, scriptFiles, choice, task.limits, progress);
  } catch (error) {
    if (!(error instanceof NoModel && task.playback)) throw error;
    return () => ({ kind: 'live', noModel: error.message, upstream: () => () => Promise.reject(error) });
  }
}

/** `isAlone` says that no agent reads the scripts. */
function chooseCheckModels(
  { checkApis = [], limits }: TaskSpec,
  scriptFiles: string[],
  choice: ServerChoice,
  isAlone: boolean,
): (repeat: number) => CheckSource {
  const scripts = scriptFiles.map(loadModelScript);
  if (scripts.length > 0) return (repeat) => scriptedForCheck(scripts[repeat % scripts.length] as ModelScript, isAlone);
  const live = liveForCheck(checkApis, choice, limits.apiSeconds);
  return () => live;
}

/** The models of a task's agent and of its check. `oracle` and `nop` need none, but their check may. */
export function chooseModelsFor(
  task: TaskSpec,
  protocol: Protocol,
  scriptFiles: string[],
  choice: ServerChoice,
  progress?: Progress,
): ModelSources {
  const { baseline } = task;
  const ofAgent = baseline ? () => NO_AGENT_MODEL : chooseAgentModels(task, protocol, scriptFiles, choice, progress);
  const ofCheck = chooseCheckModels(task, scriptFiles, choice, Boolean(baseline));
  return (repeat) => ({ ...ofAgent(repeat), check: ofCheck(repeat) });
}

/**
 * For one run that judges the work of `original` again, with the check of `task`. A script answers every request.
 * Without one, the recording answers the very requests that it holds, and the live API the others. As there may be no
 * others, a missing key then fails no sooner than one needs it.
 */
export function withCheckModel(
  source: ModelSource,
  task: TaskSpec,
  scriptFiles: string[],
  choice: ServerChoice,
  original: Run,
): ModelSource {
  let fresh: CheckSource;
  try {
    fresh = chooseCheckModels(task, scriptFiles, choice, true)(0);
  } catch (error) {
    if (!(error instanceof NoModel && original.gradings.some((each) => !each.error))) throw error;
    const upstream = refusing(`The recording does not hold this request. ${error.message}`);
    fresh = () => ({ source: 'replayed', upstream });
  }
  return { ...source, check: scriptFiles.length > 0 ? fresh : recordedIfSame(original, fresh) };
}

/** For a replay, and for a fork until it `isLive`. A fork asks its own model what the recording does not hold. */
export function replayedCheck(
  original: Run,
  noise: string[],
  fork?: { live: ModelSource; isLive(): boolean },
): CheckSource {
  const recorded = recordedForCheck(original, noise, fork?.live.check);
  return (request, afterStep) => ((fork?.isLive() && fork.live.check) || recorded)(request, afterStep);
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

/** A limit in dollars that the user set must not go unenforced in silence. */
export function requirePrice(model: string, { prices, limits }: Settings, budgetUsd?: number): void {
  if ((limits?.usd ?? budgetUsd) === undefined || priceOf(model, prices)) return;
  throw new InputError(
    `A limit in dollars cannot be enforced, as the price of ${model} is unknown. Add it to the task: prices: { "${model}": { input: 3, output: 15 } }`,
  );
}
