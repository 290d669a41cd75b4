import { readFileSync, readlinkSync } from 'node:fs';
import { hostname } from 'node:os';
import process from 'node:process';
import { z } from 'zod';
import { codeOf } from './errors.ts';
import { tryParse } from './json.ts';

/** The process that a run's resources belong to. Where there is no /proc, only `host` and `pid` are filled in. */
const Owner = z.object({
  host: z.string(),
  boot: z.string(),
  namespace: z.string(),
  pid: z.int().positive(),
  started: z.string(),
});
type Owner = z.infer<typeof Owner>;

/** Empty where there is no /proc, or it may not be read. */
export function fromProc(read: () => string | undefined): string {
  try {
    return read()?.trim() ?? '';
  } catch {
    return '';
  }
}

/** When a process started, which tells it from a later one with the same id. Empty for a zombie. */
function startOf(pid: number): string {
  const [state, ...fields] = fromProc(() => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)).split(' ');
  return state === 'Z' ? '' : (fields[18] ?? '');
}

function self(): Owner {
  return {
    host: hostname(),
    boot: fromProc(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')),
    namespace: fromProc(() => readlinkSync('/proc/self/ns/pid')),
    pid: process.pid,
    started: startOf(process.pid),
  };
}

export const ownLabel = (): string => JSON.stringify(self());

/** True only when the owner is known to be running. */
export function ownerIsAlive(label: string | undefined): boolean {
  const owner = Owner.safeParse(tryParse(label ?? '')).data;
  const here = self();
  return owner?.host === here.host && owner.namespace === here.namespace && !ownerIsDead(label);
}

/** True only when the owner is known to be gone. A process of another machine or PID namespace cannot be seen. */
export function ownerIsDead(label: string | undefined): boolean {
  const owner = Owner.safeParse(tryParse(label ?? '')).data;
  const here = self();
  if (owner?.host !== here.host) return false;
  if (owner.boot && here.boot && owner.boot !== here.boot) return true;
  if (owner.namespace !== here.namespace) return false;
  try {
    process.kill(owner.pid, 0);
  } catch (error) {
    return codeOf(error) === 'ESRCH';
  }
  return owner.started !== '' && here.started !== '' && startOf(owner.pid) !== owner.started;
}
