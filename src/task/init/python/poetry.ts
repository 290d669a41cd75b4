import { words } from '../dockerfile.ts';
import { at, tableAt } from '../fields.ts';
import type { ProjectFiles } from '../project-files.ts';
import type { Installer } from './installer.ts';
import {
  ARCHIVE,
  forTests,
  isDynamic,
  nameOf,
  openPackage,
  type PythonPackage,
  pathsIn,
  reachedFrom,
} from './packages.ts';

function pathDependencies({ folder, manifest }: PythonPackage): string[] {
  const settings = tableAt(manifest, 'tool', 'poetry');
  const groups = Object.values(tableAt(settings, 'group')).map((group) => at(group, 'dependencies'));
  return [settings.dependencies, settings['dev-dependencies'], ...groups].flatMap((table) => pathsIn(folder, table));
}

/** Many apps name no package and have no folder of their name. Poetry 1 let that pass, and Poetry 2 does not. */
function isInstallable(files: ProjectFiles, root: PythonPackage): boolean {
  const settings = tableAt(root.manifest, 'tool', 'poetry');
  const module = nameOf(root).toLowerCase().replace(/[-.]/g, '_');
  const hasModule = [module, `src/${module}`].some((path) => files.has(`${path}.py`) || files.under(path).length > 0);
  return settings['package-mode'] !== false && (settings.packages !== undefined || hasModule);
}

export function poetryInstaller(files: ProjectFiles, root: PythonPackage): Installer {
  const { manifest } = root;
  const paths = reachedFrom(files, ['.'], pathDependencies);
  const editable = paths.filter((path) => path !== '.' && !ARCHIVE.test(path)).map((path) => openPackage(files, path));
  const groups = [...forTests(manifest, 'tool', 'poetry', 'group'), ...forTests(manifest, 'dependency-groups')];
  const extras = [
    ...forTests(manifest, 'tool', 'poetry', 'extras'),
    ...forTests(manifest, 'project', 'optional-dependencies'),
  ];
  const flags = [...groups.map((name) => `--with=${name}`), ...extras.map((name) => `--extras=${name}`)];
  return {
    tools: ['poetry'],
    variables: ['POETRY_NO_INTERACTION=1', 'POETRY_KEYRING_ENABLED=false'],
    files: files.named(/^poetry\.lock$/),
    paths,
    install: [words('poetry', 'install', '--no-root', '--no-directory', ...new Set(flags))],
    built: files.has('poetry.lock') ? [] : editable.filter((own) => isDynamic(own) && !nameOf(own)),
    editable,
    // Without a lock file in the workspace, Poetry would ask PyPI again.
    setup: isInstallable(files, root)
      ? [...(files.has('poetry.lock') ? [] : ['cp /deps/poetry.lock .']), 'poetry install --only-root']
      : [],
    secrets: [],
  };
}
