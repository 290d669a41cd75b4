import { createHash, hash as hashAtOnce } from 'node:crypto';
import { createReadStream } from 'node:fs';

export async function sha256File(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return hash.digest('hex');
}

export function sha256(content: string | Uint8Array): string {
  return hashAtOnce('sha256', content);
}
