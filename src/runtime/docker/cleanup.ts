import type Docker from 'dockerode';
import { allDone, pause } from '../../lib/async.ts';
import { messageOf, SystemError } from '../../lib/errors.ts';
import { ownerIsDead } from '../../lib/process-owner.ts';
import { OWNER_LABEL, RUN_LABEL } from '../labels.ts';
import { type Engine, promptly, statusOf } from './engine.ts';
import { CHECK_IMAGE } from './verifier.ts';

/** Long enough for an engine that is restarting, or for another process that is removing the same things. */
const PATIENCE_MS = 20_000;

/** An image that a user commits from a run's container has its labels too, and stays. */
const isCheckImage = ({ RepoTags }: Docker.ImageInfo): boolean =>
  RepoTags?.length === 1 && RepoTags.every((tag) => tag.includes(`${CHECK_IMAGE}:`));

async function list({ docker }: Engine, label: string) {
  const filters = { label: [label] };
  const listing = [
    docker.listContainers({ all: true, filters }),
    docker.listNetworks({ filters }),
    docker.listVolumes({ filters }),
    docker.listImages({ filters }),
  ] as const;
  const [containers, networks, { Volumes }, images] = await promptly(allDone(listing));
  return { containers, networks, volumes: Volumes ?? [], images: images.filter(isCheckImage) };
}

function removeAll(removals: Promise<unknown>[]): Promise<unknown> {
  const unlessGone = (error: unknown): void => {
    if (statusOf(error) !== 404) throw error;
  };
  return promptly(allDone(removals.map((removal) => removal.catch(unlessGone))));
}

/** Removes everything that carries a run's label, once `killing` has settled. */
export async function removeRun(engine: Engine, id: string, killing?: Promise<unknown>): Promise<void> {
  const { docker } = engine;
  const anonymous = new Set<string>();
  let deadline: number | undefined;
  for (;;) {
    try {
      const { containers, networks, volumes, images } = await list(engine, `${RUN_LABEL}=${id}`);
      if (killing) await promptly(killing);
      // The engine may keep an anonymous volume when the two containers that share it go at the same moment.
      const mounts = containers.flatMap(({ Mounts }) =>
        Mounts.flatMap(({ Name }) => Name?.match(/^[0-9a-f]{64}$/) ?? []),
      );
      for (const name of mounts.filter((mount, at) => mounts.indexOf(mount) !== at)) anonymous.add(name);
      await removeAll(containers.map(({ Id }) => docker.getContainer(Id).remove({ force: true, v: true })));
      const names = [...volumes.map(({ Name }) => Name), ...anonymous];
      await removeAll([
        ...networks.map(({ Id }) => docker.getNetwork(Id).remove()),
        ...names.map((name) => docker.getVolume(name).remove()),
        ...images.map(({ Id }) => docker.getImage(Id).remove({ noprune: true })),
      ]);
      return;
    } catch (error) {
      deadline ??= Date.now() + PATIENCE_MS;
      if (Date.now() > deadline || error instanceof SystemError) {
        throw new SystemError(
          `Could not remove the sandbox of ${id}: ${messageOf(error).trim()}. Once Docker works, run "belljar gc".`,
        );
      }
      await pause(250);
    }
  }
}

export async function collect(engine: Engine): Promise<string[]> {
  const { containers, networks, volumes, images } = await list(engine, RUN_LABEL);
  const owners = new Map(
    [...containers, ...networks, ...volumes, ...images].map(({ Labels }) => [
      Labels?.[RUN_LABEL] ?? '',
      Labels?.[OWNER_LABEL],
    ]),
  );
  const dead = [...owners].filter(([, owner]) => ownerIsDead(owner)).map(([id]) => id);
  await allDone(dead.map((id) => removeRun(engine, id)));
  return dead.sort();
}
