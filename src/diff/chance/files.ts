// The ruling on changes to files: first on the list of them, then on the content of each.

import type { Blobs } from '../../transcript/blobs.ts';
import type { FileChange } from '../../transcript/events.ts';
import { textOfFile } from '../patch.ts';
import { linesOf } from './lines.ts';
import { pairLines } from './pairing.ts';
import { type Rules, type Ruling, SAME, type Sample } from './sample.ts';
import { ruleOnTexts } from './texts.ts';

export interface Changes extends Omit<Sample, 'text'> {
  changes: FileChange[];
  blobs: Blobs;
}

const label = ({ change, path, after }: FileChange): string =>
  `${change} ${path.replaceAll('\n', '\\n')}${after && after.mode !== 'file' ? ` (${after.mode})` : ''}`;

export const sameFiles = ({ changes: a }: Changes, { changes: b }: Changes): boolean =>
  a.length === b.length &&
  a.every((change, at) => b[at] && label(change) === label(b[at]) && change.after?.digest === b[at].after?.digest);

/** In the order of their content, as files with random names have nothing else to be paired by. */
function listed(side: Changes): Changes & Sample {
  const changes = side.changes.toSorted(
    ({ after: x }, { after: y }) => (x?.size ?? 0) - (y?.size ?? 0) || (x?.digest ?? '').localeCompare(y?.digest ?? ''),
  );
  return { ...side, changes, text: changes.map(label).join('\n') };
}

const contentOf = (side: Changes, { after }: FileChange): Sample => ({
  ...side,
  text: textOfFile(after, side) ?? `(no text; SHA-256 ${after?.digest})`,
});

export const filesText = (side: Changes): string =>
  side.changes.map((change) => `${label(change)}\n${contentOf(side, change).text}`).join('\n');

export function ruleOnFiles(a: Changes, b: Changes, controls: Changes[], rules: Rules): Ruling {
  if ([a, ...controls].every((side) => sameFiles(side, b))) return SAME;
  const [listA, listB, others] = [listed(a), listed(b), controls.map(listed)];
  const lines = linesOf(listB, rules);
  const [inA = [], ...inControls] = [listA, ...others].map((side) => {
    const byPath = new Map(side.changes.map((change) => [change.path, change]));
    const partners = pairLines(lines, linesOf(side, rules));
    return listB.changes.map(({ path }, at) => byPath.get(path) ?? side.changes[partners[at] ?? -1]);
  });
  const list = ruleOnTexts(listA, listB, others, { ...rules, unordered: true });
  const contents = listB.changes.flatMap((change, at) => {
    const own = inA[at];
    if (!own || own.after?.digest === change.after?.digest || (!list.same && own.path !== change.path)) return [];
    const repeats = others.flatMap((side, which) => {
      const counterpart = inControls[which]?.[at];
      return counterpart ? [contentOf(side, counterpart)] : [];
    });
    return [{ title: label(change), ...ruleOnTexts(contentOf(a, own), contentOf(b, change), repeats, rules) }];
  });
  const all = [{ title: '', ...list }, ...contents];
  const shown = (): [string, string] => {
    const differing = all.filter(({ same }) => !same).map((each) => ({ title: each.title, texts: each.shown() }));
    const side = (at: 0 | 1): string =>
      differing.map(({ title, texts }) => [title, texts[at]].filter(Boolean).join('\n')).join('\n');
    return [side(0), side(1)];
  };
  return {
    same: all.every(({ same }) => same),
    flaky: all.some(({ flaky }) => flaky),
    ignored: all.flatMap(({ ignored }) => ignored),
    shown,
  };
}
