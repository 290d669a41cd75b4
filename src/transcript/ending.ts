// How a run ends. Its `reason` is for people; what belljar itself must know about it is in `reasonCode`.

import type { Body } from './events.ts';

export type ReasonCode = 'recording-ends' | 'replay-diverged' | 'disk-full';

export type Ending = Omit<Body<'end'>, 'totals' | 'reasonCode'> & { reasonCode?: ReasonCode };

/** Ends a run in order, before the agent is done. */
export class Halt extends Error {
  readonly outcome: 'limit' | 'blocked' | 'interrupted';
  readonly reasonCode: ReasonCode | undefined;

  constructor(outcome: Halt['outcome'], reason: string, reasonCode?: ReasonCode) {
    super(reason);
    this.outcome = outcome;
    this.reasonCode = reasonCode;
  }
}

/** A halt that says nothing about the agent, so an experiment does not count the run. */
export class Unfinished extends Halt {}

/** For an end line with no such field. These match the words in stored runs, so they never change. */
const UNCODED_REASONS: [ReasonCode, RegExp][] = [
  ['recording-ends', /^The recording ends here, and so does its replay\.$/],
  ['replay-diverged', /The replay has diverged: the recording holds no answer to this request\./],
  ['disk-full', /ENOSPC|EDQUOT|no space left|disk is full/i],
];

/** A later release may store a code that this one does not know, which then equals none of these. */
export function reasonCodeOf({ reasonCode, reason = '' }: Body<'end'>): ReasonCode | undefined {
  if (reasonCode !== undefined) return (reasonCode ?? undefined) as ReasonCode | undefined;
  return UNCODED_REASONS.find(([, words]) => words.test(reason))?.[0];
}
