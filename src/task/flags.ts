import { resolve } from 'node:path';
import { InputError } from '../errors.ts';
import { formatPath, isRecord, tryParse } from '../json.ts';
import { mapPaths, Settings } from './settings.ts';

const jsonIn = (flag: unknown): unknown => (typeof flag === 'string' ? (tryParse(flag) ?? flag) : flag);

/** `--limits.command-seconds` arrives under both spellings, and `--limits '{"steps": 5}'` as text. */
function limitsIn(flag: unknown): unknown {
  const limits = jsonIn(flag);
  if (!isRecord(limits)) return limits;
  return Object.fromEntries(
    Object.entries(limits).map(([key, value]) => [key.replace(/-(\w)/g, (_, letter) => letter.toUpperCase()), value]),
  );
}

/** The settings among parsed flags. Their paths start at the current folder. */
export function settingsFromFlags(flags: Record<string, unknown>): Settings {
  const given = Object.entries({
    ...flags,
    limits: limitsIn(flags.limits),
    prices: jsonIn(flags.prices),
    mcp: jsonIn(flags.mcp),
    variables: jsonIn(flags.variables),
  }).filter(([key, value]) => key in Settings.shape && value !== undefined);
  return parseSettings(Object.fromEntries(given), '--');
}

/** Settings that come from no file. `prefix` goes before a key in an error. */
export function parseSettings(given: unknown, prefix = 'settings.'): Settings {
  const parsed = Settings.safeParse(given);
  if (parsed.success) return mapPaths(parsed.data, (path) => resolve(path));
  const [issue] = parsed.error.issues;
  throw new InputError(
    `${prefix}${formatPath(issue?.path.filter((key) => typeof key === 'string') ?? [])}: ${issue?.message.replace('Invalid input: ', '')}`,
  );
}
