// What runs that are alike most often have in common: the very same bytes, or the same but for the usual noise.

import { sha256 } from '../lib/hash.ts';
import { remembered } from '../lib/remembered.ts';
import type { FileChange } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import { wordOf } from './divergence.ts';
import type { Likeness } from './grouping.ts';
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

export function likenessOfPatches(judge: Judge): Likeness<Run> {
  const exact = remembered((run: Run) => sha256(filesLeft(patchOf(run))));
  return {
    alike: (a, b) => judge.samePatch(a, b),
    mayBeAlike: (a, b) => exact(a) === exact(b) || judge.actions(a) === judge.actions(b),
    looks(run) {
      const elsewhere = changedElsewhere(run).join('\n');
      return [exact(run) + elsewhere, withoutNoise(patchOf(run), run, judge) + judge.normalise(elsewhere)];
    },
  };
}
