// What runs that are alike most often have in common: the very same bytes, or the same but for the usual noise.

import type { FileChange } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import { wordOf } from './divergence.ts';
import type { Judge } from './judge.ts';
import { changedElsewhere, filesLeft, netChanges, patchOf, textOfFile } from './patch.ts';

function withoutNoise(changes: FileChange[], run: Run, judge: Judge): string {
  const texts = changes.map(({ path, after }) => `${path}\n${textOfFile(after, run) ?? after?.digest}`);
  return judge.normalise(texts.join('\n'));
}

export function looksOfEffects(run: Run, step: Step | undefined, judge: Judge): string[] {
  const [changes, { output = '', exitCode } = {}] = [netChanges(step?.files ?? []), step?.result];
  const status = `${wordOf(step?.decision)} ${exitCode}\n`;
  return [status + filesLeft(changes) + output, status + withoutNoise(changes, run, judge) + judge.normalise(output)];
}

export function looksOfSetup(run: Run, judge: Judge): string[] {
  const text = Object.values(judge.setupOf(run)).join('\n');
  return [text, judge.normalise(text)];
}

export function looksOfPatch(run: Run, judge: Judge): string[] {
  const [changes, elsewhere, actions] = [patchOf(run), changedElsewhere(run).join('\n'), judge.actions(run)];
  return [
    filesLeft(changes) + elsewhere,
    actions + withoutNoise(changes, run, judge) + judge.normalise(elsewhere),
    actions,
  ];
}
