// Files that belljar carries with it. The build replaces this module with one that holds their text.

import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { SystemError } from './errors.ts';

/** Whether this process is the executable, rather than Bun, Deno or Node with belljar's code. */
export const isExecutable = (): boolean => false;

/** What --help prints, where the build has laid it out beforehand. */
export const builtHelp = (): string | null => null;

/** viewer/, bundled for the browser. */
export function viewerFiles(): { script: string; style: string } {
  const read = (name: string): string => {
    const file = new URL(`../../dist/viewer/${name}`, import.meta.url);
    if (existsSync(file)) return readFileSync(file, 'utf8');
    throw new SystemError('The viewer has not been bundled. Run "bun run build" once.');
  };
  return { script: read('main.js'), style: read('style.css') };
}

/** The files of sandbox/, by relative path. */
export function sandboxFiles(): Record<string, string> {
  const folder = new URL('../../sandbox/', import.meta.url);
  const helper = readdirSync(new URL('helper/', folder)).map((name) => `helper/${name}`);
  const paths = [
    'Dockerfile',
    'packages.txt',
    'browser/Dockerfile',
    'browser/packages.txt',
    'browser/package.json',
    ...helper.sort(),
  ];
  return Object.fromEntries(paths.map((path) => [path, readFileSync(new URL(path, folder), 'utf8')]));
}
