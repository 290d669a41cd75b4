import { expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { TestHistory } from '../../../src/browser-tests/history.ts';
import { sha256 } from '../../../src/lib/hash.ts';
import { carryOut, requireContained } from '../../../src/store/erase.ts';
import { takeInventory } from '../../../src/store/inventory.ts';
import { idToRemove } from '../../../src/store/removable.ts';
import { pruningOf, removalOf } from '../../../src/store/removal.ts';
import { Store } from '../../../src/store/store.ts';
import { Blobs } from '../../../src/transcript/blobs.ts';
import { filesUnder, folder, writeFiles } from '../../support/files.ts';
import { OWNERS, writtenStore } from '../../support/store.ts';

const look = (store) => takeInventory(store, new TestHistory(store).savedTestRuns());
const brief = ({ runs, experiments, spared }) => ({
  going: [...runs.map(({ id }) => id), ...experiments],
  spared: Object.fromEntries(spared.map(({ id, why }) => [id, why])),
});
const prune = async (store, criteria) => brief(pruningOf(await look(store), criteria));
const rm = async (store, ids, force) => brief(removalOf(await look(store), ids, force));
const NOTHING = { runs: [], experiments: [], spared: [] };

test('a run is pruned only if it meets every criterion', async () => {
  const { store, run } = writtenStore();
  const [a, b, c, d] = ['passed', 'failed', 'passed', 'error'].map((outcome, at) =>
    run({ id: `2020010${at + 1}-000000-000aaaaa`, outcome }),
  );
  const before = Date.parse('2020-01-03T00:00:00Z');
  for (const [criteria, going] of [
    [{}, []],
    [{ keep: 0 }, [a, b, c, d]],
    [{ keep: 1 }, [a, b, c]],
    [{ keep: 9 }, []],
    [{ before }, [a, b]],
    [{ before, keep: 3 }, [a]],
    [{ outcomes: ['failed', 'error'] }, [b, d]],
    [{ outcomes: ['passed'], keep: 1 }, [a]],
    [{ outcomes: ['error'], before }, []],
  ])
    expect({ criteria, ...(await prune(store, criteria)) }).toEqual({ criteria, going, spared: {} });
});

test('a run stays for as long as its replay or fork does, however far down', async () => {
  const { store, run, child } = writtenStore();
  const first = run();
  const fork = child(first, 'fork');
  const replay = child(fork, 'replay');
  const spared = { [first]: `${fork} is a fork of it`, [fork]: `${replay} is a replay of it` };
  expect(await prune(store, { keep: 1 })).toEqual({ going: [], spared });
  expect(await rm(store, [first, fork])).toEqual({ going: [], spared });
  expect((await rm(store, [first, fork, replay])).going).toEqual([first, fork, replay]);
  expect((await rm(store, [first], true)).going).toEqual([first]);
  const second = child(first, 'replay');
  expect((await rm(store, [first])).spared).toEqual({ [first]: `${spared[first]}; ${second} is a replay of it` });
});

test('prune spares the replay whose controls measure a run that stays, and rm takes it by name', async () => {
  const { store, run, child } = writtenStore();
  const first = run({ outcome: 'passed' });
  const [older, newer] = [0, 1].map(() => child(first, 'replay', { outcome: 'failed' }));
  const [, control] = [older, newer].map((controlOf) => run({ controlOf }));
  expect(await prune(store, { outcomes: ['failed'] })).toEqual({
    going: [older],
    spared: { [newer]: expect.stringContaining('its controls') },
  });
  expect((await prune(store, { keep: 0 })).going).toEqual([first, older, newer]);
  expect((await rm(store, [newer])).going).toEqual([newer]);
  expect(() => idToRemove(control, store)).toThrow(`is part of the replay ${newer}`);
});

test('an experiment goes whole or not at all, and keeps the run that it forks', async () => {
  const { store, run, child, experiment } = writtenStore();
  const source = run({ outcome: 'failed' });
  const fork = { run: `.belljar/runs/${source}/transcript.jsonl`, at: 1 };
  const [id, a, b] = experiment(['passed', 'failed'], { fork });
  expect(await prune(store, { outcomes: ['failed'] })).toEqual({
    going: [],
    spared: { [source]: `the experiment ${id} forks it`, [b]: `the experiment ${id} needs all its runs` },
  });
  expect((await rm(store, [id])).going).toEqual([a, b, id]);
  expect((await rm(store, [a, b])).going).toEqual([a, b, id]);
  child(a, 'replay');
  expect((await prune(store, { keep: 1 })).going).toEqual([]);
});

test("an experiment's list takes no run that is not its own, and a damaged one still holds its runs", async () => {
  const { store, run, experiment } = writtenStore();
  const [stranger, [id, a, b]] = [run(), experiment(['passed', 'passed'])];
  const file = store.experimentFile(id);
  fs.writeFileSync(file, fs.readFileSync(file, 'utf8').replace(a, stranger));
  expect((await rm(store, [id])).going).toEqual([a, b, id]);
  fs.writeFileSync(file, 'torn');
  expect((await rm(store, [a])).going).toEqual([]);
});

test.each([
  ['alive', false, false],
  ['unseen', false, true],
  ['dead', true, true],
])('what a process works on, when that is %s', async (owner, goes, goesByForce) => {
  const { store, run, experiment, mark } = writtenStore();
  const [plain, replay] = [run(), run()];
  mark(plain, owner);
  mark(run({ controlOf: replay }), owner);
  const [id, member] = experiment(['passed'], { owner: OWNERS[owner] });
  const all = [plain, replay, member, id];
  expect((await prune(store, { keep: 0 })).going).toEqual(goes ? all : []);
  expect((await rm(store, all, true)).going).toEqual(goesByForce ? all : []);
});

test('a run under way does not take the place of one that is to be kept', async () => {
  const { store, run, mark } = writtenStore();
  const [old] = [run(), run()];
  mark(run(), 'alive');
  expect((await prune(store, { keep: 1 })).going).toEqual([old]);
});

test('a run that a command is about to replay stays', async () => {
  const { store, run } = writtenStore();
  const [claimed, other] = [run(), run()];
  store.claim(claimed);
  expect((await rm(store, [claimed, other], true)).going).toEqual([other]);
});

test("the run with a test's saved Playwright test stays, and earlier ones go", async () => {
  const { store, run } = writtenStore();
  const [earlier, source, byScript] = [run(), run(), run()];
  const entry = { format: 1, test: 'login.md', time: '', outcome: 'passed', version: sha256('v') };
  const lines = [
    ...[earlier, source].map((id) => ({ ...entry, run: id, verdictBy: 'agent', script: sha256(id) })),
    { ...entry, run: byScript, verdictBy: 'script' },
  ];
  writeFiles(store.folder, { 'catalog.jsonl': lines.map((line) => JSON.stringify(line)).join('\n') });
  expect(await prune(store, { keep: 0 })).toEqual({
    going: [earlier, byScript],
    spared: { [source]: 'it holds the saved Playwright test of login.md' },
  });
});

test('a transcript that cannot be read is never pruned, but can be named', async () => {
  const { store, run } = writtenStore();
  const id = run();
  fs.writeFileSync(store.transcript(id), '{"type":"run","format":99}\n');
  expect(await prune(store, { keep: 0 })).toEqual({ going: [], spared: { [id]: expect.stringContaining('be read') } });
  expect((await rm(store, [idToRemove(id, store)])).going).toEqual([id]);
});

test('the pool loses what no run holds and no living process has claimed', () => {
  const { store } = writtenStore();
  const unclaimed = new Blobs(join(store.folder, 'blobs'));
  const held = new Blobs(join(store.runFolder('x'), 'blobs'), unclaimed).put('held');
  const [planned, loose, ofDead] = [store.pool.put('planned'), unclaimed.put('loose'), unclaimed.put('dead')];
  writeFiles(store.folder, { 'claims/killed': `${OWNERS.dead}\n${ofDead}\n`, sweeping: OWNERS.dead });
  expect(carryOut(NOTHING, store)).toBe('loose'.length + 'dead'.length);
  expect([held, planned, loose, ofDead].map((digest) => fs.existsSync(unclaimed.path(digest)))).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test('a folder with no transcript goes, unless it is fresh, or a person has put something there', () => {
  const { store } = writtenStore();
  const [stub, zipped, fresh] = ['a', 'b', 'c'].map((end) => `20200101-000000-000aaaa${end}`);
  const files = [`${stub}/blobs/x`, `${zipped}/transcript.jsonl.gz`, `${fresh}/blobs/x`, 'notes/blobs/x'];
  writeFiles(store.runFolder(''), Object.fromEntries(files.map((path) => [path, 'x'])));
  for (const id of [stub, zipped, 'notes']) fs.utimesSync(store.runFolder(id), 0, 0);
  carryOut(NOTHING, store);
  expect(fs.readdirSync(store.runFolder('')).sort()).toEqual([zipped, fresh, 'notes']);
});

test('no link is followed out of the store', async () => {
  const [{ store, run }, other] = [writtenStore(), writtenStore()];
  const [own, linked] = [run(), other.run()];
  new Blobs(join(other.store.folder, 'blobs')).put('loose');
  const before = filesUnder(other.root);
  fs.symlinkSync(other.store.runFolder(linked), store.runFolder(linked));
  fs.symlinkSync(other.root, join(store.runFolder(own), 'link'));
  fs.symlinkSync(join(other.store.folder, 'blobs'), join(store.folder, 'blobs'));
  carryOut(removalOf(await look(store), [own, linked]), store);
  expect([fs.readdirSync(store.runFolder('')), filesUnder(other.root)]).toEqual([[], before]);

  requireContained(store);
  fs.rmdirSync(store.runFolder(''));
  fs.symlinkSync(other.store.runFolder(''), store.runFolder(''));
  expect(() => requireContained(store)).toThrow('removes nothing outside its store');
});

test("a folder that is no store keeps another program's blobs", () => {
  const root = folder();
  new Blobs(join(root, 'blobs')).put('theirs');
  expect(carryOut(NOTHING, new Store(root))).toBe(0);
  new Store(root).open();
  expect(carryOut(NOTHING, new Store(root))).toBe('theirs'.length);
});
