// Bytes to text: UTF-8, unless a byte order mark says otherwise.

import { readFileSync } from 'node:fs';
import { DecodeStream, decodeBuffer, getEncoding } from 'encoding-sniffer';
import { codeOf, InputError, messageOf } from './errors.ts';

/** With a label, the library looks for nothing but the mark. */
const UTF_8 = { transportLayerEncodingLabel: 'utf-8' };

export const decodingStream = (): DecodeStream => new DecodeStream(UTF_8);

export const readDecoded = (file: string): string => decodeBuffer(readFileSync(file), UTF_8);

/** A file that a person wrote, whichever line ends their editor chose. `what` names it in an error. */
export function readText(file: string, what: string): string {
  let bytes: Buffer;
  try {
    bytes = readFileSync(file);
  } catch (error) {
    const why = codeOf(error) === 'ENOENT' ? 'there is no such file. Check the path.' : messageOf(error);
    throw new InputError(`Cannot read the ${what} ${file}: ${why}`);
  }
  try {
    const text = new TextDecoder(getEncoding(bytes, UTF_8) as 'utf-8', { fatal: true }).decode(bytes);
    if (!text.includes('\0')) return text.replace(/\r\n?/g, '\n');
  } catch {
    // Reported below, together with binary files.
  }
  throw new InputError(`The ${what} ${file} is not UTF-8 text. Save it as UTF-8.`);
}
