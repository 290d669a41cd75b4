import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import process from 'node:process';
import ignore, { type Ignore } from 'ignore';
import { loadedAround } from '../loaded.ts';
import { portable, repositoryRoot, upward } from '../paths.ts';
import { runProgram } from '../spawn.ts';
import type { IgnoreRules } from '../transcript/events.ts';
import { ancestors } from '../transcript/tree.ts';

/** Python writes these on every import, with times inside, whether or not a project ignores them. */
const ALWAYS = '__pycache__/\n.pytest_cache/\n';

/**
 * What git ignores in a workspace. The rules are those at the start of the run,
 * so an agent cannot hide its changes by editing a .gitignore.
 */
export class Ignored {
  readonly rules: IgnoreRules;
  readonly #layers = new Map<string, Ignore>();
  readonly #folders = new Map<string, boolean>();
  readonly #tracked: Set<string>;

  constructor(rules: IgnoreRules) {
    this.rules = { ...rules, ignore: [] };
    this.#tracked = new Set(rules.tracked.flatMap((path) => [path, ...ancestors(path)]));
    for (const { folder, patterns } of rules.ignore) this.#add(folder, patterns);
  }

  /** The rules that reach a workspace from outside it. Its own .gitignore files are added with `read`. */
  static async around(workspace: string): Promise<Ignored> {
    const root = repositoryRoot(workspace);
    const always = [{ folder: '', patterns: ALWAYS }];
    if (!root) {
      const loaded = loadedAround(workspace);
      return new Ignored(
        loaded?.workspaces[portable(loaded.root, workspace)] ?? { prefix: '', ignore: always, tracked: [] },
      );
    }
    const git = async (...args: string[]): Promise<string> =>
      (await runProgram(['git', '-c', 'core.fsmonitor=false', ...args], { cwd: workspace })).stdout;
    const [tracked, configured] = await Promise.all([
      git('ls-files', '-z', '--cached', '--ignored', '--exclude-standard'),
      git('config', '--path', 'core.excludesFile'),
    ]);
    const prefix = root === workspace ? '' : `${portable(root, workspace)}/`;
    const ignored = new Ignored({ prefix, ignore: always, tracked: tracked.split('\0').filter(Boolean) });
    const global =
      configured.trim() || join(process.env.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'git', 'ignore');
    const outer = upward(workspace).slice(1).reverse();
    const sources = [
      ...[global, join(root, '.git', 'info', 'exclude')].map((file) => ({ folder: '', file })),
      ...outer.map((folder) => ({
        folder: folder === root ? '' : `${portable(root, folder)}/`,
        file: join(folder, '.gitignore'),
      })),
    ];
    for (const { folder, file } of sources) {
      const patterns = existsSync(file) && statSync(file).isFile() ? readFileSync(file, 'utf8') : '';
      // A workspace that git ignores as a whole was still named by the user, so such rules do not count.
      const hidesAll = prefix !== '' && ignore().add(patterns).ignores(prefix.slice(folder.length));
      if (patterns && !hidesAll) ignored.#add(folder, patterns);
    }
    return ignored;
  }

  /** Adds the .gitignore of a folder of the workspace, given as `` or `a/b/`. */
  read(folder: string, file: string): void {
    this.#add(this.rules.prefix + folder, readFileSync(file, 'utf8'));
  }

  has(path: string, isFolder = false): boolean {
    return !this.#tracked.has(path) && this.#matches(path, isFolder);
  }

  #matches(path: string, isFolder: boolean): boolean {
    const known = isFolder ? this.#folders.get(path) : undefined;
    if (known !== undefined) return known;
    const slash = path.lastIndexOf('/');
    const matches = (slash > 0 && this.#matches(path.slice(0, slash), true)) || this.#nearestRule(path, isFolder);
    if (isFolder) this.#folders.set(path, matches);
    return matches;
  }

  #nearestRule(path: string, isFolder: boolean): boolean {
    const full = this.rules.prefix + path;
    for (const folder of ['', ...ancestors(full).map((above) => `${above}/`)].reverse()) {
      const verdict = this.#layers.get(folder)?.test(full.slice(folder.length) + (isFolder ? '/' : ''));
      if (verdict?.ignored || verdict?.unignored) return verdict.ignored;
    }
    return false;
  }

  #add(folder: string, patterns: string): void {
    this.rules.ignore.push({ folder, patterns });
    const layer = this.#layers.get(folder) ?? ignore({ ignorecase: false, allowRelativePaths: true });
    this.#layers.set(folder, layer.add(patterns));
  }
}
