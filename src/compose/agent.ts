// The agent's service: where it comes from, and what its container may do.

import { basename, dirname } from 'node:path';
import { WORKSPACE } from '../../sandbox/helper/protocol.ts';
import { type ComposeConfig, escapeDollars, replicasOf, type Service } from './config.ts';
import type { Sealing, SealOptions } from './sealing.ts';

export const DEFAULT_AGENT_SERVICE = 'agent';
export const DEFAULT_AGENT_IMAGE = 'belljar-agent:1';
export const BROWSER_IMAGE = 'belljar-browser:1';

/** As process 1, a shell with no traps cannot be killed from inside, and `wait` reaps every orphan. */
const IDLE = ['sh', '-c', 'while :; do sleep 3600 & wait; done'];

/** The agent's service as the file has it, or a new one on every network. */
export function agentService(config: ComposeConfig, { agent, image, dockerfile, browser }: SealOptions): Service {
  const networks = Object.values(config.services).flatMap((service) => Object.keys(service.networks ?? {}));
  const usesDefault = Object.values(config.services).some(({ network_mode }) =>
    /^(bridge|default)$/.test(network_mode ?? ''),
  );
  const joined = [...networks, ...(usesDefault ? ['default'] : [])];
  const own = config.services[agent] ?? {
    image: browser ? BROWSER_IMAGE : DEFAULT_AGENT_IMAGE,
    networks: Object.fromEntries(joined.map((name) => [name, null])),
  };
  if (image) return { ...own, image, build: undefined };
  if (!dockerfile) return own;
  return {
    ...own,
    image: undefined,
    build: { context: escapeDollars(dirname(dockerfile)), dockerfile: basename(dockerfile) },
  };
}

/** The agent's container only waits for commands, and has no capability: `protect` relies on that. */
export function confineAgent(sealing: Sealing): void {
  const { service } = sealing;
  if (String(service.entrypoint) !== String(IDLE)) sealing.drop('entrypoint', 'the container waits for the agent');
  if (String(service.command ?? '') !== '')
    sealing.drop('command', 'name an external agent with "command" in the task');
  sealing.drop('cap_add', 'the agent has no capabilities');
  for (const attribute of ['pid', 'ipc']) sealing.drop(attribute, 'the agent sees only its own processes');
  for (const attribute of ['post_start', 'pre_stop']) sealing.drop(attribute, 'the container waits for the agent');
  if (replicasOf(service) !== 1) sealing.change('scale', 'a run has one agent');
  delete service.scale;
  delete service.deploy?.replicas;
  Object.assign(service, {
    entrypoint: IDLE,
    command: [],
    init: false,
    restart: 'no',
    working_dir: WORKSPACE,
    healthcheck: { disable: true },
    cap_drop: ['ALL'],
    security_opt: ['no-new-privileges:true'],
  });
}
