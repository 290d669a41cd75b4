import { createHash, hash as hashAtOnce } from 'node:crypto';

// A line ends in `,"hash":"HEX"}`. The hash covers the hash of the line before, then every byte before that ending.
const ENDING = ',"hash":""}'.length + 64;

function link(previous: string, covered: string | Uint8Array): string {
  return createHash('sha256').update(previous).update(covered).digest('hex');
}

export function chainLine(previous: string, event: object): { line: string; hash: string } {
  const covered = JSON.stringify(event).slice(0, -1);
  const hash = link(previous, covered);
  return { line: `${covered},"hash":"${hash}"}\n`, hash };
}

/** For a short line, making a hash object costs more than the hashing. */
const scratch = Buffer.alloc(2 ** 14);

export function followsFrom(previous: string, line: Buffer): boolean {
  const split = Math.max(0, line.length - ENDING);
  const isShort = previous.length + split <= scratch.length;
  const hash = isShort
    ? hashAtOnce(
        'sha256',
        scratch.subarray(0, scratch.write(previous, 'latin1') + line.copy(scratch, previous.length, 0, split)),
      )
    : link(previous, line.subarray(0, split));
  return line.toString('latin1', split) === `,"hash":"${hash}"}`;
}
