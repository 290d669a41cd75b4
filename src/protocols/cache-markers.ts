import { isRecord, type JsonPath } from '../lib/json.ts';
import { remembered } from '../lib/remembered.ts';
import type { CacheMarkers } from './protocol.ts';

type Marked = { cache_control?: unknown; content?: unknown };

const holdsMarker = (item: Marked | null): boolean =>
  item?.cache_control !== undefined || (Array.isArray(item?.content) && item.content.some(holdsMarker));
const isMarked = remembered<Marked, boolean>(holdsMarker);

/** Takes the cache markers off a list of blocks, messages or tools. An item with none stays the same object. */
export function withoutMarkers<T>(list: T, at: JsonPath, found: CacheMarkers): T {
  if (!Array.isArray(list)) return list;
  return list.map((item: unknown, index) => {
    if (!isRecord(item) || !isMarked(item)) return item;
    const { cache_control: value, ...rest } = item;
    if (value !== undefined) found.push({ at: [...at, index], value });
    if (Array.isArray(rest.content)) rest.content = withoutMarkers(rest.content, [...at, index, 'content'], found);
    return rest;
  }) as T;
}
