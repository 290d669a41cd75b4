import type { PythonPackage } from './packages.ts';

/** How one tool installs a project's dependencies, and none of the project's own code. */
export interface Installer {
  /** Programs from PyPI that `install` calls. */
  tools: string[];
  variables: string[];
  /** The files that `install` reads, and the folders and archives that the project depends on. */
  files: string[];
  paths: string[];
  install: string[];
  /** The packages whose build `install` has to run, to learn their dependencies. */
  built: PythonPackage[];
  /** The packages to install from /workspace once it is there, and what else to run then. */
  editable: PythonPackage[];
  setup: string[];
  /** Variables of the user's that `install` reads. */
  secrets: string[];
}
