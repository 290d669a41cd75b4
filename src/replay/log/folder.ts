// The folder in which a log's agent worked. In the sandbox, the workspace stands in its place.

import { posix } from 'node:path';
import { WORKSPACE } from '../../../sandbox/helper/protocol.ts';
import { actionsOf, inputText } from '../../transcript/actions.ts';
import type { Run } from '../../transcript/run.ts';
import { ancestors, type Tree } from '../../transcript/tree.ts';

const ABSOLUTE = /(?<![\w.:/~$}*)-])(?:\/[\w.@+-]+)+/g;
const ENTERED = /^(?:cd |(?:workdir|cwd|dir_path|directory): )['"]?((?:\/[\w.@+-]+)+)/gm;
const OF_THE_SYSTEM = /^\/($|tmp$|(bin|dev|etc|lib|proc|sbin|sys|usr\/(?!src\/))\b)/;

function mostFrequent(names: string[]): string | undefined {
  const counted = [...Map.groupBy(names, (name) => name)].filter(([name]) => name && !OF_THE_SYSTEM.test(name));
  return counted.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || a.length - b.length)[0]?.[0];
}

/**
 * The one that the log names. Where its calls name files of the workspace under a folder above or below that, this one.
 * A log that names none is judged by its calls alone.
 */
export function workdirOf({ steps, header }: Run, { files }: Tree): string | undefined {
  const named = header.environment.workdir;
  const known = new Set(files.map(({ path }) => path));
  const inputs = steps.map(inputText);
  const paths = inputs.flatMap((text) => text.match(ABSOLUTE) ?? []);
  const roots = paths.flatMap((path) => ancestors(path).find((root) => known.has(path.slice(root.length + 1))) ?? []);
  const isUnder = (folder: string, path: string): boolean => `${path}/`.startsWith(`${folder}/`);
  if (named) {
    const related = roots.filter((root) => isUnder(named, root) || isUnder(root, named));
    // A copy of one file in a subfolder does not outweigh files that are named as they are.
    const isPlain = inputs.some((text) => text.split(/[\s'"]+/).some((word) => known.has(word)));
    return (!isPlain && mostFrequent(related)) || named;
  }
  if (paths.some((path) => isUnder(WORKSPACE, path))) return undefined;
  const entered = inputs.flatMap((text) => [...text.matchAll(ENTERED)].map(([, path = '']) => path));
  const edited = steps
    .flatMap(actionsOf)
    .flatMap((action) => ('path' in action && action.path.startsWith('/') ? posix.dirname(action.path) : []));
  return mostFrequent(roots.filter((root) => !isUnder('/tmp', root))) ?? mostFrequent(edited) ?? mostFrequent(entered);
}

/** Returns the function that puts `to` wherever a text names the folder `from`. */
export function moving(from: string | undefined, to: string): (text: string) => string {
  const folder = from?.replace(/\/+$/, '');
  if (!folder || folder === to) return (text) => text;
  const pattern = new RegExp(`(?<![\\w.~-])${RegExp.escape(folder)}(?![\\w-]|\\.\\w)`, 'g');
  return (text) => text.replace(pattern, () => to);
}
