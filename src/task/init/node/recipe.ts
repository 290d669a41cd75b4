import { posix } from 'node:path';
import { at, textAt, textsAt } from '../fields.ts';
import { type ProjectFiles, pathFrom } from '../project-files.ts';
import { type Recipe, TEST_FOLDERS } from '../recipe.ts';
import { LINK_COMMAND, nodeImage } from './image.ts';
import { type Manager, managerOf } from './manager.ts';
import { dependenciesOf, type NodePackage, nodePackages } from './packages.ts';

const CONFIGURATION = /^(package\.json|tsconfig.*\.json|(playwright|babel)\.config\..+)$/;
const TEST_FILE = /(^|\/)test\/.*\.[cm]?js$|[._-]test\.[cm]?js$/;
/** Install scripts that tests can do without, or that the image runs. */
const NEEDLESS =
  /^(\s*((npx|pnpm|yarn) )?(husky|simple-git-hooks|lefthook|only-allow|patch-package)\b[^&;]*(&&|;|$))+$/;

function scriptOf({ manifest }: NodePackage, name: string): string | undefined {
  const script = textAt(manifest, 'scripts', name);
  return script?.includes('no test specified') ? undefined : script;
}

function running(script: string, root: NodePackage, members: NodePackage[], manager: Manager): string[] {
  // "bun test" is Bun's own runner, and not the script.
  if (scriptOf(root, script))
    return [`${manager.name}${script === 'test' && manager.name !== 'bun' ? '' : ' run'} ${script}`];
  return members.some((own) => scriptOf(own, script)) ? [manager.inEach(script)] : [];
}

/** Whether others import a package by a file that a build makes. The check then builds first, or it would test old code. */
function needsBuild(files: ProjectFiles, members: NodePackage[], all: NodePackage[]): boolean {
  const imported = new Set(all.flatMap((own) => Object.keys(dependenciesOf(own))));
  const exists = (path: string): boolean => [path, `${path}.js`, `${path}/index.js`].some(files.has);
  return members.some(
    (own) =>
      imported.has(textAt(own.manifest, 'name') ?? '') &&
      scriptOf(own, 'build') &&
      textsAt(at(own.manifest, 'exports') ?? at(own.manifest, 'main')).some(
        (entry) => !entry.includes('*') && !exists(pathFrom(own.folder, entry)),
      ),
  );
}

/** Browser tests need no source, unless they start the app themselves or import from beside their folder. */
function browserTestFiles(files: ProjectFiles, config: string): string[] | undefined {
  const named = config.match(/testDir:\s*['"](?:\.\/)?([\w/-]*\w)\/?['"]/)?.[1];
  const folder = [...(named ? [named] : []), 'e2e', ...TEST_FOLDERS].find((name) => files.under(name).length > 0);
  if (!folder || /^\s*(webServer|globalSetup)\b/m.test(config)) return undefined;
  const reachesOut = (path: string): boolean =>
    [...files.read(path).matchAll(/(?:from |require\(|import\()['"](\.[^'"]*)/g)].some(
      ([, target = '']) => !pathFrom(posix.dirname(path), target).startsWith(`${folder}/`),
    );
  const code = [...files.under(folder), ...files.named(CONFIGURATION)].filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  return code.some(reachesOut) ? undefined : [folder, ...files.named(CONFIGURATION)];
}

export function nodeRecipe(files: ProjectFiles): Recipe {
  const { root, members, all } = nodePackages(files);
  const manager = managerOf(files, root);
  const { dockerfile, copied, notes } = nodeImage(files, all, manager);
  const [config] = files.named(/^playwright\.config\./);
  const isPlaywright = config !== undefined || '@playwright/test' in dependenciesOf(root);

  const bare = files.paths.some((path) => TEST_FILE.test(path)) ? ['node --test'] : [];
  const [test] = isPlaywright
    ? ['playwright test --reporter=line']
    : [...running('test', root, members, manager), ...bare];
  const build = needsBuild(files, members, all) ? running('build', root, members, manager) : [];
  const skipped = all.flatMap((own) =>
    ['install', 'postinstall', 'prepare']
      .filter((name) => !NEEDLESS.test(scriptOf(own, name) ?? 'husky'))
      .map((name) => `"${name}" of ${posix.join(own.folder, 'package.json')}`),
  );
  return {
    kind: isPlaywright ? 'Playwright' : 'Node',
    only: isPlaywright && all.length === 1 ? browserTestFiles(files, files.read(config ?? '')) : undefined,
    dockerfile: [...dockerfile, ...(isPlaywright ? ['RUN playwright install --with-deps'] : [])],
    copied,
    setup: [LINK_COMMAND],
    verify: test ? [...build, test] : [],
    notes: [
      ...notes,
      ...(skipped.length > 0
        ? [`The image does not run ${skipped.join(', ')}. If the tests need that, add it to "setup" in the task.`]
        : []),
    ],
  };
}
