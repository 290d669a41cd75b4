import type { V1NetworkPolicyList, V1PodList } from '@kubernetes/client-node';
import { allDone, inParallel, pause } from '../../lib/async.ts';
import { messageOf, SystemError } from '../../lib/errors.ts';
import { ownerIsDead } from '../../lib/process-owner.ts';
import { OWNER_LABEL, RUN_LABEL } from '../labels.ts';
import { type Cluster, type Kind, unlessGone } from './cluster.ts';
import { podName } from './manifests.ts';
import { Pod } from './pod.ts';

const PATIENCE_MS = 120_000;
const POLL_MS = 500;

/** The policy goes last: it confines the pod to the end, and it is how `gc` finds a run whose pod is gone. */
export async function removeRun(cluster: Cluster, id: string): Promise<void> {
  const pod = new Pod(cluster, podName(id));
  const remove = (kind: Kind): Promise<unknown> => cluster.call('DELETE', kind, `/${pod.name}`).catch(unlessGone);
  try {
    await allDone([remove('pods'), remove('secrets')]);
    for (const began = Date.now(); await pod.read(); await pause(POLL_MS))
      if (Date.now() - began > PATIENCE_MS) throw new Error('its pod is still terminating');
    await remove('networkpolicies');
  } catch (error) {
    throw new SystemError(
      `Could not remove the sandbox of ${id}: ${messageOf(error)}\nOnce the cluster works, run "belljar gc --runtime kubernetes".`,
    );
  }
}

/** A run is dead when its process is, or when its pod has reached its deadline, whichever machine started it. */
export async function collect(cluster: Cluster): Promise<string[]> {
  const query = `?labelSelector=${RUN_LABEL}`;
  const [policies, pods] = await allDone([
    cluster.call<V1NetworkPolicyList>('GET', 'networkpolicies', query),
    cluster.call<V1PodList>('GET', 'pods', query),
  ]);
  const dead = [
    ...[...policies.items, ...pods.items].filter(({ metadata }) => ownerIsDead(metadata?.annotations?.[OWNER_LABEL])),
    ...pods.items.filter(({ status }) => status?.reason === 'DeadlineExceeded'),
  ];
  const ids = [...new Set(dead.flatMap(({ metadata }) => metadata?.labels?.[RUN_LABEL] ?? []))].sort();
  await inParallel(ids, 64, (id) => removeRun(cluster, id));
  return ids;
}
