// Which package manager a project uses, and how it is put into the image.

import { textAt } from '../fields.ts';
import type { ProjectFiles } from '../project-files.ts';
import type { NodePackage } from './packages.ts';

export interface Manager {
  name: 'npm' | 'pnpm' | 'yarn' | 'bun';
  /** Its package on npm. Corepack is in no image after Node 24, and fetches Yarn from elsewhere. */
  package?: string;
  /** Its lock file and settings, and the code that those name. */
  files: string[];
  install: string;
  /** These keep it from reaching for the network in the sandbox. */
  variables: string[];
  /** Runs a script in each workspace that has it. */
  inEach(script: string): string;
}

const LOCKS = {
  pnpm: /^pnpm-(lock|workspace)\.yaml$/,
  yarn: /^(yarn\.lock|\.yarnrc\.yml)$/,
  npm: /^(package-lock|npm-shrinkwrap)\.json$/,
  bun: /^bun\.lockb?$/,
};

/** The newest pnpm that leaves a lock file of each format as it is. */
const PNPM_BY_LOCK: Record<string, string> = { 5: '7', 6: '8', 9: '10' };

function npm(files: ProjectFiles, version?: string): Manager {
  const locks = files.named(LOCKS.npm);
  return {
    name: 'npm',
    package: version && `npm@${version}`,
    files: locks,
    install: `npm ${locks.length > 0 ? 'ci' : 'install'} --no-audit`,
    variables: [],
    inEach: (script) => `npm run ${script} --workspaces --if-present`,
  };
}

function pnpm(files: ProjectFiles, version?: string): Manager {
  const format = files.read('pnpm-lock.yaml').match(/^lockfileVersion: '?(\d+)/m)?.[1] ?? '9';
  return {
    name: 'pnpm',
    package: `pnpm@${version ?? PNPM_BY_LOCK[format] ?? 'latest'}`,
    files: [...files.named(LOCKS.pnpm), ...files.named(/^\.pnpmfile\.[cm]js$/)],
    install: `pnpm install${files.has('pnpm-lock.yaml') ? ' --frozen-lockfile' : ''}`,
    // From version 11 on, pnpm reads only its own prefix.
    variables: ['pnpm_config_verify_deps_before_run=false', 'pnpm_config_update_notifier=false'],
    inEach: (script) => `pnpm --recursive run ${script}`,
  };
}

function yarn(files: ProjectFiles, version?: string): Manager {
  const lock = files.named(/^yarn\.lock$/);
  const format = files.read('yarn.lock').match(/^__metadata:\s+version: (\d+)/m)?.[1];
  const isClassic = version ? version.startsWith('1.') : !format && !files.has('.yarnrc.yml');
  const own = files.under('.yarn').filter((path) => /^\.yarn\/(releases|plugins|patches)\//.test(path));
  if (isClassic)
    return {
      name: 'yarn',
      package: `yarn@${version ?? '1'}`,
      files: [...lock, ...own],
      install: `yarn install${lock.length > 0 ? ' --frozen-lockfile' : ''}`,
      variables: ['YARN_DISABLE_SELF_UPDATE_CHECK=true'],
      inEach: (script) => `npm run ${script} --workspaces --if-present`,
    };
  // A release that the project keeps takes over from whichever Yarn is started.
  const isKept = /^yarnPath:/m.test(files.read('.yarnrc.yml')) && own.some((path) => path.includes('/releases/'));
  return {
    name: 'yarn',
    package: isKept ? 'yarn@1' : `@yarnpkg/cli-dist@${version ?? (Number(format) < 8 ? '3' : '4')}`,
    files: [...lock, ...own],
    install: `yarn install${lock.length > 0 ? ' --immutable' : ''}`,
    // Plug'n'Play would tie each package to the folder in which it was installed.
    variables: [
      'YARN_NODE_LINKER=node-modules',
      'YARN_ENABLE_TELEMETRY=0',
      'YARN_INSTALL_STATE_PATH=/deps/yarn-state.gz',
    ],
    inEach: (script) => `yarn workspaces foreach --all --topological run ${script}`,
  };
}

function bun(files: ProjectFiles, version?: string): Manager {
  const locks = files.named(LOCKS.bun);
  return {
    name: 'bun',
    package: `bun@${version ?? '1'}`,
    files: locks,
    install: `bun install${locks.length > 0 ? ' --frozen-lockfile' : ''}`,
    variables: ['DO_NOT_TRACK=1'],
    inEach: (script) => `bun run --filter '*' ${script}`,
  };
}

const MANAGERS = { pnpm, yarn, npm, bun };

export function managerOf(files: ProjectFiles, { manifest }: NodePackage): Manager {
  const [, named, version] = textAt(manifest, 'packageManager')?.match(/^(\w+)@(\d[\w.-]*)/) ?? [];
  const names = Object.keys(MANAGERS) as Manager['name'][];
  const chosen = names.find((name) => name === named);
  if (chosen) return MANAGERS[chosen](files, version);
  return MANAGERS[names.find((name) => files.named(LOCKS[name]).length > 0) ?? 'npm'](files);
}
