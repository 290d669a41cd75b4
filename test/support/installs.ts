// An engine whose builds reach this machine's package registries, with stand-ins for the official images.
// It has a route out, so no test of the seal may run on it.

import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { DEBIAN, must, start, until } from './belljar.ts';
import { canStartEngine, emptyEngine } from './engine.ts';
import { folder, ROOT } from './files.ts';

const cached = (name) => join(ROOT, '.cache', name);
/** From "scripts/test --recent-engine". conda-forge's gives no version, so Compose refuses it. */
const BUILDX = `${process.env.BELLJAR_TEST_RECENT_ENGINE}/usr/libexec/docker/cli-plugins/docker-buildx`;
const STAND_INS = { 'node:22': cached('node-22'), 'python:3.13': cached('python-3.13') };
const CERTIFICATES = '/etc/ssl/certs/ca-certificates.crt';
/** Where slirp4netns answers for this machine's resolver. */
const RESOLVER = '10.0.2.3';

export const canInstall =
  canStartEngine && Bun.which('slirp4netns') !== null && [BUILDX, ...Object.values(STAND_INS)].every(existsSync);

/** A Docker configuration with Compose, and with BuildKit's client or without. */
function dockerConfig(withBuildKit) {
  const config = folder();
  const compose = join(process.env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'cli-plugins/docker-compose');
  mkdirSync(join(config, 'cli-plugins'));
  if (existsSync(compose)) symlinkSync(compose, join(config, 'cli-plugins/docker-compose'));
  if (withBuildKit) symlinkSync(BUILDX, join(config, 'cli-plugins/docker-buildx'));
  return config;
}

/** The registries and certificates that this machine's own npm and pip use. */
async function registryVariables() {
  const npm = await must(['npm', 'config', 'get', 'registry']);
  const configured = await start([cached('python-3.13/bin/pip'), 'config', 'get', 'global.index-url']).done;
  const index = process.env.PIP_INDEX_URL ?? configured.stdout.trim();
  const trusting = ['SSL_CERT_FILE', 'PIP_CERT', 'REQUESTS_CA_BUNDLE', 'NODE_EXTRA_CA_CERTS'];
  return [
    ...['NPM_CONFIG_REGISTRY', 'YARN_NPM_REGISTRY_SERVER'].map((name) => `${name}=${npm.replace(/\/$/, '')}`),
    ...(index ? [`PIP_INDEX_URL=${index}`, `UV_DEFAULT_INDEX=${index}`] : []),
    ...trusting.map((name) => `${name}=${CERTIFICATES}`),
  ];
}

/** The default image with a conda-forge environment, whose programs know the path at which they were installed. */
async function importStandIn(tag, prefix, variables, env) {
  const real = realpathSync(prefix);
  const base = join(folder(), 'root.tar');
  const container = await must(['docker', 'create', DEBIAN]);
  await must(['docker', 'export', '--output', base, container]).finally(() => must(['docker', 'rm', container]));
  await must(['tar', '--delete', '--file', base, CERTIFICATES.slice(1)]);
  const unused = ['include', 'share', '*.a'].map((name) => `--exclude=${real}/${name}`);
  await must(['tar', '--append', '--file', base, '--hard-dereference', ...unused, real, CERTIFICATES]);
  const path = `PATH=${real}/bin:/usr/local/bin:/usr/bin:/bin`;
  const changes = [path, ...variables].flatMap((variable) => ['--change', `ENV ${variable}`]);
  await must(['docker', 'import', ...changes, base, tag], { env });
  await must(['rm', base]);
}

export async function connectedEngine() {
  const engine = await emptyEngine('--dns', RESOLVER);
  const link = start(['slirp4netns', '--configure', '--disable-host-loopback', String(engine.pid), 'tap0']);
  await until(
    () => link.child.exitCode !== null || readFileSync(`/proc/${engine.pid}/net/route`, 'utf8').includes('tap0'),
  );
  if (link.child.exitCode !== null) throw new Error(link.output.stderr);
  const variables = await registryVariables();
  await Promise.all(
    Object.entries(STAND_INS).map(([tag, prefix]) => importStandIn(tag, prefix, variables, engine.env)),
  );
  return {
    classic: { ...engine.env, DOCKER_CONFIG: dockerConfig(false), DOCKER_BUILDKIT: '0' },
    buildKit: { ...engine.env, DOCKER_CONFIG: dockerConfig(true) },
    async [Symbol.asyncDispose]() {
      link.child.kill('SIGKILL');
      await engine[Symbol.asyncDispose]();
    },
  };
}
