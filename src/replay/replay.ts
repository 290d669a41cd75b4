import { type Comparison, compare, partsByFlakiness } from '../diff/compare.ts';
import type { CompareOptions } from '../diff/judge.ts';
import { normaliser } from '../diff/noise.ts';
import type { ModelSource } from '../run/model-source.ts';
import type { Plan } from '../run/plan.ts';
import { executeRun } from '../run/run.ts';
import { inSeries } from '../run/series.ts';
import type { Session } from '../run/session.ts';
import { baselineOf } from '../store/baseline.ts';
import { servesAsControl } from '../store/controls.ts';
import { readRecording } from '../transcript/recording.ts';
import type { Run } from '../transcript/run.ts';
import type { SandboxSource } from './original.ts';
import { allowingAs, planAgain } from './original.ts';
import { replaySource } from './stand-ins.ts';

const DEFAULT_CONTROLS = 3;

export interface ReplayOptions extends SandboxSource, CompareOptions {
  /** At most so many controls. With none, patterns say what is chance. */
  controls?: number;
}

export interface Replayed {
  comparison: Comparison;
  /** The replay or the control that failed to give an answer. */
  broken?: Run;
}

/** Executes a replay and judges it. While a difference is in doubt, it does so again: what varies between the replays is chance. */
export async function withControls(
  plan: Plan,
  modelSource: () => ModelSource,
  judged: (run: Run, options: Pick<CompareOptions, 'exact' | 'measure'>) => Comparison,
  session: Session,
  { exact, controls: most = DEFAULT_CONTROLS }: ReplayOptions,
): Promise<Replayed> {
  const options = { exact, measure: most > 0 };
  await using series = inSeries(session);
  const first = await executeRun(plan, modelSource(), series);
  let comparison = judged(first, options);
  if (brokeDown(comparison)) return { comparison, broken: first };
  for (let count = 1; count <= most && !exact && isInDoubt(comparison); count++) {
    session.progress.say(`control ${count} of at most ${most}, to tell chance from change`);
    const control = await executeRun(plan, { ...modelSource(), controlOf: first.header.id }, series);
    if (servesAsControl(control, first)) first.controls = [...(first.controls ?? []), control];
    else if (brokeDown(judged(control, options))) return { comparison, broken: control };
    comparison = judged(first, options);
  }
  return { comparison };
}

/** Executes a run again with its recorded model, and compares that with the run or its baseline. Needs no key and no network. */
export async function replay(original: Run, session: Session, options: ReplayOptions = {}): Promise<Replayed> {
  const recording = await readRecording(original.file);
  const baseline = await baselineOf(original);
  if (baseline) session.progress.say(`comparing ${original.header.id} by its baseline, ${baseline.header.id}`);
  const plan = await planAgain(original, allowingAs(original, session), options, baseline);
  const noise = [...plan.noise, ...(options.noise ?? [])];
  normaliser([original], noise);
  return withControls(
    plan,
    () => replaySource(original, recording, noise),
    (run, how) => compare(baseline ?? original, run, { ...how, noise }),
    session,
    options,
  );
}

/** One control that varies shows chance. That none does may be luck, so a change takes them all. */
const isInDoubt = (comparison: Comparison): boolean =>
  !comparison.same && !comparison.isEmpty && !partsByFlakiness(comparison);

/** Whether a replay failed to give an answer. An agent that fails because the replay diverged has given one. */
function brokeDown({ a, b, same, isEmpty }: Comparison): boolean {
  if (b.outcome !== 'error')
    return b.outcome === 'interrupted' && b.reasonCode !== 'recording-ends' && b.decisions.at(-1)?.choice !== 'end';
  return !(b.reasonCode === 'replay-diverged' || ((same || isEmpty) && a.outcome === 'error' && b.sandbox));
}
