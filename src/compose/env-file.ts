// Env files as Compose reads them. Node's parseEnv and the dotenv packages have other escapes, comments and variables,
// and Compose itself need not be installed where a run is exported.

import process from 'node:process';
import { InputError, messageOf } from '../lib/errors.ts';
import { readText } from '../lib/text-file.ts';
import { apiKeysIn } from '../secrets/api-keys.ts';
import { interpolate, type Lookup } from './interpolate.ts';

export interface Variable {
  /** As it stands in the file, with its quotes. */
  written: string;
  /** Without its quotes and escapes, but with any "$NAME" still in it. */
  literal: string;
  value: string;
}

export interface EnvFile {
  variables: Map<string, Variable>;
  /** The lines that Compose would reject. */
  problems: { line: number; problem: string }[];
}

type Environment = Record<string, string | undefined>;

const BLANK = /(?:\s|#[^\n]*)*/y;
const NAME = /(?:export[ \t]+)?([\p{L}\p{N}_.[\]-]*)[^\S\n]*(?:([=:])[^\S\n]*|(?=\n|$))/uy;
const VALUE = /'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|(?!['"])[^\n]*/sy;
const ESCAPE = /\\(?:([abfnrtv"\\$])|0([0-3][0-7]{2})|0(\d{0,3}))/g;
const CONTROLS: Record<string, string> = { a: '\x07', b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

function unescaped(quoted: string, dollar: string): string {
  return quoted.replace(ESCAPE, (_escape, letter?: string, octal?: string, digits = '') => {
    if (letter) return letter === '$' ? dollar : (CONTROLS[letter] ?? letter);
    return octal ? String.fromCharCode(Number.parseInt(octal, 8)) : `\\${digits}`;
  });
}

/** A written value's text, and the template that Compose fills in. Single quotes make no template. */
function unquoted(written: string): { literal: string; template?: string } {
  const inner = written.slice(1, -1);
  if (written.startsWith("'")) return { literal: inner.replace(/\\./gs, (pair) => (pair === "\\'" ? "'" : pair)) };
  if (written.startsWith('"')) return { literal: unescaped(inner, '$'), template: unescaped(inner, '$$') };
  const literal = written.replace(/ #.*/s, '').trimEnd();
  return { literal, template: literal };
}

/** Reads on past a bad line, since a service's env file may be in the raw format. `environment` fills in "$NAME". */
export function parseEnvFile(text: string, environment: Environment = {}): EnvFile {
  const { variables, problems }: EnvFile = { variables: new Map(), problems: [] };
  const lookup: Lookup = (name) => (Object.hasOwn(environment, name) ? environment[name] : variables.get(name)?.value);
  let at = 0;
  const take = (pattern: RegExp): RegExpExecArray | null => {
    pattern.lastIndex = at;
    const found = pattern.exec(text);
    at += found?.[0].length ?? 0;
    return found;
  };
  for (take(BLANK); at < text.length; take(BLANK)) {
    const start = at;
    const reject = (problem: string): void =>
      void problems.push({ line: text.slice(0, start).split('\n').length, problem });
    const [, name, equals] = take(NAME) ?? [];
    const written = equals && take(VALUE)?.[0];
    if (name === undefined || (equals && written === undefined)) {
      reject(name === undefined ? 'this is not a line of NAME=VALUE' : `the quote in ${name} is never closed`);
      take(/[^\n]*/y);
    } else if (written === undefined) {
      const value = lookup(name);
      if (value !== undefined) variables.set(name, { written: writeValue(value), literal: value, value });
    } else {
      const { literal, template } = unquoted(written);
      let value = literal;
      try {
        if (template !== undefined) value = interpolate(template, lookup);
      } catch (error) {
        reject(`in ${name}, ${messageOf(error)}`);
      }
      if (name) variables.set(name, { written, literal, value });
    }
  }
  return { variables, problems };
}

/** The variables of a file that the user named. */
export function readEnvFile(file: string, what: string, environment: Environment): EnvFile['variables'] {
  const { variables, problems } = parseEnvFile(readText(file, what), environment);
  const [first] = problems;
  if (!first) return variables;
  throw new InputError(
    `${file}:${first.line}: ${first.problem}. Write it as Compose reads it; single quotes keep a value as it is.`,
  );
}

export const valuesOf = (variables: EnvFile['variables']): Record<string, string> =>
  Object.fromEntries([...variables].map(([name, { value }]) => [name, value]));

/** The providers' keys in an env file, with those on a line that is commented out or that a later one overrides. */
export function apiKeysInEnvFile(content: Buffer): string[] {
  const text = String(content);
  const lines = text.split(/[\r\n]/).map((line) => line.replace(/^[\s#]+/, ''));
  const trees = [text, ...lines].map((each) => valuesOf(parseEnvFile(each, process.env).variables));
  return apiKeysIn([...trees, ...lines]);
}

/** Names of env files, but for the templates that projects commit. */
export const isEnvFileName = (path: string): boolean =>
  /(^|\/)\.env(\.[^/]+)?$|\.env$/.test(path) && !/(example|sample|template|dist|defaults)(\.env)?$/.test(path);

/** The value, written so that Compose reads it back unchanged. */
export function writeValue(value: string): string {
  if (/^[\w@%+=:,./-]*$/.test(value)) return value;
  return /'|\\$/.test(value) ? `"${value.replace(/["\\$]/g, '\\$&')}"` : `'${value}'`;
}
