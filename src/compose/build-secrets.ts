// The secrets that a task's Dockerfile mounts. No Compose file describes that build, so the Dockerfile's word counts.

import { readFileSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import process from 'node:process';
import { InputError } from '../lib/errors.ts';
import { statOf } from '../lib/paths.ts';
import { holdsRegistryToken, isRegistrySettings } from '../secrets/registry-tokens.ts';
import { type ComposeConfig, escapeDollars } from './config.ts';

const PREFIX = 'belljar-build-';
const SECRET_MOUNT = /--mount=(?=\S*\btype=secret\b)\S*?\bid=([\w./-]+)/g;

const instructionsOf = (dockerfile: string): string =>
  statOf(dockerfile)?.isFile() ? readFileSync(dockerfile, 'utf8').replace(/^\s*#.*/gm, '') : '';

/**
 * Declares each id as the file of that name beside the Dockerfile, or else as the variable of that name. One that is
 * neither is left out, and the Dockerfile decides whether it can do without.
 */
export function withBuildSecrets(config: ComposeConfig, dockerfile: string | undefined): ComposeConfig {
  if (!dockerfile) return config;
  const found = [...instructionsOf(dockerfile).matchAll(SECRET_MOUNT)].flatMap(([, id = '']) => {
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

/** A file such as .npmrc may gain a token after the Dockerfile was written. Only the last stage makes the agent's image. */
export function refuseTokenInImage(dockerfile: string | undefined): void {
  if (!dockerfile) return;
  const stage =
    instructionsOf(dockerfile)
      .replace(/\\\r?\n/g, ' ')
      .split(/^\s*FROM\s/im)
      .at(-1) ?? '';
  const copied = (stage.match(/^\s*(COPY|ADD)\s(?!.*--from=).*/gim) ?? []).flatMap(
    (line) => line.match(/[^\s"[\],*]+/g)?.slice(1, -1) ?? [],
  );
  for (const path of copied.filter((each) => isRegistrySettings(basename(each)))) {
    const file = resolve(dirname(dockerfile), path);
    if (statOf(file)?.isFile() && holdsRegistryToken(basename(file), readFileSync(file, 'utf8')))
      throw new InputError(
        `${file} holds a token, and ${basename(dockerfile)} would copy it into the agent's image. Take it off the COPY line, and mount it where the packages are installed: RUN --mount=type=secret,id=${path},target=/deps/${path} …`,
      );
  }
}
