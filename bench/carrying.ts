// Past this machine: a bundle, and a cluster.

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { BELLJAR, measure, memory, project, type Row, task, time } from './measure.ts';

export async function* bundle(): AsyncGenerator<Row> {
  const image = 'belljar-bench-large:1';
  const [home, room] = [project({ 'task.md': task({ image }), 'tests/a': '' }), project({})];
  await measure(
    ['sh', '-c', `head -c 1000000000 /dev/urandom > data && tar -c data | docker import - ${image} && rm data`],
    home,
  );
  const made = await measure([BELLJAR, 'bundle', 'create', 'task.md', '-o', 'b.tar'], home);
  const id = (await measure(['docker', 'inspect', '--format', '{{.Id}}', image])).stdout.trim();
  await measure(['docker', 'rmi', '--force', id]);
  const loaded = await measure([BELLJAR, 'bundle', 'load', join(home, 'b.tar')], room);
  await measure(['docker', 'rmi', '--force', id]);
  yield {
    work: 'bundle with a 1 GB image',
    measured: `made in ${time(made.ms)} and ${memory(made.mb)}; loaded in ${time(loaded.ms)} and ${memory(loaded.mb)}`,
    target: '300 MB',
    met: Math.max(made.mb, loaded.mb) < 300,
  };
}

/** Pushes the images of a project's task. Gives the start of a command that reaches the cluster, and its variables. */
export async function pushedTo(
  cluster: string,
  folder: string,
): Promise<{ onNode: string[]; env: Record<string, string> }> {
  await measure([BELLJAR, 'push', 'task.md', '--repository', 'localhost:5987/belljar'], folder);
  const onNode = ['nsenter', '--target', readFileSync(join(cluster, 'pid'), 'utf8').trim(), '--net'];
  return { onNode, env: { KUBECONFIG: join(cluster, 'admin.yml') } };
}

export async function* kubernetes(): AsyncGenerator<Row> {
  const cluster = process.env.BELLJAR_TEST_CLUSTER;
  if (!cluster) return yield { work: 'Kubernetes', measured: 'skipped: use --kubernetes', target: '' };
  // The first step waits, so that all the runs are under way at once.
  const turns = ['sleep 15', ...Array.from({ length: 49 }, (_, n) => `seq ${n} 500 | tee f`)].map((bash) => ({ bash }));
  const folder = project({ 'task.md': task({ verify: 'true' }), 'tests/a': '', 's.yml': { turns } });
  const { onNode, env } = await pushedTo(cluster, folder);
  const atOnce = (runs: number) =>
    measure(
      [
        ...onNode,
        BELLJAR,
        'run',
        'task.md',
        '--script',
        's.yml',
        '--runtime',
        'kubernetes',
        '--repeat',
        `${runs}`,
        '--jobs',
        `${runs}`,
      ],
      folder,
      [0],
      env,
    );
  const [few, many] = [await atOnce(2), await atOnce(10)];
  const [mb, cpuMs] = [(many.mb - few.mb) / 8, (many.cpuMs - few.cpuMs) / 8];
  yield {
    work: 'Kubernetes: the client, for each more run of 50 steps at once',
    measured: `${mb.toFixed(1)} MB and ${time(cpuMs)} of CPU, over ${memory(few.mb - 2 * mb)} to begin with`,
    target: '',
  };
}
