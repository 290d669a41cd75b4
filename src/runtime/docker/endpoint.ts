import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import { z } from 'zod';
import { InputError } from '../../lib/errors.ts';
import { sha256 } from '../../lib/hash.ts';
import { configFolder, readConfig, readJson } from './client-config.ts';

/** Where the engine is. dockerode does not read Docker contexts and Compose does, so both are given this. */
export interface Endpoint {
  host: string;
  /** The folder with ca.pem, cert.pem and key.pem. */
  certificates?: string;
}

type Variables = Record<string, string | undefined>;

const Context = z.object({
  Endpoints: z.object({ docker: z.object({ Host: z.string(), SkipTLSVerify: z.boolean().optional() }) }),
});

function fromContext(name: string, config: string): Endpoint {
  const id = sha256(name);
  const docker = Context.safeParse(readJson(join(config, 'contexts', 'meta', id, 'meta.json'))).data?.Endpoints.docker;
  if (!docker) throw new InputError(`There is no Docker context "${name}". "docker context ls" lists them.`);
  if (docker.SkipTLSVerify)
    throw new InputError(`The Docker context "${name}" skips TLS verification. Give it the engine's CA instead.`);
  const certificates = join(config, 'contexts', 'tls', id, 'docker');
  return { host: docker.Host, ...(existsSync(certificates) && { certificates }) };
}

/** A plain engine, Docker Desktop, Colima, rootless Docker. */
function usualSocket(env: Variables, home: string, exists: (path: string) => boolean): Endpoint {
  if (process.platform === 'win32') return { host: 'npipe:////./pipe/docker_engine' };
  const sockets = [
    '/var/run/docker.sock',
    ...['.docker/run', '.docker/desktop', '.colima/default', '.config/colima/default'].map((folder) =>
      join(home, folder, 'docker.sock'),
    ),
    ...(env.XDG_RUNTIME_DIR ? [join(env.XDG_RUNTIME_DIR, 'docker.sock')] : []),
  ];
  return { host: `unix://${sockets.find(exists) ?? sockets[0]}` };
}

export function findEndpoint(
  env: Variables = process.env,
  home = homedir(),
  exists: (path: string) => boolean = existsSync,
): Endpoint {
  const config = configFolder(env, home);
  const context = env.DOCKER_CONTEXT || readConfig(config).currentContext;
  let endpoint: Endpoint;
  if (env.DOCKER_HOST) {
    const host = env.DOCKER_HOST.includes('://') ? env.DOCKER_HOST : `tcp://${env.DOCKER_HOST}`;
    const usesTls = host.startsWith('tcp:') && (env.DOCKER_TLS_VERIFY || env.DOCKER_TLS);
    endpoint = { host, ...(usesTls && { certificates: env.DOCKER_CERT_PATH || config }) };
  } else endpoint = context && context !== 'default' ? fromContext(context, config) : usualSocket(env, home, exists);

  if (/^(unix|npipe):\/\/./.test(endpoint.host) || (endpoint.host.startsWith('tcp://') && URL.canParse(endpoint.host)))
    return endpoint;
  throw new InputError(
    `belljar cannot use the Docker endpoint ${endpoint.host}: it needs unix://, npipe:// or tcp://. ` +
      'For SSH, forward the socket (ssh -nNL /tmp/docker.sock:/var/run/docker.sock HOST) and set DOCKER_HOST=unix:///tmp/docker.sock.',
  );
}

/** The variables that point Compose at an endpoint. */
export function endpointVariables({ host, certificates }: Endpoint): Variables {
  return {
    DOCKER_HOST: host,
    DOCKER_CONTEXT: '',
    DOCKER_TLS: '',
    DOCKER_TLS_VERIFY: certificates ? '1' : '',
    DOCKER_CERT_PATH: certificates ?? '',
  };
}
