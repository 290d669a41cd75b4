// From a Compose configuration to the images that its sandbox runs: those at hand, and then builds and pulls.

import type { ComposeConfig } from '../../compose/config.ts';
import { allDone } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { loadedAround } from '../../store/loaded-bundles.ts';
import type { Environment } from '../../transcript/environment.ts';
import { bundledImage, type Image, platformFor, requireAtHand, type WantedImage, wantedImages } from '../images.ts';
import type { ImageOptions } from '../sandbox.ts';
import { type Build, buildImages, buildOwnImage, RECIPES } from './build.ts';
import type { Engine } from './engine.ts';
import { chooseHelperImage, type HelperImage, importHelperImage } from './helper-image.ts';
import { findByName, findImage, inspectImage, platformOfImage, platformTag } from './images.ts';
import { pullKeepingName } from './pull.ts';

interface Options extends ImageOptions {
  /** `platform` wins over a service's own, as for a pod, which has no emulation. */
  isPlatformForced?: boolean;
}

/** `found` is there if it needs no pull or build. */
type Needed = WantedImage & { found?: Image; isBundled: boolean };

async function obtain(
  engine: Engine,
  { name, platform, build }: Omit<WantedImage, 'service'>,
  user: string,
  options: ImageOptions,
): Promise<Image> {
  let found = await findByName(engine, name, platform);
  let why: string | undefined;
  if (!found && RECIPES.has(name)) await buildOwnImage(engine, name, platform, options);
  else if (!found && build)
    throw new SystemError(
      `The image of ${user} is built by a service of another platform than ${platform}. Give both the same "platform".`,
    );
  else if (!found) {
    options.say(`pulling ${name}`);
    why = await pullKeepingName(engine, name, platform, options.signal);
  }
  found ??= await findByName(engine, name, platform);
  if (found) return found;
  const other =
    platform && ((await inspectImage(engine, name)) ?? (await inspectImage(engine, platformTag(name, platform))));
  const cause = why ? `: ${why}` : '.';
  throw new SystemError(
    other
      ? `The image ${name} of ${user} is for ${platformOfImage(other)}, and none for ${platform} could be pulled${cause}\nUse an image that exists for that platform.`
      : `The image ${name} of ${user} is not on the engine, and could not be pulled${cause}\nCheck its name, or load it with "docker load".`,
  );
}

/** Looks in the bundles that were loaded and, when `offline`, on the engine. */
function atHand(
  engine: Engine,
  compose: ComposeConfig,
  { folder, offline, platform: given, isPlatformForced }: Omit<Options, 'signal' | 'say'>,
): Promise<Needed[]> {
  const loaded = loadedAround(folder);
  return allDone(
    wantedImages(compose, folder).map(async (image) => {
      const platform = (isPlatformForced && given) || platformFor(image, given);
      const pin = loaded && bundledImage(image, loaded);
      const bundled = pin ? await findByName(engine, pin, platform) : undefined;
      const found = bundled ?? (offline ? await findByName(engine, image.name, platform) : undefined);
      return { ...image, platform, found, isBundled: Boolean(bundled) };
    }),
  );
}

export async function missingImages(engine: Engine, compose: ComposeConfig, folder: string): Promise<string[]> {
  const helper = chooseHelperImage(engine.platform);
  const missing = (await atHand(engine, compose, { folder, offline: true })).flatMap(
    ({ found, name, service, build, platform }) =>
      found ? [] : [`the image ${build ? `that "${service}" builds` : name}${platform ? ` for ${platform}` : ''}`],
  );
  return helper.own || (await findImage(engine, helper.name))
    ? missing
    : [...missing, `the helper's image ${helper.name}`];
}

const buildKey = ({ name, platform = '' }: Pick<Build, 'name' | 'platform'>): string => `${name} ${platform}`;

/** Tasks that share a build share its image, even where building again would give another. */
async function buildOnce(engine: Engine, compose: ComposeConfig, needed: Needed[], options: Options): Promise<void> {
  const all = needed.flatMap((image) => {
    const build = compose.services[image.service]?.build;
    return build ? [{ ...image, build }] : [];
  });
  const chosen = all.filter((image) => !image.found && !engine.built.has(buildKey(image)));
  if (chosen.length === 0) return;
  const wayOut = 'Mend the Dockerfile, then run again.';
  const images = await buildImages(engine, { all, chosen, secrets: compose.secrets }, options, wayOut);
  for (const each of chosen) engine.built.set(buildKey(each), images.get(each.service));
}

export async function prepareImages(
  engine: Engine,
  compose: ComposeConfig,
  options: Options,
): Promise<Environment['images']> {
  if (options.offline) requireAtHand(await missingImages(engine, compose, options.folder));
  const needed = await atHand(engine, compose, options);
  const bundled = needed.flatMap(({ service, isBundled }) => (isBundled ? [service] : []));
  if (bundled.length > 0) options.say(`the images of ${bundled.join(', ')} are the bundle's`);
  await buildOnce(engine, compose, needed, options);

  const images: Environment['images'] = {};
  const obtained = new Map<string, Image>();
  for (const image of needed) {
    const { service, name, found = engine.built.get(buildKey(image)) ?? obtained.get(buildKey(image)) } = image;
    const own = found ?? (await obtain(engine, image, `the service "${service}"`, options));
    if (!found) obtained.set(buildKey(image), own);
    images[service] = { name, ...own };
  }
  await prepareHelperImage(engine, chooseHelperImage(engine.platform), { ...options, platform: undefined });
  return images;
}

/** Returns its id. */
export async function prepareHelperImage(
  engine: Engine,
  { name, own }: HelperImage,
  options: ImageOptions,
): Promise<string> {
  const platform = options.platform ?? engine.platform;
  const found = await findByName(engine, name, platform);
  if (found) return found.id;
  if (own && !(await findImage(engine, name))) {
    options.say("preparing the helper's image (once)");
    await importHelperImage(engine, name);
  }
  return (await obtain(engine, { name, platform }, "the sandbox's helper", options)).id;
}
