import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { composeFiles } from '../compose/files.ts';
import { InputError } from '../lib/errors.ts';
import { isRecord, tryParse } from '../lib/json.ts';
import { readDecoded } from '../lib/text-file.ts';

export const TASK_FILE = 'task.md';
export const SCRIPT_FILE = 'task.script.yml';
const DOCKERFILE = 'agent.Dockerfile';
const TEST_FOLDERS = ['tests', 'test', 'e2e', '__tests__', 'spec'];

interface Recipe {
  kind: 'Playwright' | 'Node' | 'Python' | 'plain';
  /** Where the tests are, in order of likelihood. */
  folders: string[];
  configuration: RegExp;
  verify?: string;
  dockerfile?: string[];
}

function nodeRecipe(names: string[], read: (name: string) => string): Recipe {
  const manifest = tryParse(read('package.json'));
  const { dependencies, devDependencies, scripts } = isRecord(manifest) ? manifest : ({} as Record<string, unknown>);
  const config = names.find((name) => name.startsWith('playwright.config.'));
  const isPlaywright =
    config !== undefined ||
    [dependencies, devDependencies].some((list) => isRecord(list) && '@playwright/test' in list);
  const installers = {
    'package-lock.json': 'npm ci',
    'pnpm-lock.yaml': 'npx --yes pnpm install --frozen-lockfile',
    'yarn.lock': 'yarn install --frozen-lockfile',
  };
  const [lock, install] = Object.entries(installers).find(([name]) => names.includes(name)) ?? ['', 'npm install'];
  const testDir = config && read(config).match(/testDir:\s*['"](?:\.\/)?([\w/-]+)['"]/)?.[1];
  return {
    kind: isPlaywright ? 'Playwright' : 'Node',
    folders: [...(testDir ? [testDir] : []), ...(isPlaywright ? ['e2e'] : []), ...TEST_FOLDERS],
    configuration: /^(package\.json|tsconfig.*\.json|(playwright|jest|vitest|babel)\.config\..+|\.mocharc.*)$/,
    verify: isPlaywright
      ? 'playwright test --reporter=line'
      : isRecord(scripts) && scripts.test
        ? 'npm test'
        : 'node --test',
    dockerfile: [
      'FROM node:22',
      'WORKDIR /deps',
      `COPY ${`package.json ${lock}`.trim()} ./`,
      "# The project's own install scripts would look for source that is not here.",
      `RUN npm pkg delete scripts && ${install}`,
      '# Node looks for packages in every folder above /workspace.',
      'RUN ln -s /deps/node_modules /node_modules',
      'ENV PATH=/deps/node_modules/.bin:$PATH NPM_CONFIG_UPDATE_NOTIFIER=false',
      ...(isPlaywright ? ['RUN playwright install --with-deps'] : []),
    ],
  };
}

function pythonRecipe(names: string[]): Recipe {
  const requirements = names.filter((name) => /^requirements.*\.txt$/.test(name));
  const declared = `import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb')).get('project', {}).get('dependencies', []), sep='\\n')`;
  const install =
    requirements.length > 0
      ? [
          `COPY ${requirements.join(' ')} ./`,
          `RUN pip install pytest ${requirements.map((name) => `-r ${name}`).join(' ')}`,
        ]
      : names.includes('pyproject.toml')
        ? [
            'COPY pyproject.toml ./',
            `RUN python -c "${declared}" > requirements.txt && pip install pytest -r requirements.txt`,
          ]
        : ['RUN pip install pytest'];
  return {
    kind: 'Python',
    folders: TEST_FOLDERS,
    configuration: /^(pyproject\.toml|pytest\.ini|setup\.cfg|tox\.ini|conftest\.py)$/,
    verify: 'python -m pytest',
    dockerfile: ['FROM python:3.13', 'WORKDIR /deps', ...install],
  };
}

function recipeFor(folder: string, names: string[]): Recipe {
  if (names.includes('package.json')) return nodeRecipe(names, (name) => readDecoded(join(folder, name)));
  if (names.some((name) => /^(requirements.*\.txt|pyproject\.toml|setup\.py|pytest\.ini)$/.test(name)))
    return pythonRecipe(names);
  return { kind: 'plain', folders: TEST_FOLDERS, configuration: /(?!)/ };
}

function taskText({ verify, dockerfile, configuration }: Recipe, tests: string | undefined, names: string[]): string {
  const line = (key: string, value: unknown): string => stringify({ [key]: value }, { collectionStyle: 'any' }).trim();
  return [
    '---',
    'workspace: .',
    ...(tests
      ? [
          '# The agent gets a copy of just these. Add the source that the tests import, if any.',
          line('only', [tests, ...names.filter((name) => configuration.test(name))]),
        ]
      : ['# The agent gets a copy of this folder, less what git ignores. Narrow it with:', '# only: [tests]']),
    ...(dockerfile ? [line('dockerfile', DOCKERFILE)] : []),
    verify ? line('verify', verify) : '# verify: ./run-tests   # exit status 0 means passed',
    '---',
    'Run the tests. If one fails, find the cause, and mend it without weakening what the test checks.\n',
  ].join('\n');
}

/** Writes a task, a script to try it with and, where there are dependencies, the agent's Dockerfile. Overwrites nothing. */
export function initProject(folder: string): { kind: Recipe['kind']; files: string[] } {
  const names = readdirSync(folder).sort();
  const recipe = recipeFor(folder, names);
  // A service that mounts this folder gets the workspace in its place, so the workspace has to be all of it.
  const isMounted = composeFiles(undefined, folder).some((file) =>
    /(source: *|[-[,] *)["']?(\.|\$\{?PWD\}?)\/?(:\/|["']?$)/m.test(readFileSync(file, 'utf8')),
  );
  const tests = isMounted
    ? undefined
    : recipe.folders.find((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.isDirectory());
  const turns = [
    { say: 'I will look around.', bash: 'ls -A' },
    ...(recipe.verify ? [{ bash: recipe.verify }] : []),
    { say: 'A live model would go on from here.' },
  ];
  const files = {
    [TASK_FILE]: taskText(recipe, tests, names),
    [SCRIPT_FILE]: `# A scripted model: it tries the task with no key and at no cost.\n${stringify({ turns })}`,
    ...(recipe.dockerfile && {
      [DOCKERFILE]: `# The sandbox can download nothing, so the dependencies are installed here, outside /workspace.\n${recipe.dockerfile.join('\n')}\n`,
    }),
  };
  const taken = Object.keys(files).find((name) => existsSync(join(folder, name)));
  if (taken) throw new InputError(`${taken} exists already, and init overwrites nothing. Move it away first.`);
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content, { flag: 'wx' });
  return { kind: recipe.kind, files: Object.keys(files) };
}
