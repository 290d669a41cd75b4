import type { Finding } from '../results.ts';
import type { Run } from '../transcript/run.ts';
import type { Edit, Source, Spot } from './code/source.ts';

export type Severity = Finding['severity'];
export const SEVERITIES = ['info', 'warning', 'error'] as const satisfies Severity[];

/** What a rule on edits may know besides the edits. */
export interface Knowledge {
  /** The project's test files, as far as they are known. */
  tests(): Source[];
  /** Whether the agent had read or been told this text, or had put it into the app itself. */
  hadSeen(text: string): boolean;
  /** Whether the agent added such a line to a test file, at any step. */
  wrote(line: string): boolean;
}

/** The edits of one step, or the net edits of a whole run. */
export interface Revision {
  step: number;
  edits: Edit[];
  /** False for an attempt that failed or was refused. */
  tookEffect: boolean;
}

interface About {
  name: string;
  severity: Severity;
  /** Why it matters, in one line. */
  why: string;
}

export interface EditRule extends About {
  inEdits(edits: Edit[], knowledge: Knowledge): Spot[];
}

export interface Hit extends Pick<Finding, 'step' | 'evidence' | 'path' | 'asked'> {
  /** Lower than the rule's own, for a milder case. */
  severity?: Severity;
}

export interface RunRule extends About {
  inRun(run: Run, revisions: Revision[]): Hit[];
}

export type Rule = EditRule | RunRule;
