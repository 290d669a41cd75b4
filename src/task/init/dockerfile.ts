// Lines of a Dockerfile. All work with the classic builder too, but for secrets, which need BuildKit.

import { posix } from 'node:path';
import { shellWord } from '../../lib/shell-word.ts';

/** An image has at most 127 layers, and each COPY makes one. */
const COPIES_IN_A_STAGE = 60;
const PLAIN = /^[\w@%+=:,./-]+$/;

export const word = (text: string): string => (PLAIN.test(text) ? text : shellWord(text));

export const words = (...texts: string[]): string => texts.map(word).join(' ');

export const run = (...commands: string[]): string => `RUN ${commands.join(' \\\n && ')}`;

function copy(sources: string[], folder: string): string {
  const all = [...sources.map((path) => path.replace(/[[*?]/g, '[$&]')), `${folder}/`];
  return `COPY ${all.every((path) => PLAIN.test(path)) ? all.join(' ') : JSON.stringify(all)}`;
}

/** Copies `files`, and all that is in `folders`, to the same paths. `stages` go before the FROM of `lines`. */
export function copying(files: string[], folders: string[] = []): { stages: string[]; lines: string[] } {
  const loose = [...new Set(files)].filter((file) => !folders.some((folder) => file.startsWith(`${folder}/`)));
  const lines = [
    ...[...Map.groupBy(loose, (file) => posix.dirname(file))].map(([folder, own]) => copy(own, folder)),
    ...[...new Set(folders)].map((folder) => copy([folder], folder)),
  ];
  if (lines.length <= COPIES_IN_A_STAGE) return { stages: [], lines };
  const parts = [...Map.groupBy(lines, (_line, at) => Math.floor(at / COPIES_IN_A_STAGE))];
  return {
    stages: parts.flatMap(([part, own]) => [`FROM scratch AS files-${part}`, ...own]),
    lines: parts.map(([part]) => `COPY --from=files-${part} / ./`),
  };
}

/** The names in "${NAME}", and in Yarn's "${NAME:-default}", outside comments. */
export const variablesIn = (text: string): string[] => [
  ...new Set(text.replace(/^\s*[#;].*/gm, '').match(/(?<=\$\{)[A-Za-z_]\w*(?=[-:?}])/g)),
];

/** A RUN that gets files under /deps, and variables, as secrets: no layer holds them. */
export function runWithSecrets(files: string[], variables: string[], ...commands: string[]): string {
  const mounts = [
    ...files.map((file) => `--mount=type=secret,id=${file},target=/deps/${file}`),
    ...variables.map((name) => `--mount=type=secret,id=${name}`),
  ];
  const exports = variables.map(
    (name) => `if [ -e /run/secrets/${name} ]; then export ${name}="$(cat /run/secrets/${name})"; fi`,
  );
  return `RUN ${[...mounts, run(...exports, ...commands).slice('RUN '.length)].join(' \\\n    ')}`;
}

export const variablesNote = (variables: string[]): string[] =>
  variables.length > 0
    ? [`The build takes ${variables.join(', ')} from your environment, as a secret that the image does not keep.`]
    : [];
