import { expect, test } from 'bun:test';
import { differencesOf, nameOf } from '../../../src/bisect/settings/changes.ts';
import { mixOf } from '../../../src/bisect/settings/mix.ts';
import { diffSettings } from '../../../src/diff/settings.ts';
import { Blobs } from '../../../src/transcript/blobs.ts';
import { ancestors, readTree, writeTree } from '../../../src/transcript/tree.ts';
import { folder } from '../../support/files.ts';
import { makeRun } from '../../support/transcript.ts';

/** `mounts` are files by their paths, with null for an empty folder. `downloads` are bodies by their paths. */
async function runWith({ services, mounts = [], downloads = {}, images = {}, ...options }) {
  const run = await makeRun([], options);
  const treeOf = (files) => {
    const entries = Object.entries(files);
    const folders = [...new Set(entries.flatMap(([path, text]) => ancestors(text === null ? `${path}/` : path)))];
    const stored = entries.flatMap(([path, text]) =>
      text === null ? [] : { path, mode: 'file', size: 1, digest: run.blobs.put(text) },
    );
    return writeTree({ folders, files: stored }, run.blobs);
  };
  Object.assign(run.header.environment, {
    compose: { services },
    images: Object.fromEntries(Object.keys(services).map((name) => [name, { name, id: images[name] ?? 'same' }])),
    copies: mounts.map(({ files, ...copy }) => ({ from: 'path', source: 's', ...copy, tree: treeOf(files) })),
  });
  run.downloads = Object.entries(downloads).map(([path, text]) => ({
    method: 'GET',
    url: `https://a.test${path}`,
    asked: {},
    headers: {},
    status: 200,
    blob: run.blobs.put(text),
  }));
  return run;
}

const shared = (files) => ['app', 'worker'].map((service) => ({ service, target: '/src', volume: 'v', files }));
const good = await runWith({
  services: {
    app: { image: 'app:1', command: ['a'], environment: { GONE: '1', PASSWORD: '${secret:PASSWORD:aa}' } },
    worker: { image: 'worker:1', environment: { PASSWORD: '${secret:PASSWORD:aa}' } },
  },
  mounts: shared({ 'a.py': '1', 'old/b.py': '1', logs: null }),
  files: { 'test.py': '1' },
  downloads: { '/x': '1', '/y': '1' },
  task: { verify: 'true', system: 'Be brief.' },
});
const bad = await runWith({
  services: {
    app: {
      image: 'app:2',
      command: ['b'],
      environment: { PASSWORD: '${secret:PASSWORD:bb}' },
      healthcheck: { test: ['CMD', 'true'], retries: 3 },
      depends_on: { cache: { condition: 'service_started', required: true } },
    },
    worker: { image: 'worker:renamed', environment: { PASSWORD: '${secret:PASSWORD:bb}' } },
    cache: { image: 'cache:1', command: ['serve'] },
  },
  images: { app: 'other' },
  mounts: [
    ...shared({ 'a.py': '2', 'new/c.py': '1' }),
    { service: 'app', target: '/etc/app.conf', files: { file: '1' } },
  ],
  files: { 'test.py': '2' },
  downloads: { '/x': '2', '/y': '1', '/z': '1' },
  task: { verify: 'a\nb', verifyStops: true },
});
const { changes, ofModel } = differencesOf(good, bad);
const pool = new Blobs(folder());
const mix = (...names) =>
  mixOf(
    good,
    bad,
    changes.flatMap((change) => (names.includes(nameOf(change)) ? change.places : [])),
    pool,
  );
const namesBetween = (a, b) => diffSettings(a, b).settings.map(({ name }) => name);

test('settings that mean nothing apart are one change, and those of the model are none', () => {
  expect(changes.map(nameOf).sort()).toEqual([
    'app.command',
    'app.depends_on.cache.condition',
    'app.environment.GONE',
    'app.environment.PASSWORD',
    'app.healthcheck.test',
    'app.image',
    'app:/etc/app.conf',
    'app:/src/a.py',
    'app:/src/logs/',
    'app:/src/new/c.py',
    'app:/src/old/b.py',
    'cache.image',
    'download:https://a.test/x',
    'task.verify',
    'workspace:test.py',
  ]);
  expect(ofModel).toMatchObject([{ name: 'task.system' }]);
});

test("each change makes just its own difference, and all of them give BAD's sandbox", () => {
  expect(namesBetween(good, mix())).toEqual([]);
  for (const change of changes.filter((each) => !nameOf(each).includes('depends_on')))
    expect(namesBetween(good, mix(nameOf(change))).sort()).toEqual(change.deltas.map(({ name }) => name).sort());
  const all = mix(...changes.map(nameOf));
  expect(namesBetween(all, bad)).toEqual(['task.system', 'worker.image']);
  expect(all.header.task.verifyStops).toBe(true);
  expect(readTree(all.header.environment.copies[0].tree, all.blobs).folders).toEqual(['new']);
});

test('a mix waits for no service that it lacks, and has the downloads that only BAD made', () => {
  expect(mix('app.depends_on.cache.condition').header.environment.compose.services.app.depends_on).toEqual({});
  expect(mix().downloads.map(({ url }) => url.slice(-2))).toEqual(['/x', '/y', '/z']);
});
