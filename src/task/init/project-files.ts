import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { InputError, messageOf } from '../../lib/errors.ts';
import { readDecoded } from '../../lib/text-file.ts';
import { listWorkspace } from '../../workspace/listing.ts';

/** The files of a project that git does not ignore, by their paths in it. The project's own folder is ".". */
export class ProjectFiles {
  readonly root: string;
  readonly paths: string[];
  readonly #paths: Set<string>;

  constructor(root: string, paths: string[]) {
    this.root = root;
    this.paths = paths.filter((path) => !/(^|\/)(node_modules|site-packages)\//.test(path));
    this.#paths = new Set(this.paths);
  }

  static async of(root: string): Promise<ProjectFiles> {
    return new ProjectFiles(root, (await listWorkspace(root, undefined, [])).files);
  }

  has = (path: string): boolean => this.#paths.has(posix.normalize(path));

  under = (folder: string): string[] =>
    folder === '.' ? this.paths : this.paths.filter((path) => path.startsWith(`${folder}/`));

  /** The files right in `folder` whose names match. */
  named = (pattern: RegExp, folder = '.'): string[] =>
    this.paths.filter((path) => posix.dirname(path) === folder && pattern.test(posix.basename(path)));

  /** The folders that hold a `manifest` and that `globs` name. One that starts with "!" takes folders away. */
  members(globs: string[], manifest: string): string[] {
    const plain = (glob: string): string => posix.join(glob.replace(/^!/, '') || '.', manifest);
    const ignore = globs.filter((glob) => glob.startsWith('!')).map(plain);
    const matches = picomatch(globs.filter((glob) => !glob.startsWith('!')).map(plain), { ignore });
    return this.paths.filter((path) => matches(path)).map((path) => posix.dirname(path));
  }

  /** Empty for a file that is not there. */
  read = (path: string): string => (this.has(path) ? readDecoded(join(this.root, path)) : '');

  /** The content of a file as `parse` gives it, or undefined for a file that is not there. */
  parsed(path: string, parse: (text: string) => unknown): unknown {
    try {
      return this.has(path) ? parse(this.read(path)) : undefined;
    } catch (error) {
      // Further lines would quote the file, which may hold a token.
      const why = messageOf(error).split('\n')[0];
      throw new InputError(`Cannot read ${path}: ${why}\nMend it, then run init again. Nothing was written.`);
    }
  }
}

/** A path that the file in `folder` names, as a path of the project. */
export const pathFrom = (folder: string, path: string): string =>
  (posix.isAbsolute(path) ? path : posix.join(folder, path)).replace(/(?<=.)\/$/, '');

export const isOutside = (path: string): boolean => /^(\/|\.\.(\/|$))/.test(path);

export const outsideNote = (path: string): string =>
  `${path} is a dependency outside this folder, which neither the build nor the agent can see. Run init in a folder that holds both.`;
