// What a task has to say about the project's Compose file, so that its first run starts.

import { existsSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { Service } from '../../compose/config.ts';
import { composeFiles, survey } from '../../compose/files.ts';
import { BelljarError } from '../../lib/errors.ts';
import { portable, realPath } from '../../lib/paths.ts';
import { type SealedProject, sealProject } from '../project.ts';
import type { ProjectFiles } from './project-files.ts';

export interface ServiceAdvice {
  /** A file that Compose does not find by itself. */
  compose?: string;
  /** The services to start, when some cannot be sealed. */
  services?: string[];
  /** The service that is built from this folder, and whose variables the tests may need. */
  app?: { name: string; needs: string[] };
  /** Some service mounts this folder, and gets the workspace in its place. */
  isMounted: boolean;
  /** Commands that wait for databases with no health check. */
  waits: string[];
  notes: string[];
}

/** Servers that take connections only once they are ready, by their images' names. */
const PORTS: Record<string, number> = {
  postgres: 5432,
  postgis: 5432,
  pgvector: 5432,
  mysql: 3306,
  mariadb: 3306,
  mongo: 27017,
  redis: 6379,
  valkey: 6379,
  rabbitmq: 5672,
};

function waitFor(name: string, { image = '', healthcheck, command, ports = [], network_mode }: Service): string[] {
  const port = PORTS[image.replace(/^.*\/|[:@].*$/g, '')];
  const mayDiffer = ports.length > 0 ? !ports.some(({ target }) => target === port) : Boolean(command);
  if (!port || healthcheck || mayDiffer || network_mode || !/^[\w.-]+$/.test(name)) return [];
  // A service that the task no longer starts has no address, and is not waited for.
  return [
    `timeout 100 bash -c 'while getent hosts ${name} && ! : </dev/tcp/${name}/${port}; do sleep 0.5; done &>/dev/null'`,
  ];
}

function otherFile(files: ProjectFiles): Pick<ServiceAdvice, 'compose' | 'notes'> {
  const found = files.named(/^(docker-)?compose[.-].+\.ya?ml$/).filter((name) => !/prod|deploy|override/.test(name));
  const forTests = found.filter((name) => /[.-](test|ci)/.test(name));
  const [compose, ...others] = forTests.length > 0 ? forTests : found;
  if (others.length === 0) return { compose, notes: [] };
  return {
    notes: [`The task starts no services. If the tests need some, set "compose" to one of ${found.join(', ')}.`],
  };
}

function envFileNotes(root: string, given: string[]): string[] {
  return [...new Set(survey(given).envFiles)].flatMap((file) => {
    const template = ['example', 'sample', 'template', 'dist'].map((end) => `${file}.${end}`).find(existsSync);
    return template && !existsSync(file)
      ? [
          `Compose reads ${basename(file)}, which does not exist. Make it first: cp ${portable(root, template)} ${portable(root, file)}`,
        ]
      : [];
  });
}

function adviceFor(root: string, { project, sealed }: SealedProject): ServiceAdvice {
  const all = Object.entries(project.config.services);
  const refused = new Set(sealed.refusals.flatMap(({ service }) => service ?? []));
  for (const name of refused)
    for (const [other, { depends_on = {} }] of all) if (name in depends_on) refused.add(other);
  const kept = all.filter(([name]) => !refused.has(name));
  const isHere = (path?: string): boolean => path !== undefined && realPath(resolve(project.folder, path)) === root;
  const apps = kept.filter(([, { build, environment }]) => isHere(build?.context) && environment);
  const [app, { depends_on: needs = {} } = {}] = apps.find(([, { ports }]) => ports) ?? apps[0] ?? [];
  const names = [...refused].join(', ');
  return {
    services: refused.size > 0 && kept.length > 0 ? kept.map(([name]) => name) : undefined,
    // Compose leaves out a dependency that is not required, unless it is named.
    app: app ? { name: app, needs: Object.keys(needs) } : undefined,
    isMounted: kept.some(([, { volumes = [] }]) =>
      volumes.some(({ type, source }) => type === 'bind' && isHere(source)),
    ),
    waits: kept.flatMap(([name, service]) => waitFor(name, service)),
    notes:
      refused.size === 0
        ? []
        : [
            `${kept.length > 0 ? 'The task leaves out what' : 'No run can start, as this'} cannot be sealed: ${names}. "belljar check" on the Compose file says why.`,
          ],
  };
}

export async function serviceAdvice(files: ProjectFiles): Promise<ServiceAdvice> {
  const root = realPath(files.root);
  const standard = composeFiles(undefined, root);
  const { compose, notes } = standard.length > 0 ? { compose: undefined, notes: [] } : otherFile(files);
  const given = compose ? [resolve(root, compose)] : standard;
  const none = { compose, isMounted: false, waits: [], notes };
  if (given.length === 0) return none;
  const missing = envFileNotes(root, given);
  try {
    const advice = adviceFor(root, await sealProject({ compose: given, workspace: root }, root, []));
    return { ...advice, compose, notes: [...missing, ...advice.notes] };
  } catch (error) {
    if (!(error instanceof BelljarError)) throw error;
    const unread = `The Compose project could not be read, so the task takes no account of it: ${error.message}`;
    return { ...none, isMounted: true, notes: [...missing, unread] };
  }
}
