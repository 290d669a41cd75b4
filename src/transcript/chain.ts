import { hash } from 'node:crypto';

// A line ends in `,"hash":"HEX"}`. The hash covers the hash of the line before, then every byte before that ending.
const ENDING = ',"hash":""}'.length + 64;

export function chainLine(previous: string, event: object): { line: string; hash: string } {
  const covered = JSON.stringify(event).slice(0, -1);
  const own = hash('sha256', previous + covered);
  return { line: `${covered},"hash":"${own}"}\n`, hash: own };
}

export const followsFrom = (previous: string, line: string): boolean =>
  line.endsWith(`,"hash":"${hash('sha256', previous + line.slice(0, -ENDING))}"}`);
