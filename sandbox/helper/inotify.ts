// Linux's inotify. `fs.watch` will not do: it tells neither of files being opened nor when all events so far are in.

import { Buffer } from 'node:buffer';
import * as fs from 'node:fs';
import process from 'node:process';
import { nameToText, textToName } from './protocol.ts';

export const EVENT = {
  modify: 0x2,
  attributes: 0x4,
  closeWrite: 0x8,
  closeRead: 0x10,
  open: 0x20,
  movedFrom: 0x40,
  movedTo: 0x80,
  create: 0x100,
  delete: 0x200,
  overflow: 0x4000,
  isFolder: 0x4000_0000,
};
/** Modify to delete, of a folder that is no link, and not of its files once they are unlinked. */
const WANTED = 0x3fe | 0x700_0000;
const HEADER_BYTES = 16;

/** Magic numbers of ext4, XFS, Btrfs, ZFS, F2FS, overlayfs and tmpfs. NFS, FUSE, or gVisor's 9P, keep quiet about others' writes. */
const LOCAL_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x794c7630, 0x01021994];

export interface WatchEvent {
  watch: number;
  mask: number;
  /** The same in the two halves of a rename. */
  cookie: number;
  name: string;
}

export interface Inotify {
  /** How many folders may be watched. The system's limit is shared with the app, which may need watches too. */
  room: number;
  /** Returns the watch's number, which is negative if there is none. */
  add(folder: string): number;
  remove(watch: number): void;
  /** All that has happened since the last call. */
  events(): Generator<WatchEvent>;
}

function* eventsOf(descriptor: number, buffer: Buffer): Generator<WatchEvent> {
  for (;;) {
    let length: number;
    try {
      length = fs.readSync(descriptor, buffer);
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EAGAIN') return;
      throw error;
    }
    for (let at = 0; at < length; ) {
      const [start, end] = [at + HEADER_BYTES, at + HEADER_BYTES + buffer.readUInt32LE(at + 12)];
      yield {
        watch: buffer.readInt32LE(at),
        mask: buffer.readUInt32LE(at + 4),
        cookie: buffer.readUInt32LE(at + 8),
        name: end > start ? nameToText(buffer.subarray(start, buffer.indexOf(0, start))) : '',
      };
      at = end;
    }
    // The queue was empty. Reading on would never end while a process keeps writing.
    if (length < buffer.length - 512) return;
  }
}

/** Undefined where it cannot serve: on Deno and Node, on a file system that is not local, or past the system's limit. */
export function openInotify(root: string): Inotify | undefined {
  try {
    if (!process.versions.bun || !LOCAL_SYSTEMS.includes(fs.statfsSync(root).type >>> 0)) return undefined;
    const { dlopen } = process.getBuiltinModule('bun:ffi') as typeof import('bun:ffi');
    const { symbols: libc } = dlopen('libc.so.6', {
      inotify_init1: { args: ['i32'], returns: 'i32' },
      inotify_add_watch: { args: ['i32', 'ptr', 'u32'], returns: 'i32' },
      inotify_rm_watch: { args: ['i32', 'i32'], returns: 'i32' },
    });
    const room = Number(fs.readFileSync('/proc/sys/fs/inotify/max_user_watches', 'utf8')) / 16;
    const descriptor = libc.inotify_init1(fs.constants.O_NONBLOCK);
    if (descriptor < 0) return undefined;
    const buffer = Buffer.alloc(2 ** 20);
    return {
      room,
      add: (folder) => libc.inotify_add_watch(descriptor, Buffer.from(textToName(`${folder}\0`)), WANTED),
      remove: (watch) => void libc.inotify_rm_watch(descriptor, watch),
      events: () => eventsOf(descriptor, buffer),
    };
  } catch {
    return undefined;
  }
}
