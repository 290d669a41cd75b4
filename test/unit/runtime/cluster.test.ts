// Against a scripted API server on the loopback: a real one does not drop connections on request.

import { afterEach, expect, test } from 'bun:test';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Cluster } from '../../../src/runtime/kubernetes/cluster.ts';
import { folder } from '../../support/files.ts';

let server = null;
afterEach(() => {
  server?.closeAllConnections();
  server?.close();
});

/** Each of `answers` is a status, "drop" for none, or "cut" for half of one. The last is given from then on. */
async function clusterThat(answers, user = {}) {
  const asked = [];
  server = createServer(async (request, response) => {
    await once(request.resume(), 'end');
    const answer = answers[asked.length] ?? answers.at(-1);
    asked.push(`${request.method} ${request.url.split('/default/')[1]} ${request.headers.authorization ?? ''}`.trim());
    if (answer === 'drop') request.socket.destroy();
    else if (answer === 'cut')
      response.writeHead(200, { 'content-length': 99 }).write('{', () => request.socket.destroy());
    else response.writeHead(answer, { 'retry-after': '0' }).end(JSON.stringify({ message: `answer ${asked.length}` }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const config = {
    'current-context': 'it',
    contexts: [{ name: 'it', context: { cluster: 'it', user: 'tester' } }],
    users: [{ name: 'tester', user }],
    clusters: [
      {
        name: 'it',
        cluster: { server: `http://127.0.0.1:${server.address().port}`, 'insecure-skip-tls-verify': true },
      },
    ],
  };
  const before = process.env.KUBECONFIG;
  process.env.KUBECONFIG = join(folder({ config }), 'config');
  const cluster = new Cluster({});
  if (before === undefined) delete process.env.KUBECONFIG;
  else process.env.KUBECONFIG = before;
  const create = (kind) => cluster.create(kind, { metadata: { name: 'run' } }, new AbortController().signal, () => {});
  return { cluster, asked, create };
}

test.each([429, 503, 'drop', 'cut'])('after %s, a request that can be repeated is', async (failure) => {
  const { cluster } = await clusterThat([failure, 200, failure, 200, failure, 200]);
  for (const [at, method] of ['GET', 'DELETE', 'PATCH'].entries())
    expect(await cluster.call(method, 'pods', '/run')).toEqual({ message: `answer ${2 * at + 2}` });
});

test.each([
  [403, 1],
  [500, 1],
  [429, 10],
])('a lasting %d is reported after %d requests', async (status, count) => {
  const { cluster, asked } = await clusterThat([status]);
  await expect(cluster.call('GET', 'pods')).rejects.toThrow(`Kubernetes refused: answer ${count}`);
  expect(asked).toHaveLength(count);
});

test.each([
  ['throttled', 'pods', [429, 201], ['POST pods', 'POST pods']],
  ['made, with its answer lost', 'pods', ['drop', 200], ['POST pods', 'GET pods/run']],
  ['lost on its way', 'pods', ['drop', 404, 201], ['POST pods', 'GET pods/run', 'POST pods']],
  ['made late', 'pods', [504, 404, 409, 200], ['POST pods', 'GET pods/run', 'POST pods', 'GET pods/run']],
  ['made, with its answer lost', 'secrets', ['drop', 200, 201], ['POST secrets', 'DELETE secrets/run', 'POST secrets']],
])('an object that was %s exists once (%s)', async (_what, kind, answers, requests) => {
  const { create, asked } = await clusterThat(answers);
  expect(await create(kind)).toEqual({ message: `answer ${requests.length}` });
  expect(asked).toEqual(requests);
});

test('an object of that name which was there before is neither taken nor removed', async () => {
  const { create, asked } = await clusterThat([429, 409]);
  await expect(create('secrets')).rejects.toThrow('answer 2');
  expect(asked).toEqual(['POST secrets', 'POST secrets']);
});

const plugin = (command, ...args) => ({ exec: { command, args, installHint: 'Get it from your cloud.' } });

test.each([
  [
    plugin('sh', '-c', 'echo the session expired >&2; exit 1'),
    /plugin "sh" of .* "tester" failed: the session expired/,
  ],
  [plugin('no-such-plugin'), /plugin "no-such-plugin" .* is not installed. Get it from your cloud/],
  [plugin('echo', 'secret'), /plugin "echo" .* failed: its output is not an ExecCredential\n/],
  [plugin('echo', '{}'), /plugin "echo" .* failed: its output is not an ExecCredential\n/],
])('a credential plugin that fails is named (%#)', async (user, message) => {
  const { cluster, asked } = await clusterThat([200], user);
  await expect(cluster.call('GET', 'pods')).rejects.toThrow(message);
  expect(asked).toEqual([]);
});

test('one that works gives its token', async () => {
  const { cluster, asked } = await clusterThat([200], plugin('echo', '{"status": {"token": "abc"}}'));
  await cluster.call('GET', 'pods');
  expect(asked).toEqual(['GET pods Bearer abc']);
});
