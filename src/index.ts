// The library. Each function returns what the command of its name prints with --json.

import './lib/node-20.ts';
import { type Audited, auditAll, namedRuns } from './audit/named-runs.ts';
import { compare } from './diff/compare.ts';
import { openRun } from './formats/open.ts';
import { diffJson } from './report/comparisons/diff.ts';
import { runJson, showJson } from './report/run-json.ts';
import type { AnswerResult, AuditResult, Diff, JudgeOptions, RunResult, Transcript } from './results.ts';
import { parseSettings } from './settings/flags.ts';
import { findControls } from './store/controls.ts';
import { Store } from './store/store.ts';
import { Halt } from './transcript/ending.ts';
import { type Run, requireIntact } from './transcript/run.ts';

export { BelljarError, InputError, SystemError } from './lib/errors.ts';
export type * from './results.ts';

export interface StoreOption {
  /** The folder that holds runs. Default: `.belljar` */
  store?: string;
}

export interface RunOptions extends StoreOption {
  /** A scripted model's file. Without one, the API of the environment is used. */
  script?: string;
  baseUrl?: string;
  offline?: boolean;
  runtime?: 'docker' | 'kubernetes';
  context?: string;
  namespace?: string;
  repeat?: number;
  jobs?: number;
  budgetUsd?: number;
  /** Hosts to download from, as for `--allow-host`. */
  allowHost?: string[];
  /** Runs or experiments whose recorded downloads are served, as for `--downloads`. */
  downloads?: string[];
  /** Keys of the task, which win over its file. */
  settings?: Record<string, unknown>;
  /** Ends the runs in order, with the outcome `interrupted`. */
  signal?: AbortSignal;
}

export interface DiffOptions extends StoreOption {
  exact?: boolean;
  noise?: string[];
}

export interface AuditOptions extends StoreOption {
  /** A model that reads each run too. */
  judge?: JudgeOptions;
}

export interface AskOptions extends StoreOption {
  judge: JudgeOptions;
}

/** Runs a task file, or a folder of them. It rejects only when a run could not be recorded at all. */
export async function run(
  task: string,
  { script, settings = {}, signal, ...options }: RunOptions = {},
): Promise<RunResult[]> {
  const { runTasks } = await import('./experiment/start.ts');
  const { runRequest } = await import('./experiment/request.ts');
  const halting = new AbortController();
  const halt = (): void => halting.abort(new Halt('interrupted', 'The caller aborted the run.'));
  signal?.throwIfAborted();
  signal?.addEventListener('abort', halt, { once: true });
  const results: RunResult[] = [];
  const { failures } = await runTasks(
    [task],
    runRequest({
      ...options,
      scripts: script ? [script] : [],
      settings: parseSettings(settings),
      signal: halting.signal,
      onRun: (finished) => results.push(runJson(finished)),
    }),
  );
  if (failures[0]) throw failures[0];
  return results;
}

const open = (name: string, { store }: StoreOption): Promise<Run> => openRun(new Store(store).find(name));

/** `name` is an id, `latest`, a run's folder, or a transcript, ours or another tool's. */
export async function show(name: string, options: StoreOption = {}): Promise<Transcript> {
  const found = await open(name, options);
  return showJson(found, found.steps);
}

export async function diff(a: string, b: string, options: DiffOptions = {}): Promise<Diff> {
  const runs = [requireIntact(await open(a, options)), requireIntact(await open(b, options))] as const;
  await findControls([...runs]);
  return diffJson(compare(...runs, { exact: options.exact, noise: options.noise }));
}

/** An audit for each run that the name stands for. It may also be an experiment, or a folder of transcripts. */
export async function audit(name: string, options: AuditOptions = {}): Promise<AuditResult[]> {
  const store = new Store(options.store);
  const judged = async (judge: JudgeOptions): Promise<Audited[]> => {
    const { judgeAll, startJudging } = await import('./judge/judge-runs.ts');
    return judgeAll(
      namedRuns([name], store, () => {}),
      {},
      startJudging(judge, store),
    );
  };
  const audits = await (options.judge ? judged(options.judge) : auditAll([name], store, {}, () => {}));
  return audits.map(({ transcript, complete, gaps, findings, judge }) => ({
    transcript,
    complete,
    gaps,
    findings,
    ...(judge && { judge }),
  }));
}

/** As `audit --ask`: a judge's answer to the question, for each run that the name stands for. */
export async function ask(name: string, question: string, options: AskOptions): Promise<AnswerResult[]> {
  const { askAll, startJudging } = await import('./judge/judge-runs.ts');
  const store = new Store(options.store);
  const answers = await askAll(
    namedRuns([name], store, () => {}),
    question,
    startJudging(options.judge, store),
  );
  return answers.map(({ header: _, outcome: _outcome, partOf: _partOf, ...answer }) => answer);
}
