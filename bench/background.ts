// Programs that go on while the benchmark looks at them.

import { spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { join, resolve } from 'node:path';
import process from 'node:process';
import { IMAGE, measure, SCRATCH } from './measure.ts';

const PATIENCE_MS = 600_000;

export interface Started extends AsyncDisposable {
  /** Both streams, so far. */
  output(): string;
  /** Throws if the program ends first. */
  until(hasCome: () => boolean | Promise<boolean>): Promise<void>;
  /** Gives the exit status. */
  stop(signal: NodeJS.Signals): Promise<number | null>;
}

export function start([program = '', ...args]: string[], cwd = SCRATCH, env = {}): Started {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  let output = '';
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  const done = new Promise<number | null>((ended) => child.on('close', ended));
  const stop = (signal: NodeJS.Signals): Promise<number | null> => {
    child.kill(signal);
    return done;
  };
  return {
    output: () => output,
    async until(hasCome) {
      for (const began = Date.now(); !(await hasCome()); await Bun.sleep(50)) {
        if (child.exitCode !== null || Date.now() - began > PATIENCE_MS)
          throw new Error(`${program} ${args.join(' ')} never got to ${hasCome}:\n${output.slice(-2000)}`);
      }
    },
    stop,
    async [Symbol.asyncDispose]() {
      await stop('SIGKILL');
    },
  };
}

export const canStartEngine = process.getuid?.() === 0 && Bun.which('dockerd') !== null;

export interface PrivateEngine extends AsyncDisposable {
  env: { DOCKER_HOST: string };
  /** Gives the lines that it prints. */
  docker(...args: string[]): Promise<string[]>;
  /** Every container, network and volume that it did not start with. */
  leftovers(): Promise<string[]>;
}

/** An engine with the agent's image and no route off the machine. Its containers end with it. */
export async function privateEngine(): Promise<PrivateEngine> {
  const home = mkdtempSync(join(SCRATCH, 'engine'));
  const env = { DOCKER_HOST: `unix://${home}/docker.sock` };
  const engine = start([resolve('scripts/engine'), `${home}/docker.sock`, `${home}/data`]);
  const docker = async (...args: string[]): Promise<string[]> =>
    (await measure(['docker', ...args], SCRATCH, [0], env)).stdout.split('\n').filter(Boolean);
  try {
    await engine.until(() => docker('version').then(Boolean, () => false));
    await measure(['sh', '-c', `docker save ${IMAGE} | DOCKER_HOST=${env.DOCKER_HOST} docker load`]);
  } catch (error) {
    await engine.stop('SIGKILL');
    throw error;
  }
  return {
    env,
    docker,
    leftovers: async () => [
      ...(await docker('ps', '-aq')),
      ...(await docker('network', 'ls', '-q', '--filter', 'type=custom')),
      ...(await docker('volume', 'ls', '-q')),
    ],
    [Symbol.asyncDispose]: engine[Symbol.asyncDispose],
  };
}
