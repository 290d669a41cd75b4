// What a pod's status means for a run.

import type { V1ContainerState, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import type { Member } from './layout.ts';

const MOST_RESTARTS = 5;

export function statusOf({ status }: V1Pod, container: string): V1ContainerStatus | undefined {
  return [status?.initContainerStatuses, status?.containerStatuses, status?.ephemeralContainerStatuses]
    .flatMap((list) => list ?? [])
    .find(({ name }) => name === container);
}

/** Why the pod as a whole is lost, if it is. */
export function lossOf(pod: V1Pod | undefined): string | undefined {
  const disruption = pod?.status?.conditions?.find(
    ({ type, status }) => type === 'DisruptionTarget' && status === 'True',
  );
  const { reason, message = '' } = (pod?.status?.reason ? pod.status : disruption) ?? {};
  if (reason === 'DeadlineExceeded') return 'reached its deadline';
  if (reason) return `was ${/evict/i.test(reason) ? 'evicted' : 'ended by the cluster'} (${reason}: ${message.trim()})`;
  return !pod || pod.metadata?.deletionTimestamp ? 'was deleted or evicted' : undefined;
}

/** Why a container will never start, if it will not. */
export function obstacleTo(status: V1ContainerStatus | undefined): string | undefined {
  const { reason = '', message = '' } = status?.state?.waiting ?? {};
  if (/Image|Registry/.test(reason))
    return `The cluster could not pull the image ${status?.image} (${reason}): ${message}\nCheck its name and the namespace's pull secrets, or use "belljar push".`;
  return /Error$/.test(reason) ? `The container ${status?.name} could not start: ${message}` : undefined;
}

/** How a container ended, even if it has been started again since. */
const lastEndOf = (status: V1ContainerStatus | undefined): V1ContainerState['terminated'] =>
  status?.state?.terminated ?? status?.lastState?.terminated;

export const couldNotStart = (status: V1ContainerStatus | undefined): boolean =>
  lastEndOf(status)?.reason === 'StartError';

/** What went wrong with a container. A one-shot service that exits 0 is no failure. */
export function failureOf(status: V1ContainerStatus | undefined, mayRestart = false): string | undefined {
  const ended = lastEndOf(status);
  if (!ended || ended.exitCode === 0 || (mayRestart && (status?.restartCount ?? 0) < MOST_RESTARTS)) return undefined;
  if (ended.reason === 'OOMKilled') return 'ran out of memory (raise its mem_limit)';
  return couldNotStart(status) ? `could not start: ${ended.message}` : `exited with status ${ended.exitCode}`;
}

export const mayRestart = ({ role, definition }: Member): boolean =>
  role === 'sidecar' && (definition.restart ?? 'no') !== 'no';

/** Kubernetes starts a sidecar again whenever it ends, so a one-shot service would repeat its work. */
export function endedAsSidecar(pod: V1Pod, { container, role }: Member): boolean {
  const status = statusOf(pod, container);
  return role === 'sidecar' && lastEndOf(status)?.exitCode === 0;
}

export function isReady(pod: V1Pod, { container, role }: Member): boolean {
  const status = statusOf(pod, container);
  const hasFinished = lastEndOf(status)?.exitCode === 0;
  return hasFinished || (role !== 'job' && status?.ready === true);
}

/** Why the scheduler keeps the pod waiting. */
export function waitOf(pod: V1Pod): string | undefined {
  return pod.status?.conditions?.find(({ type, status }) => type === 'PodScheduled' && status === 'False')?.message;
}
