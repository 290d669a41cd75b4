// What an experiment remembers of how it was started, so that a resumed run is like the earlier ones.

import { readFileSync } from 'node:fs';
import process from 'node:process';
import { z } from 'zod';
import { fingerprint } from '../compose/mask.ts';
import { InputError } from '../errors.ts';
import { type ApiOptions, addressOf } from '../gateway/upstreams/live.ts';
import { Keys } from '../key.ts';
import { sha256 } from '../transcript/blobs.ts';
import { Digest } from '../transcript/events.ts';
import { type Design, type Experiment, isFinished } from '../transcript/experiment.ts';
import type { Run } from '../transcript/run.ts';
import { Store } from '../transcript/store.ts';
import type { Plan } from './plan.ts';
import type { RunOptions } from './tasks.ts';

/** Kept among the design's flags, which its signature covers in every release. */
const Conditions = z.object({
  /** Absent with scripted models. `hmac` is of the whole address, under the store's key. */
  server: z.object({ url: z.string(), hmac: z.string() }).optional(),
  scripts: z.array(Digest),
  /** For each task and model. */
  pinModel: z.array(z.boolean()),
  offline: z.boolean().optional(),
  fresh: z.boolean().optional(),
});
type Conditions = z.infer<typeof Conditions>;

/** The design's flags, apart from its conditions. An experiment of the first release has none. */
export function splitFlags({ flags: { conditions, ...settings } }: Design): {
  settings: Record<string, unknown>;
  conditions?: Conditions;
} {
  return { settings, conditions: Conditions.safeParse(conditions).data };
}

function withoutCredentials(address: string): string {
  const url = URL.parse(address);
  return url ? new Keys().hide(url.origin + url.pathname).replace(/\/$/, '') : '';
}

const digestOf = (file: string): string => sha256(readFileSync(file));

/** The design, with the conditions under which it is about to run. */
export function withConditions(design: Design, scripts: string[], plans: Plan[], options: RunOptions): Design {
  const address = addressOf(options);
  const earlier = splitFlags(design).conditions;
  const changed = scripts.find((file, at) => earlier && digestOf(file) !== earlier.scripts[at]);
  if (changed)
    throw new InputError(
      `The script ${changed} has changed since the experiment began, so its runs would not be comparable. Undo that, or start a new experiment.`,
    );
  const repinned = plans.find(({ pinModel }, at) => earlier && pinModel !== earlier.pinModel[at]);
  if (repinned)
    throw new InputError(
      `"pinModel" of "${repinned.task.name}" has changed since the experiment began. Undo that, or start a new experiment.`,
    );
  const conditions: Conditions = {
    server:
      scripts.length > 0
        ? undefined
        : { url: withoutCredentials(address), hmac: fingerprint(new Store(options.store).open(), address) },
    scripts: scripts.map(digestOf),
    pinModel: plans.map(({ pinModel }) => pinModel),
    offline: options.offline,
    fresh: options.fresh,
  };
  return { ...design, flags: { ...design.flags, conditions } };
}

function serverOf({ id, design }: Experiment, options: RunOptions): ApiOptions['baseUrl'] {
  const { server } = splitFlags(design).conditions ?? {};
  const named = withoutCredentials(addressOf(options));
  if (!server) {
    if (design.scripts.length === 0)
      options.progress?.say(`note: ${id} does not record its model server, so the rest of it goes to ${named}`);
    return options.baseUrl;
  }
  if (named === server.url) return options.baseUrl;
  if (options.baseUrl)
    throw new InputError(
      `${id} was started with the model server ${server.url}, not ${named}. Resume it with that one, or start a new experiment.`,
    );
  // A file from elsewhere must not choose where the key goes.
  if (fingerprint(new Store(options.store).open(), server.url) !== server.hmac)
    throw new InputError(
      `${id} was started with the model server ${server.url}, in another store or with a credential in its address, which is not stored. Give the address again, with --base-url.`,
    );
  const instead = process.env.ANTHROPIC_BASE_URL ? ', not with ANTHROPIC_BASE_URL' : '';
  options.progress?.say(`${id} goes on with its model server ${server.url}${instead}`);
  return server.url;
}

/** The options of a resume, filled in with those that the experiment was started with. */
export function resumedOptions(experiment: Experiment, options: RunOptions): RunOptions {
  const { id, design, budgetUsd } = experiment;
  const { conditions } = splitFlags(design);
  const runtime = design.where?.runtime ?? 'docker';
  if (options.runtime && options.runtime !== runtime)
    throw new InputError(`${id} was started on ${runtime}. Resume it without --runtime, or start a new experiment.`);
  return {
    ...design.where,
    ...options,
    baseUrl: serverOf(experiment, options),
    offline: options.offline ?? conditions?.offline,
    fresh: options.fresh ?? conditions?.fresh,
    budgetUsd: options.budgetUsd ?? budgetUsd,
  };
}

/** Refuses a plan whose images or API features are not those of an earlier run of the same task and model. */
export function requireLike(earlier: Run, { environment }: Plan, experimentId: string): void {
  const before = earlier.header.environment;
  for (const [service, { name, id }] of Object.entries(environment.images)) {
    const old = before.images[service]?.id;
    if (old && id && old !== id)
      throw new InputError(
        `The image ${name} of the service "${service}" has changed since ${experimentId} began, so its runs would not be comparable. Bring it back with "docker tag ${old} ${name}" and resume with --offline, so that nothing is built. Or start a new experiment.`,
      );
  }
  const allowed = ({ allowedApi }: typeof before): string =>
    [...new Set(allowedApi)]
      .sort()
      .map((name) => `--allow-api ${name}`)
      .join(' ');
  if (isFinished(earlier) && allowed(before) !== allowed(environment))
    throw new InputError(
      `${experimentId} was started with ${allowed(before) || 'no --allow-api'}, and its runs must be comparable. Resume it with the same, or start a new experiment.`,
    );
}
