// What a runtime puts on a run's containers, so that another process can tell what a dead one left behind.

import { ownLabel } from '../lib/process-owner.ts';

export const RUN_LABEL = 'belljar.run';
export const OWNER_LABEL = 'belljar.owner';

export function runLabels(id: string): Record<string, string> {
  return { [RUN_LABEL]: id, [OWNER_LABEL]: ownLabel() };
}
