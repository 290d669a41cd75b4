import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import process from 'node:process';
import { fromProc } from '../src/lib/process-owner.ts';

export const BELLJAR = resolve('dist/belljar');
export const IMAGE = 'belljar-agent:1';
export const SCRATCH = mkdtempSync(join(tmpdir(), 'belljar-bench-'));
export const ROUNDS = Number(process.env.ROUNDS ?? 5);
/** Takes the place of each size in scale.ts, to try those parts on a small machine. */
export const SIZE = process.env.SIZE ? Number(process.env.SIZE) : undefined;

export interface Row {
  work: string;
  measured: string;
  target: string;
  /** Absent where there is no target. */
  met?: boolean;
}

export interface Measured {
  ms: number;
  /** The peak of resident memory. */
  mb: number;
  cpuMs: number;
  stdout: string;
}

const peakOf = (pid: number): number =>
  (Number(fromProc(() => readFileSync(`/proc/${pid}/status`, 'utf8')).match(/VmHWM:\s*(\d+)/)?.[1] ?? 0) * 1024) / 1e6;

/** Runs a program to its end. Any other exit status than those allowed stops the benchmark. */
export async function measure(command: string[], cwd = SCRATCH, statuses = [0], env = {}): Promise<Measured> {
  const began = performance.now();
  const child = Bun.spawn(command, {
    cwd,
    env: { ...process.env, ...env },
    stdin: 'ignore',
    stdout: 'pipe',
    stderr: 'pipe',
  });
  // The system's own figure for a child starts from what this process had when it forked.
  let mb = 0;
  const watching = setInterval(() => {
    mb = Math.max(mb, peakOf(child.pid));
  }, 50);
  const [stdout, stderr, status] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  const ms = performance.now() - began;
  clearInterval(watching);
  if (!statuses.includes(status))
    throw new Error(`${command.join(' ')} exited with ${status}:\n${stderr.slice(-2000)}${stdout.slice(-2000)}`);
  const usage = child.resourceUsage();
  return { ms, stdout, mb: mb || (usage?.maxRSS ?? 0) / 1e6, cpuMs: Number(usage?.cpuTime.total ?? 0) / 1000 };
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return ((sorted[(sorted.length - 1) >> 1] ?? 0) + (sorted[sorted.length >> 1] ?? 0)) / 2;
}

/** The median of each figure, over rounds in which every contender takes its turn. */
export async function interleaved<Name extends string>(
  round: () => Promise<Record<Name, number>>,
  rounds = ROUNDS,
): Promise<Record<Name, number>> {
  const results: Record<Name, number>[] = [];
  while (results.length < rounds) results.push(await round());
  const names = Object.keys(results[0] ?? {}) as Name[];
  return Object.fromEntries(names.map((name) => [name, median(results.map((result) => result[name]))])) as Record<
    Name,
    number
  >;
}

/** A new folder with these files. Objects are written as JSON, which is YAML too. */
export function project(files: Record<string, string | object>): string {
  const root = mkdtempSync(join(SCRATCH, 'p'));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return root;
}

export const task = (settings: object = {}): string =>
  `---\n${JSON.stringify({ workspace: 'tests', limits: { steps: 1e5, tokens: 1e12, usd: 1e9 }, ...settings })}\n---\nDo the work.\n`;

export const time = (ms: number): string =>
  ms >= 1000 ? `${(ms / 1000).toFixed(2)} s` : `${ms.toFixed(ms < 20 ? 1 : 0)} ms`;
export const memory = (mb: number): string => `${Math.round(mb)} MB`;

/** "3.0 s against 1.5 s: 2.00 times" */
export const against = (ours: number, theirs: number): string =>
  `${time(ours)} against ${time(theirs)}: ${ours * 2 < theirs ? `${(theirs / ours).toFixed(1)} times faster` : `${(ours / theirs).toFixed(2)} times as long`}`;

/** A row whose target is to take at most `times` as long as something else. */
export const atMost = (times: number, work: string, ours: number, theirs: number): Row => ({
  work,
  measured: against(ours, theirs),
  target: times === 1 ? 'no longer' : `${times} times as long`,
  met: ours <= times * theirs,
});
