// Starts the services that Compose has created, and waits until they are ready.

import { explanation } from '../../compose/cli.ts';
import type { ComposeConfig } from '../../compose/config.ts';
import { servesAsHost } from '../../compose/run-host.ts';
import { allDone, timeLimit } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import type { SandboxSpec } from '../sandbox.ts';
import { composeWith, type Engine, promptly } from './engine.ts';
import { findFailure, refreshed, type ServiceContainer, settled } from './services.ts';

/** Order, hooks and the content of configs are Compose's work. With none, the engine starts everything at once, in half the time. */
const FOR_COMPOSE = ['depends_on', 'post_start', 'configs', 'links', 'volumes_from', 'network_mode', 'pid', 'ipc'];

const startAll = (services: ServiceContainer[]): Promise<unknown> =>
  allDone(services.map(({ container }) => promptly(container.start())));

async function startByCompose(engine: Engine, config: ComposeConfig, signal: AbortSignal): Promise<void> {
  const started = await composeWith(engine, config, ['start'], signal);
  if (started.status !== 0) throw new SystemError(`Compose could not start the sandbox:\n${explanation(started)}`);
}

/** `alongside` runs once the agent's network is up, while other services may still be starting. */
export async function startServices(
  engine: Engine,
  spec: SandboxSpec,
  config: ComposeConfig,
  services: ServiceContainer[],
  outer: AbortSignal,
  alongside: () => Promise<void>,
): Promise<ServiceContainer[]> {
  const { agent, startSeconds } = spec;
  using deadline = timeLimit(startSeconds * 1000);
  const signal = AbortSignal.any([outer, deadline.signal]);
  const own = services.filter(({ service }) => service === agent);
  let running: ServiceContainer[];
  try {
    // Services that call the published ports may do so as they start.
    const isFirst = servesAsHost(spec);
    if (isFirst) await startAll(own).then(alongside);
    const byCompose = isFirst || Object.values(config.services).some((each) => FOR_COMPOSE.some((key) => each[key]));
    const owner = byCompose ? startByCompose(engine, config, signal) : startAll(own);
    const others = byCompose ? undefined : startAll(services.filter((each) => !own.includes(each)));
    const ready = allDone([owner, others]).then(() => settled(services, signal));
    [running] = await allDone([ready, isFirst ? owner : owner.then(alongside)]);
  } catch (error) {
    outer.throwIfAborted();
    const late = deadline.signal.aborted ? `was still not ready after ${startSeconds} seconds` : undefined;
    const failure = await findFailure(await refreshed(services), agent, late);
    throw failure ? new SystemError(failure) : error;
  }
  const failure = await findFailure(running, agent);
  if (failure) throw new SystemError(failure);
  return running;
}
