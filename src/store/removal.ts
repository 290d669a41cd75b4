// Decides what `rm` and `prune` may remove.

import type { Outcome } from '../transcript/events.ts';
import type { Activity, Inventory, StoredRun } from './inventory.ts';

export interface Spared {
  id: string;
  why: string;
}

export interface Removal {
  /** Oldest first. */
  runs: StoredRun[];
  experiments: string[];
  /** What was asked for, and must stay. */
  spared: Spared[];
}

/** A reason for `id` to stay. With `by`, it holds only if that run or experiment stays. */
interface Hold extends Spared {
  by?: string;
  /** Not even --force lifts it. */
  isFirm?: boolean;
}

const MOST_REASONS = 5;

function whileActive(id: string, activity: Activity, what: string): Hold[] {
  if (activity === 'over') return [];
  return activity === 'running'
    ? [{ id, why: `${what} is still running`, isFirm: true }]
    : [{ id, why: `${what} may still be running, on another machine or in another container` }];
}

/** A run names its parent by the id in that one's transcript, whatever the folder is called. */
function parentFinder(runs: StoredRun[]): (run: StoredRun) => StoredRun | undefined {
  const byRecord = new Map(runs.map((run) => [run.record?.id, run]));
  const byFolder = new Map(runs.map((run) => [run.id, run]));
  return ({ record }) =>
    record?.parent ? (byFolder.get(record.parent.id) ?? byRecord.get(record.parent.id)) : undefined;
}

function holdsIn({ runs, experiments, savedTests }: Inventory): Hold[] {
  const parentOf = parentFinder(runs);
  const ofRuns = runs.flatMap((run): Hold[] => {
    const [{ id, record }, parent, test] = [run, parentOf(run), savedTests.get(run.id)];
    const holds = whileActive(id, run.activity, 'it');
    if (run.isClaimed) holds.push({ id, why: 'a command is replaying or forking it', isFirm: true });
    // Between two controls, a replay is marked by nothing else.
    if (parent?.isClaimed && record?.parent?.relation === 'replay')
      holds.push({ id, why: `a command is replaying or forking ${parent.id}, and may use this replay`, isFirm: true });
    if (parent) holds.push({ id: parent.id, by: id, why: `${id} is a ${record?.parent?.relation} of it` });
    if (test) holds.push({ id, why: `it holds the saved Playwright test of ${test}` });
    return holds;
  });
  const ofExperiments = experiments.flatMap(({ id, activity, members, forkOf }): Hold[] => [
    ...[id, ...members].flatMap((each) => whileActive(each, activity, `the experiment ${id}`)),
    ...members.flatMap((member) => [
      { id: member, by: id, why: `the experiment ${id} needs all its runs` },
      { id, by: member, why: `its run ${member} stays` },
    ]),
    ...(forkOf ? [{ id: forkOf, by: id, why: `the experiment ${id} forks it` }] : []),
  ]);
  return [...ofRuns, ...ofExperiments];
}

/** What stays keeps what it needs, and that in turn what it needs. An experiment goes with the last of its runs. */
function decide({ runs, experiments }: Inventory, asked: string[], holds: Hold[]): Removal {
  const going = new Set(asked);
  for (const { id, members } of experiments) {
    if (going.has(id)) for (const member of members) going.add(member);
    else if (members.length > 0 && members.every((member) => going.has(member))) going.add(id);
  }
  const needs = Map.groupBy(holds, ({ by }) => by);
  const spared: Spared[] = [];
  const pending = holds.filter(({ by }) => by === undefined || !going.has(by));
  const direct = Map.groupBy(pending, ({ id }) => id);
  for (const { id, why } of pending) {
    if (!going.delete(id)) continue;
    const reasons = direct.get(id)?.map((hold) => hold.why) ?? [why];
    const more = reasons.length > MOST_REASONS ? [`and ${reasons.length - MOST_REASONS} more`] : [];
    spared.push({ id, why: [...reasons.slice(0, MOST_REASONS), ...more].join('; ') });
    for (const hold of needs.get(id) ?? []) pending.push(hold);
  }
  return {
    runs: runs.filter(({ id }) => going.has(id)),
    experiments: experiments.flatMap(({ id }) => (going.has(id) ? [id] : [])),
    spared: spared.sort((a, b) => a.id.localeCompare(b.id)),
  };
}

/** For runs and experiments that a person has named. */
export function removalOf(inventory: Inventory, ids: string[], force = false): Removal {
  const holds = holdsIn(inventory).filter(({ isFirm }) => isFirm || !force);
  return decide(inventory, ids, holds);
}

export interface Criteria {
  /** Only runs from before this time. */
  before?: number;
  /** So many of the newest runs stay, of those with these outcomes. */
  keep?: number;
  outcomes?: Outcome[];
}

/** For the runs that meet all the criteria. With no criterion, that is none. */
export function pruningOf(inventory: Inventory, { before, keep, outcomes }: Criteria): Removal {
  const { runs } = inventory;
  if (before === undefined && keep === undefined && !outcomes) return { runs: [], experiments: [], spared: [] };
  // A run under way has no outcome yet, and must not take the place of one that is to be kept.
  const ofOutcome = runs.filter(
    ({ record, activity }) => record && (!outcomes || (activity !== 'running' && outcomes.includes(record.outcome))),
  );
  const counted = ofOutcome.filter(({ activity }) => activity !== 'running');
  const kept = new Set(keep ? counted.slice(-keep) : []);
  const asked = ofOutcome.filter(
    (run) => !kept.has(run) && (before === undefined || Number(run.record?.time) < before),
  );

  const parentOf = parentFinder(runs);
  const measured = new Map(runs.filter(({ hasControls }) => hasControls).map((run) => [parentOf(run)?.id, run.id]));
  const ofControls = [...measured].flatMap(([by, id]) =>
    by ? [{ id, by, why: `its controls tell "diff" and "fork" what varies by chance in ${by}` }] : [],
  );
  const ids = asked.map(({ id }) => id);
  const removal = decide(inventory, ids, [...holdsIn(inventory), ...ofControls]);
  const unread = runs.flatMap(({ id, record }) =>
    record ? [] : [{ id, why: 'its transcript cannot be read. "belljar rm" takes it by name' }],
  );
  return { ...removal, spared: [...removal.spared, ...unread] };
}
