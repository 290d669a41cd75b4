import type Docker from 'dockerode';
import { allDone, pause, timeLimit, unlessAborted } from '../../lib/async.ts';
import { failureReport, NEEDS_SHELL } from '../failure.ts';
import type { ServiceControl, ServiceLog } from '../sandbox.ts';
import { promptly } from './engine.ts';
import { demultiplexer } from './streams.ts';

export interface ServiceContainer {
  service: string;
  container: Docker.Container;
  info: Docker.ContainerInspectInfo;
}

const MAX_LOG_BYTES = 2 ** 20;
const POLL_MS = 100;
/** The engine's default. */
const STOP_SECONDS = 10;
/** With no health check, a service counts as ready if it still runs after this long. */
const SURVIVAL_MS = 1000;

/** The end of a container's log. */
export async function logOf({ service, container, info }: ServiceContainer): Promise<ServiceLog> {
  const answer: unknown = await promptly(container.logs({ stdout: true, stderr: true }));
  // dockerode parses whatever looks like JSON.
  const raw = Buffer.isBuffer(answer) ? answer : Buffer.from(JSON.stringify(answer));
  const parts: Buffer[] = info.Config.Tty ? [raw] : [];
  if (!info.Config.Tty) demultiplexer((part) => parts.push(part))(raw);
  const whole = Buffer.concat(parts);
  return {
    service,
    content: whole.subarray(-MAX_LOG_BYTES),
    cut: whole.length > MAX_LOG_BYTES,
    failure: failureOf(info),
  };
}

export function refreshed(services: ServiceContainer[]): Promise<ServiceContainer[]> {
  return Promise.all(services.map(async (each) => ({ ...each, info: await promptly(each.container.inspect()) })));
}

const exitedBadly = ({ State }: Docker.ContainerInspectInfo): boolean =>
  State.Status === 'exited' && State.ExitCode !== 0;

const couldNotStart = (info: Docker.ContainerInspectInfo): boolean => Boolean(info.State.Error) && !exitedBadly(info);

/** What went wrong with a container. A one-shot service that exits 0 is no failure. */
export function failureOf(info: Docker.ContainerInspectInfo): string | undefined {
  const { State } = info;
  if (exitedBadly(info)) {
    return State.OOMKilled ? 'ran out of memory (raise its mem_limit)' : `exited with status ${State.ExitCode}`;
  }
  if (couldNotStart(info)) return `could not start: ${State.Error}`;
  return State.Status === 'running' && State.Health?.Status === 'unhealthy' ? 'is unhealthy' : undefined;
}

function isReady({ State }: Docker.ContainerInspectInfo): boolean {
  return State.Status === 'exited' || (State.Status === 'running' && (State.Health?.Status ?? 'healthy') === 'healthy');
}

async function report(failed: ServiceContainer, what: string): Promise<string> {
  const log = (await logOf(failed)).content.toString();
  const check = failed.info.State.Health?.Log?.at(-1)?.Output.trim();
  return failureReport(failed.service, what, log, check);
}

/** Names the first service that failed. With `late`, one that is still not ready has failed too. */
export async function findFailure(
  services: ServiceContainer[],
  agent: string,
  late?: string,
): Promise<string | undefined> {
  for (const each of services) {
    const failure = failureOf(each.info);
    if (!failure && each.service === agent && each.info.State.Status === 'exited')
      return `${await report(each, 'has ended')}\nIts entrypoint must end by running its arguments: exec "$@"`;
    if (!failure) continue;
    const text = await report(each, failure);
    return each.service === agent && couldNotStart(each.info) ? `${text}\n${NEEDS_SHELL}` : text;
  }
  const slow = services.find(({ info }) => !isReady(info) && info.State.Status !== 'created');
  return late && slow ? report(slow, late) : undefined;
}

/** Waits until every service is ready, or one has failed. Compose's own --wait fails on a one-shot service. */
export async function settled(services: ServiceContainer[], signal: AbortSignal): Promise<ServiceContainer[]> {
  for (;;) {
    const now = await refreshed(services);
    if (now.some(({ info }) => failureOf(info)) || now.every(({ info }) => isReady(info))) return now;
    await pause(POLL_MS, signal);
  }
}

/** A restart gives a container new namespaces, and would leave whoever shares the old ones cut off. */
function guestOf({ info }: ServiceContainer, all: ServiceContainer[]): string | undefined {
  return all.find(({ info: { HostConfig } }) =>
    [HostConfig.NetworkMode, HostConfig.PidMode, HostConfig.IpcMode].includes(`container:${info.Id}`),
  )?.service;
}

async function restartOne({ container, info }: ServiceContainer, seconds: number): Promise<void> {
  const grace = (info.Config as { StopTimeout?: number }).StopTimeout ?? STOP_SECONDS;
  const t = Math.floor(Math.min(grace, seconds / 2));
  try {
    await promptly(container.restart({ t }), t + 120);
  } catch (error) {
    // A command that can no longer be started is the service's failure, and not the engine's.
    if (!(await promptly(container.inspect())).State.Error) throw error;
  }
}

async function restart(replicas: ServiceContainer[], seconds: number, outer: AbortSignal): Promise<string | undefined> {
  await unlessAborted(allDone(replicas.map((each) => restartOne(each, seconds))), outer);
  if (replicas.some(({ info }) => !info.State.Health)) await pause(SURVIVAL_MS, outer);
  using deadline = timeLimit(seconds * 1000);
  const now = await settled(replicas, AbortSignal.any([outer, deadline.signal])).catch((error) => {
    if (outer.aborted || !deadline.signal.aborted) throw error;
    return refreshed(replicas);
  });
  const unstarted = now.find(({ info }) => info.State.Error);
  if (unstarted) return report(unstarted, `could not start: ${unstarted.info.State.Error}`);
  return findFailure(now, '', `was still not ready after ${seconds} seconds`);
}

/** A name is looked up among this run's own containers, and never given to the engine. */
export function serviceControl(all: ServiceContainer[], agent: string): ServiceControl {
  const named = (name: string): ServiceContainer[] => all.filter(({ service }) => service === name && name !== agent);
  return {
    logs: async (name) => allDone((await refreshed(named(name))).map(logOf)),
    async restart(name, seconds, signal) {
      const replicas = named(name);
      if (replicas.length === 0) return `The service "${name}" has no container to restart.`;
      const guest = replicas.map((each) => guestOf(each, all)).find(Boolean);
      if (guest)
        return `"${name}" was not restarted: "${guest}" shares its network, processes or memory, and would lose them.`;
      return restart(replicas, seconds, signal);
    },
  };
}
