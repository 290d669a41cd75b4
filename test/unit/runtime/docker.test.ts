import { expect, test } from 'bun:test';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { encodeFrame, frameDecoder } from '../../../sandbox/helper/protocol.ts';
import { sha256 } from '../../../src/lib/hash.ts';
import { ownerIsDead } from '../../../src/lib/process-owner.ts';
import { findEndpoint } from '../../../src/runtime/docker/endpoint.ts';
import { chooseHelperImage } from '../../../src/runtime/docker/helper-image.ts';
import { breaches } from '../../../src/runtime/docker/isolation.ts';
import { chooseSubnet, NO_HOST_ADDRESS } from '../../../src/runtime/docker/networks.ts';
import { demultiplexer } from '../../../src/runtime/docker/streams.ts';
import { BUN_IMAGE } from '../../../src/runtime/helper.ts';
import { OWNER_LABEL, runLabels } from '../../../src/runtime/labels.ts';
import { folder } from '../../support/files.ts';

function inPieces(bytes, size, feed) {
  for (let at = 0; at < bytes.length; at += size) feed(bytes.subarray(at, at + size));
}

test("the engine's frames and the helper's are read wherever a chunk ends", async () => {
  const property = fc.property(
    fc.array(fc.string({ unit: 'grapheme' })),
    fc.integer({ min: 1, max: 40 }),
    (texts, size) => {
      const framed = texts.map((text) =>
        Buffer.concat([Buffer.of(1, 0, 0, 0, 0, 0, 0, Buffer.byteLength(text)), Buffer.from(text)]),
      );
      const [parts, bodies] = [[], []];
      inPieces(
        Buffer.concat(framed),
        size,
        demultiplexer((part) => parts.push(part)),
      );
      inPieces(
        Buffer.concat(texts.map((text) => encodeFrame({ type: 'data', id: 1 }, Buffer.from(text)))),
        size,
        frameDecoder((_message, body) => bodies.push(String(body))),
      );
      expect([Buffer.concat(parts).toString(), bodies]).toEqual([texts.join(''), texts]);
    },
  );
  await fc.assert(property, { seed: 1 });
});

test('the endpoint follows DOCKER_HOST, then the context, then the usual sockets', () => {
  const id = sha256('far');
  const home = folder({
    [`.docker/contexts/meta/${id}/meta.json`]: { Endpoints: { docker: { Host: 'tcp://far.test:2376' } } },
    [`.docker/contexts/tls/${id}/docker/ca.pem`]: '',
  });
  const find = (env, socket = '') => findEndpoint(env, home, (path) => path === socket);
  expect(find({ DOCKER_HOST: 'near.test:2376', DOCKER_TLS_VERIFY: '1' })).toEqual({
    host: 'tcp://near.test:2376',
    certificates: join(home, '.docker'),
  });
  expect(find({ DOCKER_CONTEXT: 'far' })).toEqual({
    host: 'tcp://far.test:2376',
    certificates: join(home, `.docker/contexts/tls/${id}/docker`),
  });
  for (const socket of [
    join(home, '.docker/run/docker.sock'),
    join(home, '.colima/default/docker.sock'),
    '/run/user/1/docker.sock',
  ]) {
    expect(find({ XDG_RUNTIME_DIR: '/run/user/1' }, socket)).toEqual({ host: `unix://${socket}` });
  }
  expect(() => find({ DOCKER_CONTEXT: 'gone' })).toThrow('no Docker context "gone"');
  expect(() => find({ DOCKER_HOST: 'ssh://me@far.test' })).toThrow('forward the socket');
});

test("the helper is the running executable only where that fits the engine's platform", () => {
  const on = (platform, arch) =>
    chooseHelperImage('linux/amd64', { platform, arch, versions: { bun: '1.5.0' }, env: {} }).name;
  expect([on('linux', 'x64'), on('linux', 'arm64'), on('darwin', 'x64')]).toEqual([
    'belljar-helper:bun-1.5.0',
    BUN_IMAGE,
    BUN_IMAGE,
  ]);
});

test('a subnet is small, fits its containers, and avoids what is taken', () => {
  expect(chooseSubnet(2, [])).toMatch(/^10\..*\/28$/);
  expect(chooseSubnet(40, ['10.0.0.0/8', 'fd00::/8'])).toMatch(/^172\..*\/26$/);
  expect(() => chooseSubnet(2, ['10.0.0.0/8', '172.16.0.0/12', '192.168.1.5/16'])).toThrow('No subnet is free');
});

test('an owner is dead only when that is certain', () => {
  const owner = JSON.parse(runLabels('id')[OWNER_LABEL]);
  const isDead = (change) => ownerIsDead(JSON.stringify({ ...owner, ...change }));
  const gone = Bun.spawnSync(['true']).pid;
  expect([isDead({ pid: gone }), isDead({ started: '1' }), isDead({ boot: 'earlier' })]).toEqual([true, true, true]);
  expect([
    isDead({}),
    isDead({ pid: gone, host: 'other' }),
    isDead({ pid: gone, namespace: 'other' }),
    ownerIsDead('?'),
  ]).toEqual([false, false, false, false]);
});

test('the inspection finds each way in which a created sandbox is open', () => {
  const found = ({ network = {}, host = {}, info = {} }, unsealed = []) => {
    const HostConfig = { NetworkMode: 'run_default', Dns: ['127.0.0.1'], CapDrop: ['NET_RAW'], ...host };
    const container = {
      Id: 'c',
      HostConfig,
      Mounts: [{ Type: 'volume', Name: 'run_data' }],
      NetworkSettings: { Networks: { run_default: {} } },
      ...info,
    };
    const networks = [
      { Name: 'run_default', Id: 'n', Internal: true, Options: { [NO_HOST_ADDRESS]: 'true' }, ...network },
    ];
    return breaches({ prefix: 'run_', networks, containers: [{ service: 'app', info: container }] }, unsealed);
  };
  expect(found({})).toEqual([]);
  const openings = [
    ...[{ Internal: false }, { Options: {} }, { EnableIPv6: true }].map((network) => ({ network })),
    ...[
      { Privileged: true },
      { NetworkMode: 'host' },
      { NetworkMode: 'container:other' },
      { PidMode: 'host' },
      { CapDrop: [] },
      { CapAdd: ['SYS_ADMIN'] },
      { Dns: [] },
    ].map((host) => ({ host })),
    ...[
      { Mounts: [{ Type: 'bind' }] },
      { Mounts: [{ Type: 'volume', Name: 'real' }] },
      { NetworkSettings: { Networks: { bridge: {} } } },
    ].map((info) => ({ info })),
  ];
  expect(openings.map((opening) => found(opening).length)).toEqual(openings.map(() => 1));
  expect(found({ host: { Privileged: true, PidMode: 'host' } }, ['app.privileged'])).toEqual([
    'app is open through "pid"',
  ]);
});
