// Manifests are other tools' files. A field of the wrong type is theirs to report, so here it counts as absent.

import { isRecord } from '../../lib/json.ts';

export const at = (value: unknown, ...keys: string[]): unknown =>
  keys.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);

export function textAt(value: unknown, ...keys: string[]): string | undefined {
  const found = at(value, ...keys);
  return typeof found === 'string' ? found : undefined;
}

export function tableAt(value: unknown, ...keys: string[]): Record<string, unknown> {
  const found = at(value, ...keys);
  return isRecord(found) ? found : {};
}

/** Every text in a value, however deep. */
export function textsAt(value: unknown, ...keys: string[]): string[] {
  const found = at(value, ...keys);
  if (typeof found === 'string') return [found];
  return typeof found === 'object' && found ? Object.values(found).flatMap((inner) => textsAt(inner)) : [];
}
