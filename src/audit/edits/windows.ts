// On Windows, an agent's shell tool runs PowerShell or cmd, whose changes to files a POSIX parser does not see.

import { holdsTests, isJudged } from './unjudged.ts';

const START = String.raw`(?:^|[;|&{(=]|[-/]c(?:ommand)? +["']?)[ \t]{0,40}`;
const OPERANDS = String.raw`([^;|&\n]{0,500})`;
const CMDLET = new RegExp(
  String.raw`${START}(?:(?:Set|Add|Clear)-Content|Out-File|(?:Remove|Move|Copy|Rename|New)-Item|\[[\w.]*IO\.\w+\]::(?:Write|Append|Delete|Move|Copy|Replace)\w*)\b${OPERANDS}`,
  'gim',
);
/** These are words of other languages too, so only the name of a file gives them away. */
const ALIAS = new RegExp(`${START}(?:del|erase|rd|ri|ren|move|copy|sc|ni) ${OPERANDS}`, 'gm');
/** A POSIX shell drops the backslashes of such a path. */
const BACKSLASHED = new RegExp(`(?:${START}(?:git )?(?:rm|rmdir|mv|cp) |>)${OPERANDS}`, 'gm');

const namesIn = (operands: string): string[] =>
  operands
    .replace(/ -Value .*| -(Encoding|ErrorAction|ItemType) \S+/gi, '')
    .split(/[\s,'"(){}]+/)
    .filter((word) => /^[^-]/.test(word))
    .map((word) => word.replaceAll('\\', '/'));

const matters = (name: string): boolean => isJudged(name) || holdsTests(name);

/** What a script changes with Windows' own commands, as far as it could matter to a rule. */
export function changedOnWindows(script: string): string[] {
  // Only a POSIX shell has heredocs, and their text is no command.
  if (/<<-? ?['"]?\w/.test(script)) return [];
  const operands = (pattern: RegExp): string[] => [...script.matchAll(pattern)].map(([, text = '']) => text);
  const ofCmdlets = operands(CMDLET)
    .filter((text) => !/-ItemType ['"]?Directory/i.test(text))
    .map(namesIn)
    .flatMap((names) =>
      /^\$(?!env:TE?MP\b)/i.test(names[0] ?? '$') ? 'a file whose name it computes' : names.filter(matters),
    );
  const paths = operands(BACKSLASHED).flatMap((text) => text.match(/(?<!\S)[\w.:-]+(\\[\w.*-]*)+(?!\S)/g) ?? []);
  return [...ofCmdlets, ...[...operands(ALIAS), ...paths].flatMap(namesIn).filter(matters)];
}
