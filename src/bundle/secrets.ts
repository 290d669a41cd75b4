// Secret files stay out of a bundle. The manifest says how to write them again from variables.

import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { parseEnvFile, readEnvFile, type Variable, writeValue } from '../compose/env-file.ts';
import { variableName } from '../compose/mask.ts';
import { InputError, messageOf } from '../lib/errors.ts';
import { readText } from '../lib/text-file.ts';
import { API_KEY_VARIABLES, ApiKeys, isApiKey, PLACEHOLDER_KEY } from '../secrets/api-keys.ts';
import type { Withheld } from './manifest.ts';

export interface SecretFile {
  path: string;
  file: string;
  /** The name of its variable. Absent for an env file. */
  secret?: string;
}

export const isPrivateKey = (content: Buffer): boolean =>
  /^-----BEGIN [A-Z ]*PRIVATE KEY-----\r?$/m.test(content.toString('latin1'));

/** One name with two values in two files becomes two variables. */
export function withhold(files: SecretFile[]): Withheld[] {
  const values = new Map<string, string>();
  const variableFor = (name: string, value: string, path: string): string => {
    const own = variableName(name);
    const variable = (values.get(own) ?? value) === value ? own : `${variableName(path).toUpperCase()}__${own}`;
    values.set(variable, value);
    return variable;
  };
  return files.map(({ path, file, secret }) => {
    if (secret) {
      const content = readFileSync(file, 'latin1');
      return { path, variables: isApiKey(secret, content) ? [] : [variableFor(secret.toUpperCase(), content, path)] };
    }
    const all = [...parseEnvFile(readText(file, 'env file')).variables].filter(
      ([name]) => !API_KEY_VARIABLES.includes(name),
    );
    const keys = all.flatMap(([name, { literal }]) => (isApiKey(name, literal) ? [name] : []));
    const lines = all.filter(([name]) => !keys.includes(name));
    return {
      path,
      names: lines.map(([name]) => name),
      variables: lines.map(([name, { written }]) => variableFor(name, written, path)),
      ...(keys.length > 0 && { keys }),
    };
  });
}

/** The content of each withheld file, by its path. NAME_FILE names a file that holds NAME's value. */
export function restore(withheld: Withheld[], envFile: string | undefined): Map<string, Buffer> {
  const given = envFile
    ? readEnvFile(envFile, 'env file', new ApiKeys().childEnvironment())
    : new Map<string, Variable>();
  const needed = new Set(withheld.flatMap(({ variables }) => variables));
  const missing = [...needed].filter((name) => !given.has(name) && !given.has(`${name}_FILE`));
  if (missing.length > 0)
    throw new InputError(
      `Nothing was loaded. The bundle leaves out its secret files, and needs these variables: ${missing.join(', ')}.\nPut them in a file of NAME=VALUE lines, and name it with --env-file.`,
    );
  const fromFile = (name: string): Buffer => {
    const file = resolve(dirname(envFile ?? ''), given.get(`${name}_FILE`)?.value ?? '');
    try {
      return readFileSync(file);
    } catch (error) {
      throw new InputError(
        `Nothing was loaded. Cannot read the file of ${name}_FILE: ${messageOf(error)}. Its path starts at ${envFile}.`,
      );
    }
  };
  const whole = (name: string | undefined): Buffer => {
    const value = name === undefined ? PLACEHOLDER_KEY : given.get(name)?.value;
    return value === undefined ? fromFile(name ?? '') : Buffer.from(value);
  };
  // A value goes on as it was written, so that Compose is the only one to read it.
  const written = (name = ''): string => given.get(name)?.written ?? writeValue(String(fromFile(name)));
  return new Map(
    withheld.map(({ path, names, variables, keys = [] }) => [
      path,
      names
        ? Buffer.from(
            [
              ...keys.map((name) => `${name}=${PLACEHOLDER_KEY}\n`),
              ...names.map((name, at) => `${name}=${written(variables[at])}\n`),
            ].join(''),
          )
        : whole(variables[0]),
    ]),
  );
}
