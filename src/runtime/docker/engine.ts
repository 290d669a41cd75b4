import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import Docker from 'dockerode';
import { compose } from '../../compose/cli.ts';
import type { ComposeConfig } from '../../compose/config.ts';
import { within } from '../../lib/async.ts';
import { codeOf, messageOf, SystemError } from '../../lib/errors.ts';
import { isRecord } from '../../lib/json.ts';
import type { Finished } from '../../secrets/host-program.ts';
import type { Image } from '../images.ts';
import { configWithoutProxies } from './client-config.ts';
import { type Endpoint, endpointVariables, findEndpoint } from './endpoint.ts';

/** Docker 20.10, the first that can keep an address off a bridge. */
const OLDEST_API = 41;

export interface Engine {
  docker: Docker;
  endpoint: Endpoint;
  product: 'Docker' | 'Podman';
  version: string;
  /** Such as `linux/amd64`. */
  platform: string;
  /** The engine's name for gVisor, where the user chose that. */
  gvisor?: string;
  /** What was built over this connection, which lasts for one command. */
  built: Map<string, Image | undefined>;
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

/** A GET with parameters that dockerode's own calls do not pass on. */
export function request<T>({ docker }: Engine, path: string, options: object = {}, isStream = false): Promise<T> {
  const call = { path: `${path}?`, options, method: 'GET', isStream, statusCodes: { 200: true } };
  return new Promise((resolve, reject) =>
    docker.modem.dial(call, (error, answer) => (error ? reject(error) : resolve(answer as T))),
  );
}

export async function connect(): Promise<Engine> {
  const endpoint = findEndpoint();
  const reach = async (): Promise<[Docker, Docker.DockerVersion]> => {
    const docker = new Docker(clientOptions(endpoint));
    return [docker, await promptly(docker.version(), 20)];
  };
  const [docker, { Version, ApiVersion, Os, Arch, Components }] = await reach().catch((error) => {
    const wayOut =
      codeOf(error) === 'EACCES' ? 'Add your user to the "docker" group' : 'Start Docker, or set DOCKER_HOST';
    throw new SystemError(
      `No Docker engine answers at ${endpoint.host} (${codeOf(error) ?? messageOf(error)}). ${wayOut}.`,
    );
  });
  if (Os !== 'linux')
    throw new SystemError(`The engine at ${endpoint.host} does not run Linux containers. Switch it to them.`);
  const product = Components?.some(({ Name }) => Name.startsWith('Podman')) ? 'Podman' : 'Docker';
  if (!(Number(ApiVersion.split('.')[1]) >= OLDEST_API))
    throw new SystemError(`${product} ${Version} cannot seal a network. Use Docker 20.10 or later.`);
  return { docker, endpoint, product, version: Version, platform: `${Os}/${Arch}`, built: new Map() };
}

/**
 * Runs Compose on a configuration. The configuration goes in on stdin, so its secrets never touch the disk.
 * Only work on `images` gets the proxies of the user's Docker client, which Compose would also put into each container.
 * Compose starts up while `after` settles, and gets no configuration if that fails.
 */
export async function composeWith(
  engine: Engine,
  config: ComposeConfig,
  args: string[],
  signal?: AbortSignal,
  { work = 'containers', after }: { work?: 'containers' | 'images'; after?: Promise<unknown> } = {},
): Promise<Finished> {
  using client = work === 'containers' ? configWithoutProxies() : undefined;
  const env = {
    ...endpointVariables(engine.endpoint),
    ...(client && { DOCKER_CONFIG: client.folder }),
    // An attestation holds the time of its build, so the same image would get a new id each time.
    BUILDX_NO_DEFAULT_ATTESTATIONS: '1',
    COMPOSE_DISABLE_ENV_FILE: '1',
    COMPOSE_ENV_FILES: '',
    COMPOSE_PROJECT_NAME: String(config.name),
  };
  const text = JSON.stringify(config);
  const input = after?.then(() => text).catch(() => '') ?? text;
  return await compose(['--ansi', 'never', '--file', '-', ...args], { input, env, signal });
}
