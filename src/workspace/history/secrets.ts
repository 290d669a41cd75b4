// A secret that was committed once, and taken out later, is still in the history.

import { posix } from 'node:path';
import { isEnvFileName } from '../../compose/env-file.ts';
import { type ApiKeys, apiKeysAmong } from '../../secrets/api-keys.ts';
import { firstToken, TOKEN_SHAPE } from '../../secrets/patterns.ts';
import { holdsRegistryToken } from '../../secrets/registry-tokens.ts';
import type { Version } from './commits.ts';
import { asText, FETCH_IT, noHistory, type ScratchRepository } from './scratch.ts';

const BATCH_BYTES = 32 * 2 ** 20;
export const MAX_BLOB_BYTES = 128 * 2 ** 20;

export interface SecretRules {
  apiKeys: ApiKeys;
  /** What the copy has at this path. The agent gets that anyway. */
  contentOf(path: string): string | undefined;
}

function holdsSecret(path: string, content: string, { apiKeys, contentOf }: SecretRules): boolean {
  if (apiKeys.foundIn(content)) return true;
  if (holdsRegistryToken(posix.basename(path), content)) return true;
  if (isEnvFileName(path)) return content !== contentOf(path);
  const tokens = [...apiKeysAmong([['', content]]), ...((firstToken(content) && content.match(TOKEN_SHAPE)) || [])];
  if (tokens.length === 0) return false;
  const now = contentOf(path) ?? '';
  return tokens.some((token) => !now.includes(token));
}

/** The versions that hold a secret which the copy does not, or are too large to be searched for one. */
export async function unsafeVersions(
  scratch: ScratchRepository,
  versions: Version[],
  rules: SecretRules,
): Promise<Set<Version>> {
  const byBlob = Map.groupBy(versions, ({ blob }) => blob ?? '');
  byBlob.delete('');
  const blobs = [...byBlob.keys()];
  const sizes = await scratch.sizes(blobs);
  const unsafe = new Set<Version>();
  const batches: string[][] = [];
  let room = 0;
  for (const [at, blob] of blobs.entries()) {
    const [size, holders = []] = [sizes[at], byBlob.get(blob)];
    if (size === undefined)
      throw noHistory(`the repository lacks a version of ${asText(holders[0]?.path ?? '')}`, FETCH_IT);
    if (size > MAX_BLOB_BYTES) {
      for (const version of holders) unsafe.add(version);
      continue;
    }
    if (size >= room) {
      batches.push([]);
      room = BATCH_BYTES;
    }
    batches.at(-1)?.push(blob);
    room -= size;
  }
  for (const batch of batches)
    for (const [at, content] of (await scratch.contents(batch)).entries())
      for (const [path, same] of Map.groupBy(byBlob.get(batch[at] ?? '') ?? [], (version) => version.path))
        if (holdsSecret(path, content, rules)) for (const version of same) unsafe.add(version);
  return unsafe;
}

/** Git writes a remote's address into the message of a merge. */
export const hideInMessage = (message: string, apiKeys: ApiKeys): string =>
  apiKeys
    .hide(message)
    .replace(/(?<=\bhttps?:\/\/)[^\s/@]+@|(?<=:\/\/)[^\s/@:]*:[^\s/@]+@/g, '')
    .replace(TOKEN_SHAPE, '(secret)');
