import type { V1EphemeralContainer, V1Pod } from '@kubernetes/client-node';
import { pause } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { type Cluster, ClusterError, unlessGone } from './cluster.ts';
import { lossOf, obstacleTo, statusOf, waitOf } from './status.ts';

const POLL_MS = 300;
const LONGEST_POLL_MS = 5000;
const MAX_LOG_BYTES = 2 ** 20;

/** One pod, as its run sees it. */
export class Pod {
  readonly name: string;
  readonly #cluster: Cluster;

  constructor(cluster: Cluster, name: string) {
    this.name = name;
    this.#cluster = cluster;
  }

  read(): Promise<V1Pod | undefined> {
    return this.#cluster.call<V1Pod>('GET', 'pods', `/${this.name}`).catch(unlessGone);
  }

  lost(pod: V1Pod | undefined): string | undefined {
    const loss = lossOf(pod);
    return loss && `The pod ${this.name} ${loss} during the run. Run it again; in an experiment, --resume does that.`;
  }

  async require(): Promise<V1Pod> {
    const pod = await this.read();
    const lost = this.lost(pod);
    if (lost || !pod) throw new SystemError(lost);
    return pod;
  }

  /** Creates it, and waits without a limit: for room under the namespace's quota, and then for a node. */
  async schedule(manifest: V1Pod, signal: AbortSignal, waiting: (why: string) => void): Promise<V1Pod> {
    let pod = await this.#cluster.create<V1Pod>('pods', manifest, signal, waiting);
    let told = false;
    for (let wait = POLL_MS / 2; !pod.spec?.nodeName; wait = Math.min(LONGEST_POLL_MS, wait * 1.4)) {
      const why = waitOf(pod);
      if (why && !told) waiting(why);
      told ||= Boolean(why);
      await pause(wait, signal);
      pod = await this.require();
    }
    return pod;
  }

  /** Looks until `test` gives something. A pod that is lost, or a container that cannot start, ends the wait. */
  async until<T>(
    test: (pod: V1Pod) => T | undefined | false | Promise<T | undefined | false>,
    signal: AbortSignal,
  ): Promise<T> {
    for (;;) {
      const pod = await this.require();
      const { initContainers = [], containers = [], ephemeralContainers = [] } = pod.spec ?? {};
      const obstacle = [...initContainers, ...containers, ...ephemeralContainers]
        .map(({ name }) => obstacleTo(statusOf(pod, name)))
        .find(Boolean);
      if (obstacle) throw new SystemError(obstacle);
      const found = await test(pod);
      if (found) return found;
      await pause(POLL_MS, signal);
    }
  }

  /** An ephemeral container is the one kind that a running pod can gain, and its failure does not fail the pod. */
  async add(ephemeralContainers: V1EphemeralContainer[]): Promise<void> {
    await this.#cluster.call('PATCH', 'pods', `/${this.name}/ephemeralcontainers`, { spec: { ephemeralContainers } });
  }

  /** The end of a container's log. Empty for one that never started. */
  async log(container: string): Promise<{ content: Buffer; cut: boolean }> {
    const path = `/api/v1/namespaces/${this.#cluster.namespace}/pods/${this.name}/log?container=${container}`;
    const whole = await this.#cluster.send('GET', path).catch((error) => {
      if (error instanceof ClusterError && [400, 404].includes(error.status)) return Buffer.alloc(0);
      throw error;
    });
    return { content: whole.subarray(-MAX_LOG_BYTES), cut: whole.length > MAX_LOG_BYTES };
  }
}
