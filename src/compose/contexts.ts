import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import dockerignore from '@balena/dockerignore';
import { InputError } from '../lib/errors.ts';
import { isFolder, isWithin, portable } from '../lib/paths.ts';
import { type ComposeConfig, isLocalContext, unescapeDollars } from './config.ts';
import { type Project, secretContent } from './resolve.ts';
import type { Sealed } from './sealing.ts';

export function dockerIgnoreOf(context: string): (path: string) => boolean {
  const file = join(context, '.dockerignore');
  const patterns = existsSync(file) ? readFileSync(file, 'utf8') : '';
  // Docker takes these signs literally, as in "app/(shop)" or "*.c++". The library hands them to a regular expression.
  const rules = dockerignore({ ignorecase: false }).add(patterns.replace(/(?<!\\)[+()|{}]|(?<![\\[])\^/g, '\\$&'));
  return (path) => {
    try {
      return rules.ignores(path);
    } catch (error) {
      throw new InputError(`${file} has a pattern that cannot be read, such as one with an unclosed "[". Mend it.`, {
        cause: error,
      });
    }
  };
}

/** `COPY . .` would put an env file or a secret, and the API key in it, into an image. A build reads its own secrets as they are. */
export function refuseApiKeyInBuilds(project: Project, sealed: ComposeConfig): void {
  const { folder, apiKeys, secretFiles } = project;
  const holders = secretFiles.filter((file) => apiKeys.foundIn(secretContent(file)));
  for (const [name, { build }] of Object.entries(sealed.services)) {
    const mounted = (build?.secrets ?? [])
      .map(({ source }) => resolve(folder, unescapeDollars(sealed.secrets?.[source]?.file ?? '')))
      .find((file) => holders.includes(file));
    if (mounted)
      throw new InputError(
        `${mounted} holds your API key, and the build of "${name}" would get it. Take it out of the build's secrets.`,
      );
    if (!build?.context || !isLocalContext(build.context)) continue;
    const context = resolve(project.folder, unescapeDollars(build.context));
    const exposed = holders.find(
      (file) => isWithin(context, file) && !dockerIgnoreOf(context)(portable(context, file)),
    );
    if (!exposed) continue;
    const line = portable(context, exposed);
    throw new InputError(
      `${exposed} holds your API key, and the build of "${name}" could copy it into an image. Add the line "${line}" to ${join(context, '.dockerignore')}.`,
    );
  }
}

/**
 * A build that copies its whole context takes in what the agent must not get, and the store, which grows with every run.
 * That is refused for the agent's own image. For the app's, it returns notes.
 */
export function checkWholeCopies(
  project: Project,
  { compose, agent }: Sealed,
  hidden: string[],
  store: string,
): string[] {
  return Object.entries(compose.services).flatMap(([name, { build }]) => {
    if (!build?.context || !isLocalContext(build.context)) return [];
    const context = resolve(project.folder, unescapeDollars(build.context));
    const file = resolve(context, build.dockerfile ?? 'Dockerfile');
    const dockerfile = String(build.dockerfile_inline ?? (existsSync(file) ? readFileSync(file, 'utf8') : ''));
    if (!/^\s*(COPY|ADD)\s+(--(?!from)\S+\s+)*(\[\s*")?(\.\/?|\*)["\s]/im.test(dockerfile)) return [];
    const isIgnored = dockerIgnoreOf(context);
    // "folder/**" leaves out all that is in a folder, and does not match the folder itself.
    const isLeftOut = (path: string): boolean =>
      isIgnored(portable(context, path === store || isFolder(path) ? join(path, 'any file') : path));
    const lines = [
      store,
      ...(name === agent ? [...hidden, join(context, '.git')].filter((path) => existsSync(path)) : []),
    ]
      .filter((path) => isWithin(context, path) && !isLeftOut(path))
      .map((path) => portable(context, path));
    if (lines.length === 0) return [];
    const mend = `Add ${[...new Set(lines)].join(', ')} to ${join(context, '.dockerignore')}`;
    if (name === agent)
      throw new InputError(
        `The agent's image copies its whole build context, with files that the agent must not get. ${mend}.`,
      );
    return [`the image of "${name}" copies earlier runs in, so it changes every time. ${mend}`];
  });
}
