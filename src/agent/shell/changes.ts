// Whether a command can change its shell's variables, functions or folder. Most only start programs, which cannot.

/** Builtins and keywords that set something, or run other code in the shell itself. */
const CHANGING =
  `. alias builtin cd chdir command coproc declare enable eval exec export fc for function getopts let local mapfile popd
  pushd read readarray readonly select set shopt source trap typeset unset wait`.split(/\s+/);

/** An expansion, arithmetic, a function's definition, an assignment, `printf -v`, or `{name}>file`. */
const SETTING = /[$`]|\(\s*[()]|\[\[|(?<![\w-])\w+(\[|\+?=)|printf\s+-v|\}[<>]/;

/** The functions in a shell's state. Undefined where any word may stand for code: only bash lists them, and it may have aliases. */
export function functionsIn(state: string): string[] | undefined {
  if (!state.startsWith('declare ') || / BASHOPTS=".*expand_aliases/.test(state)) return undefined;
  return state.match(/^\S+(?= \(\) $)/gm) ?? [];
}

/** From then on, any command may run the trap's code. */
export const maySetTrap = (command: string): boolean => /(^|[\s;&|({])trap\s/.test(command);

/** It errs towards yes: a word counts wherever it stands, and however it is quoted. */
export function mayChangeShell(command: string, functions: string[]): boolean {
  const bare = command.replace(/\\\n|["'\\]/g, '');
  if (SETTING.test(bare)) return true;
  const words = new Set(bare.split(/[\s;&|(){}<>,]+/));
  return [...CHANGING, ...functions].some((word) => words.has(word));
}
