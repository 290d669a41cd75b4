import { words } from '../dockerfile.ts';
import { at, tableAt, textsAt } from '../fields.ts';
import type { ProjectFiles } from '../project-files.ts';
import type { Installer } from './installer.ts';
import { forTests, isDynamic, nameOf, openPackage, type PythonPackage, pathsIn, reachedFrom } from './packages.ts';

export function uvInstaller(files: ProjectFiles, root: PythonPackage): Installer {
  const settings = tableAt(root.manifest, 'tool', 'uv');
  const excluded = textsAt(settings, 'workspace', 'exclude').map((glob) => `!${glob}`);
  const members = [
    '.',
    ...files.members([...textsAt(settings, 'workspace', 'members'), ...excluded], 'pyproject.toml'),
  ];
  const paths = reachedFrom(files, members, ({ folder, manifest }) =>
    pathsIn(folder, at(manifest, 'tool', 'uv', 'sources')),
  );
  const packages = paths.map((path) => openPackage(files, path)).filter(nameOf);
  const inMembers = (...keys: string[]): string[] => [
    ...new Set(members.flatMap((folder) => forTests(openPackage(files, folder).manifest, ...keys))),
  ];
  // uv builds a member only if it has a build system, and any other folder that one depends on.
  const editable = packages.filter(
    ({ folder, manifest }) =>
      at(manifest, 'tool', 'uv', 'package') ?? (at(manifest, 'build-system') || !members.includes(folder)),
  );
  const isLocked = files.has('uv.lock');
  const flags = [
    ...(isLocked ? ['--frozen'] : []),
    ...inMembers('project', 'optional-dependencies').map((name) => `--extra=${name}`),
    ...inMembers('dependency-groups').map((name) => `--group=${name}`),
    ...editable.map((own) => `--no-install-package=${nameOf(own)}`),
  ];
  const version = textsAt(settings, 'required-version')[0] ?? '';
  return {
    tools: [`uv${version.replace(/^(?=\d)/, '==')}`],
    // With these, "uv run" works in the sandbox.
    variables: ['UV_PROJECT_ENVIRONMENT=/deps/venv', 'UV_PYTHON=/deps/venv/bin/python', 'UV_NO_SYNC=1'],
    files: files.named(/^uv\.(lock|toml)$/),
    paths,
    install: [words('uv', 'sync', '--inexact', '--all-packages', ...flags)],
    built: isLocked ? [] : editable.filter(isDynamic),
    editable,
    setup: [],
    secrets: [],
  };
}
