// The secrets that a task's Dockerfile mounts. No Compose file describes that build, so the Dockerfile's word counts.

import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import process from 'node:process';
import { statOf } from '../lib/paths.ts';
import { type ComposeConfig, escapeDollars } from './config.ts';

const PREFIX = 'belljar-build-';
const SECRET_MOUNT = /--mount=(?=\S*\btype=secret\b)\S*?\bid=([\w./-]+)/g;

/**
 * Declares each id as the file of that name beside the Dockerfile, or else as the variable of that name. One that is
 * neither is left out, and the Dockerfile decides whether it can do without.
 */
export function withBuildSecrets(config: ComposeConfig, dockerfile: string | undefined): ComposeConfig {
  if (!dockerfile || !statOf(dockerfile)?.isFile()) return config;
  const text = readFileSync(dockerfile, 'utf8').replace(/^\s*#.*/gm, '');
  const found = [...text.matchAll(SECRET_MOUNT)].flatMap(([, id = '']) => {
    const file = resolve(dirname(dockerfile), id);
    const source = statOf(file)?.isFile() ? { file: escapeDollars(file) } : process.env[id] && { environment: id };
    return source ? [[PREFIX + id.replaceAll('/', '_'), { ...source, 'x-id': id }] as const] : [];
  });
  return found.length > 0 ? { ...config, secrets: { ...config.secrets, ...Object.fromEntries(found) } } : config;
}

/** Those secrets, as the `build` of the agent's service names them. */
export function buildSecretsOf({ secrets = {} }: ComposeConfig): { source: string; target: string }[] | undefined {
  const own = Object.entries(secrets).filter(([name]) => name.startsWith(PREFIX));
  return own.length > 0 ? own.map(([source, secret]) => ({ source, target: String(secret['x-id']) })) : undefined;
}
