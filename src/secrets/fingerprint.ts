import { createHmac } from 'node:crypto';
import { sha256 } from '../lib/hash.ts';

export const fingerprintKeyId = (fingerprintKey: Buffer): string => sha256(fingerprintKey).slice(0, 12);

/** Tells whether two secrets are the same, to one who has the store's fingerprint key, and nothing to anyone else. */
export function fingerprint(fingerprintKey: Buffer, secret: string | Buffer): string {
  return createHmac('sha256', fingerprintKey).update(secret).digest('hex').slice(0, 32);
}
