import { randomBytes } from 'node:crypto';
import { explanation } from '../../compose/cli.ts';
import { allDone } from '../../lib/async.ts';
import { SystemError } from '../../lib/errors.ts';
import { runProgram } from '../../secrets/host-program.ts';
import { endpointVariables } from './endpoint.ts';
import { connect, type Engine, promptly } from './engine.ts';
import { inspectImage, tagImage } from './images.ts';

/** Those of the images that an engine here has, and did not get from a registry under that name. With no engine, none. */
export async function onlyOnEngine(names: string[]): Promise<string[]> {
  const engine = await connect().catch(() => undefined);
  const found = await allDone(names.map((name) => engine && inspectImage(engine, name)));
  const repositoryOf = (name: string): string => name.replace(/^docker\.io\/(library\/)?|(:[\w.-]+)?(@.*)?$/g, '');
  return names.filter(
    (name, at) => found[at] && !found[at].RepoDigests?.map(repositoryOf).includes(repositoryOf(name)),
  );
}

/** Returns its reference by digest. Docker's own client pushes, as it knows the user's credentials. */
export async function pushImage(engine: Engine, id: string, repository: string, signal: AbortSignal): Promise<string> {
  // Two pushes at once must not remove each other's tag.
  const tag = `${repository}:${id.slice(7, 19)}-${randomBytes(3).toString('hex')}`;
  await tagImage(engine, id, tag);
  try {
    const pushed = await runProgram(['docker', 'push', tag], { env: endpointVariables(engine.endpoint), signal });
    const digest = pushed.stdout.match(/digest: (sha256:[0-9a-f]{64})/)?.[1];
    if (pushed.status === 0 && digest) return `${repository}@${digest}`;
    const why = pushed.status === null ? 'the docker command is not installed' : explanation(pushed, 3);
    throw new SystemError(`Pushing to ${repository} failed: ${why}\nCheck its name, and "docker login".`);
  } finally {
    await promptly(engine.docker.getImage(tag).remove({ noprune: true })).catch(() => {});
  }
}
