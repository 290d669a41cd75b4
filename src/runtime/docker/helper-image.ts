import { createReadStream, realpathSync, statSync } from 'node:fs';
import process from 'node:process';
import { text } from 'node:stream/consumers';
import { SystemError } from '../../lib/errors.ts';
import { platformOf } from '../../lib/platform.ts';
import { type Entry, packed } from '../../lib/tar.ts';
import { runProgram } from '../../secrets/host-program.ts';
import { BUN_IMAGE } from '../helper.ts';
import type { Engine } from './engine.ts';

const RUNTIME = '/belljar/runtime';

export interface HelperImage {
  name: string;
  /** Runs the helper's script. */
  command: string[];
  /** Made here from the running executable, rather than pulled. */
  own: boolean;
}

type Here = Pick<NodeJS.Process, 'platform' | 'arch' | 'env'> & { versions: Record<string, string | undefined> };

/** The running executable serves as the helper's runtime where the engine can run it. */
export function chooseHelperImage(
  enginePlatform: string,
  { platform, arch, versions, env }: Here = process,
  usable = ['bun', 'deno', 'node'],
): HelperImage {
  // Bun and Deno also claim a version of Node.
  const runtime = ['bun', 'deno', 'node'].find((name) => versions[name]) ?? '';
  if (enginePlatform === platformOf({ platform, arch }) && usable.includes(runtime) && !env.BELLJAR_HELPER_IMAGE) {
    const command = runtime === 'deno' ? [RUNTIME, 'run', '-A', '--no-config'] : [RUNTIME];
    return { name: `belljar-helper:${runtime}-${versions[runtime]}`, command, own: true };
  }
  return { name: env.BELLJAR_HELPER_IMAGE || BUN_IMAGE, command: ['bun'], own: false };
}

function hostFile(name: string, source: string): Entry {
  const real = realpathSync(source);
  return { header: { name: name.slice(1), mode: 0o755, size: statSync(real).size }, content: createReadStream(real) };
}

/** Imports the running executable and the libraries that it loads. No registry is needed. */
export async function importHelperImage({ docker }: Engine, name: string): Promise<void> {
  const ldd = await runProgram(['ldd', process.execPath]);
  const wayOut = `Set BELLJAR_HELPER_IMAGE=${BUN_IMAGE} to use Bun's own image instead.`;
  if (ldd.status !== 0) throw new SystemError(`Cannot list the libraries of ${process.execPath} with ldd. ${wayOut}`);
  const libraries = [...ldd.stdout.matchAll(/(\/\S+) \(0x/g)].flatMap((match) => match[1] ?? []);
  const files = [hostFile(RUNTIME, process.execPath), ...libraries.map((library) => hostFile(library, library))];
  const [repo, tag] = name.split(':');
  // With no ld.so.cache in the image, the loader has to be told the folders.
  const folders = new Set(libraries.map((library) => library.slice(0, library.lastIndexOf('/'))));
  const progress = await text(
    await docker.importImage(packed(files), { repo, tag, changes: `ENV LD_LIBRARY_PATH=${[...folders].join(':')}` }),
  );
  if (progress.includes('"error"'))
    throw new SystemError(`The engine did not take the helper's image: ${progress.trim()}\n${wayOut}`);
}
