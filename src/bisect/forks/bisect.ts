// `bisect RUN --forks K`: forks a run at some of its steps, and looks for the one after which the pass rate is another.

import { isJudged } from '../../diff/counted.ts';
import { type Arm, forkArms } from '../../experiment/arms.ts';
import { sharing } from '../../experiment/execute.ts';
import type { RunRequest } from '../../experiment/request.ts';
import { BackOff } from '../../gateway/back-off.ts';
import type { Budget } from '../../gateway/meter.ts';
import { chargeFor } from '../../gateway/prices.ts';
import { addressOf } from '../../gateway/upstreams/server.ts';
import { allDone } from '../../lib/async.ts';
import { dollars, plural } from '../../lib/text.ts';
import { protocolOf } from '../../protocols/index.ts';
import { forkedModel, turnAt } from '../../replay/fork.ts';
import { outcomeLabel } from '../../report/summary.ts';
import { requireScriptsUsed } from '../../run/model-source.ts';
import type { TaskSpec } from '../../settings/task-spec.ts';
import { type Recording, readRecording } from '../../transcript/recording.ts';
import type { Run } from '../../transcript/run.ts';
import { spreadOver } from '../steps/search.ts';
import { conditionsOf, type TrialLog, Trials } from '../trials.ts';
import { troubleOf } from '../verdicts.ts';
import { mostSteps, nextStep, type Point, type Turn, turnOf } from './turning.ts';

export interface ForkOptions {
  forks: number;
  every?: boolean;
  /** Fork at these steps, and at no other. */
  at?: number[];
  force?: boolean;
  recorded?: boolean;
  /** Only estimate the cost. */
  dryRun?: boolean;
}

export interface Estimate {
  forks: number;
  /** If each fork went on as the run did. Null where a price is unknown. */
  usd: number | null;
  words: string;
}

export interface ForkBisection extends TrialLog {
  original: Run;
  estimate: Estimate;
  spentUsd: number | null;
  /** The run passed, so what is sought is where the rate rises. */
  rises: boolean;
  points: Point[];
  turn?: Turn;
  /** Why forks are missing, if some are. */
  gap?: string;
}

/** A fork starts with a reply of the model. The last continues the run. */
const stepsOf = ({ steps }: Run): number[] => [
  ...steps.flatMap(({ n, turn }, at) => (steps.findIndex((step) => step.turn === turn) === at ? n : [])),
  steps.length + 1,
];

const totalOf = (costs: (number | null)[]): number | null =>
  costs.reduce<number | null>((sum, usd) => (sum === null || usd === null ? null : sum + usd), 0);

/** What the replies from a step on cost, at the prices of this model. */
function costFrom(
  step: number,
  original: Run,
  { exchanges }: Recording,
  model: string,
  prices: TaskSpec['prices'],
): number | null {
  const turn = turnAt(step, original);
  const later = exchanges.filter(({ request, reply }) => reply && request >= turn);
  // A run that was cut short lacks the reply that its last fork asks for.
  const costs = (later.length > 0 ? later : exchanges.slice(-1)).map(({ reply, usd }) => {
    const { usage } = reply ? protocolOf(original.header.model).readReply(reply) : { usage: undefined };
    const priced = chargeFor(model, { model, usage: usage && { ...usage, usd: undefined } }, {}, prices).usd;
    return model === original.header.model.id ? (usd ?? priced) : priced;
  });
  return totalOf(costs);
}

function estimateOf(
  first: number[],
  most: number,
  forks: number,
  costAt: (step: number) => number | null,
  isLive: boolean,
): Estimate {
  const total = totalOf(first.map(costAt));
  const usd = total && (total / first.length) * most * forks;
  const count = `${most > first.length ? 'up to ' : ''}${plural(most * forks, 'fork')} at ${plural(most, 'step')}`;
  const cost =
    usd === null
      ? 'the cost is unknown, as the price or the tokens of the model are'
      : `about ${dollars(usd)}${isLive ? '' : ' if live'}, if each goes on as the run did`;
  return { forks: most * forks, usd, words: `${count}; ${cost}` };
}

export async function bisectForks(
  original: Run,
  options: ForkOptions,
  request: RunRequest,
): Promise<ForkBisection | Estimate> {
  const { forks, every, at = [], force, recorded, dryRun } = options;
  const { variations, schedule, server, secrets } = request;
  const { scripts } = variations;
  requireScriptsUsed(scripts, forks);
  const { model } = forkedModel(original, variations.models[0], server);
  const prices = { ...original.header.task.prices, ...variations.settings.prices };
  const steps = stepsOf(original);
  const named = steps.filter((step, index) => at.some((each) => each >= step && each < (steps[index + 1] ?? step + 1)));
  const isFixed = every || named.length > 0;
  const first = every ? steps : isFixed ? named : [...new Set([1, ...spreadOver(steps, 2), ...steps.slice(-1)])];
  const most = isFixed ? first.length : mostSteps(steps);
  const recording = await readRecording(original.file);
  const estimate = estimateOf(
    first,
    most,
    forks,
    (step) => costFrom(step, original, recording, model, prices),
    scripts.length === 0,
  );
  if (dryRun) return estimate;
  request.session.progress.say(`estimate: ${estimate.words}`);

  const { arms, armsAt, session } = await forkArms(
    { run: original.file, at: 1, force, recorded },
    { ...variations, tasks: [], repeat: forks },
    { server, secrets, session: request.session, budgetUsd: schedule.budgetUsd },
  );
  const { plan } = arms[0] as Arm;
  const address = scripts.length === 0 && addressOf(protocolOf(plan), server);
  await using trials = new Trials(
    [original],
    ['forks', conditionsOf(plan, scripts), address, force],
    session,
    schedule.jobs,
  );
  const budget: Budget = { usd: schedule.budgetUsd ?? Number.POSITIVE_INFINITY, spent: await trials.spent() };
  const backOff = new BackOff();
  const made = new Map<number, Run[]>();
  const forkAt = async (some: number[]): Promise<void> => {
    const planned = await allDone(some.map(async (step) => ({ step, ...((await armsAt(step))[0] as Arm) })));
    // Steps take turns, so that a budget which ends early leaves as much of one as of another.
    const turns = Array.from({ length: forks }, (_, number) => planned.map((arm) => ({ ...arm, number }))).flat();
    await allDone(
      turns.map(async ({ step, sources, number }) => {
        const run = await trials.run(
          {
            name: `${step} ${number}`,
            label: `fork ${number + 1} of ${forks} at step ${step}`,
            outcome: (run) => (isJudged(run) ? outcomeLabel(run) : `unfinished. ${troubleOf(run)}`),
            prepare: async () =>
              budget.spent < budget.usd ? { plan, source: sharing(sources(number), backOff, budget) } : undefined,
          },
          budget,
        );
        made.set(step, [...(made.get(step) ?? []), ...(run ? [run] : [])]);
      }),
    );
  };
  const tallies = (): Point[] =>
    [...made]
      .map(([step, runs]) => ({
        step,
        runs: runs.filter(isJudged).length,
        passed: runs.filter((run) => isJudged(run) && run.outcome === 'passed').length,
      }))
      .sort((a, b) => a.step - b.step);

  const rises = original.outcome === 'passed';
  await forkAt(first);
  while (made.size < most && tallies().every(({ runs }) => runs > 0)) {
    const step = nextStep(tallies(), steps, rises);
    if (step === undefined) break;
    await forkAt([step]);
  }

  const runs = [...made.values()].flat();
  const unfinished = runs.find((run) => !isJudged(run));
  const points = tallies();
  const lacking = points.reduce((sum, point) => sum + forks - point.runs, 0);
  if (lacking === 0) trials.finish();
  const why =
    budget.spent >= budget.usd ? `The budget of ${dollars(budget.usd)} is spent.` : unfinished && troubleOf(unfinished);
  return {
    ...trials.log,
    original,
    estimate,
    spentUsd: runs.some(({ totals }) => totals.usd === null) ? null : budget.spent,
    rises,
    points,
    turn: turnOf(
      points.filter((point) => point.runs > 0),
      rises,
    ),
    gap: lacking > 0 ? `${plural(lacking, 'fork')} did not finish. ${why}` : undefined,
  };
}
