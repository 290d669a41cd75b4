import { attributeName, rejectionText } from '../compose/rejections.ts';
import type { Sealed } from '../compose/sealing.ts';
import { oneLine, plural } from '../lib/text.ts';
import type { Style } from './style.ts';

export function checkText({ changes, refusals, warnings }: Sealed, style: Style): string {
  return [
    [
      style.bold('Sealing changes:'),
      ...changes.map((change) => `  ${style.cyan(attributeName(change))}: ${oneLine(change.reason, 1000)}`),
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
      ? [style.bold(style.red(`${plural(refusals.length, 'refusal')}:`)), ...refusals.map(rejectionText)].join('\n')
      : style.green('Nothing is refused.'),
  ].join('\n\n');
}
