// The flags of `audit` that choose a judge, and its progress.

import process from 'node:process';
import type { InferredOptionTypes } from 'yargs';
import type { Judging } from '../judge/judge-runs.ts';
import { InputError } from '../lib/errors.ts';
import { plural } from '../lib/text.ts';
import type { Store } from '../store/store.ts';
import { count, text } from './command.ts';
import { API_FLAGS, API_NAME_FLAG, dollars } from './flags.ts';
import { interruption } from './terminal.ts';

const group = 'A model as a second reader:';

export const JUDGE_FLAGS = {
  judge: text('Have this model read each run too', group),
  ask: text('Put this question to the judge about each run, in place of an audit', group),
  script: text('Use this scripted model as the judge, and no API', group),
  api: { ...API_NAME_FLAG.api, group },
  'base-url': { ...API_FLAGS['base-url'], group },
  offline: { type: 'boolean', describe: 'Refuse the public API', group },
  'budget-usd': { ...text('One budget for all the runs. Default: 5', group), coerce: dollars },
  'budget-tokens': {
    ...count('budget-tokens', 'The same in tokens. Default, where the price is unknown: 2000000'),
    group,
  },
  'part-tokens': { ...count('part-tokens', 'Read a long run in parts of about this size'), group },
  jobs: { ...count('jobs', 'Judge this many runs at once'), group },
  cache: { type: 'boolean', describe: 'With --no-cache, ask again what the store holds an answer to', group },
  secrets: text('A file of NAME=VALUE lines with more values to redact', group),
} as const;

export type JudgeFlags = InferredOptionTypes<typeof JUDGE_FLAGS>;

/** Undefined where the flags name no judge. Without one nothing is asked of any API, so --offline holds anyway. */
export async function judgingBy(flags: JudgeFlags, store: Store): Promise<Judging | undefined> {
  const { judge: model, script, api, offline, jobs, cache, secrets } = flags;
  if (model === undefined && script === undefined) {
    const [idle] =
      Object.entries(flags).find(([name, value]) => name in JUDGE_FLAGS && name !== 'offline' && value !== undefined) ??
      [];
    if (idle) throw new InputError(`--${idle} is for a judge, and none is named. Add --judge MODEL.`);
    return undefined;
  }
  const { startJudging } = await import('../judge/judge-runs.ts');
  const { nameOf } = await import('../report/audits/findings.ts');
  const options = {
    ...{ model, script, api, offline, jobs, cache, secrets, signal: interruption() },
    ...{ baseUrl: flags['base-url'], partTokens: flags['part-tokens'] },
    ...{ budgetUsd: flags['budget-usd'], budgetTokens: flags['budget-tokens'] },
  };
  return startJudging(options, store, (run) => {
    const { answered = 0, cached = 0, parts = 0 } = run.judge ?? {};
    if (cached < parts) process.stderr.write(`judged ${answered} of ${plural(parts, 'part')}: ${nameOf(run)}\n`);
  });
}
