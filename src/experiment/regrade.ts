// Judges a run again, or each run of an experiment, which gives a new experiment of the same design.

import { inParallel } from '../lib/async.ts';
import { type BelljarError, explained, InputError } from '../lib/errors.ts';
import { allowingAs, readOriginal } from '../replay/original.ts';
import { planRegrade, type RegradeOptions, regradeSource, whyNotRegradable } from '../replay/regrade.ts';
import { withCheckModel } from '../run/model-source.ts';
import { executeRun } from '../run/run.ts';
import { inSeries } from '../run/series.ts';
import { openSession } from '../run/session.ts';
import { findControls } from '../store/controls.ts';
import {
  currentMembers,
  type Experiment,
  isFinished,
  type Member,
  memberOf,
  readExperiment,
  writeExperiment,
} from '../store/experiment.ts';
import { newId } from '../store/store.ts';
import { Halt } from '../transcript/ending.ts';
import { readRecording } from '../transcript/recording.ts';
import { armDigest } from './arms.ts';
import type { Results } from './execute.ts';
import type { RunRequest } from './request.ts';

type Options = Omit<RegradeOptions, 'settings' | 'secrets'>;

export async function regrade(name: string, options: Options, request: RunRequest): Promise<Results> {
  const { variations, server, schedule, secrets } = request;
  const { store, progress, signal } = request.session;
  const earlier = store.namesExperiment(name) ? readExperiment(store.findExperiment(name)) : undefined;
  const named = earlier ? currentMembers(earlier).map(({ id, slot }) => ({ slot, name: id })) : [{ slot: 0, name }];
  const originals = await inParallel(named, 1, async ({ slot, name }) => {
    try {
      const original = await readOriginal(store.find(name));
      const why = whyNotRegradable(original, await readRecording(original.file));
      if (why) throw new InputError(`${original.header.id} cannot be regraded, as ${why}.`);
      return [{ slot, original }];
    } catch (error) {
      if (!earlier || !(error instanceof InputError)) throw error;
      progress.say(`left out: ${error.message}`);
      return [];
    }
  });
  if (originals.flat().length === 0) throw new InputError(`No run of ${name} can be regraded.`);

  const session = await openSession({ ...request.session, person: undefined });
  const planned = await inParallel(originals.flat(), 1, async ({ slot, original }) => {
    await findControls([original]);
    const { noise, ...plan } = await planRegrade(original, allowingAs(original, session), {
      ...options,
      secrets,
      settings: variations.settings,
    });
    return { slot, original, plan, noise };
  });
  const experiment: Experiment | undefined = earlier && {
    format: 1,
    id: `exp-${newId()}`,
    time: new Date().toISOString(),
    design: earlier.design,
    arms: earlier.arms.map((digest, arm) => {
      const first = planned.find(({ slot }) => slot % earlier.arms.length === arm);
      return first ? armDigest(first.plan) : digest;
    }),
    regradeOf: earlier.id,
    runs: [],
  };
  const members: Member[] = experiment?.runs ?? [];
  const save = (): void =>
    experiment && writeExperiment(store.experimentFile(experiment.id), experiment, session.signingKey);
  if (experiment) progress.say(`experiment ${experiment.id}, a regrade of ${experiment.regradeOf}`);

  const failures: BelljarError[] = [];
  await using series = inSeries(session);
  await inParallel(planned, schedule.jobs ?? 1, async ({ slot, original, plan, noise }) => {
    if (signal.aborted) return;
    const replayed = regradeSource(original, await readRecording(original.file), noise, options.force);
    const source = withCheckModel(replayed, plan.task, variations.scripts, server, original);
    const member: Member = { id: newId(), slot };
    members.push(member);
    save();
    try {
      const run = await executeRun(plan, source, series, {
        id: member.id,
        experiment: experiment && { id: experiment.id, slot },
      });
      Object.assign(member, memberOf(run, slot));
      save();
      await schedule.onRun?.(run);
    } catch (error) {
      if (!(error instanceof Halt)) failures.push(explained(error));
    }
  });
  members.sort((a, b) => a.slot - b.slot);
  return { experiment, members, open: named.length - members.filter(isFinished).length, failures };
}
