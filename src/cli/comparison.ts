import type { Comparison } from '../diff/compare.ts';
import type { ExperimentSummary } from '../diff/experiment.ts';
import { diffJson, diffMarkdown, diffText } from '../report/comparisons/diff.ts';
import { experimentJson, experimentMarkdown, experimentText } from '../report/experiments/experiment.ts';
import { experimentCsv } from '../report/experiments/experiment-csv.ts';
import { print } from './terminal.ts';

interface PrintFlags {
  json?: boolean;
  format?: string;
  ignored?: boolean;
}

export function printComparison(comparison: Comparison, flags: PrintFlags): void {
  print(
    { json: flags.json || flags.format === 'json' },
    () => diffJson(comparison),
    (style) =>
      flags.format === 'markdown'
        ? diffMarkdown(comparison, flags.ignored)
        : diffText(comparison, style, flags.ignored),
  );
}

export function printExperiment(found: ExperimentSummary, { json, format, ignored }: PrintFlags): void {
  print(
    { json: json || format === 'json' },
    () => experimentJson(found),
    (style) =>
      format === 'csv'
        ? experimentCsv(found)
        : format === 'markdown'
          ? experimentMarkdown(found, ignored)
          : experimentText(found, style, ignored),
  );
}
