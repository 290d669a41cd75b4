export type JsonPath = (string | number)[];

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The parsed text, or undefined when it is not JSON. */
export function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A copy of `value` in which `change` has replaced every string. Keys stay as they are. */
export function mapStrings<T>(value: T, change: (text: string, path: JsonPath) => string): T {
  const visit = (node: unknown, path: JsonPath): unknown => {
    if (typeof node === 'string') return change(node, path);
    if (Array.isArray(node)) return node.map((item, index) => visit(item, [...path, index]));
    if (!isRecord(node)) return node;
    return Object.fromEntries(Object.entries(node).map(([key, item]) => [key, visit(item, [...path, key])]));
  };
  return visit(value, []) as T;
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  const sorted = (_key: string, node: unknown): unknown =>
    isRecord(node) ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => (a < b ? -1 : 1))) : node;
  return JSON.stringify(value, sorted) ?? 'null';
}

/** `tools[0].type` */
export function formatPath(path: readonly PropertyKey[]): string {
  return path
    .map((key, index) => (typeof key === 'number' ? `[${key}]` : `${index ? '.' : ''}${String(key)}`))
    .join('');
}

export const MAX_DEPTH = 200;
export const TOO_DEEP = `is nested deeper than the limit of ${MAX_DEPTH} levels`;

export function isTooDeep(value: unknown, room = MAX_DEPTH): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  if (Array.isArray(value)) {
    for (const item of value) if (isTooDeep(item, room - 1)) return true;
    return false;
  }
  for (const key in value) if (isTooDeep((value as Record<string, unknown>)[key], room - 1)) return true;
  return false;
}

export const valueAt = (root: unknown, path: JsonPath): unknown =>
  path.reduce(
    (node, key) => (node && Object.hasOwn(node, key) ? (node as Record<string, unknown>)[key] : undefined),
    root,
  );

/** A copy of `root` that has `value` at `path`. With undefined, it has nothing there. */
export function withValueAt<T>(root: T, [key, ...rest]: JsonPath, value: unknown): T {
  if (key === undefined) return value as T;
  const inner = withValueAt(valueAt(root, [key]), rest, value);
  if (Array.isArray(root)) return root.with(Number(key), inner) as T;
  return Object.fromEntries(Object.entries({ ...root, [key]: inner }).filter(([, item]) => item !== undefined)) as T;
}
