import type { Comparison } from '../diff/compare.ts';
import type { Study } from '../diff/study.ts';
import { diffJson, diffMarkdown, diffText } from '../report/diff.ts';
import { studyCsv, studyJson, studyMarkdown, studyText } from '../report/study.ts';
import { print } from './terminal.ts';

interface PrintFlags {
  json?: boolean;
  format?: string;
  ignored?: boolean;
}

export function printComparison(comparison: Comparison, flags: PrintFlags, extra: object = {}): void {
  print(
    { json: flags.json || flags.format === 'json' },
    () => ({ ...extra, ...diffJson(comparison) }),
    (style) =>
      flags.format === 'markdown'
        ? diffMarkdown(comparison, flags.ignored)
        : diffText(comparison, style, flags.ignored),
  );
}

export function printStudy(found: Study, { json, format, ignored }: PrintFlags): void {
  print(
    { json: json || format === 'json' },
    () => studyJson(found),
    (style) =>
      format === 'csv'
        ? studyCsv(found)
        : format === 'markdown'
          ? studyMarkdown(found, ignored)
          : studyText(found, style, ignored),
  );
}
