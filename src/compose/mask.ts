import { type JsonPath, mapStrings, valueAt } from '../lib/json.ts';
import { PLACEHOLDER_KEY } from '../secrets/api-keys.ts';
import { fingerprint } from '../secrets/fingerprint.ts';
import { isSecret, MASK } from '../secrets/patterns.ts';
import { type ComposeConfig, escapeDollars } from './config.ts';

/** A shorter secret is not looked for inside other values, where it would match by chance. */
const SHORTEST_EMBEDDED = 6;
const NAMED_VALUES = ['environment', 'args', 'labels', 'annotations'];
/** Places whose text is free. Elsewhere, "postgres" is an image or a service even when it is also the password. */
const FREE_TEXT = [...NAMED_VALUES, 'command', 'entrypoint', 'test', 'content', 'dockerfile_inline'];

/** A name that a shell accepts: under it, a replay looks for the secret. */
export function variableName(name: string): string {
  return name.replace(/\W/g, '_').replace(/^\d/, '_$&');
}

const maskOf = (name: string, secret: string, fingerprintKey: Buffer): string =>
  `\${secret:${name}:${fingerprint(fingerprintKey, secret)}}`;

/** Replaces each secret in a configuration by its name and fingerprint. `names` gets each secret, with its name. */
export function maskSecrets(
  config: ComposeConfig,
  fingerprintKey: Buffer,
  names = new Map<string, string>(),
): ComposeConfig {
  /** A value's variable or, in a command, the flag before it. */
  const nameAt = (path: JsonPath): string => {
    const last = path.at(-1);
    if (typeof last !== 'number') return NAMED_VALUES.includes(String(path.at(-2))) ? String(last) : '';
    const flag = valueAt(config, [...path.slice(0, -1), last - 1]);
    return typeof flag === 'string' && /^--[\w-]+$/.test(flag) ? flag.slice(2).replace(/pass$/, 'password') : '';
  };
  const mask = (secret: string, path: JsonPath): string => {
    const own = nameAt(path);
    const candidates = [own, `${path[1]}__${own}`, path.slice(1).join('_')].slice(own ? 0 : 2).map(variableName);
    const name =
      names.get(secret) ?? candidates.find((each) => ![...names.values()].includes(each)) ?? `SECRET_${names.size}`;
    names.set(secret, name);
    return maskOf(name, secret, fingerprintKey);
  };
  const isNamedSecret = (text: string, path: JsonPath): boolean =>
    text !== PLACEHOLDER_KEY && nameAt(path) !== '' && isSecret(nameAt(path), text);
  mapStrings(config, (text, path) => (isNamedSecret(text, path) ? mask(text, path) : text));

  const embedded = [...names.keys()]
    .filter((secret) => secret.length >= SHORTEST_EMBEDDED)
    .sort((a, b) => b.length - a.length);
  const anyEmbedded = new RegExp(
    embedded.map((secret) => `(?<![a-z\\d]{3})${secret.replace(/\W/g, '\\$&')}(?![a-z\\d])`).join('|') || '(?!)',
    'g',
  );
  return mapStrings(config, (text, path) => {
    if (isNamedSecret(text, path)) return mask(text, path);
    const isFree = path.slice(2).some((part) => FREE_TEXT.includes(String(part)));
    const partly = isFree ? text.replace(anyEmbedded, (secret) => mask(secret, path)) : text;
    return isSecret('', partly) ? mask(text, path) : partly;
  });
}

/** The same for plain variables. Each is masked alone, so that its mask has its own name. */
export function maskVariables(
  variables: Record<string, string>,
  fingerprintKey: Buffer,
): Record<string, string> | undefined {
  const masked = Object.entries(variables).map(([name, value]) => [
    name,
    value !== PLACEHOLDER_KEY && isSecret(name, value) ? maskOf(variableName(name), value, fingerprintKey) : value,
  ]);
  return masked.length > 0 ? Object.fromEntries(masked) : undefined;
}

/** Fills a recorded configuration's secrets in, and lists the names of those that `secretOf` does not have. */
export function unmaskSecrets<T>(
  config: T,
  secretOf: (name: string, fingerprint: string) => string | undefined,
  escaped = escapeDollars,
): { config: T; missing: string[] } {
  const missing = new Set<string>();
  const filled = mapStrings(config, (text) =>
    text.replace(MASK, (_mask, before: string, name: string, print: string) => {
      const secret = secretOf(name, print);
      if (secret === undefined) missing.add(name);
      return before + escaped(secret ?? '');
    }),
  );
  return { config: filled, missing: [...missing] };
}
