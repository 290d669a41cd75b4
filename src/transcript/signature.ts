import { createPrivateKey, createPublicKey, type KeyObject, sign, verify } from 'node:crypto';
import { InputError, messageOf } from '../lib/errors.ts';
import { readDecoded } from '../lib/text-file.ts';
import type { Signature } from './events.ts';

/** Keeps a signature of ours from being valid for anything else that the key signs. */
const CONTEXT = 'belljar 1 ';

export function readSigningKey(file: string, kind: 'private' | 'public'): KeyObject {
  const wayOut =
    'Make a pair with "openssl genpkey -algorithm ed25519 -out key.pem" and "openssl pkey -in key.pem -pubout -out public.pem".';
  let key: KeyObject;
  try {
    key = (kind === 'private' ? createPrivateKey : createPublicKey)(readDecoded(file));
  } catch (error) {
    throw new InputError(`Cannot read a ${kind} PEM key from ${file}: ${messageOf(error)}\n${wayOut}`);
  }
  if (key.asymmetricKeyType !== 'ed25519') throw new InputError(`${file} is not an Ed25519 key. ${wayOut}`);
  return key;
}

export function signText(key: KeyObject, text: string): Signature {
  const publicKey = createPublicKey(key).export({ type: 'spki', format: 'der' }).toString('base64');
  return { publicKey, value: sign(null, Buffer.from(CONTEXT + text), key).toString('base64') };
}

/** Checks against `key` or, with none, against the key that the signature itself names. */
export function signs({ publicKey, value }: Signature, text: string, key?: KeyObject): boolean {
  try {
    const checker = key ?? createPublicKey({ key: Buffer.from(publicKey, 'base64'), type: 'spki', format: 'der' });
    return verify(null, Buffer.from(CONTEXT + text), checker, Buffer.from(value, 'base64'));
  } catch {
    return false;
  }
}
