import * as fs from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { InputError } from '../../lib/errors.ts';
import { runProgram } from '../../secrets/host-program.ts';
import { scratchFolder } from '../../store/scratch.ts';
import { newId, type Store } from '../../store/store.ts';
import { commonFolder, patternsIn } from '../git.ts';

/** Git's input and output are held with one character for each byte, as names and messages need not be UTF-8. */
export const asText = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

export const noHistory = (why: string, wayOut: string): InputError =>
  new InputError(`Cannot give the agent the history: ${why}. ${wayOut}, or run with --no-history.`);

export const FETCH_IT = 'If this is a partial clone, use a full or a shallow one';

/**
 * A temporary repository that borrows the objects of the user's, and nothing else of it. So no setting, hook, remote or
 * replacement of the user's is in effect, and nothing is written there.
 */
export class ScratchRepository implements Disposable {
  readonly folder: string;
  readonly #scratch: Disposable;
  readonly #signal: AbortSignal | undefined;

  constructor(store: Store, signal?: AbortSignal) {
    const scratch = scratchFolder(store, newId());
    this.#scratch = scratch;
    this.folder = join(scratch.path, 'history');
    this.#signal = signal;
  }

  async borrow(root: string, head: string): Promise<void> {
    fs.mkdirSync(this.folder, { recursive: true });
    await this.git(['init', '--bare', '--template=', ...(head.length === 64 ? ['--object-format=sha256'] : [])]);
    const source = commonFolder(root);
    fs.writeFileSync(join(this.folder, 'objects', 'info', 'alternates'), `${join(source, 'objects')}\n`);
    const shallow = patternsIn(join(source, 'shallow'));
    if (shallow) fs.writeFileSync(join(this.folder, 'shallow'), shallow);
  }

  async git(args: string[], input?: string): Promise<string> {
    const inherited = Object.keys(process.env).filter((name) => /^GIT_(?!EXEC_PATH$)/.test(name));
    const env = {
      ...Object.fromEntries(inherited.map((name) => [name, undefined])),
      GIT_DIR: this.folder,
      GIT_LITERAL_PATHSPECS: '1',
      GIT_CONFIG_NOSYSTEM: '1',
      HOME: this.folder,
      XDG_CONFIG_HOME: this.folder,
    };
    // Unpacking would touch the times of the objects that are borrowed.
    const command = ['git', '-c', 'fastimport.unpackLimit=0', '-c', 'core.ignoreCase=false', ...args];
    const options = { cwd: this.folder, env, input, signal: this.#signal, encoding: 'latin1' } as const;
    const { status, stdout, stderr } = await runProgram(command, options);
    if (status === 0) return stdout;
    throw noHistory(`git ${args[0]} failed (${stderr.trim().split('\n')[0]})`, FETCH_IT);
  }

  /** The size of each object, or undefined for one that the repository lacks. */
  async sizes(ids: string[]): Promise<(number | undefined)[]> {
    const lines = (await this.git(['cat-file', '--batch-check=%(objectsize)'], asLines(ids))).split('\n');
    return ids.map((_, at) => (/^\d+$/.test(lines[at] ?? '') ? Number(lines[at]) : undefined));
  }

  async contents(ids: string[]): Promise<string[]> {
    const all = await this.git(['cat-file', '--buffer', '--batch=%(objectsize)'], asLines(ids));
    let at = 0;
    return ids.map(() => {
      const start = all.indexOf('\n', at) + 1;
      at = start + Number(all.slice(at, start)) + 1;
      return all.slice(start, at - 1);
    });
  }

  [Symbol.dispose](): void {
    this.#scratch[Symbol.dispose]();
  }
}

export const asLines = (items: string[]): string => items.map((item) => `${item}\n`).join('');
