import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import picomatch from 'picomatch';
import { InputError } from '../errors.ts';
import { isWithin, portable } from '../paths.ts';
import { ancestors } from '../transcript/tree.ts';
import { isLocalContext, type Model, unescapeDollars } from './model.ts';
import { type Project, secretContent } from './resolve.ts';
import type { Sealed } from './sealing.ts';

/** Patterns of a .dockerignore start at the context, and the last one that matches decides. */
export function dockerIgnoreOf(context: string): (path: string) => boolean {
  const file = join(context, '.dockerignore');
  const rules = (existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []).flatMap((line) => {
    const glob = line.trim().replace(/^!?(\.?\/)*|\/+$/g, '');
    return glob && !line.startsWith('#')
      ? [{ ignores: !line.trim().startsWith('!'), matches: picomatch(glob, { dot: true }) }]
      : [];
  });
  return (path) =>
    rules.findLast(({ matches }) => [path, ...ancestors(path)].some((part) => matches(part)))?.ignores ?? false;
}

/** `COPY . .` would put an env file or a secret, and the API key in it, into an image. A build reads its own secrets as they are. */
export function refuseKeyInBuilds(project: Project, sealed: Model): void {
  const { folder, keys, secretFiles } = project;
  const holders = secretFiles.filter((file) => keys.foundIn(secretContent(file)));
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
    const lines = [
      store,
      ...(name === agent ? [...hidden, join(context, '.git')].filter((path) => existsSync(path)) : []),
    ]
      .filter((path) => isWithin(context, path) && !dockerIgnoreOf(context)(portable(context, path)))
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
