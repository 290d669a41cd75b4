// What an experiment is made from, as it is stored: its paths are relative to the folder above the store.

import { resolve } from 'node:path';
import { z } from 'zod';
import { portable } from '../lib/paths.ts';
import type { ForkPoint } from '../replay/hand-over.ts';
import type { SessionOptions } from '../run/session.ts';
import { API_NAMES } from '../settings/apis.ts';
import { mapPaths, Settings } from '../settings/settings.ts';
import type { Design } from '../store/experiment.ts';
import type { Store } from '../store/store.ts';
import { Digest } from '../transcript/events.ts';
import type { Variations } from './request.ts';

/** `hmac` is of the whole address, under the store's key. */
const KnownServer = z.object({ url: z.string(), hmac: z.string() });

/** Kept among the design's flags, which its signature covers in every release. */
export const Conditions = z.object({
  /** Of the Messages API, and of the others. Absent with scripted models. */
  server: KnownServer.optional(),
  otherServers: z.partialRecord(z.enum(API_NAMES), KnownServer).optional(),
  scripts: z.array(Digest),
  /** For each task and model. */
  pinModel: z.array(z.boolean()),
  /** The same. Absent, they are all the Messages API. */
  apis: z.array(z.enum(API_NAMES)).optional(),
  offline: z.boolean().optional(),
  fresh: z.boolean().optional(),
});
export type Conditions = z.infer<typeof Conditions>;

/** The design's flags, apart from its conditions. An experiment of the first release has none. */
export function splitFlags({ flags: { conditions, ...settings } }: Design): {
  settings: Record<string, unknown>;
  conditions?: Conditions;
} {
  return { settings, conditions: Conditions.safeParse(conditions).data };
}

export function designOf(
  tasks: string[],
  fork: ForkPoint | undefined,
  variations: Variations,
  { store, where }: Pick<SessionOptions, 'store' | 'where'>,
): Design {
  const { settings, models, scripts, repeat = 1 } = variations;
  const { runtime, context, namespace } = where;
  const relative = (path: string): string => portable(store.base, resolve(path));
  return {
    tasks: tasks.map(relative),
    fork: fork && { ...fork, run: relative(fork.run) },
    flags: mapPaths(settings, relative),
    models: [...new Set(models)],
    scripts: scripts.map(relative),
    repeat,
    where: runtime && { runtime, context, namespace },
  };
}

/** A design, with its paths made absolute. */
export interface LocalDesign extends Required<Variations>, Pick<Design, 'tasks' | 'fork'> {}

export function localDesign(design: Design, store: Store): LocalDesign {
  const absolute = (path: string): string => resolve(store.base, path);
  const { tasks, fork, models, scripts, repeat } = design;
  return {
    tasks: tasks.map(absolute),
    fork: fork && { ...fork, run: absolute(fork.run) },
    settings: mapPaths(Settings.parse(splitFlags(design).settings), absolute),
    models,
    scripts: scripts.map(absolute),
    repeat,
  };
}
