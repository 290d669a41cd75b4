// Pulling images with Compose, which knows the user's credentials.

import { explanation } from '../../compose/cli.ts';
import { composeWith, type Engine } from './engine.ts';
import { inspectImage, platformTag, tagImage, untagImage } from './images.ts';
import { fitsPlatform } from './platform.ts';

/** Returns why it failed, if it did. */
export async function pull(
  engine: Engine,
  image: string,
  platform: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  const config = { name: 'belljar', services: { wanted: { image, platform } } };
  const pulled = await composeWith(engine, config, ['pull', '--quiet'], signal, { work: 'images' });
  return pulled.status === 0 ? undefined : explanation(pulled, 1);
}

/** The same, but the name stays with the image that had it, and never goes to one of another platform than the engine's. */
export async function pullKeepingName(
  engine: Engine,
  name: string,
  platform: string | undefined,
  signal: AbortSignal,
): Promise<string | undefined> {
  const before = await inspectImage(engine, name);
  const failure = await pull(engine, name, platform, signal);
  const after = await inspectImage(engine, name);
  if (!platform || !after || after.Id === before?.Id || name.includes('@')) return failure;
  if (!before && fitsPlatform(engine.platform, platform)) return failure;
  await tagImage(engine, after.Id, platformTag(name, platform));
  await (before ? tagImage(engine, before.Id, name) : untagImage(engine, name));
  return failure;
}
