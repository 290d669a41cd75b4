import { resolve } from 'node:path';
import { InputError } from '../lib/errors.ts';
import { formatPath, isRecord, tryParse } from '../lib/json.ts';
import type { KeyName } from './keys.ts';
import { keyNamed, TASK_KEYS } from './keys.ts';
import { mapPaths, Settings } from './settings.ts';

const jsonIn = (flag: unknown): unknown => (typeof flag === 'string' ? (tryParse(flag) ?? flag) : flag);

/** `--limits.command-seconds` arrives under both spellings, and `--limits '{"steps": 5}'` as text. */
function fieldsIn(flag: unknown): unknown {
  const fields = jsonIn(flag);
  if (!isRecord(fields)) return fields;
  return Object.fromEntries(
    Object.entries(fields).map(([key, value]) => [key.replace(/-(\w)/g, (_, letter) => letter.toUpperCase()), value]),
  );
}

/** Each is NAME=VALUE, NAME alone, or JSON. */
function variablesIn(flag: unknown): unknown {
  const entries = [flag].flat().flatMap((each): unknown[][] => {
    const fields = jsonIn(each);
    if (isRecord(fields)) return Object.entries(fields);
    const [name, ...value] = String(each).split('=');
    return [[name, value.length > 0 ? value.join('=') : null]];
  });
  return Object.fromEntries(entries);
}

const READERS: Record<string, (flag: unknown) => unknown> = { fields: fieldsIn, json: jsonIn, variables: variablesIn };

/** The settings among parsed flags. Their paths start at the current folder. */
export function settingsFromFlags(flags: Record<string, unknown>): Settings {
  const given = (Object.keys(flags) as KeyName[])
    .filter((name) => Object.hasOwn(TASK_KEYS, name) && flags[name] !== undefined)
    .map((name) => {
      const read = READERS[keyNamed(name).flag?.takes ?? ''];
      return [name, read ? read(flags[name]) : flags[name]];
    });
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
