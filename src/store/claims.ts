// A command uses blobs and runs long before a run of its own holds them: images are built in between. It claims them,
// so that `rm` and `prune` in another process leave them alone.

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { dirname, join } from 'node:path';
import process from 'node:process';
import { codeOf } from '../lib/errors.ts';
import { fromProc, ownerIsDead, ownLabel } from '../lib/process-owner.ts';

const CLAIMS = 'claims';
const LOCK = 'sweeping';
/** A lock's owner cannot always be seen, so an old lock is void. */
const LOCK_MS = 60_000;
const POLL_MS = 20;

/** This process's file in each store: its owner on the first line, and then a digest or a run's id on each. */
const ownFiles = new Map<string, { file: string; names: Set<string> }>();

function ownFileIn(store: string): { file: string; names: Set<string> } {
  const known = ownFiles.get(store);
  if (known && fs.existsSync(known.file)) return known;
  const own = { file: join(store, CLAIMS, randomUUID()), names: new Set<string>() };
  if (ownFiles.size === 0) process.once('exit', release);
  ownFiles.set(store, own);
  fs.mkdirSync(dirname(own.file), { recursive: true });
  dropDeadClaims(store);
  fs.writeFileSync(own.file, `${ownLabel()}\n`);
  return own;
}

function release(): void {
  for (const { file } of ownFiles.values()) {
    try {
      fs.unlinkSync(file);
    } catch {
      // The claims of a process that has ended count for nothing.
    }
  }
}

const linesOf = (file: string): string[] => fromProc(() => fs.readFileSync(file, 'utf8')).split('\n');

function filesIn(store: string): string[] {
  const folder = join(store, CLAIMS);
  return (fs.existsSync(folder) ? fs.readdirSync(folder) : []).map((name) => join(folder, name));
}

export function dropDeadClaims(store: string): void {
  for (const file of filesIn(store)) if (ownerIsDead(linesOf(file)[0])) fs.rmSync(file, { force: true });
}

function awaitSweep(store: string): void {
  const lock = join(store, LOCK);
  for (;;) {
    const stat = fs.statSync(lock, { throwIfNoEntry: false });
    if (!stat) return;
    if (Math.abs(Date.now() - stat.mtimeMs) > LOCK_MS || ownerIsDead(linesOf(lock)[0]))
      fs.rmSync(lock, { force: true });
    else Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
  }
}

/** When this returns, what is named is either gone already, or stays until this process ends. */
export function claim(store: string, name: string): void {
  try {
    const { file, names } = ownFileIn(store);
    if (names.has(name)) return;
    fs.appendFileSync(file, `${name}\n`);
    names.add(name);
  } catch (error) {
    // A store that cannot be written is reported by whatever must write to it, in words that fit.
    if (['EROFS', 'EACCES', 'EPERM', 'ENOSPC'].includes(String(codeOf(error)))) return;
    throw error;
  }
  awaitSweep(store);
}

/** What processes have claimed that are not known to have ended. */
export function readClaims(store: string): Set<string> {
  return new Set(
    filesIn(store).flatMap((file) => {
      const [owner, ...names] = linesOf(file);
      return ownerIsDead(owner) ? [] : names;
    }),
  );
}

/** Until this is disposed of, a new claim waits. So claims that are read meanwhile are all that there are. */
export function holdClaims(store: string): Disposable {
  const lock = join(store, LOCK);
  for (;;) {
    awaitSweep(store);
    try {
      fs.closeSync(fs.openSync(lock, 'wx'));
      break;
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
  }
  try {
    fs.writeFileSync(lock, ownLabel());
  } catch {
    // On a full disk, the lock's age must do.
  }
  return { [Symbol.dispose]: () => fs.rmSync(lock, { force: true }) };
}
