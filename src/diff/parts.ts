// The parts of a run that are compared, each with the time in which it was made.

import { posix } from 'node:path';
import { canonical } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';
import { inputText } from '../transcript/actions.ts';
import type { Body } from '../transcript/events.ts';
import type { Run, Step } from '../transcript/run.ts';
import type { Turn } from '../transcript/turns.ts';
import type { Changes } from './chance/files.ts';
import type { Output } from './chance/outputs.ts';
import type { Sample, Window } from './chance/sample.ts';
import { changedElsewhere, netChanges, patchOf } from './patch.ts';

type Scene = Omit<Sample, 'text'>;

const timeOf = (event: { time?: string } | undefined): number => Date.parse(event?.time ?? '');

const windowOf = (step: Step): Window => [timeOf(step), timeOf(step.result) || timeOf(step)];

const namesBySize = remembered((run: Run): Map<number | undefined, string[]> => {
  const changes = run.steps.flatMap(({ files }) => netChanges(files));
  const groups = [...Map.groupBy(changes, ({ after }) => after?.size)];
  return new Map(groups.map(([size, own]) => [size, own.map(({ path }) => posix.basename(path))]));
});

/** Only a run that had a sandbox has a clock that means something. */
function sceneOf(run: Run, own: Window, afterStep: number, ms = own[1] - own[0]): Scene {
  const time = timeOf(run.header);
  const windows = (): Window[] => [
    [time, timeOf(run.steps[0]) || own[0]],
    ...run.steps.slice(0, afterStep).map(windowOf),
    own,
  ];
  const isTimed = run.sandbox && !run.header.imported;
  const clock: Scene['clock'] = isTimed ? { run: [time, own[1]], ms, windows } : undefined;
  return { time, command: '', clock, filesOfSize: (bytes) => namesBySize(run).get(bytes) ?? [] };
}

function wholeRun(run: Run): Scene {
  return sceneOf(run, [timeOf(run.header), Date.parse(run.lastTime)], run.steps.length);
}

const stepScene = (run: Run, step: Step): Scene => sceneOf(run, windowOf(step), step.n - 1, step.result?.ms);

export function resultOf(run: Run, step: Step | undefined): Output | undefined {
  if (!step?.result) return undefined;
  const { result } = step;
  const { time, clock, filesOfSize } = stepScene(run, step);
  const command = inputText(step);
  const failed = String(result.isError);
  return { time, clock, filesOfSize, command, pids: result.pids, result, failed, blobs: run.blobs };
}

export function filesOf(run: Run, step: Step | undefined): Changes | undefined {
  return step && { ...stepScene(run, step), changes: netChanges(step.files), blobs: run.blobs };
}

export const finalPatchOf = (run: Run): Changes => ({ ...wholeRun(run), changes: patchOf(run), blobs: run.blobs });

/** What an agent says with its verdict is prose, and is not compared. */
export function checkOf(run: Run, verdict: (Body<'verdict'> & { time?: string }) | undefined): Output | undefined {
  if (!verdict) return undefined;
  const { by, ms, afterStep, passed, blocked, pids, rewards } = verdict;
  const end = timeOf(verdict);
  return {
    ...sceneOf(run, [ms === undefined ? timeOf(run.header) : end - ms, end], afterStep),
    command: run.header.task.verify ?? '',
    pids,
    result: by === 'agent' ? { output: '' } : verdict,
    failed: `${passed} ${blocked} ${canonical(rewards ?? {})}`,
    blobs: run.blobs,
  };
}

export function turnOf(run: Run, turn: Turn | undefined): Sample {
  const scene = turn ? sceneOf(run, [turn.since, turn.until], turn.afterStep) : wholeRun(run);
  return { ...scene, command: turn?.said ?? '', text: turn?.sent ?? '' };
}

/** Nothing was measured before the run began, so no duration in this is chance. */
export function setupText(run: Run, text: string): Sample {
  const { time, clock } = wholeRun(run);
  return { time, clock: clock && { ...clock, ms: -2 }, command: '', text };
}

export const elsewhereOf = (run: Run): Sample => ({ ...wholeRun(run), text: changedElsewhere(run).join('\n') });
