import { existsSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { parseYaml, readText } from '../document.ts';
import { InputError } from '../errors.ts';
import { realPath, upward } from '../paths.ts';
import type { Brief } from '../transcript/events.ts';
import { CLAUDE_CODE } from './presets.ts';
import { DEFAULT_LIMITS, mapPaths, merge, Settings } from './settings.ts';

export const DEFAULTS_FILE = 'belljar.yml';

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

export const FRONT_MATTER = /^(\s*---[ \t]*\n)([\s\S]*?)(?<=\n)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

function parseSettings(text: string, file: string, linesBefore = 0): Settings {
  const folder = realPath(dirname(resolve(file)));
  return mapPaths(parseYaml(text, Settings, file, linesBefore), (path) => resolve(folder, path));
}

/** What the belljar.yml files at and above a folder say. The nearer one wins. */
export function folderDefaults(folder: string): Settings {
  return upward(folder)
    .map((above) => join(above, DEFAULTS_FILE))
    .filter((file) => existsSync(file))
    .reduceRight<Settings>((under, file) => merge(under, parseSettings(readText(file, 'defaults file'), file)), {});
}

export function loadTask(path: string, flags: Settings = {}): Task {
  const text = readText(path, 'task file');
  const front = FRONT_MATTER.exec(text);
  if (!front && /^\s*---[ \t]*\n/.test(text)) {
    throw new InputError(`${path}:1: the front matter never ends. Close it with a line that holds only "---".`);
  }
  const [whole = '', opening = '', yaml = ''] = front ?? [];
  const own = parseSettings(yaml, path, opening.split('\n').length - 1);
  const goal = text.slice(whole.length).trim();
  if (!goal) {
    throw new InputError(`${path}:${whole.split('\n').length}: the task has no goal. Write what the agent should do.`);
  }

  const file = join(realPath(dirname(resolve(path))), basename(path));
  const settings = [own, flags].reduce(merge, folderDefaults(dirname(file)));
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
