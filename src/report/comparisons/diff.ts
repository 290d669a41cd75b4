import { diffArrays, diffWordsWithSpace } from 'diff';
import type { Ruling } from '../../diff/chance/sample.ts';
import { type Comparison, partsByFlakiness } from '../../diff/compare.ts';
import type { StepPair } from '../../diff/divergence.ts';
import { abridged, inert, markdownBlock, markdownText, oneLine, plural, table } from '../../lib/text.ts';
import type { Diff } from '../../results.ts';
import { inputText } from '../../transcript/actions.ts';
import type { Body } from '../../transcript/events.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { agentLabel, presetLines } from '../agent.ts';
import { rewardLabel } from '../rewards.ts';
import { PLAIN, type Style } from '../style.ts';
import {
  changeLabel,
  costLabel,
  knownTokens,
  modelLabel,
  openings,
  outcomeLabel,
  statusText,
  timeLabel,
} from '../summary.ts';
import { answer, settingLines } from './answer.ts';
import { chanceLines, controlsOf, ignoredLines } from './chance.ts';

const MAX_PAIRS_SHOWN = 50;
const MAX_LINES = 24;
const MAX_WIDTH = 300;

/** Marks the words in which two lines differ. */
function wordDiff(a: string, b: string, style: Style): [string, string] {
  const parts = style.enabled ? diffWordsWithSpace(a, b, { maxEditLength: 40 }) : undefined;
  const side = (own: 'removed' | 'added', other: 'removed' | 'added'): string =>
    (parts ?? [])
      .filter((part) => !part[other])
      .map((part) => (part[own] ? style.inverse(part.value) : part.value))
      .join('');
  return parts ? [side('removed', 'added'), side('added', 'removed')] : [a, b];
}

/** The lines that differ, marked "-" for A and "+" for B, with a line of context. */
export function lineDiff([a, b]: [string, string], style: Style): string[] {
  const linesOf = (text: string): string[] => (text ? text.replace(/\n$/, '').split('\n') : []);
  const [linesA, linesB] = [linesOf(a), linesOf(b)];
  const whole = [
    { removed: true, added: false, count: linesA.length },
    { removed: false, added: true, count: linesB.length },
  ];
  const parts = diffArrays(linesA, linesB, { maxEditLength: 400 }) ?? whole;
  const shown = (lines: string[], count: number): string[] =>
    lines.splice(0, count).map((line) => inert(line.length > MAX_WIDTH ? `${line.slice(0, MAX_WIDTH)}…` : line));
  const out: string[] = [];
  for (let at = 0; at < parts.length; at++) {
    const { added, removed, count } = parts[at] as (typeof parts)[number];
    if (!added && !removed) {
      linesB.splice(0, count);
      const same = shown(linesA, count);
      const context = same.filter(
        (_, index) => (index === 0 && at > 0) || (index === count - 1 && at < parts.length - 1),
      );
      out.push(...context.map((line) => style.dim(`  ${line}`)));
      continue;
    }
    const gone = removed ? shown(linesA, count) : [];
    const come = shown(linesB, added ? count : parts[at + 1]?.added ? (parts[++at]?.count ?? 0) : 0);
    for (let index = 0; index < Math.min(gone.length, come.length, MAX_LINES); index++)
      [gone[index], come[index]] = wordDiff(gone[index] ?? '', come[index] ?? '', style);
    out.push(
      ...abridged(
        gone.map((line) => style.red(`- ${line}`)),
        MAX_LINES / 2,
      ),
      ...abridged(
        come.map((line) => style.green(`+ ${line}`)),
        MAX_LINES / 2,
      ),
    );
  }
  return abridged(out, MAX_LINES);
}

/** What is left of two results when chance is taken out, each with its status. */
function resultTexts(ruling: Ruling, ...results: (Step['result'] | Body<'verdict'> | undefined)[]): [string, string] {
  return ruling.shown().map((text, side) => {
    const result = results[side];
    const status = [statusText(result), result && 'passed' in result && rewardLabel(result)].filter(Boolean).join(', ');
    return [text.replace(/\n$/, ''), status && `[${status}]`].filter(Boolean).join('\n');
  }) as [string, string];
}

interface Section {
  title: string;
  lines: string[];
}

function pairSection({ a, b, differs }: StepPair<Run>, comparison: Comparison, style: Style): Section {
  const title =
    !a || !b
      ? `Only in ${a ? 'A' : 'B'}: step ${(a ?? b)?.n}`
      : a.n === b.n
        ? `Step ${a.n}`
        : `Step ${a.n} of A, ${b.n} of B`;
  // Two scripts may make the same calls, and then only their own text shows how they differ.
  const isRaw = a && b && differs.includes('action') && inputText(a) === inputText(b);
  const action = (step: Step | undefined): string =>
    step ? `${step.tool}  ${inputText(isRaw ? { input: step.input } : step)}` : '';
  const part = (name: string, texts: [string, string]): string[] => [
    style.dim(`  ${name}:`),
    ...lineDiff(texts, style),
  ];
  const both = a && b && ([comparison.a, a, comparison.b, b] as const);
  const result = both && differs.includes('result') && comparison.judge.result(...both);
  const files = both && differs.includes('files') && comparison.judge.files(...both);
  const labels = (step: Step | undefined): string => step?.files.map(changeLabel).join('\n') ?? '';
  // When both actions start alike, that line says which tool and file the rest is about.
  const [first = ''] = action(a).split('\n');
  const skipped = a && b && action(b).startsWith(`${first}\n`) ? first.length + 1 : 0;
  const lead = skipped ? [`  ${oneLine(first, 120)}`] : [];
  return {
    title,
    lines: [
      ...(differs.includes('action')
        ? [...lead, ...lineDiff([action(a).slice(skipped), action(b).slice(skipped)], style)]
        : [`  ${oneLine(action(a), 120)}`]),
      ...(result ? part(result.flaky ? 'result (flaky)' : 'result', resultTexts(result, a?.result, b?.result)) : []),
      ...(files ? part('files', files.shown()) : []),
      ...(both || labels(a) === labels(b) ? [] : part('files', [labels(a), labels(b)])),
    ],
  };
}

function sections(comparison: Comparison, style: Style): Section[] {
  if (comparison.same) return [];
  const { a, b, pairs, setup, turns, verdicts, judge } = comparison;
  const found: Section[] = [];
  if (setup === 'goal' || setup === 'system prompt') {
    const lines = lineDiff(judge.setupPart(setup, a, b).shown(), style);
    found.push({ title: setup === 'goal' ? 'Goal' : 'System prompt', lines });
  }
  let [equal, shown] = [0, 0];
  const flush = (): void => {
    if (equal > 0) found.push({ title: `${plural(equal, 'step')} the same`, lines: [] });
    equal = 0;
  };
  for (const pair of pairs) {
    if (pair.differs.length === 0) equal++;
    else if (shown++ < MAX_PAIRS_SHOWN) {
      flush();
      found.push(pairSection(pair, comparison, style));
    }
  }
  if (shown > MAX_PAIRS_SHOWN)
    found.push({ title: `${shown - MAX_PAIRS_SHOWN} more steps differ; --json lists them all`, lines: [] });
  else flush();
  if (turns) {
    const [one, other] = turns;
    const said = turns.flatMap((turn) => turn?.said || []).map((text) => `  ${oneLine(text, 120)}`);
    const lines = [
      ...new Set(said),
      style.dim('  sent back:'),
      ...lineDiff(judge.turn(a, one, b, other).shown(), style),
    ];
    found.push({ title: `Turn ${(one ?? other)?.n}`, lines });
  }
  if (verdicts) {
    const ruling = judge.verdict(a, verdicts[0], b, verdicts[1]);
    const lines = lineDiff(resultTexts(ruling, ...verdicts), style);
    found.push({ title: ruling.flaky ? 'Verify (flaky)' : 'Verify', lines });
  }
  const isExplained = turns || verdicts || shown > 0;
  const endings = { 'Files in the end': judge.patch, 'Changed elsewhere': judge.elsewhere };
  for (const [title, rule] of comparison.samePatch === false && !isExplained ? Object.entries(endings) : []) {
    const ruling = rule.call(judge, a, b);
    if (!ruling.same) found.push({ title, lines: lineDiff(ruling.shown(), style) });
  }
  return found;
}

function totalsRows({ a, b }: Comparison): string[][] {
  const row = (name: string, cell: (run: Run) => string): string[] => [name, cell(a), cell(b)];
  return [
    ['', 'A', 'B'],
    row('run', ({ header }) => oneLine(header.id)),
    row('model', ({ header }) => modelLabel(header.model)),
    ...([a, b].some(({ header }) => presetLines(header.task).length > 0)
      ? [row('agent', ({ header }) => (header.imported ? 'unknown' : agentLabel(header.task)))]
      : []),
    ...([a, b].some((run) => openings(run).length > 0)
      ? [row('seal', (run) => openings(run).join('; ') || 'sealed')]
      : []),
    row('outcome', outcomeLabel),
    row('steps', ({ steps }) => String(steps.length)),
    row('tokens', ({ totals, header }) => knownTokens(totals, header.model)?.toLocaleString('en-US') ?? 'unknown'),
    row('cost', ({ totals, header }) => costLabel(totals.usd, header.model)),
    row('time', ({ totals, header }) => timeLabel(totals, header.model)),
  ];
}

function headline(comparison: Comparison, listsIgnored: boolean): ReturnType<typeof answer> {
  const { verdict, lines } = answer(comparison, comparison.judge.hasPatch(comparison.a));
  if ([comparison.a, comparison.b].some(({ elsewhere }) => elsewhere.some(({ changes }) => changes.length > 0)))
    lines.push(
      'Outside the working directory, only paths are compared, and not those of temporary files, logs and caches.',
    );
  return {
    verdict: partsByFlakiness(comparison) ? 'Flaky.' : verdict,
    lines: [...lines, ...chanceLines(comparison, listsIgnored)],
  };
}

const allSections = (comparison: Comparison, style: Style, listsIgnored: boolean): Section[] => [
  ...sections(comparison, style),
  ...(listsIgnored && comparison.ignored.length > 0 ? [{ title: 'Ignored', lines: ignoredLines(comparison) }] : []),
];

export const differenceParagraphs = (comparison: Comparison, style: Style, listsIgnored: boolean): string[] =>
  allSections(comparison, style, listsIgnored).map(({ title, lines }) =>
    [(lines.length > 0 ? style.bold : style.dim)(title), ...lines].join('\n'),
  );

export function diffText(comparison: Comparison, style: Style, listsIgnored = false): string {
  const { verdict, lines } = headline(comparison, listsIgnored);
  const settings = settingLines(comparison);
  return [
    `${style.bold((comparison.same ? style.green : style.red)(verdict))} ${lines.join('\n')}`,
    ...(settings.length > 0
      ? [['Settings that differ:', ...settings.map((line) => `  ${style.yellow(line)}`)].join('\n')]
      : []),
    ...differenceParagraphs(comparison, style, listsIgnored),
    table(totalsRows(comparison), (cell, row, column) => (row === 0 || column === 0 ? style.dim(cell) : cell)),
  ].join('\n\n');
}

export function markdownTable([head = [], ...rows]: string[][]): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  return [
    line(head.map(markdownText)),
    line(head.map(() => '---')),
    ...rows.map((row) => line(row.map(markdownText))),
  ].join('\n');
}

export function diffMarkdown(comparison: Comparison, listsIgnored = false): string {
  const { verdict, lines } = headline(comparison, listsIgnored);
  const settings = settingLines(comparison);
  return [
    `**${verdict}** ${lines.join(' ')}`,
    ...(settings.length > 0 ? ['### Settings that differ', markdownBlock(settings.join('\n'))] : []),
    ...allSections(comparison, PLAIN, listsIgnored).map(({ title, lines }) =>
      lines.length > 0 ? `### ${title}\n\n${markdownBlock(lines.join('\n'), 'diff')}` : `*${title}*`,
    ),
    markdownTable(totalsRows(comparison)),
  ].join('\n\n');
}

export function diffJson(comparison: Comparison): Diff {
  const { a, b, same, firstDivergence, samePatch, settings, notComparable, pairs, ignored, flaky } = comparison;
  const about = ({ header, outcome, totals }: Run): Diff['runs'][number] => ({
    id: header.id,
    model: header.model,
    outcome,
    totals,
    unsealed: header.environment.unsealed,
    allowedHosts: header.environment.downloads?.allowedHosts ?? [],
  });
  const steps = pairs.map((pair) => ({ a: pair.a?.n ?? null, b: pair.b?.n ?? null, differs: pair.differs }));
  return {
    same,
    firstDivergence,
    samePatch,
    settings,
    notComparable,
    runs: [about(a), about(b)],
    pairs: steps,
    ignored,
    controls: controlsOf(comparison).map(({ header }) => header.id),
    flaky: [...new Set(flaky.map(({ step }) => step))],
  };
}
