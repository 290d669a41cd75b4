import { isAbsolute, resolve } from 'node:path';
import { portable } from '../lib/paths.ts';
import { escapeDollars, isLocalContext, unescapeDollars } from './config.ts';
import type { Sealing } from './sealing.ts';

const KEPT =
  `additional_contexts args cache_from context dockerfile dockerfile_inline extra_hosts isolation labels network
  no_cache no_cache_filter platforms provenance pull sbom secrets shm_size target ulimits`.split(/\s+/);
const DROPPED = new Map([
  ['cache_to', 'it writes outside the run'],
  ['tags', 'your own tags are left alone'],
]);
const REFUSED = new Map([
  ['entitlements', 'it lets a build step act on the host'],
  ['privileged', 'it lets a build step act on the host'],
  ['ssh', "it hands the host's SSH keys to a build step"],
]);

/** A build comes before the run and may use the network. It may read the project, and nothing else of the host. */
export function sealBuild(sealing: Sealing): void {
  const { build } = sealing.service;
  if (!build) return;
  const inProject = (path: string): string => {
    if (!isLocalContext(path)) return path;
    const { relative, outside, kind, isVacant } = sealing.locate(path);
    if (kind === 'missing' && (!outside || (isVacant && sealing.mayRewrite('build'))))
      sealing.warn(`cannot be built, as ${relative} does not exist`);
    else if (outside) sealing.refuse('build', outside, 'Move it into the project');
    return escapeDollars(relative);
  };

  for (const [key, value] of Object.entries(build)) {
    if (KEPT.includes(key)) continue;
    if (DROPPED.has(key)) {
      delete build[key];
      sealing.change('build', `${key} dropped: ${DROPPED.get(key)}`);
    } else if (value) sealing.refuse('build', `${key}: ${REFUSED.get(key) ?? 'belljar does not know this attribute'}`);
  }

  const context = build.context ?? '.';
  if (build.dockerfile && isAbsolute(build.dockerfile) && isLocalContext(context)) {
    build.dockerfile = portable(resolve(sealing.options.host.folder, unescapeDollars(context)), build.dockerfile);
  }
  build.context = inProject(context);
  const { additional_contexts: additional = {} } = build;
  for (const [name, path] of Object.entries(additional)) additional[name] = inProject(path);
  for (const { source } of build.secrets ?? []) {
    const { file, environment } = sealing.original.secrets?.[source] ?? {};
    const { compose } = sealing.sealed;
    compose.secrets = { ...compose.secrets, [source]: file ? { file: inProject(file) } : { environment } };
  }
}
