import type { Branch } from '../../diff/branches.ts';
import { hasNoLog } from '../../diff/counted.ts';
import type { Cell, ExperimentSummary } from '../../diff/experiment.ts';
import { changedElsewhere, patchOf } from '../../diff/patch.ts';
import type { Spread } from '../../diff/statistics.ts';
import { abridged, dollars, markdownBlock, markdownText, oneLine, plural, table } from '../../lib/text.ts';
import { inputText } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { ignoredLines, ignoredSummary } from '../comparisons/chance.ts';
import { markdownTable } from '../comparisons/diff.ts';
import { PLAIN, type Style } from '../style.ts';
import { changeLabel, statusText } from '../summary.ts';
import { baselinesJson, baselinesMarkdown, baselinesText } from './baselines.ts';
import { contrastTables } from './contrast.ts';
import { outcomeRows, outcomes, percent, rewardRows, sidesMarkdown, sidesText, whose } from './scores.ts';

const MAX_TREE_LINES = 60;
const LABEL_WIDTH = 70;

const ids = (runs: Run[]): string[] => runs.map(({ header }) => header.id);
const someIds = (runs: Run[]): string =>
  oneLine(ids(runs)[0] ?? '') + (runs.length > 1 ? ` and ${runs.length - 1} more` : '');

/** A branch that parts again at once, over the same step's result, has that step only in its own branches. */
const firstStep = ({ steps, cause, branches }: Branch): Step | undefined =>
  steps[0] ?? (cause === 'environment' || cause === 'person' ? branches[0]?.steps[0] : undefined);

const actionLine = (step: Step | undefined): string => (step ? oneLine(`${step.tool}  ${inputText(step)}`, 1e5) : '');

/** Where a label would end before it differs from another, its middle is left out. */
function distinct(text: string, others: string[]): string {
  const lengths = others.map((other) => text.split('').findIndex((letter, at) => letter !== other[at]));
  const shared = Math.max(
    0,
    ...lengths.map((length, at) => (length < 0 && text !== others[at] ? text.length : length)),
  );
  if (shared < LABEL_WIDTH - 10 || text.length <= LABEL_WIDTH) return text;
  return `${text.slice(0, 28)}…${text.slice(shared - 12)}`.toWellFormed();
}

/** What sets a branch apart from those beside it, and how much follows. */
export function branchLabel(branch: Branch, parent: Branch | undefined): { start: string; more: string } {
  const [{ steps }, first, partedBy] = [branch, firstStep(branch), parent?.cause];
  const beside = new Set(
    parent?.branches
      .filter((other) => other !== branch)
      .slice(0, 1)
      .flatMap((other) => firstStep(other)?.result?.output.split('\n') ?? []),
  );
  const lines = first?.result?.output.trim().split('\n') ?? [];
  const output = lines
    .slice(
      Math.max(
        0,
        lines.findIndex((line) => !beside.has(line)),
      ),
    )
    .join('\n');
  const said =
    partedBy === 'model' || partedBy === 'unknown'
      ? distinct(actionLine(first), parent?.branches.map((each) => actionLine(firstStep(each))) ?? [])
      : `${statusText(first?.result)} ${output || first?.files.map(changeLabel).join(', ') || ''}`;
  const start =
    !partedBy || partedBy === 'setup'
      ? `${plural(steps.length, 'step')} in common`
      : first
        ? `step ${first.n}: ${oneLine(said, LABEL_WIDTH) || '(no output)'}`
        : 'no more steps';
  return { start, more: partedBy && partedBy !== 'setup' && steps.length > 1 ? `then ${steps.length - 1} more` : '' };
}

function treeLines(branch: Branch, parent: Branch | undefined, style: Style): string[] {
  const { runs, cause, branches } = branch;
  const { start, more } = branchLabel(branch, parent);
  const end = cause
    ? style.dim(`; ${plural(runs.length, 'run')} part here, cause: ${cause}`)
    : `  => ${outcomes(runs, style)}  ${style.dim(someIds(runs))}`;
  const below = branches.flatMap((each, at) => {
    const isLast = at === branches.length - 1;
    return treeLines(each, branch, style).map(
      (line, row) => (row === 0 ? (isLast ? '└─ ' : '├─ ') : isLast ? '   ' : '│  ') + line,
    );
  });
  return [start + style.dim(more && `, ${more}`) + end, ...below];
}

export function figures(cell: Cell, style: Style): string[][] {
  const range = (values: Spread | null, unit: (value: number) => string): string =>
    values ? `median ${unit(values.median)}, from ${unit(values.min)} to ${unit(values.max)}` : 'unknown';
  const count = (value: number): string => value.toLocaleString('en-US');
  const byK = (name: string, key: 'passAtK' | 'passAllK'): string[] => [
    `${name}k`,
    cell.byK.map((row) => `${name}${row.k} ${percent(row[key])}`).join(', '),
  ];
  const isPaid = cell.members.some(({ header }) => ['live', 'imported'].includes(header.model.source));
  const usage = [
    ['tokens', range(cell.spreads.tokens, count)],
    [isPaid ? 'cost' : 'cost if live', range(cell.spreads.usd, dollars)],
  ];
  return [
    ...outcomeRows(cell, style),
    ...(cell.rate ? [byK('pass@', 'passAtK'), byK('pass^', 'passAllK')] : []),
    ...rewardRows(cell),
    ['steps', range(cell.spreads.steps, count)],
    ...(cell.members.some(({ header }) => header.model.source !== 'none') ? usage : []),
    ...(cell.approximate
      ? [['groups', 'approximate: too many runs differ to compare each pair, so alike ones may stand apart']]
      : []),
  ];
}

export const patchLabel = ([run]: Run[]): string =>
  oneLine((run ? [...patchOf(run).map(changeLabel), ...changedElsewhere(run)] : []).join(', '), 70) || 'no change';

function cellRows(cell: Cell, style: Style): string[][] {
  const patches = cell.patches.map((runs, at) => [
    `patch ${at + 1}`,
    `${outcomes(runs, style)}: ${patchLabel(runs)}  ${style.dim(someIds(runs))}`,
  ]);
  return [...figures(cell, style), ...patches];
}

export const cellTitle = (cell: Cell): string => [oneLine(cell.task), ...whose(cell)].join(', ');

/** None where a run's steps are not known. */
export const hasTree = ({ tree }: Cell): boolean => !tree.runs.some(hasNoLog);

const treeText = (cell: Cell, style: Style): string[] =>
  hasTree(cell) ? [abridged(treeLines(cell.tree, undefined, style), MAX_TREE_LINES).join('\n')] : [];

const settingLines = ({ settings }: ExperimentSummary): string[] =>
  abridged(
    settings.map(({ name, a, b }) => oneLine(`${name}: ${a ?? '(unset)'} -> ${b ?? '(unset)'}`)),
    20,
  );

const chanceText = (found: ExperimentSummary, isListed: boolean): string[] =>
  found.ignored.length > 0
    ? [[ignoredSummary(found.ignored, 0, isListed), ...(isListed ? ignoredLines(found) : [])].join('\n')]
    : [];

export function experimentText(found: ExperimentSummary, style: Style, listsIgnored = false): string {
  const { cells, contrast } = found;
  const settings = settingLines(found);
  return [
    ...cells.flatMap((cell) => [
      `${style.bold(cellTitle(cell))}\n${table(cellRows(cell, style))}`,
      ...treeText(cell, style),
    ]),
    ...(settings.length > 0 ? [['Settings that differ:', ...settings].join('\n  ')] : []),
    ...chanceText(found, listsIgnored),
    ...sidesText(found.sides, style),
    ...contrastTables(contrast).flatMap(({ rows, verdict }) => [table(rows), style.bold(verdict)]),
    ...baselinesText(found.baselines, style),
  ].join('\n\n');
}

export function experimentMarkdown(found: ExperimentSummary, listsIgnored = false): string {
  const { cells, contrast } = found;
  const settings = settingLines(found);
  return [
    ...baselinesMarkdown(found.baselines),
    ...contrastTables(contrast).flatMap(({ rows, verdict }) => [`**${markdownText(verdict)}**`, markdownTable(rows)]),
    ...sidesMarkdown(found.sides),
    ...(settings.length > 0 ? ['### Settings that differ', markdownBlock(settings.join('\n'))] : []),
    ...cells.flatMap((cell) => [
      `### ${markdownText(cellTitle(cell))}`,
      markdownTable([['', ''], ...cellRows(cell, PLAIN)]),
      ...treeText(cell, PLAIN).map((text) => markdownBlock(text)),
    ]),
    ...chanceText(found, listsIgnored).map((text) => markdownBlock(text)),
  ].join('\n\n');
}

export function experimentJson({ cells, contrast, sides, baselines, ...rest }: ExperimentSummary): object {
  const treeJson = ({ runs, steps, cause, branches }: Branch): object => ({
    runs: ids(runs),
    steps: steps.map(({ n }) => n),
    cause,
    branches: branches.map(treeJson),
  });
  return {
    ...rest,
    groups: cells.map(({ members, tree, patches, ...figures }) => ({
      ...figures,
      members: members.map(({ header, outcome, rewards = {}, noReward = null }) => ({
        id: header.id,
        outcome,
        rewards,
        noReward,
        model: header.model,
        unsealed: header.environment.unsealed,
        allowedHosts: header.environment.downloads?.allowedHosts ?? [],
      })),
      patches: patches.map(ids),
      tree: treeJson(tree),
    })),
    sides: sides.map(({ members: _, ...figures }) => figures),
    baselines: baselinesJson(baselines),
    contrast: contrast && { ...contrast, tasks: contrast.tasks.map(({ task, difference }) => ({ task, difference })) },
  };
}
