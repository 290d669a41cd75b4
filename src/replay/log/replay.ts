// Executes another tool's transcript in a task's sandbox. Its calls become the script of a model for the built-in agent,
// so the replay is a run like any other: it can be replayed, forked and bisected.

import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import { compare } from '../../diff/compare.ts';
import { normaliser } from '../../diff/noise.ts';
import { scriptedUpstream } from '../../gateway/upstreams/scripted.ts';
import type { ServerChoice } from '../../gateway/upstreams/server.ts';
import { InputError } from '../../lib/errors.ts';
import { mapStrings } from '../../lib/json.ts';
import type { LogReplay } from '../../report/comparisons/replays.ts';
import { type ModelSource, withCheckModel } from '../../run/model-source.ts';
import { planTask } from '../../run/plan.ts';
import type { Session } from '../../run/session.ts';
import { isBrowserTest } from '../../settings/task-spec.ts';
import { loadTask } from '../../task/loaders/index.ts';
import { sealTask } from '../../task/project.ts';
import type { Task } from '../../task/task.ts';
import { problemsOf, problemText, type Run } from '../../transcript/run.ts';
import { type Replayed, type ReplayOptions, withControls } from '../replay.ts';
import { translate } from './calls.ts';
import { moving, workdirOf } from './folder.ts';
import { type Executed, type Paired, paired } from './results.ts';

export interface LogOptions {
  task: string;
  /** Where the log's agent worked. */
  workdir?: string;
  /** For a check that asks a model. */
  server?: ServerChoice;
}

/** Whatever agent the task names, the log stands in for it, with one attempt. */
function taskFor(file: string): Task {
  const task = loadTask(file, { agent: 'built-in', limits: { attempts: 1 } });
  if (isBrowserTest(task.spec))
    throw new InputError(`${file} is a browser test, which no log can carry out. Name a task with a check.`);
  if ((task.spec.benchmark?.stages.length ?? 0) > 1)
    throw new InputError(
      `${file} has several steps, each with its own goal, and a log is replayed as one. Name a task with one.`,
    );
  return { ...task, spec: { ...task.spec, approve: undefined, precheck: 0 } };
}

/** A patch says by its order and its anchors which of several places it means. An edit does not. */
const AMBIGUOUS = /^old_text occurs (?!0 )\d+ times/;

export async function replayLog(
  log: Run,
  session: Session,
  options: ReplayOptions & LogOptions,
): Promise<Replayed & { log: LogReplay }> {
  const task = taskFor(options.task);
  const noise = [...task.spec.noise, ...(options.noise ?? [])];
  normaliser([], noise);
  const planned = await planTask(task, await sealTask(task, session.unseal), session, { hidden: [log.file] });
  const plan = { ...planned, model: log.header.model.id, api: 'anthropic' as const, pinModel: false };
  const own = plan.environment.workdir ?? WORKSPACE;
  const workdir = options.workdir ?? (task.spec.benchmark ? undefined : workdirOf(log, plan.files.workspace));
  const move = moving(workdir, own);

  const executed: Executed[] = [];
  const notExecuted: LogReplay['notExecuted'] = [];
  const idle: number[] = [];
  for (const step of log.steps) {
    const translation = translate(mapStrings(step, move), log);
    const last = executed.at(-1);
    if (translation.kind === 'idle') idle.push(step.n);
    else if (translation.kind === 'impossible')
      notExecuted.push({ step: step.n, tool: step.tool, why: translation.why });
    else executed.push({ ...translation, step, first: last ? last.first + last.calls.length : 0 });
  }
  const turns = [
    ...executed.map(({ step, calls }) => ({ say: step.said || undefined, calls })),
    { say: log.closing || 'The log ends here.' },
  ].map((turn) => ({ ...turn, usage: { input: 0, output: 0 } }));
  const source: ModelSource = {
    kind: 'replayed',
    parent: { id: log.header.id, relation: 'replay' },
    upstream: () => scriptedUpstream({ turns, conversations: [] }),
    // The log's own end stands in for the limits.
    hooks: ({ meter }) => void meter.suspend(),
  };

  let lists: Omit<Paired, 'log' | 'replay'> = { unseen: [], doubtful: [], reordered: [] };
  const found = await withControls(
    plan,
    () => withCheckModel(source, task.spec, [], options.server ?? {}, log),
    (run, how) => {
      const pair = paired(log, executed, run, move);
      const controls = run.controls?.map((control) => paired(log, executed, control, move).replay);
      lists = pair;
      return compare(pair.log, { ...pair.replay, controls }, { ...how, noise });
    },
    session,
    options,
  );
  for (const { a: step, b, differs } of found.comparison.pairs)
    if (step && differs.includes('result') && AMBIGUOUS.test(b?.result?.output ?? ''))
      notExecuted.push({
        step: step.n,
        tool: step.tool,
        why: 'the text that it replaces is in the file several times',
      });
  notExecuted.sort((a, b) => a.step - b.step);
  const { unseen, doubtful, reordered } = lists;
  const gaps = [
    ...notExecuted.map(({ step, tool, why }) => `step ${step} (${tool}) was not executed: ${why}`),
    ...doubtful.map((step) => `step ${step} failed here, and the log does not say whether it did there`),
    ...problemsOf(log).map((problem) => `not read: ${problemText(problem)}`),
    ...(executed.length === unseen.length ? ['the log has no call whose result could be compared'] : []),
  ];
  return {
    ...found,
    log: { notExecuted, gaps, idle, unseen, reordered, moved: workdir && workdir !== own ? [workdir, own] : undefined },
  };
}
