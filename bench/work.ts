// The work that whole runs do: two idle services, and a model script whose steps each write a file.

import { readFileSync, statSync } from 'node:fs';
import { BELLJAR, IMAGE, type Measured, measure, project, task } from './measure.ts';

export const STEPS = 100;
export const IDLE = { image: IMAGE, command: ['sleep', 'infinity'], stop_signal: 'SIGKILL', pull_policy: 'never' };
export const NETWORKS = { default: { internal: true } };

export const commands = (count: number): string[] => Array.from({ length: count }, (_, n) => `echo ${n} > f; cat f`);
export const scriptOf = (lines: string[]): object => ({ turns: lines.map((bash) => ({ bash })) });

const workspace = (files: number): Record<string, string> =>
  Object.fromEntries(Array.from({ length: files }, (_, n) => [`tests/${n % 100}/${n}.txt`, `File ${n}\n`]));

/** Each script is named by its number of steps. */
export const twoServices = (files: number, more = {}): string =>
  project({
    'compose.yml': { services: { app: IDLE, agent: IDLE }, networks: NETWORKS },
    'task.md': task(),
    ...Object.fromEntries([0, 10, STEPS].map((count) => [`${count}.yml`, scriptOf(commands(count))])),
    ...workspace(files),
    ...more,
  });

export interface MeasuredRun extends Measured {
  bytes: number;
  /** From the command's start to the first line of this type. */
  msUntil(type: string): number;
  /** The mean time from one request to the next, between two steps: the model, the command, the scan and the recording. */
  stepMs(from?: number, to?: number): number;
  /** The mean time from a line of this type to the next line. */
  msAfter(type: string): number;
}

export async function run(folder: string, steps: number): Promise<MeasuredRun> {
  const began = Date.now();
  const measured = await measure([BELLJAR, 'run', 'task.md', '--script', `${steps}.yml`, '--json'], folder);
  const { transcript, steps: taken } = JSON.parse(measured.stdout);
  const lines = readFileSync(transcript, 'utf8').trim().split('\n');
  const events = lines.map((line) => JSON.parse(line)).map(({ type, time }) => ({ type, ms: Date.parse(time) }));
  const [requests = [], scans = []] = ['request', 'files'].map((wanted) =>
    events.filter(({ type }) => type === wanted),
  );
  if (taken !== steps || scans.length !== steps)
    throw new Error(`The run took ${taken} steps, of which ${scans.length} changed a file, not ${steps}.`);
  const types = events.map(({ type }) => type);
  const [first, last] = [types.indexOf('request'), types.lastIndexOf('request')];
  const working = events.slice(first, last);
  const next = (at: number): number => events[first + at + 1]?.ms ?? 0;
  return {
    ...measured,
    bytes: statSync(transcript).size,
    msUntil: (wanted) => (events[types.indexOf(wanted)]?.ms ?? 0) - began,
    stepMs: (from = 0, to = steps) => ((requests[to]?.ms ?? 0) - (requests[from]?.ms ?? 0)) / (to - from),
    msAfter: (wanted) =>
      working.reduce((sum, { type, ms }, at) => sum + (type === wanted ? next(at) - ms : 0), 0) / steps,
  };
}
