import { describe, expect, test } from 'bun:test';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import * as fc from 'fast-check';
import { unlessGone } from '../../../sandbox/helper/files.ts';
import { EVENT, openInotify } from '../../../sandbox/helper/inotify.ts';
import { textToName } from '../../../sandbox/helper/protocol.ts';
import { Scanner } from '../../../sandbox/helper/scanner.ts';
import { folder, SCRATCH } from '../../support/files.ts';

/** Nothing but the watch tells such a scanner where to look. */
const BY_WATCH = { walked: 0, recent: 0 };
const canWatch = openInotify(SCRATCH) !== undefined;

/** Returns the function that scans, and gives the files as the scans so far have told of them. */
function follower(root, ...how) {
  const [scanner, files] = [new Scanner(root, ...how), {}];
  return (skip = [], full = false) => {
    const { changed, deleted, isPartial } = scanner.scan(skip, full);
    for (const path of deleted) delete files[path];
    for (const { path, mode } of changed) {
      const name = textToName(join(root, path));
      files[path] = `${mode} ${mode === 'link' ? fs.readlinkSync(name) : fs.readFileSync(name)}`;
    }
    return { files: { ...files }, isPartial };
  };
}

const PATHS = ['a', 'b', 'c', 'n\udcff', 'd', 'd/a', 'd/b', 'd/e', 'd/e/a', 'f', 'f/a', 'skipped/a'];
const OUTSIDE = join(folder(), 'link');
const mapped = [];

function writeThroughLink(path, text) {
  const link = join(dirname(String(path)), 'passing');
  fs.linkSync(path, link);
  unlessGone(() => fs.appendFileSync(link, text));
  return link;
}

const EDITS = {
  write: (path, _, text) => fs.writeFileSync(path, text),
  append: (path, _, text) => fs.appendFileSync(path, text),
  read: (path) => fs.readFileSync(path),
  chmod: (path) => fs.chmodSync(path, fs.statSync(path).mode ^ 0o100),
  remove: (path) => fs.rmSync(path, { recursive: true }),
  rename: (path, other) => fs.renameSync(path, other),
  mkdir: (path) => fs.mkdirSync(path),
  symlink: (path) => fs.symlinkSync('missing/a', path),
  link: (path, other) => fs.linkSync(path, other),
  map(path) {
    // Linux merges two opens of a file with no event between them, which is one of the cases that are found late.
    fs.readdirSync(dirname(String(path)));
    mapped.push(Bun.mmap(path));
    fs.readdirSync(dirname(String(path)));
  },
  writeMapped: (_, __, text) => mapped.at(-1).fill(text.charCodeAt(0)),
  writeThroughRemovedLink: (path, _, text) => fs.rmSync(writeThroughLink(path, text)),
  writeThroughMovedLink(path, _, text) {
    fs.renameSync(writeThroughLink(path, text), OUTSIDE);
    fs.rmSync(OUTSIDE);
  },
};

const editOf = (names) =>
  fc.tuple(
    fc.constantFrom(...names),
    fc.constantFrom(...PATHS),
    fc.constantFrom(...PATHS),
    fc.stringMatching(/^[a-z]{1,3}$/),
  );

/** Holds a scanner with this inotify to one that always walks. Returns how many of its scans went by the watch. */
async function holdToWalk(open, names) {
  const root = folder();
  const [watching, walking] = [follower(root, BY_WATCH, open), follower(root, { walked: Infinity, recent: 0 })];
  const at = (path) => textToName(join(root, path));
  let partial = 0;
  const same = (skip, full) => {
    const { files, isPartial } = watching(skip, full);
    expect(files).toEqual(walking(skip, full).files);
    if (isPartial) partial++;
  };
  const property = fc.asyncProperty(fc.array(fc.array(editOf(names), { maxLength: 4 }), { minLength: 8 }), (steps) => {
    mapped.length = 0;
    for (const name of fs.readdirSync(root, 'buffer'))
      fs.rmSync(Buffer.concat([Buffer.from(`${root}/`), name]), { recursive: true });
    for (const path of ['d', 'skipped']) fs.mkdirSync(at(path));
    for (const path of ['a', 'b', 'd/a']) fs.writeFileSync(at(path), path);
    same(['skipped']);
    for (const edits of steps) {
      // A link in a folder that has no watch is one of the writes that are found late.
      for (const [name, path, other, text] of edits)
        if (!/link|rename/i.test(name) || !`${path} ${other}`.includes('skipped'))
          unlessGone(() => EDITS[name](at(path), at(other), text));
      same();
    }
    same([], true);
  });
  await fc.assert(property, { seed: 21, numRuns: 300, endOnFailure: true });
  return partial;
}

const without = (mask) => (root) => {
  const inotify = openInotify(root);
  return { ...inotify, events: () => inotify.events().filter((event) => !(event.mask & mask)) };
};

describe.skipIf(!canWatch)('a scan that goes by the watch', () => {
  test('tells of the same files as a walk, after every step', async () => {
    // A file that is mapped under a name which it then loses is found late, so links and maps are tried apart.
    const all = Object.keys(EDITS);
    expect(
      await holdToWalk(
        openInotify,
        all.filter((name) => !/map/i.test(name)),
      ),
    ).toBeGreaterThan(1500);
    expect(
      await holdToWalk(
        openInotify,
        all.filter((name) => name !== 'link'),
      ),
    ).toBeGreaterThan(1500);
    await holdToWalk(openInotify, ['write', 'rename', 'link', 'remove']);
  });

  test('control: one that is blind to open files misses writes through mmap', async () => {
    await expect(holdToWalk(without(EVENT.open), ['map', 'writeMapped'])).rejects.toThrow('Property failed');
  });

  test('does not follow a link that has taken the place of a folder', () => {
    const root = folder({ 'conf/a': '1' });
    const scan = follower(root, { walked: 0, recent: 9 });
    scan();
    fs.renameSync(join(root, 'conf'), join(root, 'moved'));
    fs.symlinkSync('moved', join(root, 'conf'));
    scan();
    expect(scan()).toEqual({ files: { conf: 'link moved', 'moved/a': 'file 1' }, isPartial: true });
  });

  test('gives way to a walk when the queue overflows', () => {
    const root = folder({ a: '1', b: '1' });
    const scan = follower(root, BY_WATCH);
    scan();
    const room = Number(fs.readFileSync('/proc/sys/fs/inotify/max_queued_events', 'utf8'));
    for (let events = 0; events <= room; events += 2) fs.readFileSync(join(root, 'a'));
    fs.writeFileSync(join(root, 'b'), '2');
    expect(scan()).toEqual({ files: { a: 'file 1', b: 'file 2' }, isPartial: false });
    expect(scan().isPartial).toBe(true);
  });

  test('gives way to a walk while there are more folders than it may watch', () => {
    const root = folder({ a: '1', 'd/a': '1', 'e/a': '1' });
    const scan = follower(root, BY_WATCH, (path) => ({ ...openInotify(path), room: 2 }));
    scan();
    for (const path of ['d/a', 'e/a']) fs.writeFileSync(join(root, path), '2');
    expect(scan()).toEqual({ files: { a: 'file 1', 'd/a': 'file 2', 'e/a': 'file 2' }, isPartial: false });
    fs.rmSync(join(root, 'e'), { recursive: true });
    expect([scan().isPartial, scan().isPartial]).toEqual([false, true]);
  });

  test('keeps looking at a new file, which was mapped before its folder had a watch', () => {
    const root = folder({ a: '1' });
    const scans = [0, 2].map((recent) => follower(root, { walked: 0, recent }));
    for (const scan of scans) scan();
    fs.mkdirSync(join(root, 'd'));
    fs.writeFileSync(join(root, 'd/db'), '1');
    const bytes = Bun.mmap(join(root, 'd/db'));
    for (const scan of scans) scan();
    bytes.fill(0x32);
    expect(scans.map((scan) => scan().files['d/db'])).toEqual(['file 1', 'file 2']);
    expect(scans[0]([], true).files['d/db']).toBe('file 2');
  });
});

test('a small workspace is always walked, and so is a large one with no watch', () => {
  const root = folder({ a: '1', b: '1' });
  const scans = [follower(root), follower(root, BY_WATCH, () => undefined)];
  for (const scan of scans) scan();
  fs.writeFileSync(join(root, 'b'), '2');
  for (const scan of scans) expect(scan()).toEqual({ files: { a: 'file 1', b: 'file 2' }, isPartial: false });
});
