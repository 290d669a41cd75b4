import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type Docker from 'dockerode';
import { BROWSER_IMAGE, DEFAULT_AGENT_IMAGE } from '../../compose/agent.ts';
import { explanation } from '../../compose/cli.ts';
import type { ComposeConfig, Service } from '../../compose/config.ts';
import { allDone } from '../../lib/async.ts';
import { sandboxFiles } from '../../lib/embedded.ts';
import { SystemError } from '../../lib/errors.ts';
import { loadedAround } from '../../store/loaded-bundles.ts';
import type { Environment } from '../../transcript/events.ts';
import { bundledImage, requireAtHand, wantedImages } from '../images.ts';
import type { ImageOptions } from '../sandbox.ts';
import { composeWith, type Engine, promptly, statusOf } from './engine.ts';
import { chooseHelperImage, type HelperImage, importHelperImage } from './helper-image.ts';

export async function inspectImage(
  { docker }: Engine,
  reference: string,
): Promise<Docker.ImageInspectInfo | undefined> {
  if (!/^\w[\w.:/@-]*$/.test(reference) || reference.includes('..')) return undefined;
  try {
    return await promptly(docker.getImage(reference).inspect());
  } catch (error) {
    // Only these mean "missing". A broken connection must not pass for that.
    if (statusOf(error) === 404 || statusOf(error) === 400) return undefined;
    throw error;
  }
}

export const findImage = async (engine: Engine, reference: string): Promise<string | undefined> =>
  (await inspectImage(engine, reference))?.Id;

export async function tagImage({ docker }: Engine, id: string, name: string): Promise<void> {
  const [, repo = name, tag = 'latest'] = name.match(/^(.*):([\w.-]+)$/) ?? [];
  await promptly(docker.getImage(id).tag({ repo, tag }));
}

async function build(
  engine: Engine,
  config: ComposeConfig,
  { folder, signal, say }: ImageOptions,
  wayOut: string,
): Promise<void> {
  const names = Object.keys(config.services).join(', ');
  say(`building ${names}`);
  const built = await composeWith(
    engine,
    { ...config, name: 'belljar' },
    ['--project-directory', folder, 'build'],
    signal,
  );
  if (built.status === 0) return;
  throw new SystemError(
    `Building ${names} failed:\n${explanation({ ...built, stderr: built.stdout + built.stderr }, 25)}\n${wayOut}`,
  );
}

/** belljar's own images, and the folders of sandbox/ that hold their recipes. */
const RECIPES = new Map([
  [DEFAULT_AGENT_IMAGE, ''],
  [BROWSER_IMAGE, 'browser/'],
]);

async function buildOwnImage(engine: Engine, image: string, options: ImageOptions): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), 'belljar-image-'));
  try {
    for (const [name, text] of Object.entries(sandboxFiles())) {
      mkdirSync(dirname(join(folder, name)), { recursive: true });
      writeFileSync(join(folder, name), text);
    }
    const config = {
      services: {
        agent: {
          image,
          platform: options.platform,
          build: { context: '.', dockerfile: `${RECIPES.get(image)}Dockerfile` },
        },
      },
    };
    const wayOut = `The image ${image} needs a registry once. With none, run sandbox/${RECIPES.get(image)}build-image, or set "image" in the task.`;
    await build(engine, config, { ...options, folder }, wayOut);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function obtain(
  engine: Engine,
  { image = '', platform }: Service,
  user: string,
  options: ImageOptions,
): Promise<string> {
  const platformOf = ({ Os, Architecture }: Docker.ImageInspectInfo): string => `${Os}/${Architecture}`;
  const fits = (found: Docker.ImageInspectInfo): boolean => !options.platform || platformOf(found) === options.platform;
  const present = await inspectImage(engine, image);
  if (present && fits(present)) return present.Id;
  let why = '';
  if (RECIPES.has(image)) await buildOwnImage(engine, image, options);
  else {
    options.say(`pulling ${image}`);
    const config = { name: 'belljar', services: { wanted: { image, platform: options.platform ?? platform } } };
    why = explanation(await composeWith(engine, config, ['pull', '--quiet'], options.signal), 1);
  }
  const found = await inspectImage(engine, image);
  // The user's tag stays with the image of the user's own platform.
  if (present && found?.Id !== present.Id && !image.includes('@')) await tagImage(engine, present.Id, image);
  if (found && fits(found)) return found.Id;
  throw new SystemError(
    found
      ? `The image ${image} of ${user} is for ${platformOf(found)}, and none for ${options.platform} could be pulled: ${why}\nUse an image that exists for that platform.`
      : `The image ${image} of ${user} is not on the engine, and could not be pulled: ${why}\nCheck its name, or load it with "docker load".`,
  );
}

/** The images, each with its id if it needs no pull or build: it came in a bundle, or is on the engine. */
function atHand(engine: Engine, compose: ComposeConfig, folder: string, offline: boolean) {
  const loaded = loadedAround(folder);
  return allDone(
    wantedImages(compose, folder).map(async (image) => {
      const pin = loaded && bundledImage(image, loaded);
      const bundled = pin && (await findImage(engine, pin));
      return { ...image, bundled, id: bundled || (offline ? await findImage(engine, image.name) : undefined) };
    }),
  );
}

export async function missingImages(engine: Engine, compose: ComposeConfig, folder: string): Promise<string[]> {
  const helper = chooseHelperImage(engine.platform);
  const missing = (await atHand(engine, compose, folder, true)).flatMap(({ id, name, service, build }) =>
    id ? [] : [build ? `the image that "${service}" builds` : `the image ${name}`],
  );
  return helper.own || (await findImage(engine, helper.name))
    ? missing
    : [...missing, `the helper's image ${helper.name}`];
}

export async function prepareImages(
  engine: Engine,
  compose: ComposeConfig,
  options: ImageOptions,
): Promise<Environment['images']> {
  const { folder, offline = false, platform, say } = options;
  if (offline) requireAtHand(await missingImages(engine, compose, folder));
  const wanted = await atHand(engine, compose, folder, offline);
  const bundled = wanted.flatMap(({ service, bundled }) => (bundled ? [service] : []));
  if (bundled.length > 0) say(`the images of ${bundled.join(', ')} are the bundle's`);
  const builds = wanted.flatMap(({ id, service, name, build }) => {
    const own = compose.services[service];
    return build && own?.build && !id
      ? [[service, { image: name, build: own.build, platform: platform ?? own.platform }]]
      : [];
  });
  if (builds.length > 0) {
    const config = { services: Object.fromEntries(builds), secrets: compose.secrets };
    await build(engine, config, options, 'Mend the Dockerfile, then run again.');
  }

  const images: Environment['images'] = {};
  for (const { service, name, id } of wanted) {
    const image = { image: id ?? name, platform: compose.services[service]?.platform };
    images[service] = { name, id: await obtain(engine, image, `the service "${service}"`, options) };
  }
  await prepareHelperImage(engine, chooseHelperImage(engine.platform), { ...options, platform: undefined });
  return images;
}

export async function prepareHelperImage(
  engine: Engine,
  { name, own }: HelperImage,
  options: ImageOptions,
): Promise<string> {
  if (own && !(await findImage(engine, name))) {
    options.say("preparing the helper's image (once)");
    await importHelperImage(engine, name);
  }
  return obtain(engine, { image: name }, "the sandbox's helper", options);
}
