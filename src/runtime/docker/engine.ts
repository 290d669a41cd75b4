import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Docker from 'dockerode';
import { compose } from '../../compose/cli.ts';
import type { ComposeConfig } from '../../compose/config.ts';
import { within } from '../../lib/async.ts';
import { codeOf, messageOf, SystemError } from '../../lib/errors.ts';
import { isRecord } from '../../lib/json.ts';
import type { Finished } from '../../secrets/host-program.ts';
import { type Endpoint, endpointVariables, findEndpoint } from './endpoint.ts';

/** Docker 20.10, the first that can keep an address off a bridge. */
const OLDEST_API = 41;

export interface Engine {
  docker: Docker;
  endpoint: Endpoint;
  version: string;
  /** Such as `linux/amd64`. */
  platform: string;
}

function clientOptions({ host, certificates }: Endpoint): Docker.DockerOptions {
  // Each option is set, even to nothing, or dockerode would take it from the environment.
  const pem = (name: string): Buffer | undefined =>
    certificates && existsSync(join(certificates, name)) ? readFileSync(join(certificates, name)) : undefined;
  const common = { ca: pem('ca.pem'), cert: pem('cert.pem'), key: pem('key.pem'), timeout: undefined };
  if (!host.startsWith('tcp:'))
    return { ...common, host: undefined, protocol: 'http', socketPath: host.replace(/^\w+:\/\//, '') };
  const { hostname, port } = new URL(host);
  return {
    ...common,
    host: hostname,
    port: port || (certificates ? 2376 : 2375),
    protocol: certificates ? 'https' : 'http',
  };
}

/** The HTTP status with which the engine refused a request. */
export function statusOf(error: unknown): unknown {
  return isRecord(error) ? error.statusCode : undefined;
}

/** Bounds a request that a stuck engine would never answer. */
export function promptly<T>(work: Promise<T>, seconds = 120): Promise<T> {
  return within(seconds * 1000, work, () => {
    throw new SystemError(`The Docker engine gave no answer for ${seconds} seconds. Check that it is healthy.`);
  });
}

export async function connect(): Promise<Engine> {
  const endpoint = findEndpoint();
  const reach = async (): Promise<[Docker, Docker.DockerVersion]> => {
    const docker = new Docker(clientOptions(endpoint));
    return [docker, await promptly(docker.version(), 20)];
  };
  const [docker, { Version, ApiVersion, Os, Arch }] = await reach().catch((error) => {
    const wayOut =
      codeOf(error) === 'EACCES' ? 'Add your user to the "docker" group' : 'Start Docker, or set DOCKER_HOST';
    throw new SystemError(
      `No Docker engine answers at ${endpoint.host} (${codeOf(error) ?? messageOf(error)}). ${wayOut}.`,
    );
  });
  if (Os !== 'linux')
    throw new SystemError(`The engine at ${endpoint.host} does not run Linux containers. Switch it to them.`);
  if (!(Number(ApiVersion.split('.')[1]) >= OLDEST_API))
    throw new SystemError(`Docker ${Version} cannot seal a network. Upgrade to 20.10 or later.`);
  return { docker, endpoint, version: Version, platform: `${Os}/${Arch}` };
}

/** Runs Compose on a configuration. The configuration goes in on stdin, so its secrets never touch the disk. */
export function composeWith(
  engine: Engine,
  config: ComposeConfig,
  args: string[],
  signal?: AbortSignal,
): Promise<Finished> {
  const env = {
    ...endpointVariables(engine.endpoint),
    // An attestation holds the time of its build, so the same image would get a new id each time.
    BUILDX_NO_DEFAULT_ATTESTATIONS: '1',
    COMPOSE_DISABLE_ENV_FILE: '1',
    COMPOSE_ENV_FILES: '',
    COMPOSE_PROJECT_NAME: String(config.name),
  };
  return compose(['--ansi', 'never', '--file', '-', ...args], { input: JSON.stringify(config), env, signal });
}
