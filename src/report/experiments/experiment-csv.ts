import type { Cell, Contrast, ExperimentSummary } from '../../diff/experiment.ts';
import type { Estimate } from '../../diff/statistics.ts';
import { csv, type Field } from '../csv.ts';

const sources = (...some: Cell[]): string =>
  [...new Set(some.flatMap(({ members }) => members.map(({ header }) => header.model.source)))].join(' ');

const bounds = (found: Estimate | undefined): Field[] => [found?.value, found?.low, found?.high];

const withNoise = (found: Estimate | undefined): Field[] => [
  ...bounds(found),
  found && found.low !== null ? found.low <= 0 && found.high >= 0 : undefined,
];

const columns = (names: string[], parts: string): string[] =>
  names.flatMap((name) => parts.split(' ').map((part) => `${name}_${part}`));

function contrastRows(contrast: Contrast, cells: Cell[]): Field[][] {
  const { rewards } = contrast;
  const ifRewarded = (...fields: Field[]): Field[] => (rewards.length > 0 ? fields : []);
  return [
    [
      ...'task a b model_source a_passed a_runs b_passed b_runs difference low high within_noise'.split(' '),
      ...ifRewarded('a_no_reward', 'b_no_reward'),
      ...columns(
        rewards.map(({ name }) => name),
        'a b difference low high within_noise',
      ),
    ],
    ...contrast.tasks.map(({ task, a, b, difference }) => [
      ...[task, a.side, b.side, sources(a, b), a.passed, a.runs, b.passed, b.runs],
      ...withNoise(difference),
      ...ifRewarded(a.noReward, b.noReward),
      ...rewards.flatMap(({ tasks }) => {
        const own = tasks.find((each) => each.task === task);
        return [own?.a.value, own?.b.value, ...withNoise(own?.difference)];
      }),
    ]),
    [
      ...['(overall)', contrast.a, contrast.b, sources(...cells), '', '', '', ''],
      ...withNoise(contrast.overall),
      ...ifRewarded('', ''),
      ...rewards.flatMap(({ overall }) => ['', '', ...withNoise(overall)]),
    ],
  ];
}

function cellRows(cells: Cell[]): Field[][] {
  const names = [...new Set(cells.flatMap(({ rewards }) => rewards.map(({ name }) => name)))];
  return [
    [
      ...'task side model_source passed runs unfinished rate low high median_steps median_tokens median_usd'.split(' '),
      ...(names.length > 0 ? ['no_reward'] : []),
      ...columns(names, 'mean low high'),
    ],
    ...cells.map((cell) => [
      ...[cell.task, cell.side, sources(cell), cell.passed, cell.runs, cell.unfinished],
      ...bounds(cell.rate ?? undefined),
      ...Object.values(cell.spreads).map((each) => each?.median),
      ...(names.length > 0 ? [cell.noReward] : []),
      ...names.flatMap((name) => bounds(cell.rewards.find((each) => each.name === name))),
    ]),
  ];
}

/** With two sides, a row for each task and one for them all. Otherwise a row for each task and side. */
export function experimentCsv({ cells, contrast }: ExperimentSummary): string {
  return csv(contrast ? contrastRows(contrast, cells) : cellRows(cells));
}
