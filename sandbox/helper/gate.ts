// A pod's first steps: take its link down, and hold the services back until the host has filled the volumes.

import { Buffer } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';

const [AF_INET, SOCK_DGRAM, SIOCSIFFLAGS, IFF_UP] = [2, 2, 0x8914, 1];

/** The links that are up, but for the loopback. */
export function links(): string[] {
  const names = readFileSync('/proc/net/dev', 'utf8').match(/[^\s|]+(?=:)/g) ?? [];
  return names.filter((name) => name !== 'lo' && Number(readFileSync(`/sys/class/net/${name}/flags`, 'utf8')) & IFF_UP);
}

/** The image has no `ip`, and Node's API has no ioctl, so this alone needs Bun. */
export async function takeLinksDown(): Promise<void> {
  const { dlopen } = await import('bun:ffi');
  const libc = readFileSync('/proc/self/maps', 'utf8').match(/\/\S*\/(libc\.so|ld-musl)\S*/)?.[0] ?? 'libc.so.6';
  const { socket, ioctl } = dlopen(libc, {
    socket: { args: ['i32', 'i32', 'i32'], returns: 'i32' },
    ioctl: { args: ['i32', 'u64', 'ptr'], returns: 'i32' },
  }).symbols;
  for (const name of links()) {
    // A struct ifreq: the name, and no flag set.
    const request = Buffer.alloc(40);
    request.write(name);
    if (ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCSIFFLAGS, request) !== 0)
      throw new Error(`Cannot take ${name} down.`);
  }
}

export async function untilOpen(folder: string): Promise<void> {
  while (!existsSync(`${folder}/open`)) await setTimeout(25);
}
