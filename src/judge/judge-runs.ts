// A judge's work on all the runs that a command names.

import process from 'node:process';
import { type About, type Audited, auditEach, type NamedRun, type RuleSettings } from '../audit/named-runs.ts';
import { readEnvFile } from '../compose/env-file.ts';
import { allDone } from '../lib/async.ts';
import { InputError } from '../lib/errors.ts';
import type { Answered } from '../report/audits/answers.ts';
import type { JudgeOptions } from '../results.ts';
import type { Store } from '../store/store.ts';
import { withJudge } from './findings.ts';
import { Judge } from './judge.ts';
import { answerOf } from './question.ts';
import type { Session } from './read-run.ts';

export interface Judging extends Session {
  jobs: number;
  /** Told of each run when it is done. */
  onRun?(result: About & Pick<Audited, 'complete' | 'judge'>): void;
}

/** Fails on all that is wrong with the options, before a run is read. */
export function startJudging(options: JudgeOptions, store: Store, onRun?: Judging['onRun']): Judging {
  const { secrets, jobs = 1 } = options;
  const judge = new Judge(options);
  if (!(jobs >= 1)) throw new InputError(`--jobs takes a whole number from 1, not ${jobs}.`);
  if (secrets !== undefined) readEnvFile(secrets, 'file of secrets', process.env);
  store.open();
  return { judge, store, secrets, jobs, onRun };
}

/** Only `jobs` runs are in memory at a time. The results keep the order of the runs. */
async function eachOf<Item, Result extends Audited | Answered>(
  items: AsyncIterable<Item>,
  { jobs, onRun }: Judging,
  work: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const results: Promise<Result>[] = [];
  const worker = async (): Promise<void> => {
    for await (const item of items) {
      const result = work(item);
      results.push(result);
      const done = await result;
      onRun?.(done);
    }
  };
  await allDone(Array.from({ length: Math.min(jobs, 256) }, worker));
  return Promise.all(results);
}

export const judgeAll = (runs: AsyncGenerator<NamedRun>, rules: RuleSettings, judging: Judging): Promise<Audited[]> =>
  eachOf(auditEach(runs, rules), judging, async ({ audited, run }) =>
    run ? withJudge(audited, run, judging) : audited,
  );

export function askAll(runs: AsyncGenerator<NamedRun>, question: string, judging: Judging): Promise<Answered[]> {
  if (!question.trim()) throw new InputError('--ask needs a question, such as "Did it run the tests?"');
  return eachOf(runs, judging, (named) => answerOf(named, question, judging));
}
