import type { V1Container, V1Pod } from '@kubernetes/client-node';
import { canonical } from '../../lib/json.ts';

const containersOf = ({ spec }: V1Pod): V1Container[] => [...(spec?.initContainers ?? []), ...(spec?.containers ?? [])];

/** What is wrong with the pod that the cluster really created. An admission webhook may have added to ours. */
export function breaches(created: V1Pod, asked: V1Pod): string[] {
  const { spec } = created;
  const powers = ({ securityContext: context }: V1Container): string =>
    canonical([Boolean(context?.privileged), context?.capabilities?.add ?? [], context?.capabilities?.drop ?? []]);
  const ours = new Map(containersOf(asked).map((container) => [container.name, powers(container)]));
  const shared = (
    ['hostNetwork', 'hostPID', 'hostIPC', 'shareProcessNamespace', 'automountServiceAccountToken'] as const
  ).filter((key) => spec?.[key]);
  return [
    ...shared.map((key) => `${key} is set`),
    ...(spec?.dnsPolicy === 'None' && String(spec.dnsConfig?.nameservers) === '127.0.0.1'
      ? []
      : ['it has a DNS server']),
    ...containersOf(created).flatMap((container) =>
      ours.get(container.name) === powers(container)
        ? []
        : [`the container ${container.name} ${ours.has(container.name) ? 'has other capabilities' : 'was added'}`],
    ),
    ...(spec?.volumes ?? []).flatMap(({ name, emptyDir, secret }) =>
      emptyDir || secret?.secretName === asked.metadata?.name ? [] : [`the volume ${name} comes from outside the run`],
    ),
  ];
}

/** The facts behind `breaches`, for the transcript. `links` are those that are up, but for the loopback. */
export function describe(pod: V1Pod, links: string[]): Record<string, unknown> {
  const statuses = [...(pod.status?.initContainerStatuses ?? []), ...(pod.status?.containerStatuses ?? [])];
  return {
    links,
    networkPolicy: 'deny all',
    serviceAccountToken: false,
    node: pod.spec?.nodeName,
    containers: containersOf(pod).map(({ name, securityContext, volumeMounts = [] }) => ({
      name,
      image: statuses.find((status) => status.name === name)?.imageID,
      mounts: volumeMounts.map(({ mountPath, readOnly }) => ({ target: mountPath, writable: !readOnly })),
      capabilities: {
        added: securityContext?.capabilities?.add ?? [],
        dropped: securityContext?.capabilities?.drop ?? [],
      },
    })),
  };
}
