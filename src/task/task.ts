import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parseYaml, readText, type YamlOptions } from '../document.ts';
import { InputError } from '../errors.ts';
import { realPath, upward } from '../paths.ts';
import type { Brief } from '../transcript/events.ts';
import { flawOf, needsStopping } from './check-script.ts';
import { refuseStrayKeys, splitTask } from './front-matter.ts';
import { CLAUDE_CODE } from './presets.ts';
import { DEFAULT_LIMITS, mapPaths, merge, Settings } from './settings.ts';

export const DEFAULTS_FILES = ['belljar.yml', 'belljar.yaml'];
const MISNAMED_DEFAULTS = [
  '.belljar.yml',
  '.belljar.yaml',
  'Belljar.yml',
  'Belljar.yaml',
  'belljar.yml.txt',
  'belljar.toml',
];

export interface Task {
  file: string;
  brief: Brief;
  /** Defaults, front matter and flags, merged. Paths are absolute. */
  settings: Settings;
  /** The flags alone, so that a replay can apply them again. */
  flags: Settings;
  /** The other files of its catalog. Like its own, they stay out of the workspace. */
  siblings?: string[];
}

function parseSettings(text: string, file: string, options: YamlOptions): Settings {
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
    (under, file) => merge(under, parseSettings(readText(file, 'defaults file'), file, options)),
    {},
  );
}

/** `lenient` is for a run that is over: its goal and check are in its transcript, so doubts about those do not matter. */
export function loadTask(path: string, flags: Settings = {}, { lenient = false } = {}): Task {
  const text = readText(path, 'task file');
  const parts = splitTask(text);
  if (!parts.closing && /^\s*---[ \t]*\n/.test(text)) {
    throw new InputError(`${path}:1: the front matter never ends. Close it with a line that holds only "---".`);
  }
  const linesBefore = (parts.title + parts.opening).split('\n').length - 1;
  const own = parseSettings(parts.yaml, path, { linesBefore, lenient });
  const goal = (parts.title + parts.body).trim();
  if (!goal) {
    const line = text.slice(0, text.length - parts.body.length).split('\n').length;
    throw new InputError(`${path}:${line}: the task has no goal. Write what the agent should do.`);
  }

  const file = join(realPath(dirname(resolve(path))), basename(path));
  const settings = [own, flags].reduce(merge, folderDefaults(dirname(file), { lenient }));
  if (!lenient) {
    refuseStrayKeys(parts, own, settings.browser === true, path);
    const flaw = settings.verify && flawOf(settings.verify);
    if (flaw) throw new InputError(`${path}: "verify" ${flaw}.`);
  }
  if (settings.agent && settings.command) throw new InputError(`${path}: set "agent" or "command", not both.`);
  if (settings.image && settings.dockerfile) throw new InputError(`${path}: set "image" or "dockerfile", not both.`);
  if (!settings.verify && (settings.precheck || settings.confirm))
    throw new InputError(`${path}: "precheck" and "confirm" repeat the check, so set "verify".`);
  if ((settings.browser || settings.mcp) && (settings.command || settings.agent === 'claude-code')) {
    throw new InputError(
      `${path}: "browser" and "mcp" are for the built-in agent. An external agent starts its own servers.`,
    );
  }
  return { file, brief: briefOf(basename(file).replace(/\.(md|markdown)$/i, ''), goal, settings), settings, flags };
}

export function briefOf(name: string, goal: string, settings: Settings): Brief {
  const granted = Object.entries(settings.capabilities ?? {}).flatMap(([tag, capability]) =>
    settings.tags?.includes(tag) ? [capability] : [],
  );
  const mcp = Object.assign({}, settings.mcp, ...granted.map((each) => each.mcp));
  return {
    name,
    goal,
    ...(settings.agent === 'claude-code' ? CLAUDE_CODE : { command: settings.command, env: {} }),
    verify: settings.verify,
    verifyStops: (settings.verify !== undefined && needsStopping(settings.verify)) || undefined,
    approve: settings.approve,
    precheck: settings.precheck ?? 0,
    confirm: settings.confirm ?? 1,
    protect: settings.protect ?? [],
    noise: settings.noise ?? [],
    mcp: Object.keys(mcp).length > 0 ? mcp : undefined,
    browser: settings.browser ? { viewport: granted.findLast((each) => each.viewport)?.viewport } : undefined,
    authoring: granted.some((each) => each.authoring) || undefined,
    level: settings.level,
    tags: settings.tags,
    limits: { ...DEFAULT_LIMITS, ...settings.limits },
    prices: settings.prices ?? {},
  };
}

export function markdownUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true })
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .flatMap((entry) => {
      if (entry.isDirectory()) return markdownUnder(join(folder, entry.name));
      const isProjectDoc = /^(readme|changelog|contributing|license|agents|claude)\./i.test(entry.name);
      return /\.(md|markdown)$/i.test(entry.name) && !isProjectDoc ? [join(folder, entry.name)] : [];
    })
    .sort();
}

/** The task files that a path names: itself, or the Markdown files under a folder. */
export function findTasks(path: string): string[] {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path];
  const files = markdownUnder(path);
  if (files.length === 0) throw new InputError(`The folder ${path} holds no task (*.md). "belljar init" writes one.`);
  return files;
}
