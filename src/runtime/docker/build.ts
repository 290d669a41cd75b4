// Building images with Compose.

import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { BROWSER_IMAGE, DEFAULT_AGENT_IMAGE } from '../../compose/agent.ts';
import { explanation } from '../../compose/cli.ts';
import type { ComposeConfig, Service } from '../../compose/config.ts';
import { sandboxFiles } from '../../lib/embedded.ts';
import { SystemError } from '../../lib/errors.ts';
import type { Image } from '../images.ts';
import type { ImageOptions } from '../sandbox.ts';
import { Contexts } from './context.ts';
import { composeWith, type Engine } from './engine.ts';
import { identify, inspectImage, platformTag, tagImage, untagImage } from './images.ts';
import { fitsPlatform } from './platform.ts';

export interface Build {
  service: string;
  name: string;
  build: NonNullable<Service['build']>;
  platform?: string;
}

/** A run needs one platform, and no attestation: that holds the time of its build, and so gives each build a new id. */
function forOneRun(
  { provenance: _, sbom: __, platforms, ...build }: Build['build'],
  platform?: string,
): Build['build'] {
  return !platform && Array.isArray(platforms) && platforms.length === 1 ? { ...build, platforms } : build;
}

/** The name stays with the image that this machine runs. */
const tagOf = ({ name, platform }: Build, engine: Engine): string =>
  platform && !fitsPlatform(engine.platform, platform) ? platformTag(name, platform) : name;

/** Builds the `chosen`, and returns their images by service. The rest of `all` are there for them to refer to. */
export async function buildImages(
  engine: Engine,
  { all, chosen = all, secrets }: { all: Build[]; chosen?: Build[]; secrets?: ComposeConfig['secrets'] },
  { folder, signal, say }: ImageOptions,
  wayOut: string,
): Promise<Map<string, Image>> {
  // In the containerd store, a build deletes the image whose name it takes, though a run may need it. Tagging does not.
  const prefix = `belljar-building:${randomBytes(6).toString('hex')}`;
  using contexts = new Contexts();
  const services = Object.fromEntries(
    all.map(({ service, build, platform }, at) => [
      service,
      { image: `${prefix}-${at}`, build: forOneRun(contexts.of(build, folder), platform), platform },
    ]),
  );
  const names = chosen.map(({ service }) => service);
  const images = new Map<string, Image>();
  say(`building ${names.join(', ')}`);
  try {
    const args = ['--project-directory', folder, 'build', '--', ...names];
    const built = await composeWith(engine, { name: 'belljar', services, secrets }, args, signal, { work: 'images' });
    if (built.status !== 0)
      throw new SystemError(
        `Building ${names.join(', ')} failed:\n${explanation({ ...built, stderr: built.stdout + built.stderr }, 25)}\n${wayOut}`,
      );
  } finally {
    for (const [at, each] of all.entries()) {
      const found = await inspectImage(engine, `${prefix}-${at}`);
      if (!found) continue;
      await tagImage(engine, found.Id, tagOf(each, engine));
      await untagImage(engine, `${prefix}-${at}`);
      const fitting = await inspectImage(engine, found.Id, each.platform);
      if (fitting && chosen.includes(each)) images.set(each.service, identify(fitting));
    }
  }
  const lost = chosen.find(({ service }) => !images.has(service));
  if (!lost) return images;
  throw new SystemError(
    `Building ${lost.service} left no image${lost.platform ? ` for ${lost.platform}` : ''} on the engine. Check that "docker buildx" is installed, and that its builder loads what it builds.`,
  );
}

/** belljar's own images, and the folders of sandbox/ that hold their recipes. */
export const RECIPES: ReadonlyMap<string, string> = new Map([
  [DEFAULT_AGENT_IMAGE, ''],
  [BROWSER_IMAGE, 'browser/'],
]);

export async function buildOwnImage(
  engine: Engine,
  name: string,
  platform: string | undefined,
  options: ImageOptions,
): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'belljar-image-'));
  try {
    for (const [path, text] of Object.entries(sandboxFiles())) {
      mkdirSync(dirname(join(folder, path)), { recursive: true });
      writeFileSync(join(folder, path), text);
    }
    const build = { context: '.', dockerfile: `${RECIPES.get(name)}Dockerfile` };
    const wayOut = `The image ${name} needs a registry once. With none, run sandbox/${RECIPES.get(name)}build-image, or set "image" in the task.`;
    await buildImages(engine, { all: [{ service: 'agent', name, build, platform }] }, { ...options, folder }, wayOut);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
