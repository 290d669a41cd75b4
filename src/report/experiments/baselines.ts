import type { Baseline, BaselineTask, TaskState } from '../../diff/baselines.ts';
import { indent, markdownText, oneLine, plural, table } from '../../lib/text.ts';
import { markdownTable } from '../comparisons/diff.ts';
import type { Style } from '../style.ts';
import { outcomeLabel } from '../summary.ts';

/** A sentence, and the tasks that it is about. */
export interface TaskList {
  title: string;
  rows: string[][];
}

const TITLES: Record<Baseline['agent'], Record<TaskState, string>> = {
  oracle: {
    sound: 'The solution passes',
    faulty: 'Broken, as the solution does not pass',
    refused: 'Not known to be broken, as the solution or its check was refused the network (see --allow-host)',
    unjudged: 'Could not be run or checked, so not known to be broken',
  },
  nop: {
    sound: 'Doing nothing fails, as it should',
    faulty: 'Passes with no work',
    refused: 'Not known to need work, as the check was refused the network (see --allow-host)',
    unjudged: 'Could not be run or checked, so not known to need work',
  },
};

function row({ task, runs, judged }: BaselineTask): string[] {
  const [first] = runs;
  const often = judged > 1 ? ` in ${runs.length} of ${judged} runs` : '';
  const host = first?.blockedRequests.find(({ kind }) => kind !== 'api')?.target;
  const why = [first?.outcome !== 'passed' && (first?.noReward ?? first?.reason), host && `refused: ${host}`];
  return [
    oneLine(task),
    first ? outcomeLabel(first) + often : '',
    oneLine(first?.header.id ?? ''),
    why.flatMap((text) => (text ? oneLine(text, 100) : [])).join(' '),
  ];
}

export const taskLists = (baselines: Baseline[]): TaskList[] =>
  baselines.flatMap(({ agent, tasks }) =>
    Object.entries(TITLES[agent]).flatMap(([state, title]) => {
      const own = tasks.filter((task) => task.state === state);
      if (own.length === 0 && state !== 'sound') return [];
      const rows = state === 'sound' ? [] : own.map(row);
      return [{ title: `${title}: ${own.length} of ${plural(tasks.length, 'task')}`, rows }];
    }),
  );

export const baselinesText = (baselines: Baseline[], style: Style): string[] =>
  taskLists(baselines).map(
    ({ title, rows }) => style.bold(title) + (rows.length > 0 ? `\n${indent(table(rows), '  ')}` : ''),
  );

export const baselinesMarkdown = (baselines: Baseline[]): string[] =>
  taskLists(baselines).flatMap(({ title, rows }) => [
    `**${markdownText(title)}**`,
    ...(rows.length > 0 ? [markdownTable([['task', 'outcome', 'run', 'why'], ...rows])] : []),
  ]);

export const baselinesJson = (baselines: Baseline[]): object[] =>
  baselines.map(({ agent, tasks }) => ({
    agent,
    tasks: tasks.map(({ task, state, runs }) => ({ task, state, runs: runs.map(({ header }) => header.id) })),
  }));
