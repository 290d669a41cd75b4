import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { readMarks } from '../../audit/review/marks-file.ts';
import { InputError } from '../../lib/errors.ts';
import { requireFolders } from '../../lib/paths.ts';
import { newId, type Store } from '../../store/store.ts';
import { openInBrowser, usualPlace } from '../write.ts';
import { Api } from './api.ts';
import { Catalog } from './catalog.ts';
import { type Served, serve } from './server.ts';

export async function serveRuns(
  names: string[],
  store: Store,
  options: { port?: number; marks?: string },
): Promise<Served & { marks: string }> {
  const { port = 0 } = options;
  if (port > 65_535) throw new InputError(`--port takes a number up to 65535, not ${port}.`);
  if (names.length === 0 && !existsSync(store.folder))
    throw new InputError(`There is no store at ${store.folder}. Name one with --store, or a folder of logs to serve.`);
  const marks = resolve(options.marks ?? join(store.folder, 'marks.csv'));
  requireFolders(options.marks);
  if (existsSync(marks)) readMarks(marks);
  const catalog = new Catalog(names, store);
  // A mistyped name is found now, and not in the browser.
  await catalog.refresh(0);
  return Object.assign(await serve(new Api(catalog, store, marks), port), { marks });
}

/** Other users can read a command line. So the browser is given a file that only this user can read, which leads on. */
export async function openPrivately(url: string, store: Store): Promise<{ opened: boolean } & Disposable> {
  const file = usualPlace(store, `open-${newId()}`);
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${url}">\n`, {
    mode: 0o600,
    flag: 'wx',
  });
  return { opened: await openInBrowser(file), [Symbol.dispose]: () => rmSync(file, { force: true }) };
}
