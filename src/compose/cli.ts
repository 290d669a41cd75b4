import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import process from 'node:process';
import { SystemError } from '../lib/errors.ts';
import { type Finished, runProgram, type SpawnOptions } from '../secrets/host-program.ts';

/** The Compose that belljar is made for, and the oldest with which most projects work. */
const VERSIONS = { needed: '2.38', oldest: '2.24' };
export const INSTALL_COMPOSE = `Install Compose ${VERSIONS.needed} or later: https://docs.docker.com/compose/install/`;

const NOT_A_PLUGIN = /unknown (shorthand )?(flag|command)|is not a docker command/;

/** Where Docker looks for its plugins, in its order. Starting Compose itself takes half as long as through `docker`. */
function pluginFile(): string | undefined {
  const system = ['/usr/local/lib', '/usr/local/libexec', '/usr/lib', '/usr/libexec'].map(
    (folder) => `${folder}/docker`,
  );
  const folders = [process.env.DOCKER_CONFIG || join(homedir(), '.docker'), ...system];
  const hasDocker = process.env.PATH?.split(delimiter).some((folder) => existsSync(join(folder, 'docker')));
  // Deno may be allowed to run only `docker`.
  return process.versions.deno || !hasDocker
    ? undefined
    : folders.map((folder) => join(folder, 'cli-plugins/docker-compose')).find((file) => existsSync(file));
}

/** Docker's plugin, or else a stand-alone `docker-compose` of version 2 or later. */
async function runCompose(args: string[], options: SpawnOptions): Promise<Finished> {
  const file = pluginFile();
  if (file) return runProgram([file, ...args], options);
  const plugin = await runProgram(['docker', 'compose', ...args], options);
  if (plugin.status === 0 || (plugin.status !== null && !NOT_A_PLUGIN.test(plugin.stderr))) return plugin;
  if ((await runProgram(['docker', 'compose', 'version'])).status === 0) return plugin;

  const alone = await runProgram(['docker-compose', 'version', '--short']);
  if (alone.status === 0 && !alone.stdout.startsWith('1.')) return runProgram(['docker-compose', ...args], options);
  throw new SystemError(`Docker Compose is not installed: "docker compose version" does not work. ${INSTALL_COMPOSE}`);
}

export async function compose(args: string[], options: SpawnOptions = {}): Promise<Finished> {
  const finished = await runCompose(args, options);
  const [, flag] = (finished.status !== 0 && finished.stderr.match(/^unknown flag: (--[\w-]+)/m)) || [];
  if (flag)
    throw new SystemError(`Your Docker Compose is too old for this project: it has no ${flag}. ${INSTALL_COMPOSE}`);
  return finished;
}

/** How far a Compose that reports this version will do. A build from source may report none, such as "dev". */
export function judgeVersion(reported: string): 'all' | 'most' | 'nothing' | 'unknown' {
  const [, version] = reported.match(/^v?(\d+\.\d+)/) ?? [];
  if (!version) return 'unknown';
  const reaches = (least: string): boolean => version.localeCompare(least, 'en', { numeric: true }) >= 0;
  return reaches(VERSIONS.needed) ? 'all' : reaches(VERSIONS.oldest) ? 'most' : 'nothing';
}

/** What Compose said, without its log decoration and progress lines. */
export function explanation({ stderr, stdout }: Finished, lines = 15): string {
  return (stderr.trim() || stdout.trim())
    .split('\n')
    .filter((line) => !/^time=.* level=(warning|info)|^\s*(Container|Volume|Network) \S+ +\w+\s*$/.test(line))
    .slice(-lines)
    .join('\n');
}
