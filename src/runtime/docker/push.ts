import { randomBytes } from 'node:crypto';
import { explanation } from '../../compose/cli.ts';
import { allDone } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { runProgram } from '../../secrets/host-program.ts';
import type { ImageOptions } from '../sandbox.ts';
import { endpointVariables } from './endpoint.ts';
import { connect, type Engine } from './engine.ts';
import { inspectImage, platformOfImage, tagImage, untagImage } from './images.ts';
import { fitsPlatform } from './platform.ts';
import { pull } from './pull.ts';

const repositoryOf = (name: string): string => name.replace(/^docker\.io\/(library\/)?|(:[\w.-]+)?(@.*)?$/g, '');

/** What a build and "docker load" leave on an image in the containerd store, and a pull does not. */
const MADE_HERE = ['config.digest', 'io.containerd.image.name'];

/**
 * Those of the images that an engine here has, and did not get from a registry under that name. With no engine, none.
 * The containerd store gives every image a registry's digest, so there only the registry can tell of them all. `asking`
 * has it asked.
 */
export async function onlyOnEngine(names: string[], asking?: AbortSignal): Promise<string[]> {
  const engine = await connect().catch(() => undefined);
  const isLocal = async (name: string): Promise<boolean> => {
    const found = engine && (await inspectImage(engine, name));
    if (!found) return false;
    const digest = found.RepoDigests?.find((each) => repositoryOf(each) === repositoryOf(name));
    if (!digest || MADE_HERE.some((mark) => found.Descriptor?.annotations?.[mark])) return true;
    // All its layers are here, so this fetches none.
    return Boolean(found.Descriptor && asking && (await pull(engine, digest, platformOfImage(found), asking)));
  };
  const local = await allDone(names.map(isLocal));
  return names.filter((_, at) => local[at]);
}

/** Returns its reference by digest. Docker's own client pushes, as it knows the user's credentials. */
export async function pushImage(
  engine: Engine,
  id: string,
  repository: string,
  { platform, signal }: Pick<ImageOptions, 'platform' | 'signal'>,
): Promise<string> {
  const found = await inspectImage(engine, id);
  // Of several platforms under one id, the engine would choose its own.
  const choice = platform && found && !fitsPlatform(platformOfImage(found), platform) ? ['--platform', platform] : [];
  // Two pushes at once must not remove each other's tag.
  const tag = `${repository}:${id.slice(7, 19)}-${randomBytes(3).toString('hex')}`;
  await tagImage(engine, id, tag);
  try {
    const pushed = await runProgram(['docker', 'push', ...choice, tag], {
      env: endpointVariables(engine.endpoint),
      signal,
    });
    const digest = pushed.stdout.match(/digest: (sha256:[0-9a-f]{64})/)?.[1];
    if (pushed.status === 0 && digest) return `${repository}@${digest}`;
    const why = pushed.status === null ? 'the docker command is not installed' : explanation(pushed, 3);
    throw new SystemError(`Pushing to ${repository} failed: ${why}\nCheck its name, and "docker login".`);
  } finally {
    await untagImage(engine, tag).catch(() => {});
  }
}
