import { existsSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { Stage } from '../agent/agent.ts';
import type { Guide } from '../agent/builtin.ts';
import type { Person } from '../agent/oversight.ts';
import { type Comparison, compare, partsByFlakiness } from '../diff/compare.ts';
import { RECORDING_ENDS } from '../diff/divergence.ts';
import type { CompareOptions } from '../diff/judge.ts';
import { normaliser } from '../diff/noise.ts';
import { Halt, InputError } from '../errors.ts';
import { openRun } from '../formats/open.ts';
import { DIVERGED, recordedUpstream } from '../gateway/upstreams/recorded.ts';
import { mapPaths, Settings } from '../task/settings.ts';
import { loadTask, type Task } from '../task/task.ts';
import { servesAsControl } from '../transcript/controls.ts';
import { checkIntegrity } from '../transcript/integrity.ts';
import type { ModelRequest } from '../transcript/messages.ts';
import { type Recording, readRecording } from '../transcript/recording.ts';
import { type Run, requireIntact } from '../transcript/run.ts';
import { type Context, type Plan, planTask } from './plan.ts';
import { planFromRecording } from './recorded-plan.ts';
import { type Casting, conduct } from './run.ts';
import { type SealedProject, sealTask } from './sealed-project.ts';

export interface SourceOptions {
  /** Start the sandbox as it was recorded, even if the project is here. */
  recorded?: boolean;
  /** A file of NAME=VALUE lines with the recorded sandbox's secrets. */
  secrets?: string;
}

/** A run that is about to be executed again. Its blobs must be sound too, as they go into the sandbox. */
export async function readOriginal(file: string): Promise<Run> {
  const run = requireIntact(await openRun(file));
  if (run.header.imported || run.header.redacted) {
    throw new InputError(
      `${run.header.id} is ${run.header.imported ? "another tool's transcript" : 'a redacted copy'}, so it cannot be executed or applied. "show", "diff" and "audit" take it.`,
    );
  }
  const { state, line, problem } = await checkIntegrity(file);
  if (state === 'altered') requireIntact({ ...run, problems: [{ line: line ?? 0, problem: problem ?? '' }] });
  if (!run.sandbox)
    throw new InputError(
      `The run ${run.header.id} never got a sandbox, so there is nothing to execute again. Use "belljar run".`,
    );
  return run;
}

/** The task that a run came from, if the run still lies in its store and the task where it was. */
export function taskOf({ file, header: { origin } }: Run): Task | undefined {
  const runs = dirname(dirname(file));
  const base = dirname(dirname(runs));
  const path = resolve(base, origin.file);
  const flags = Settings.safeParse(origin.flags).data;
  if (basename(runs) !== 'runs' || !existsSync(join(runs, '..', 'key')) || !origin.file || !flags || !existsSync(path))
    return undefined;
  return loadTask(
    path,
    mapPaths(flags, (relative) => resolve(base, relative)),
    { lenient: true },
  );
}

/** The recorded task and workspace, in the project's sandbox as it is now, or else in the recorded one. */
export async function planAgain(
  original: Run,
  context: Context,
  { recorded, secrets }: SourceOptions,
): Promise<Plan & { noise: string[] }> {
  const current = async (): Promise<{ task: Task; project: SealedProject } | undefined> => {
    const task = recorded ? undefined : taskOf(original);
    return task && { task, project: await sealTask(task, context.unseal) };
  };
  const { task, project } =
    (await current().catch((error) => {
      throw error instanceof InputError
        ? new InputError(`${error.message}\nOr leave the project aside, with --recorded.`)
        : error;
    })) ?? {};
  if (!task || !project) {
    if (!recorded) context.progress.say('the project is not here, so the sandbox starts as it was recorded');
    return { ...(await planFromRecording(original, context, secrets)), noise: [] };
  }
  const plan = await planTask(task, project, context, { workspaceOf: original });
  return { ...plan, task: original.header.task, model: original.header.model.id, noise: task.brief.noise };
}

export function recordedRequest({ history }: Recording, request: number): ModelRequest {
  return { model: '', ...history.setup(request), messages: history.messages(request) };
}

/** Has the built-in agent send the recorded requests, whatever its own results were, and stop where they stop. */
function replayGuide(original: Run, recording: Recording, { meter, transcript }: Stage): Guide {
  // The recording's own end stands in for the limits.
  meter.suspend();
  const interjections = original.decisions.filter(({ about }) => about === 'fork');
  const requests = recording.exchanges.filter(({ error }) => !error).map(({ request }) => request);
  const { outcome, reason = '' } = original;
  const end =
    outcome === 'limit' || outcome === 'blocked'
      ? new Halt(outcome, `As recorded: ${reason}`)
      : new Halt('interrupted', RECORDING_ENDS);
  return {
    async request() {
      const next = requests.shift();
      if (next === undefined) throw end;
      if (interjections[0]?.step === meter.steps)
        transcript.write('decision', {
          about: 'fork',
          step: meter.steps,
          choice: 'answer',
          message: interjections.shift()?.message,
        });
      return recordedRequest(recording, next);
    },
    beforeStep(n, phase) {
      const step = original.steps[n - 1];
      if (phase === 'call' ? !step : !step?.result && !step?.decision) throw end;
    },
  };
}

/** Decides as the person did in the recorded run. `otherwise` is asked what that run did not ask. */
export function recordedPerson(decisions: Run['decisions'], otherwise?: Person): Person {
  const left = [...decisions];
  return async (question, signal) => {
    const at = left.findIndex(({ about, step }) => about === question.about && step === question.step);
    const [recorded] = at < 0 ? [] : left.splice(at, 1);
    // A step that needed no approval then may need one now, if the step that earned the trust changed nothing.
    return recorded ?? otherwise?.(question, signal) ?? { choice: question.about === 'step' ? 'approve' : 'absent' };
  };
}

export function recordedCasting(original: Run, recording: Recording, noise: string[]): Pick<Casting, 'upstream'> {
  return {
    upstream: (sandbox) =>
      recordedUpstream(recording, normaliser([original, { header: original.header, sandbox }], noise, [Date.now()])),
  };
}

export const DEFAULT_CONTROLS = 3;

export interface ReplayOptions extends SourceOptions, CompareOptions {
  /** At most so many controls. With none, patterns say what is chance. */
  controls?: number;
}

export interface Replayed {
  comparison: Comparison;
  /** The replay or the control that failed to give an answer. */
  broken?: Run;
}

/**
 * Executes a run again with its recorded model, and compares the two. While a difference is in doubt, it does so again:
 * what varies between the replays is chance. Needs no key and no network.
 */
export async function replay(original: Run, context: Context, options: ReplayOptions = {}): Promise<Replayed> {
  const recording = await readRecording(original.file);
  // Nothing leaves the machine, so what the recorded run was allowed to ask the API is harmless here.
  const allowApi = original.header.environment.allowedApi;
  const plan = await planAgain(original, { ...context, allowApi }, options);
  const noise = [...plan.noise, ...(options.noise ?? [])];
  normaliser([original], noise);
  const casting = (controlOf?: string): Casting => ({
    source: 'replayed',
    ...recordedCasting(original, recording, noise),
    parent: { id: original.header.id, relation: 'replay' },
    controlOf,
    guide: (stage) => replayGuide(original, recording, stage),
    person: recordedPerson(original.decisions),
    attempts: (original.verdictBy && original.verdicts.at(-1)?.attempt) || undefined,
  });
  const { exact, controls: most = DEFAULT_CONTROLS } = options;
  const judged = (run: Run): Comparison => compare(original, run, { exact, noise, measure: most > 0 });
  const first = await conduct(plan, casting(), context);
  let comparison = judged(first);
  if (brokeDown(comparison)) return { comparison, broken: first };
  for (let count = 1; count <= most && !exact && isInDoubt(comparison); count++) {
    context.progress.say(`control ${count} of at most ${most}, to tell chance from change`);
    const control = await conduct(plan, casting(first.header.id), context);
    if (servesAsControl(control, first)) first.controls = [...(first.controls ?? []), control];
    else if (brokeDown(judged(control))) return { comparison, broken: control };
    comparison = judged(first);
  }
  return { comparison };
}

/** One control that varies shows chance. That none does may be luck, so a change takes them all. */
const isInDoubt = (comparison: Comparison): boolean =>
  !comparison.same && !comparison.isEmpty && !partsByFlakiness(comparison);

/** Whether a replay failed to give an answer. An agent that fails because the replay diverged has given one. */
function brokeDown({ a, b, same, isEmpty }: Comparison): boolean {
  if (b.outcome !== 'error')
    return b.outcome === 'interrupted' && b.reason !== RECORDING_ENDS && b.decisions.at(-1)?.choice !== 'end';
  return !(b.reason?.includes(DIVERGED) || ((same || isEmpty) && a.outcome === 'error' && b.sandbox));
}
