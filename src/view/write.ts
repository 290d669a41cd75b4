import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { readMarks } from '../audit/review/marks-file.ts';
import { within } from '../lib/async.ts';
import { InputError, messageOf } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { ApiKeys } from '../secrets/api-keys.ts';
import type { Store } from '../store/store.ts';
import { pageNamed } from './fill.ts';
import { htmlOf } from './html.ts';

/** In the store where there is one, as a browser in a sandbox of its own may not see the temporary folder. */
export function usualPlace(store: Store, name: string): string {
  const folder = existsSync(store.folder) ? join(store.folder, 'views') : mkdtempSync(join(tmpdir(), 'belljar-'));
  mkdirSync(folder, { recursive: true });
  return join(folder, `${name}.html`);
}

/** Returns the page's path. Only an earlier page is ever overwritten. */
export async function writeView(
  names: string[],
  store: Store,
  options: { output?: string; marks?: string },
): Promise<string> {
  const { output, marks } = options;
  const page = await pageNamed(names, { store, marks: marks === undefined ? [] : readMarks(marks) });
  const file = resolve(
    output ?? usualPlace(store, sha256(page.runs.map(({ header }) => header.id).join()).slice(0, 12)),
  );
  const html = htmlOf(page);
  try {
    const old = existsSync(file) ? readFileSync(file).toString('latin1', 0, 1000) : '';
    if (old && !old.includes('<title>belljar</title>')) throw new Error('it exists, and is not a page of belljar');
    writeFileSync(file, html);
  } catch (error) {
    throw new InputError(`Cannot write ${file}: ${messageOf(error)}. Name another file with --output.`);
  }
  return file;
}

/** False when there is nothing to open it with. An opener may stay for as long as the browser, so it is left running. */
export function openInBrowser(file: string): Promise<boolean> {
  const usual = { darwin: 'open', win32: 'explorer' }[process.platform as string] ?? 'xdg-open';
  const env = new ApiKeys().childEnvironment();
  const child = spawn(process.env.BROWSER || usual, [file], { detached: true, stdio: 'ignore', env });
  child.unref();
  const ended = new Promise<boolean>((resolve) => {
    child.on('error', () => resolve(false));
    // Explorer's status says nothing.
    child.on('exit', (status) => resolve(status === 0 || usual === 'explorer'));
  });
  return within(1000, ended, () => true);
}
