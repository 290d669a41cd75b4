// A comparison in words, for the terminal and the viewer alike.

import type { Alignment, ComparableRun, Divergence } from '../../diff/divergence.ts';
import type { SettingsDiff } from '../../diff/settings.ts';
import { oneLine, plural } from '../../lib/text.ts';

function placeOf({ at, a, b, turn }: Divergence): string {
  if (turn && at === 'step') return `turn ${turn}${a ? `, after step ${a}` : ''}`;
  if (at !== 'step') return at === 'setup' ? 'the setup' : 'the verdict';
  if (a === b) return `step ${a}`;
  return [a !== null && `step ${a} of A`, b !== null && `step ${b} of B`].filter(Boolean).join(' and ');
}

export function answer(
  { firstDivergence: first, pairs, samePatch, isEmpty, a, b }: Alignment<ComparableRun>,
  hasPatch: boolean,
): { verdict: string; lines: string[] } {
  const patch =
    samePatch === null
      ? 'An imported run holds no files, so patches are not compared.'
      : samePatch
        ? hasPatch
          ? 'The final patches are the same.'
          : 'Neither run changed a file.'
        : 'The final patches differ.';
  if (isEmpty && a.outcome === b.outcome)
    return { verdict: 'Incomplete.', lines: [`There is nothing to compare: ${first?.what}.`] };
  const turns = a.turns.filter(({ follows }) => follows === 'text').length;
  const compared = [
    (pairs.length > 0 || turns === 0) && plural(pairs.length, 'step'),
    turns > 0 && plural(turns, 'turn'),
  ];
  const agree = pairs.length + turns === 1 ? 'agrees' : 'agree';
  if (!first)
    return {
      verdict: 'Same.',
      lines: [
        `${compared.filter(Boolean).join(', ')} ${a.outcome === b.outcome ? 'and the outcome agree' : `${agree}, as far as the recording goes`}.`,
        patch,
      ],
    };
  return {
    verdict: 'Different.',
    lines: [`The runs first part at ${placeOf(first)}.`, `Cause: ${first.cause} (${first.what}).`, patch],
  };
}

export const settingValue = (text: string | null): string =>
  text === null ? '(unset)' : oneLine(text, 120) || '(empty)';

export function settingLines({ settings, notComparable }: SettingsDiff): string[] {
  return [
    ...settings.map(({ name, a, b }) => `${oneLine(name)}: ${settingValue(a)} -> ${settingValue(b)}`),
    ...notComparable.map((name) => `${oneLine(name)}: not comparable (a secret, recorded under another key)`),
  ];
}
