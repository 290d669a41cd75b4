// The image of a Node project. Only the manifests go in, so an edit to the source builds nothing again.

import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { holdsRegistryToken } from '../../../secrets/registry-tokens.ts';
import { copying, run, runWithSecrets, variablesIn, variablesNote, words } from '../dockerfile.ts';
import { textAt, textsAt } from '../fields.ts';
import { isOutside, outsideNote, type ProjectFiles, pathFrom } from '../project-files.ts';
import type { Recipe } from '../recipe.ts';
import { imageFor } from '../version.ts';
import type { Manager } from './manager.ts';
import { localDependencies, type NodePackage, pnpmSettings } from './packages.ts';

const SETTINGS = ['.npmrc', '.yarnrc.yml', '.yarnrc', 'bunfig.toml'];
const USUAL = ['22', '24', '20', '26', '18', '16', '14'];

export const LINK_COMMAND = 'link-node-modules';

const DROP_SCRIPTS = [
  "# The project's own install scripts would look for source that is not here.",
  `RUN find . -name package.json -exec node -e 'for (const file of process.argv.slice(1)) \\
      fs.writeFileSync(file, JSON.stringify({ ...require(file), scripts: undefined }))' {} +`,
];

// pnpm has thousands of links between dependencies. The first two tests of `find` spare them a process each.
const POINT_AT_WORKSPACE = [
  "# Every link to the project's own packages and files now leads to /workspace, where the agent edits them.",
  `RUN find /deps -type l ! -lname '*node_modules/*' ! -path '*/.bin/*' | while read -r link; do \\
      to=$(realpath -m "$link"); \\
      case $to/ in */node_modules/*) ;; /deps/*) ln -sfn "/workspace\${to#/deps}" "$link" ;; esac; \\
    done \\
 && find . -name node_modules -prune -o -type f ! -name yarn-state.gz -exec ln -sf /workspace/{} {} ';'`,
];

// A service that mounts the workspace may keep a volume at node_modules. That leaves an empty folder, which must stay.
const LINK_SCRIPT = [
  `# The task's setup runs ${LINK_COMMAND}, which gives each package in /workspace its dependencies.`,
  `RUN printf '%s\\n' '#!/bin/sh -e' 'cd /deps' 'find . -name node_modules -prune | while read -r from; do' \\
      '  to=/workspace/$from' \\
      '  if [ ! -e "$to" ]; then [ ! -d "\${to%/*}" ] || ln -sfn "/deps/\${from#./}" "$to"' \\
      '  elif [ -z "$(ls -A "$to")" ]; then find "/deps/$from" -mindepth 1 -maxdepth 1 -exec ln -st "$to" {} +; fi' \\
      'done' > /usr/local/bin/${LINK_COMMAND} \\
 && chmod +x /usr/local/bin/${LINK_COMMAND} && ln -s /deps/node_modules /node_modules \\
 && mkdir -p ~/.config/git && echo node_modules >> ~/.config/git/ignore`,
];

/** Registries' settings. Git often ignores them, for the token's sake, so they are read from the disk. */
function settingsOf({ root }: ProjectFiles): { name: string; text: string }[] {
  return SETTINGS.filter((name) => existsSync(join(root, name))).map((name) => ({
    name,
    text: readFileSync(join(root, name), 'utf8'),
  }));
}

function noTokenNote(npmrc = ''): string[] {
  return /^\s*(@\S+:)?registry\s*=(?!.*registry\.(npmjs\.org|yarnpkg\.com))/m.test(npmrc) &&
    !/^[^#;]*_(auth|password)/m.test(npmrc)
    ? [
        '.npmrc names a registry, and no token. The build cannot read ~/.npmrc: see "Private registries" in docs/your-project.md.',
      ]
    : [];
}

export function nodeImage(
  files: ProjectFiles,
  packages: NodePackage[],
  manager: Manager,
): Pick<Recipe, 'copied' | 'notes'> & { dockerfile: string[] } {
  const root = packages[0]?.manifest;
  const settings = settingsOf(files);
  // Git ignores a file that is each person's own. It may be absent elsewhere, or gain a token later.
  const secret = settings.filter(({ name, text }) => !files.has(name) || holdsRegistryToken(name, text));
  const variables = variablesIn(settings.map(({ text }) => text).join('\n'));

  const local = packages.flatMap(localDependencies);
  const packed = local
    .filter(({ protocol, path }) => protocol === 'file' && manager.name !== 'npm' && files.under(path).length > 0)
    .map(({ path }) => path)
    .filter((path) => path !== '.');
  const usesPatchPackage = /\bpatch-package\b/.test(textsAt(root, 'scripts').join('\n'));
  const patches = [
    ...textsAt(root, 'pnpm', 'patchedDependencies'),
    ...textsAt(root, 'patchedDependencies'),
    ...textsAt(pnpmSettings(files), 'patchedDependencies'),
    ...(usesPatchPackage ? files.under('patches') : []),
  ];
  const copied = [
    ...packages.map(({ folder }) => posix.join(folder, 'package.json')),
    ...manager.files,
    ...settings.filter((file) => !secret.includes(file)).map(({ name }) => name),
    // A package's commands are linked only if their files exist.
    ...[
      ...packages.flatMap(({ folder, manifest }) => textsAt(manifest, 'bin').map((bin) => pathFrom(folder, bin))),
      ...patches.map((path) => pathFrom('.', path)),
      ...local.map(({ path }) => path),
    ].filter(files.has),
  ];
  const [plain, whole] = [copying(copied.filter((file) => !packed.includes(posix.dirname(file)))), copying([], packed)];

  const image = imageFor('node', files, {
    named: [files.read('.nvmrc'), files.read('.node-version'), textAt(root, 'volta', 'node')],
    range: textAt(root, 'engines', 'node'),
    usual: USUAL,
  });
  const dockerfile = [
    ...plain.stages,
    `FROM ${image}`,
    `ENV ${['NPM_CONFIG_UPDATE_NOTIFIER=false', ...manager.variables].join(' \\\n    ')}`,
    ...(manager.package ? [run(words('npm', 'install', '--global', '--force', manager.package))] : []),
    'WORKDIR /deps',
    ...plain.lines,
    ...DROP_SCRIPTS,
    ...whole.lines,
    runWithSecrets(
      secret.map(({ name }) => name),
      variables,
      manager.install,
      ...(usesPatchPackage ? ['node_modules/.bin/patch-package --error-on-fail'] : []),
    ),
    ...POINT_AT_WORKSPACE,
    ...LINK_SCRIPT,
    'ENV PATH=/deps/node_modules/.bin:$PATH',
    // Yarn stops at a variable that its settings name and that is not set.
    ...(manager.name === 'yarn' && variables.length > 0
      ? [`ENV ${variables.map((name) => `${name}=""`).join(' ')}`]
      : []),
  ];
  const isInjected = /"injected":true|"injectWorkspacePackages":true/.test(
    JSON.stringify([packages, pnpmSettings(files)]),
  );
  const notes = [
    ...secret.map(
      ({ name }) =>
        `${name} goes to the build as a secret, which takes BuildKit. Neither the image nor the agent gets a token in it.`,
    ),
    ...variablesNote(variables),
    ...noTokenNote(settings.find(({ name }) => name === '.npmrc')?.text),
    ...local
      .map(({ path }) => path)
      .filter(isOutside)
      .map(outsideNote),
    ...[...packed, ...(isInjected ? ['an "injected" workspace'] : [])].map(
      (what) =>
        `${manager.name} installs ${what} as a copy, so tests that import it by name will not see the agent's edits to it.`,
    ),
  ];
  return { dockerfile, copied: [...copied, ...packed], notes };
}
