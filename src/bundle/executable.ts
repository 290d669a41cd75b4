import { closeSync, openSync, readSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import process from 'node:process';
import { isExecutable } from '../lib/embedded.ts';
import { InputError } from '../lib/errors.ts';
import { releaseName } from '../lib/platform.ts';

/** How the executables of a release start: ELF, Mach-O and PE. */
const HEADERS: [RegExp, string][] = [
  [/^7f454c46.{28}3e00/, 'linux/amd64'],
  [/^7f454c46.{28}b700/, 'linux/arm64'],
  [/^cffaedfe07/, 'darwin/amd64'],
  [/^cffaedfe0c/, 'darwin/arm64'],
  [/^4d5a/, 'windows/amd64'],
];

export function platformOfFile(file: string): string | undefined {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
  const [descriptor, start] = [openSync(file, 'r'), Buffer.alloc(20)];
  readSync(descriptor, start);
  closeSync(descriptor);
  return HEADERS.find(([header]) => header.test(start.toString('hex')))?.[1];
}

/** The one that was named, the running one, or a release's file beside it. */
export function findExecutable(platform: string, named: string | undefined): string {
  const beside = isExecutable() ? [process.execPath, join(dirname(process.execPath), releaseName(platform))] : [];
  const found = (named ? [named] : beside).find((file) => platformOfFile(file) === platform);
  if (found) return found;
  const problem = named
    ? `${named} is not an executable for ${platform}`
    : `There is no belljar executable for ${platform} here`;
  throw new InputError(`${problem}. Take ${releaseName(platform)} from a release, and name it with --executable.`);
}
