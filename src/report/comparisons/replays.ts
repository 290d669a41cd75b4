// The results of `replay`: of another tool's log, and of many runs at once.

import type { Comparison } from '../../diff/compare.ts';
import type { BelljarError } from '../../lib/errors.ts';
import { abridged, oneLine, plural, table } from '../../lib/text.ts';
import type { Run } from '../../transcript/run.ts';
import { junitOf } from '../junit.ts';
import { type Colour, PLAIN, type Style } from '../style.ts';
import { openings, outcomeLabel, runSummary } from '../summary.ts';
import { answer } from './answer.ts';
import { chanceLines } from './chance.ts';
import { differenceParagraphs, diffJson, diffText, markdownTable } from './diff.ts';

export interface LogReplay {
  notExecuted: { step: number; tool: string; why: string }[];
  /** All that makes the answer incomplete, in words. */
  gaps: string[];
  /** Steps that did not touch the sandbox in the log either. */
  idle: number[];
  /** Steps whose output could not be compared. */
  unseen: number[];
  /** Steps whose lines came in another order, from an agent that does not keep it. */
  reordered: number[];
  /** The log's folder, and the one that stood in its place. */
  moved?: [from: string, to: string];
}

export interface ReplayResult {
  original: Run;
  /** How a command names what the replay was compared with: the run, or its baseline. */
  name: string;
  state: 'same' | 'updated' | 'different' | 'flaky' | 'incomplete' | 'error';
  comparison: Comparison;
  /** The replay or the control that failed to give an answer. */
  broken?: Run;
  /** The project was left aside, so no change to it can show. */
  isAsRecorded?: boolean;
  log?: LogReplay;
}

/** A run of many that could not be replayed at all. */
export interface ReplayFailure {
  name: string;
  state: 'error';
  error: BelljarError;
}

export type Replays = (ReplayResult | ReplayFailure)[];

const COLOURS: Record<ReplayResult['state'], Colour> = {
  same: 'green',
  updated: 'cyan',
  different: 'red',
  flaky: 'red',
  incomplete: 'yellow',
  error: 'red',
};

const stepList = (steps: number[]): string =>
  `${steps.length > 1 ? 'steps' : 'step'} ${oneLine(steps.join(', '), 200)}`;

function logText(
  { original, state, comparison }: ReplayResult,
  log: LogReplay,
  style: Style,
  listsIgnored: boolean,
): string {
  const { firstDivergence: first, pairs, b } = comparison;
  const executed = `${pairs.length} of the log's ${plural(original.steps.length, 'step')}`;
  const lines = [
    !first && pairs.length > 0 && `${executed} were executed, and agree with it where they could be compared.`,
    first?.at === 'step' && `${executed} were executed. The first to differ is step ${first.a}.`,
    first?.at === 'verdict' &&
      pairs.length > 0 &&
      `${executed} were executed and agree, but the log ${outcomeLabel(original)}.`,
    ...abridged(log.gaps, 20).map((gap) => style.yellow(`  ${oneLine(gap, 500)}`)),
    log.idle.length > 0 && `Left out, as they changed nothing in the log either: ${stepList(log.idle)}.`,
    log.unseen.length > 0 && `The output of ${stepList(log.unseen)} could not be compared.`,
    log.reordered.length > 0 &&
      `The lines of ${stepList(log.reordered)} came in another order, which that agent's log does not keep.`,
    b.verdictBy && `The task's check ${b.outcome === 'passed' ? 'passes' : 'fails'}.`,
    log.moved &&
      `${oneLine(log.moved[0])} in the log was taken for ${oneLine(log.moved[1])}. --workdir names another folder.`,
    ...(comparison.ignored.length + comparison.flaky.length > 0 ? chanceLines(comparison, listsIgnored) : []),
  ];
  const verdict = `${state[0]?.toUpperCase()}${state.slice(1)}.`;
  return [
    `${style.bold(style[COLOURS[state]](verdict))} ${lines.filter(Boolean).join('\n').trimStart()}`,
    ...differenceParagraphs(comparison, style, listsIgnored),
    runSummary(b, style),
  ].join('\n\n');
}

export function replayText(result: ReplayResult, style: Style, listsIgnored = false): string {
  const { comparison, log } = result;
  return log ? logText(result, log, style, listsIgnored) : diffText(comparison, style, listsIgnored);
}

export function replayJson(result: Replays[number]): object {
  if ('error' in result)
    return { same: false, state: result.state, original: result.name, error: result.error.message };
  const { original, state, comparison, log, isAsRecorded = false } = result;
  const { header, file, outcome, rewards = {} } = comparison.b;
  const diff = diffJson(comparison);
  const ofLog = log && {
    same: state === 'same',
    runs: diff.runs.map((run, at) => (at === 0 ? { ...run, outcome: original.outcome } : run)),
    complete: log.gaps.length === 0,
    gaps: log.gaps,
    notExecuted: log.notExecuted,
    notCompared: log.unseen,
    reordered: log.reordered,
    rewards,
  };
  return {
    id: header.id,
    transcript: file,
    ...diff,
    state,
    original: original.header.id,
    outcome,
    asRecorded: isAsRecorded,
    ...ofLog,
  };
}

/** Why it is not the same, in a line. */
function reasonOf(result: Replays[number]): string {
  if ('error' in result) return result.error.message;
  const { state, comparison, broken, log } = result;
  if (state === 'same') return '';
  const settings = comparison.settings.map(({ name }) => name).join(', ');
  const [before, now] = [comparison.a, comparison.b].map(outcomeLabel);
  const parting = [
    before !== now && `Was ${before}, is ${now}.`,
    answer(comparison, false).lines[0],
    settings && `Settings: ${settings}`,
  ]
    .filter(Boolean)
    .join(' ');
  return broken?.reason ?? log?.gaps[0] ?? parting;
}

const rowsOf = (results: Replays): string[][] => [
  ['result', 'task', 'run', 'replay', ''],
  ...results.map((each) => {
    const names =
      'error' in each ? ['', each.name, ''] : [each.original.header.task.name, each.name, each.comparison.b.header.id];
    return [each.state, ...names, reasonOf(each)].map((cell) => oneLine(cell, 300));
  }),
];

const tallyOf = (results: Replays): string =>
  [...Map.groupBy(results, ({ state }) => state)].map(([state, some]) => `${some.length} ${state}`).join(', ');

function remarksOn(results: Replays): string[] {
  const recorded = results.filter((each) => 'original' in each && each.isAsRecorded).length;
  const isDifferent = results.some((each) => each.state === 'different' && !each.log);
  return [
    ...new Set(results.flatMap((each) => ('error' in each ? [] : openings(each.comparison.b)))),
    ...(recorded > 0
      ? [`${plural(recorded, 'run')} started as recorded, and not from the project, so no change to it can show there.`]
      : []),
    ...(isDifferent
      ? ['"belljar diff RUN REPLAY" shows how, and "belljar bisect RUN REPLAY" why. --update accepts the differences.']
      : []),
  ];
}

export function replaysText(results: Replays, style: Style): string {
  const paint = (cell: string, row: number, column: number): string =>
    row === 0 ? style.dim(cell) : column === 0 ? style[COLOURS[results[row - 1]?.state ?? 'error']](cell) : cell;
  return [table(rowsOf(results), paint, 60), style.bold(tallyOf(results)), ...remarksOn(results)].join('\n');
}

export const replaysMarkdown = (results: Replays): string =>
  [`**${tallyOf(results)}**`, markdownTable(rowsOf(results)), ...remarksOn(results)].join('\n\n');

export const replaysJunit = (results: Replays): string =>
  junitOf(
    results.map((each) => {
      const kind = each.state === 'error' ? 'error' : 'failure';
      const trouble =
        each.state === 'same' || each.state === 'updated'
          ? undefined
          : ({ kind, message: `${each.state}: ${reasonOf(each)}` } as const);
      if ('error' in each) return { group: 'replay', name: each.name, trouble };
      const { task } = each.original.header;
      return {
        group: task.name,
        name: each.name.replace(/\/baseline$/, ''),
        ms: each.comparison.b.totals.ms,
        trouble,
        output: replayText(each, PLAIN),
      };
    }),
  );
