import type { Change, Refusal, Sealed } from '../compose/sealing.ts';
import { oneLine, plural } from '../text.ts';
import type { Style } from './style.ts';

export interface Checked extends Sealed {
  /** About the workspace. They stop no run. */
  warnings: string[];
}

const where = ({ service, attribute }: Change): string => oneLine(service ? `${service}.${attribute}` : attribute);

export function refusalText(refusal: Refusal): string {
  return `  ${where(refusal)}: ${oneLine(refusal.reason, 1000)}.\n    ${oneLine(refusal.wayOut, 1000)}`;
}

export function checkText({ changes, refusals, warnings }: Checked, style: Style): string {
  return [
    [
      style.bold('Sealing changes:'),
      ...changes.map((change) => `  ${style.cyan(where(change))}: ${oneLine(change.reason, 1000)}`),
    ].join('\n'),
    ...(warnings.length > 0
      ? [
          [
            style.bold(style.yellow(`${plural(warnings.length, 'warning')}:`)),
            ...warnings.map((warning) => `  ${oneLine(warning, 1000)}`),
          ].join('\n'),
        ]
      : []),
    refusals.length > 0
      ? [style.bold(style.red(`${plural(refusals.length, 'refusal')}:`)), ...refusals.map(refusalText)].join('\n')
      : style.green('Nothing is refused.'),
  ].join('\n\n');
}
