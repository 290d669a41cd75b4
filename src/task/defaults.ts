// belljar.yml: defaults for all the tasks under its folder.

import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { InputError } from '../lib/errors.ts';
import { realPath, upward } from '../lib/paths.ts';
import { readText } from '../lib/text-file.ts';
import { DEFAULTS_FILES, mapPaths, merge, Settings } from '../settings/settings.ts';
import type { YamlOptions } from '../settings/yaml.ts';
import { parseYaml } from '../settings/yaml.ts';

const MISNAMED_DEFAULTS = [
  '.belljar.yml',
  '.belljar.yaml',
  'Belljar.yml',
  'Belljar.yaml',
  'belljar.yml.txt',
  'belljar.toml',
];

/** The keys in the YAML of a file. Their paths start at its folder. */
export function settingsIn(text: string, file: string, options: YamlOptions): Settings {
  const folder = realPath(dirname(resolve(file)));
  return mapPaths(parseYaml(text, Settings, file, options), (path) => resolve(folder, path));
}

/** The file of defaults in this very folder. */
export function defaultsFileIn(folder: string): string | undefined {
  const present = (names: string[]): string[] =>
    names.map((name) => join(folder, name)).filter((file) => existsSync(file));
  const [file, other] = present(DEFAULTS_FILES);
  if (other) throw new InputError(`${file} and ${other} both give defaults. Merge them into one.`);
  const [misnamed] = file ? [] : present(MISNAMED_DEFAULTS);
  if (misnamed)
    throw new InputError(`${misnamed} would not be read: defaults are YAML, in a file named belljar.yml. Rename it.`);
  return file;
}

/** The files of defaults at and above a folder, the nearest first. */
export const defaultsFiles = (folder: string): string[] =>
  upward(folder).flatMap((above) => defaultsFileIn(above) ?? []);

/** What those files say. The nearer one wins. */
export function folderDefaults(folder: string, options: YamlOptions = {}): Settings {
  return defaultsFiles(folder).reduceRight<Settings>(
    (under, file) => merge(under, settingsIn(readText(file, 'defaults file'), file, options)),
    {},
  );
}
