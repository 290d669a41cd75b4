import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { BUSYBOX, must, start, until } from './belljar.ts';
import { folder, ROOT } from './files.ts';

export const canStartEngine = process.getuid?.() === 0 && Bun.which('dockerd') !== null;

const childOf = (pid) => Number(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ')[0]);

/** An engine of the test's own, in a network namespace with no route off the machine. */
export async function emptyEngine(...flags) {
  const home = folder();
  const socket = join(home, 'docker.sock');
  const { child, done, output } = start([join(ROOT, 'scripts/engine'), socket, join(home, 'data'), ...flags]);
  const env = { DOCKER_HOST: `unix://${socket}` };
  const ready = () =>
    until(async () => {
      if (child.exitCode !== null) throw new Error(output.stderr);
      return (await start(['docker', 'version'], { env }).done).status === 0;
    });
  await ready();
  return {
    env,
    socket,
    pid: child.pid,
    /** Put before a command, to run it on the engine's host. */
    onHost: ['nsenter', '--target', String(child.pid), '--net'],
    restart: () => process.kill(childOf(childOf(child.pid)), 'SIGTERM'),
    ready,
    async [Symbol.asyncDispose]() {
      child.kill('SIGKILL');
      await done;
    },
  };
}

/** The same, with one image. */
export async function privateEngine(...flags) {
  const engine = await emptyEngine(...flags);
  await must(['sh', '-c', `docker save ${BUSYBOX} | DOCKER_HOST=${engine.env.DOCKER_HOST} docker load`]);
  return engine;
}
