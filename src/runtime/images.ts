import process from 'node:process';
import { BROWSER_IMAGE, DEFAULT_AGENT_IMAGE } from '../compose/agent.ts';
import type { ComposeConfig } from '../compose/config.ts';
import { InputError } from '../lib/errors.ts';
import { sha256 } from '../lib/hash.ts';
import { canonical } from '../lib/json.ts';
import { portable } from '../lib/paths.ts';
import type { Entry } from '../lib/tar.ts';
import type { Loaded } from '../store/loaded-bundles.ts';

/** An id depends on the engine's image store, and `content` does not. Old recordings and bundles have only the id. */
export interface Image {
  id: string;
  content?: string;
}

type ForPlatform = Image & { platform?: string };

/** This machine's images, as a bundle takes and brings them. */
export interface ImageStore {
  platform: string;
  helper(): Promise<(Image & { name: string }) | undefined>;
  /** The same image, with the id that it has here. */
  find(image: ForPlatform): Promise<Image | undefined>;
  save(images: ForPlatform[]): AsyncIterable<Entry>;
  /** They arrive with no names. */
  load(entries: AsyncIterable<Entry>): Promise<void>;
  /** Keeps the image `id`, which is the bundle's `image`. Returns false when the name is another image's, and then leaves it so. */
  name(id: string, image: ForPlatform & { name?: string }): Promise<boolean>;
}

export interface WantedImage {
  service: string;
  /** Builds get tags of their own, so that the user's are left alone. */
  name: string;
  /** As the Compose file gives it. */
  platform?: string;
  /** `recipe` leaves the build's arguments out, and `digest` does not. */
  build?: { folder: string; recipe: string; digest: string };
}

export function wantedImages({ services }: ComposeConfig, folder: string): WantedImage[] {
  const entries = Object.entries(services);
  return entries.map(([service, { image = '', build: own, platform: ownPlatform }]) => {
    // A service may run the image that another one builds.
    const [builder, { build, platform } = {}] =
      entries.find(([name, other]) => (own ? name === service : other.build && other.image === image)) ?? [];
    if (!build) return { service, name: image, platform: ownPlatform };
    const digest = sha256(canonical([builder, build, platform])).slice(0, 16);
    const recipe = sha256(canonical([builder, { ...build, args: null }, platform])).slice(0, 16);
    return {
      service,
      name: `belljar-build:${sha256(folder + digest).slice(0, 16)}`,
      platform: ownPlatform ?? platform,
      build: { folder, recipe, digest },
    };
  });
}

/** The platform for which Compose would start a service, here or on a machine of the platform `elsewhere`. */
export const platformFor = (service: { platform?: string } | undefined, elsewhere?: string): string | undefined =>
  service?.platform || elsewhere || process.env.DOCKER_DEFAULT_PLATFORM || undefined;

/** Built from a project, or from belljar's own recipes. No registry has it. */
export const isOwnImage = (name: string): boolean =>
  name.startsWith('belljar-build:') || [DEFAULT_AGENT_IMAGE, BROWSER_IMAGE].includes(name);

/** What a bundle calls an image. A build's name depends on where the project lies, and this does not. */
export const imageIdentity = ({ name, build, platform }: WantedImage, root: string): string =>
  build ? `build ${portable(root, build.folder)} ${build.recipe} ${build.digest}` : `${name} ${platform ?? ''}`.trim();

/** The id of the bundle's image. Build arguments often come from the shell, so they count only where they tell two images apart. */
export function bundledImage(image: WantedImage, { images, root }: Loaded & { root: string }): string | undefined {
  const key = imageIdentity(image, root);
  const alike = Object.keys(images).filter(
    (other) => image.build && other.startsWith(key.slice(0, -image.build.digest.length)),
  );
  return images[key] ?? images[image.name] ?? (alike.length === 1 ? images[alike[0] ?? ''] : undefined);
}

export function requireAtHand(missing: string[]): void {
  if (missing.length === 0) return;
  const lines = [...new Set(missing)].map((line) => `  ${line}`);
  const wayOut = 'Images come in a bundle ("belljar bundle create" on a connected machine), or with "docker load".';
  throw new InputError(['With --offline, nothing was started. These are missing:', ...lines, wayOut].join('\n'));
}
