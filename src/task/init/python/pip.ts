// Requirements files, and packages that name no other tool.

import { posix } from 'node:path';
import { variablesIn, words } from '../dockerfile.ts';
import { at } from '../fields.ts';
import { type ProjectFiles, pathFrom } from '../project-files.ts';
import type { Installer } from './installer.ts';
import {
  ARCHIVE,
  FOR_TESTS,
  forTests,
  hasSetupScript,
  isDynamic,
  MANIFESTS,
  openPackage,
  type PythonPackage,
} from './packages.ts';

/** Of the lines that uv gives, those that name an index, a release or an address. The others are the project's own. */
const NOT_LOCAL = String.raw`^--|^[A-Za-z0-9_.-]+(==| @ (git|http))|\.(whl|zip|tar\.gz)$`;

/** The main file and those for tests. Files for documentation or production often conflict with them. */
export function requirementsFiles(files: ProjectFiles): string[] {
  const all = [...files.named(/requirements.*\.txt$/), ...files.named(/\.txt$/, 'requirements')];
  const isWanted = (path: string): boolean => {
    const purpose = path.replace(/[-_.]?requirements[-_./]?|\.txt$/g, '');
    return /^(|base|common|main)$/.test(purpose) || FOR_TESTS.test(purpose);
  };
  return all.some(isWanted) ? all.filter(isWanted) : all;
}

/** Follows "-r" and "-c", which start at their file's folder. Other paths start where pip runs. */
function survey(files: ProjectFiles, start: string[]): { read: string[]; paths: string[] } {
  const [read, paths] = [new Set(start), new Set<string>()];
  for (const file of read) {
    for (const line of files
      .read(file)
      .replace(/\\\r?\n/g, '')
      .split('\n')) {
      const text = line.replace(/(^|\s)#.*/, '').trim();
      const included = text.match(/^(?:-[rc]|--requirement|--constraint)[\s=]*["']?([^"']+)/)?.[1];
      if (included) {
        if (!included.includes('://')) read.add(pathFrom(posix.dirname(file), included));
        continue;
      }
      const [, editable, url, target = ''] =
        text.match(/^(-e|--editable)?[\s=]*["']?((?:[\w.-]+(?:\[.*\])?\s*@\s*)?file:(?:\/\/)?)?([^"'[;#]*)/) ?? [];
      const isPath = (editable || url || /^\.|\//.test(target) || ARCHIVE.test(target)) && !/^-|:/.test(target);
      if (isPath) paths.add(pathFrom('.', target.trim()));
    }
  }
  return { read: [...read], paths: [...paths] };
}

function extrasOf(files: ProjectFiles, own: PythonPackage): string[] {
  const script = files.read(`${own.folder}/setup.py`) + files.read(`${own.folder}/setup.cfg`);
  const inScript = script.match(/extras_require.*/s)?.[0].match(/\w+(?=["']?\s*[:=])/g) ?? [];
  const declared = forTests(own.manifest, 'project', 'optional-dependencies');
  return [...new Set([...declared, ...inScript.filter((name) => FOR_TESTS.test(name))])];
}

export function pipInstaller(files: ProjectFiles, root: PythonPackage): Installer {
  const requirements = requirementsFiles(files);
  const { read, paths } = survey(files, requirements);
  const isPackage = (own: PythonPackage): boolean =>
    hasSetupScript(files, own) ||
    Boolean(at(own.manifest, 'project') && (at(own.manifest, 'build-system') || files.under('src').length > 0));
  const main = [root, openPackage(files, 'src')].find(isPackage);
  const folders = [...new Set([...(main ? [main.folder] : []), ...paths])].filter(
    (path) => files.named(MANIFESTS, path).length > 0,
  );
  const editable = folders.map((folder) => openPackage(files, folder));
  // An app that is not installed can still declare its dependencies as a package does.
  const declares = !folders.includes('.') && at(root.manifest, 'project') !== undefined;
  const groups = forTests(root.manifest, 'dependency-groups').map((name) => `--group=${name}`);
  const common = {
    variables: [],
    files: read,
    paths: [...new Set(['.', ...folders, ...paths])],
    editable,
    setup: [],
    secrets: variablesIn(read.map(files.read).join('\n')),
  };
  if (editable.length === 0 && !declares && groups.length === 0) {
    const install =
      requirements.length > 0 ? [words('pip', 'install', ...requirements.flatMap((file) => ['-r', file]))] : [];
    return { ...common, paths, tools: [], install, built: [] };
  }

  // pip cannot install a package's dependencies without the package. uv can list them, and the list goes to pip.
  const extras = extrasOf(files, main ?? root);
  const own = main ? `-e ./${main.folder}${extras.length > 0 ? `[${extras.join(',')}]` : ''}`.replace('./.', '.') : '';
  const sources = [
    ...(main ? ['-'] : []),
    ...requirements,
    ...(declares ? ['pyproject.toml', ...(main ? [] : extras.map((name) => `--extra=${name}`))] : []),
    ...groups,
  ];
  const compile = `uv pip compile --quiet --emit-index-url --emit-find-links --no-annotate ${words(...sources)} > /tmp/all.txt`;
  return {
    ...common,
    tools: ['uv'],
    install: [
      main ? `${words('echo', own)} | ${compile}` : compile,
      `grep -E '${NOT_LOCAL}' /tmp/all.txt | pip install --no-deps -r /dev/stdin`,
      'rm /tmp/all.txt',
    ],
    built: editable.filter(isDynamic),
  };
}
