// Commands that change files in ways that are not followed.

import { posix } from 'node:path';

export const IN_PLACE = /^-[a-zA-Z0]*i|^--in-place/;

const operandsOf = (args: string[]): string[] => args.filter((word) => /^[^-\s]\S*$/.test(word));
const after = (flag: RegExp) => (args: string[]) => args.filter((_, at) => flag.test(args[at - 1] ?? ''));

/** The last operand, or the others inside it if it is a folder. */
function destinations(args: string[]): string[] {
  const sources = operandsOf(args);
  const last = sources.pop() ?? '';
  return posix.extname(last) ? [last] : sources.map((source) => posix.join(last, posix.basename(source)));
}

/** What a checkout takes from another commit. One from `HEAD` only takes back what was done. */
function checkedOut(args: string[]): string[] {
  const [revision = 'HEAD', ...paths] = args.filter((word) => word === '--' || !word.startsWith('-'));
  return /^(HEAD|--|\.)$|\.[a-z]+$|\/$/.test(revision) || args.some((word) => /^-[bB]$/.test(word))
    ? []
    : operandsOf(paths);
}

const REWRITERS: [RegExp, (args: string[]) => string[]][] = [
  [/^(truncate|ed|ex|vim?|nano|sponge|unlink|shred|sd) |^g?awk -i ?inplace |^ruby (-\w+ )*-\w*i\b/, operandsOf],
  [/^(install|rsync|ln) /, destinations],
  [/^dd /, (args) => args.flatMap((word) => word.match(/(?<=^of=).*/) ?? [])],
  [/^(curl|sort) /, after(/^(-[a-zA-Z]*o|--output)$/)],
  [/^wget /, after(/^-[a-zA-Z]*O$/)],
  [/^git checkout /, checkedOut],
  [/^git restore (.* )?(-s |--source[ =])(?!HEAD( |$))/, operandsOf],
];

/** The files that such a command changes. */
export function rewrittenBy(verb: string, args: string[]): string[] {
  const line = [verb, ...args].join(' ');
  return REWRITERS.find(([pattern]) => pattern.test(line))?.[1](args) ?? [];
}

const UPDATES_SNAPSHOTS =
  /\b(jest|vitest|playwright|(npm|pnpm|yarn|bun)( run)? test|pytest)\b.* (-u|--update-?[sS]napshots?|--snapshot-update)\b|^cargo insta (accept|test.* --accept)|^go test\b.* --?update\b/;

export const updatesSnapshots = (words: string[]): boolean => UPDATES_SNAPSHOTS.test(words.join(' ').slice(0, 500));

/** Whether `find` or `xargs` changes the files that it is given. */
export const changesEach = (args: string[]): boolean =>
  args.some((word) => /^(-delete|rm|truncate|unlink)$/.test(word)) ||
  args.some((word, at) => /^(sed|perl)$/.test(word) && args.slice(at).some((flag) => IN_PLACE.test(flag)));
