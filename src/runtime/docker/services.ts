import type Docker from 'dockerode';
import { pause } from '../../lib/async.ts';
import { failureReport, NEEDS_SHELL } from '../failure.ts';
import type { ServiceLog } from '../sandbox.ts';
import { promptly } from './engine.ts';
import { demultiplexer } from './streams.ts';

export interface ServiceContainer {
  service: string;
  container: Docker.Container;
  info: Docker.ContainerInspectInfo;
}

const MAX_LOG_BYTES = 2 ** 20;
const POLL_MS = 100;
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
