// What a replay costs beyond its run: a control, and a large download.

import { randomBytes } from 'node:crypto';
import { rmSync } from 'node:fs';
import { atMost, BELLJAR, interleaved, type Measured, measure, memory, type Row, time } from './measure.ts';
import { commands, STEPS, scriptOf, twoServices } from './work.ts';

async function recorded(lines: string[], ...flags: string[]): Promise<Measured & { id: string; folder: string }> {
  const folder = twoServices(10, { 'own.yml': scriptOf(lines) });
  const measured = await measure([BELLJAR, 'run', 'task.md', '--script', 'own.yml', '--json', ...flags], folder);
  return { ...measured, id: JSON.parse(measured.stdout).id, folder };
}

async function replayed({ id, folder }: { id: string; folder: string }, controls: number): Promise<Measured> {
  const measured = await measure([BELLJAR, 'replay', id, '--json'], folder);
  const taken = JSON.parse(measured.stdout).controls.length;
  if (taken !== controls) throw new Error(`The replay took ${taken} controls, not ${controls}.`);
  return measured;
}

export async function* controls(): AsyncGenerator<Row> {
  const steady = await recorded(commands(STEPS));
  const varying = await recorded(commands(STEPS).with(STEPS / 2, 'head -c 12 /dev/urandom | base64'));
  const { alone, controlled } = await interleaved(async () => ({
    alone: (await replayed(steady, 0)).ms,
    controlled: (await replayed(varying, 1)).ms,
  }));
  yield atMost(1.4, 'replay of 100 steps with one control, against one with none', controlled, alone);
}

const BLOCK = randomBytes(1e6);

/** The server is gone before the replay, which fails unless the whole download comes from the recording. */
async function downloaded(megabytes: number): Promise<{ run: Measured; replay: Measured }> {
  async function* blocks(): AsyncGenerator<Buffer> {
    for (let sent = 0; sent < megabytes; sent++) yield BLOCK;
  }
  const server = Bun.serve({ hostname: '127.0.0.1', port: 0, idleTimeout: 0, fetch: () => new Response(blocks()) });
  const host = `localhost:${server.port}`;
  const run = await recorded([`curl -s --noproxy '' http://${host}/large | wc -c`], '--allow-host', host);
  await server.stop(true);
  const shown = await measure([BELLJAR, 'show', run.id, '--step', '1'], run.folder);
  if (!shown.stdout.includes(String(megabytes * 1e6))) throw new Error(`The download is not whole:\n${shown.stdout}`);
  const replay = await replayed(run, 0);
  rmSync(run.folder, { recursive: true });
  return { run, replay };
}

export async function* downloads(): AsyncGenerator<Row> {
  const [whole, twice] = [await downloaded(1000), await downloaded(2000)];
  for (const [part, verb] of [['run', 'recorded'] as const, ['replay', 'replayed'] as const])
    yield {
      work: `a download of 1 GB through the proxy, ${verb}`,
      measured: `${time(whole[part].ms)}; ${memory(whole[part].mb)}, and ${memory(twice[part].mb)} for twice that`,
      target: 'flat; 300 MB',
      met: whole[part].mb < 300 && twice[part].mb < Math.min(300, 1.25 * whole[part].mb),
    };
}
