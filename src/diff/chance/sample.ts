// What is judged, and what the judgement says.

import type { Diff } from '../../results.ts';

export type Window = [from: number, to: number];

/** When a text was made, in milliseconds. */
export interface Clock {
  /** From the start of the run to the end of the text's own step. */
  run: Window;
  /** How long its own step took. */
  ms: number;
  /** The start of the sandbox, then each step up to its own. */
  windows(): Window[];
}

/** One run's version of an output or a file, and what is known of where it came from. */
export interface Sample {
  text: string;
  /** When its run began. */
  time: number;
  /** Absent for another tool's transcript. */
  clock?: Clock;
  /** The command that printed it. */
  command: string;
  /** Those of the shell and of its last background job. */
  pids?: number[];
  /** The names of the files of this size that its run wrote, and whose content is therefore judged. */
  filesOfSize?(bytes: number): string[];
}

export interface Rules {
  /** With no control to measure by, take for chance what looks like it. */
  guess: boolean;
  /** The user's own patterns. */
  noise: RegExp[];
  /** Matches the addresses and names of the sandboxes. */
  names?: RegExp;
  /** The lines are a set, whose order means nothing. */
  unordered?: boolean;
}

export type Why = Diff['ignored'][number]['why'];

export interface Excuse {
  why: Why;
  a: string;
  b: string;
}

export interface Ruling {
  same: boolean;
  /** Something that must be steady varies between the replays. */
  flaky: boolean;
  ignored: Excuse[];
  /** Two texts that differ only in what was not ignored. */
  shown(): [a: string, b: string];
}

export const SAME: Ruling = { same: true, flaky: false, ignored: [], shown: () => ['', ''] };
