// What `check` tells of a project, beyond what the seal did to it.

import { readdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { hasHealthCheck, replicasOf } from '../compose/config.ts';
import { apiKeysInEnvFile, isEnvFileName } from '../compose/env-file.ts';
import { namespaceOwner } from '../compose/networks.ts';
import { secretContent } from '../compose/resolve.ts';
import type { Change } from '../compose/sealing.ts';
import { mapStrings } from '../lib/json.ts';
import { isFolder, isWithin, portable } from '../lib/paths.ts';
import { PLACEHOLDER_KEY } from '../secrets/api-keys.ts';
import type { SealedProject } from '../task/project.ts';
import type { Listing } from '../workspace/listing.ts';

/** A service with no health check counts as ready once its process runs, which is before it listens. */
export function races({ project, sealed: { compose, agent } }: SealedProject): string[] {
  const services = Object.entries(compose.services);
  const isJob = (name: string): boolean =>
    services.some(([, { depends_on }]) => depends_on?.[name]?.condition === 'service_completed_successfully');
  // A port may be published by one service, and served by another in its network namespace.
  const isChecked = (name: string): boolean =>
    services.some(([other, each]) => [other, namespaceOwner(compose, other)].includes(name) && hasHealthCheck(each));
  return services.flatMap(([name, service]) => {
    const { ports = [], expose = [] } = project.config.services[name] ?? {};
    const [port] = [...ports.map(({ target }) => target), ...[expose].flat()];
    if (port === undefined || name === agent || replicasOf(service) === 0 || isJob(name) || isChecked(name)) return [];
    return `${name} has port ${port} and no health check in the Compose file, so tests may start before it listens. Add a "healthcheck", unless its image has one.`;
  });
}

/** Binds whose copy holds files that the agent gets too. With `listing`, the agent gets only those. */
export function overlaps({ project, sealed }: SealedProject, workspace: string, listing?: Listing): Change[] {
  const paths = listing && [...listing.files, ...listing.folders];
  return sealed.copies.flatMap(({ from, source, service, secret }) => {
    const real = resolve(project.folder, source);
    const isGiven = paths?.some((path) => isWithin(real, resolve(workspace, path))) ?? true;
    if (from !== 'path' || secret || !isGiven || !(isWithin(real, workspace) || isWithin(workspace, real))) return [];
    const way = `make ${source} the workspace, or bind exactly ${portable(project.folder, workspace)}`;
    const reason = `${source} overlaps the workspace, but this service will not see the agent's edits. If it should, ${way}`;
    return { service, attribute: 'volumes', reason };
  });
}

/** Where a placeholder stands in for a provider's API key. `files` are the paths that a run copies. */
export function replacedKeys({ project, sealed }: SealedProject, files: string[]): Change[] {
  const changes: Change[] = [];
  const report = (service: string | null, attribute: string, what: string): void =>
    void changes.push({ service, attribute, reason: `${what} gets a placeholder, as no API key enters a sandbox` });
  mapStrings(sealed.compose, (text, path) => {
    if (!text.includes(PLACEHOLDER_KEY)) return text;
    const [top = '', name = '', attribute = ''] = path.map(String);
    if (top !== 'services') report(null, top, name);
    else report(name, attribute, typeof path.at(-1) === 'string' ? String(path.at(-1)) : 'an argument');
    return text;
  });
  const holdsKey = (file: string): boolean => {
    const content = Buffer.from(secretContent(file), 'latin1');
    return project.secretFiles.includes(file)
      ? project.apiKeys.foundIn(content)
      : project.apiKeys.with(apiKeysInEnvFile(content)).foundIn(content);
  };
  const isRewritten = (file: string): boolean =>
    (project.secretFiles.includes(file) || isEnvFileName(file)) && holdsKey(file);
  for (const { from, source, service, secret, volume } of sealed.copies) {
    const attribute = secret ? 'secrets' : 'volumes';
    if (from === 'variable' && project.variables[source]?.includes(PLACEHOLDER_KEY)) report(service, attribute, source);
    if (from !== 'path') continue;
    const real = resolve(project.folder, source);
    // A copied folder is not walked: it may be large, and its env files usually lie at its top.
    const inside = volume ? [...project.secretFiles.filter((file) => isWithin(real, file)), ...filesIn(real)] : [real];
    for (const file of [...new Set(inside)].filter(isRewritten))
      report(service, attribute, `the key in ${portable(project.folder, file)}`);
  }
  for (const file of files.filter(isRewritten))
    report(null, 'workspace', `the key in ${portable(project.folder, file)}`);
  return changes;
}

function filesIn(folder: string): string[] {
  return isFolder(folder) ? readdirSync(folder).map((name) => resolve(folder, name)) : [];
}
