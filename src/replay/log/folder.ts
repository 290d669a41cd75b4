// The folder in which a log's agent worked. In the sandbox, the workspace stands in its place.

import { posix } from 'node:path';
import { actionsOf, inputText } from '../../transcript/actions.ts';
import type { Run } from '../../transcript/run.ts';
import { ancestors, type Tree } from '../../transcript/tree.ts';

const ABSOLUTE = /(?<![\w.:/~$}*)-])(?:\/[\w.@+-]+)+/g;
const ENTERED = /^(?:cd |(?:workdir|cwd|dir_path|directory): )['"]?((?:\/[\w.@+-]+)+)/gm;
const OF_THE_SYSTEM = /^\/(tmp$|(bin|dev|etc|lib|proc|sbin|sys|usr\/(?!src\/))\b)/;

function mostFrequent(names: string[]): string | undefined {
  const counted = [...Map.groupBy(names, (name) => name)].filter(([name]) => name && !OF_THE_SYSTEM.test(name));
  return counted.sort(([a, ofA], [b, ofB]) => ofB.length - ofA.length || a.length - b.length)[0]?.[0];
}

/** The one under which its calls name files of the workspace, or else the one that the log names or they use most. */
export function workdirOf({ steps, header }: Run, { files }: Tree): string | undefined {
  const known = new Set(files.map(({ path }) => path));
  const inputs = steps.map(inputText);
  const rootsIn = (texts: string[]): string[] =>
    texts
      .flatMap((text) => text.match(ABSOLUTE) ?? [])
      .flatMap((path) => ancestors(path).find((root) => known.has(path.slice(root.length + 1))) ?? []);
  const entered = inputs.flatMap((text) => [...text.matchAll(ENTERED)].map(([, path = '']) => path));
  const written = steps
    .flatMap(actionsOf)
    .flatMap((action) => ('path' in action && action.path.startsWith('/') ? posix.dirname(action.path) : []));
  return mostFrequent(rootsIn(inputs)) ?? header.environment.workdir ?? mostFrequent(entered) ?? mostFrequent(written);
}

/** Returns the function that puts `to` wherever a text names the folder `from`. */
export function moving(from: string | undefined, to: string): (text: string) => string {
  const folder = from?.replace(/(?<=.)\/+$/, '');
  if (!folder || folder === to) return (text) => text;
  const pattern = new RegExp(`(?<![\\w.~-])${RegExp.escape(folder)}(?![\\w-]|\\.\\w)`, 'g');
  return (text) => text.replace(pattern, () => to);
}
