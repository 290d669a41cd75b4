// gVisor gives each container a kernel of its own. It is a runtime that the engine's administrator has set up.

import { z } from 'zod';
import { SystemError } from '../../lib/errors.ts';
import type { SandboxSpec } from '../sandbox.ts';
import { type Engine, promptly } from './engine.ts';

/**
 * With a network stack of its own, a container reaches neither the engine's DNS nor the helper. "host" is the
 * container's own sealed network namespace. With an overlay, the engine does not see what a container has written.
 */
const NEEDED = ['--network=host', '--overlay2=none'];

const Info = z.object({
  Runtimes: z.record(z.string(), z.object({ path: z.string().optional(), runtimeArgs: z.array(z.string()).nullish() })),
});

/** The name under which the engine has runsc, with the flags that a sandbox needs. */
export async function findGvisor({ docker, endpoint }: Engine): Promise<string> {
  const runtimes = Object.entries(Info.safeParse(await promptly(docker.info())).data?.Runtimes ?? {});
  const gvisors = runtimes.filter(([, { path = '' }]) => /(^|\/)runsc$/.test(path));
  const [name] = gvisors.find(([, { runtimeArgs }]) => NEEDED.every((flag) => runtimeArgs?.includes(flag))) ?? [];
  if (name) return name;
  const lack = gvisors.length > 0 ? `has gVisor only without ${NEEDED.join(' and ')}` : 'does not have gVisor';
  throw new SystemError(
    `The engine at ${endpoint.host} ${lack}. With runsc installed on its host, run there:\n` +
      `  sudo runsc install --runtime runsc-belljar -- ${NEEDED.join(' ')} && sudo systemctl reload docker`,
  );
}

/** Whatever the Compose file names, every service gets this runtime. */
export function under(runtime: string, spec: SandboxSpec): SandboxSpec {
  const services = Object.entries(spec.compose.services).map(([name, service]) => [name, { ...service, runtime }]);
  return { ...spec, compose: { ...spec.compose, services: Object.fromEntries(services) } };
}
