import { readFileSync, statSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { InputError } from '../errors.ts';
import { formatPath, isRecord, mapStrings, tryParse } from '../json.ts';
import { type Keys, keysAmong, keysIn } from '../key.ts';
import { loadedAround } from '../loaded.ts';
import { realPath, repositoryRoot } from '../paths.ts';
import type { Settings } from '../task/settings.ts';
import { compose, explanation } from './cli.ts';
import { keysInEnvFile } from './env-file.ts';
import { composeFiles, pathsIn, survey } from './files.ts';
import { Model, unescapeDollars } from './model.ts';

/** What `seal` needs to know about the host. */
export interface Host {
  /** The folder that the project's relative paths start from. */
  folder: string;
  /** Nothing outside this folder may be copied: the git repository, a loaded bundle, or else the project's folder. */
  root: string;
  inspect(path: string): { real: string; kind: 'folder' | 'file' | 'missing' | 'special' };
}

export interface Project extends Host {
  model: Model;
  composeFiles: string[];
  envFiles: string[];
  /** The env files, and the files of Compose's secrets, those of services that are switched off too. */
  secretFiles: string[];
  /** The variables that the Compose files refer to, or pass on. */
  mentioned: string[];
  /** Values of the secrets and configs that come from a variable. */
  variables: Record<string, string>;
  /** The keys given, and any that the project holds. */
  keys: Keys;
}

function inspect(path: string): ReturnType<Host['inspect']> {
  const real = realPath(path);
  try {
    const stat = statSync(real);
    return { real, kind: stat.isDirectory() ? 'folder' : stat.isFile() ? 'file' : 'special' };
  } catch {
    return { real, kind: 'missing' };
  }
}

async function config(args: string[], files: string[], input?: string): Promise<Model> {
  const finished = await compose(args, { input });
  if (finished.status !== 0) throw new InputError(`Compose rejects ${files.join(', ')}:\n${explanation(finished)}`);
  const model = Model.safeParse(tryParse(finished.stdout));
  if (model.success) return model.data;
  const where = formatPath(model.error.issues[0]?.path ?? []) || 'the output';
  throw new InputError(`belljar cannot read ${where} of "docker compose config". Use Compose 2.24 or later.`);
}

/** Has Compose interpolate the variables behind secrets and configs, so that its rules for env files apply. */
async function variablesOf(model: Model, args: string[], files: string[]): Promise<Record<string, string>> {
  const names = Object.values({ ...model.configs })
    .concat(Object.values({ ...model.secrets }))
    .flatMap((entry) => entry.environment ?? []);
  if (names.length === 0) return {};
  const probe = JSON.stringify({ 'x-belljar': Object.fromEntries(names.map((name) => [name, `\${${name}-}`])) });
  const values = (await config([...args, '--file', '-', 'config', '--format', 'json'], files, probe))['x-belljar'];
  return mapStrings(isRecord(values) ? values : {}, unescapeDollars) as Record<string, string>;
}

/** What cannot be read cannot be copied either, and is reported if a run needs it. */
export function secretContent(file: string): string {
  try {
    return inspect(file).kind === 'file' ? readFileSync(file, 'latin1') : '';
  } catch {
    return '';
  }
}

/** A secret's file may be a key, as its name or its file's name says, or hold one. */
function keysInSecrets({ secrets = {} }: Model, folder: string): string[] {
  return Object.entries(secrets).flatMap(([name, { file }]) => {
    const path = resolve(folder, unescapeDollars(file ?? ''));
    const content = secretContent(path).trim();
    return keysAmong([name, basename(path, '.txt')].map((each) => [each, content]));
  });
}

/** Resolves a task's Compose files with Compose. Needs no engine. With no file at all, the project is empty. */
export async function resolveProject(
  settings: Settings,
  from: string,
  agent: string,
  givenKeys: Keys,
): Promise<Project> {
  const files = composeFiles(settings.compose, from);
  const missing = [...files, ...(settings.envFile ?? [])].find((file) => inspect(file).kind !== 'file');
  if (missing)
    throw new InputError(
      `There is no file ${missing}. Check "compose" and "envFile": a task's paths start at its folder.`,
    );

  const folder = realPath(files[0] ? dirname(files[0]) : from);
  const host = { folder, root: repositoryRoot(folder) ?? loadedAround(folder)?.root ?? folder, inspect };
  if (files.length === 0)
    return {
      ...host,
      model: { services: {} },
      composeFiles: [],
      envFiles: [],
      secretFiles: [],
      mentioned: [],
      variables: {},
      keys: givenKeys,
    };

  const found = survey(files);
  const agentProfiles = found.profilesByService.get(agent);
  const args = [
    // A fixed name keeps the folder's own name out of the model.
    ...['--project-name', 'belljar', '--project-directory', folder],
    ...files.flatMap((file) => ['--file', file]),
    ...(settings.envFile ?? []).flatMap((file) => ['--env-file', file]),
    ...[...(settings.profiles ?? []), ...(agentProfiles?.slice(0, 1) ?? [])].flatMap((name) => ['--profile', name]),
  ];
  const subset = settings.services ? ['--', ...settings.services, ...(agentProfiles ? [agent] : [])] : [];
  const resolved = await config([...args, 'config', '--format', 'json', ...subset], files);

  if (found.interpolatesEnvFile) {
    const { services } = await config([...args, 'config', '--format', 'json', '--no-env-resolution'], files);
    found.envFiles.push(...Object.values(services).flatMap((service) => pathsIn(service.env_file)));
  }
  const envFiles = [...found.envFiles, ...(settings.envFile ?? [])]
    .map((file) => resolve(folder, file))
    .filter((file) => inspect(file).kind === 'file');
  const variables = await variablesOf(resolved, args, files);
  const keys = givenKeys.with([
    ...envFiles.flatMap((file) => keysInEnvFile(readFileSync(file))),
    ...keysInSecrets(resolved, folder),
    ...keysIn([resolved, variables]),
  ]);
  return {
    ...host,
    model: keys.hideIn(resolved),
    composeFiles: found.composeFiles,
    envFiles,
    secretFiles: [
      ...envFiles,
      ...found.secretFiles,
      ...Object.values(resolved.secrets ?? {}).flatMap(({ file }) => (file ? [resolve(folder, file)] : [])),
    ],
    mentioned: found.mentioned,
    variables: keys.hideIn(variables),
    keys,
  };
}
