// The image of a Python project holds its dependencies. Its own packages are installed from /workspace, by `setup`.

import { posix } from 'node:path';
import { copying, run, runWithSecrets, variablesNote, word, words } from '../dockerfile.ts';
import { at, textAt } from '../fields.ts';
import { isOutside, outsideNote, type ProjectFiles } from '../project-files.ts';
import type { Recipe } from '../recipe.ts';
import { imageFor } from '../version.ts';
import type { Installer } from './installer.ts';
import { buildRequirements, MANIFESTS, openPackage, type PythonPackage } from './packages.ts';
import { pipInstaller, requirementsFiles } from './pip.ts';
import { poetryInstaller } from './poetry.ts';
import { uvInstaller } from './uv.ts';

const USUAL = ['3.13', '3.14', '3.12', '3.11', '3.10', '3.9', '3.8'];
const READ_BY_BUILDS = /\.(py|toml|cfg|in|txt|rst|md)$|^(README|LICEN[CS]E|COPYING|VERSION)/;
const PASSWORD_IN_URL = /:\/\/[^\s/@]*:(?!\$\{)[^\s/@]+@/;

/** These plugins take a version from git's tags, which neither the build nor the workspace's copy has. */
const VERSION_VARIABLES: [RegExp, string][] = [
  [/^(setuptools[-_]scm|hatch-vcs|flit[-_]scm)/, 'SETUPTOOLS_SCM_PRETEND_VERSION'],
  [/^pdm-backend/, 'PDM_BUILD_SCM_VERSION'],
  [/^uv-dynamic-versioning/, 'UV_DYNAMIC_VERSIONING_BYPASS'],
  [/^poetry-dynamic-versioning/, 'POETRY_DYNAMIC_VERSIONING_BYPASS'],
];

export const isPython = (files: ProjectFiles): boolean =>
  requirementsFiles(files).length > 0 || files.named(/^(pyproject\.toml|setup\.py|pytest\.ini|Pipfile)$/).length > 0;

function installerOf(files: ProjectFiles, root: PythonPackage): Installer {
  const uses = (tool: string): boolean =>
    at(root.manifest, 'tool', tool) !== undefined && requirementsFiles(files).length === 0;
  if (root.manifest && files.has('uv.lock')) return uvInstaller(files, root);
  if (root.manifest && (files.has('poetry.lock') || uses('poetry'))) return poetryInstaller(files, root);
  return uses('uv') ? uvInstaller(files, root) : pipInstaller(files, root);
}

/** The versions of Python that a project allows, as npm writes a range. */
function rangeOf({ manifest }: PythonPackage): string | undefined {
  const own =
    textAt(manifest, 'project', 'requires-python') ?? textAt(manifest, 'tool', 'poetry', 'dependencies', 'python');
  return own
    ?.replace(/!=\s*[\d.*]+/g, '')
    .replace(/~=\s*(?=\d+\.\d+\.)/g, '~')
    .replace(/~=/g, '^')
    .replace(/==+/g, '=')
    .replaceAll(',', ' ');
}

/** What a package's build may read: the text files at its top, and the folders that hold its modules. */
function sourceOf(files: ProjectFiles, { folder }: PythonPackage): { files: string[]; folders: string[] } {
  const tops = files
    .under(folder)
    .filter((path) => path.endsWith('.py') || path.includes('requirements/'))
    .flatMap((path) => posix.relative(folder, path).match(/^\w[^/]*(?=\/)/) ?? []);
  const folders = [...new Set(tops)].filter((name) => !/^(tests?|docs?|examples?)$/.test(name));
  return { files: files.named(READ_BY_BUILDS, folder), folders: folders.map((name) => posix.join(folder, name)) };
}

function verifyOf(files: ProjectFiles, read: string[]): string {
  const usesPytest = read.some((path) => /pytest[-_]django/.test(files.read(path)));
  return files.has('manage.py') && !usesPytest ? 'python manage.py test' : 'python -m pytest';
}

export function pythonRecipe(files: ProjectFiles): Recipe {
  const root = openPackage(files, '.');
  const installer = installerOf(files, root);
  const editable = installer.editable.filter(({ folder }) => !isOutside(folder));
  const sources = installer.built.map((own) => sourceOf(files, own));
  const manifests = installer.paths.flatMap((path) => (files.has(path) ? [path] : files.named(MANIFESTS, path)));
  const read = [...installer.files.filter(files.has), ...manifests];
  const [copied, folders] = [[...read, ...sources.flatMap((own) => own.files)], sources.flatMap((own) => own.folders)];
  const { stages, lines } = copying(copied, folders);

  const backends = editable.map(buildRequirements);
  const versions = VERSION_VARIABLES.filter(([plugin]) => backends.flat().some((name) => plugin.test(name)));
  const tools = [...installer.tools];
  if (editable.length > 0 && !tools.some((tool) => tool.startsWith('uv'))) tools.push('uv');
  const variables = [
    'VIRTUAL_ENV=/deps/venv PATH=/deps/venv/bin:$PATH:/deps/tools/bin',
    'PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1',
    ...installer.variables,
    ...versions.map(([, name]) => `${name}=0.0.0`),
  ];
  const image = imageFor('python', files, {
    named: [files.read('.python-version')],
    range: rangeOf(root),
    usual: USUAL,
  });
  const base = [
    `ENV ${variables.join(' \\\n    ')}`,
    run(
      'python -m venv /deps/venv',
      ...(tools.length > 0
        ? ['python -m venv --without-pip /deps/tools', `pip --python /deps/tools/bin/python install ${words(...tools)}`]
        : []),
    ),
    'WORKDIR /deps',
  ];
  const install = [
    ...lines,
    runWithSecrets([], installer.secrets, ...installer.install, '{ pip show --quiet pytest || pip install pytest; }'),
  ];
  const wheels = [...new Set(backends.map((names) => `pip wheel --wheel-dir /deps/wheels ${words(...names)}`))];
  const dockerfile = [
    ...stages,
    ...(sources.length === 0
      ? [`FROM ${image}`, ...base, ...install]
      : [
          `FROM ${image} AS base`,
          ...base,
          '# Some dependencies are known only by building the source. This stage does that, and hands on none of it.',
          'FROM base AS dependencies',
          ...install,
          'FROM base',
          'COPY --from=dependencies /deps/venv /deps/venv',
        ]),
    ...(wheels.length > 0
      ? ["# With these, the task's setup installs the project's own packages from /workspace.", run(...wheels)]
      : []),
  ];
  const link = 'uv pip install --no-config --no-sources --no-deps --no-index --find-links /deps/wheels';
  const unread = [...installer.files.filter((path) => !files.has(path)), ...installer.paths.filter(isOutside)];
  return {
    kind: 'Python',
    dockerfile,
    copied: [...copied, ...folders],
    setup: [
      ...(editable.length > 0
        ? [[link, ...editable.map(({ folder }) => `-e ${word(folder === '.' ? '.' : `./${folder}`)}`)].join(' ')]
        : []),
      ...installer.setup,
    ],
    verify: [verifyOf(files, read)],
    notes: [
      ...variablesNote(installer.secrets),
      ...unread.map((path) =>
        isOutside(path)
          ? outsideNote(path)
          : `A requirements file names ${path}, which is missing or which git ignores. The build will fail without it.`,
      ),
      ...read
        .filter((path) => !path.endsWith('.lock') && PASSWORD_IN_URL.test(files.read(path)))
        .map(
          (path) =>
            `${path} has a password in an address, which the image and the agent will get. In a requirements file, write \${NAME} in its place.`,
        ),
      ...(files.has('Pipfile') && read.length === 0
        ? ['init does not read a Pipfile. Add the lines that install it to the Dockerfile.']
        : []),
    ],
  };
}
