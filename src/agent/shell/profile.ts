// What an image activates for a person's terminal: a virtual environment, conda, nvm, rustup.

import { ENTRYPOINT_VARIABLES } from '../../compose/agent.ts';
import { SystemError } from '../../lib/errors.ts';
import { shellWord } from '../../lib/shell-word.ts';
import type { Shell } from './shell.ts';

export interface Profile {
  variables: Record<string, string>;
  /** Shell code that defines functions, such as `conda` and `nvm`. */
  functions: string;
}

const SECONDS = 60;
const MAX_BYTES = 2 ** 19;
const PART = '\0\0belljar\0\0';
const NEXT_PART = String.raw`\command printf '\000\000belljar\000\000'`;

/** With `command`, as a profile may have redefined any of these. */
const REPORT = `${NEXT_PART}; \\command cat /proc/self/environ
${NEXT_PART}; [ -z "\${BASH_VERSION-}" ] || { \\command shopt -p extglob; \\command declare -f; }
${NEXT_PART}`;

/** They describe one shell or one terminal. */
const OF_THE_SHELL = /^(_|PWD|OLDPWD|SHLVL|PS\d|PROMPT_COMMAND|LINES|COLUMNS|HIST\w+|TMOUT|SHELLOPTS|BASHOPTS)$/;

/** Reads the files of a login shell and of an interactive one. /etc/profile often resets PATH, so the image's comes back. */
const READ_FILES = `
{
  __own=$PATH __front= __back= __past=
  [ -r /etc/profile ] && . /etc/profile
  __rest=$PATH:
  while [ -n "$__rest" ]; do
    __each=\${__rest%%:*} __rest=\${__rest#*:}
    case $__each in /bin|/sbin|/usr/bin|/usr/sbin|/usr/local/bin|/usr/local/sbin) __past=yes ;; esac
    case :$__own: in *":$__each:"*) continue ;; esac
    if [ -n "$__past" ]; then __back=$__back:$__each; else __front=$__front$__each:; fi
  done
  PATH=$__front$__own$__back
  __login=~/.profile
  if [ -n "\${BASH_VERSION-}" ]; then
    for __each in ~/.bash_login ~/.bash_profile; do [ -r "$__each" ] && __login=$__each; done
  fi
  [ -r "$__login" ] && . "$__login"
  [ -n "\${BASH_VERSION-}" ] && [ -r ~/.bashrc ] && ! grep -q '^[^#]*[.]bashrc' "$__login" && . ~/.bashrc
  set +eux
} >/dev/null 2>&1
${REPORT}`;

function variablesIn(environ: string): Record<string, string> {
  const pairs = environ.split('\0').flatMap((entry) => {
    const [, name, value] = entry.match(/^([A-Za-z_]\w*)=(.*)$/s) ?? [];
    return name && !OF_THE_SHELL.test(name) ? [[name, value]] : [];
  });
  return Object.fromEntries(pairs);
}

/** The folder, the exported variables and the functions that a shell has now. */
export async function readState(shell: Shell): Promise<{ folder: string; profile: Profile }> {
  const { text } = await shell.run(`${NEXT_PART}; \\command pwd; ${REPORT}`, SECONDS, MAX_BYTES);
  const [, folder = '', environ = '', functions = ''] = text.split(PART);
  return { folder: folder.slice(0, -1), profile: { variables: variablesIn(environ), functions } };
}

/** Shell code that sets variables. */
export const exporting = (variables: Record<string, string>): string =>
  Object.entries(variables)
    .map(([name, value]) => `export ${shellWord(`${name}=${value}`)}\n`)
    .join('');

/** The variables with which the image's entrypoint ran its command. Who that ran as is not taken over. */
export async function readEntrypoint(shell: Shell): Promise<Record<string, string>> {
  const { text, exitCode } = await shell.run(`cat ${ENTRYPOINT_VARIABLES}`, SECONDS, MAX_BYTES);
  if (exitCode !== 0) throw new SystemError(`The variables of the entrypoint cannot be read: ${text.trim()}`);
  const { HOME, USER, LOGNAME, HOSTNAME, ...variables } = variablesIn(text);
  return variables;
}

/**
 * What the profile adds to the variables of `shell` and to `given`, which it starts with. It is read in a child, and
 * that is interactive, since most of a .bashrc is skipped otherwise. Undefined if the profile hangs or ends the shell.
 */
export async function readProfile(shell: Shell, given: Record<string, string>): Promise<Profile | undefined> {
  const child = `if command -v bash >/dev/null; then set -- bash --noprofile --norc; else set -- sh; fi; "$@" -ic ${shellWord(READ_FILES)} 2>/dev/null`;
  const command = `(${NEXT_PART}; cat /proc/self/environ; ${exporting(given)}${child})`;
  const { text, cut } = await shell.run(command, SECONDS, MAX_BYTES);
  const [, before = '', after = '', functions = '', end] = text.split(PART);
  if (end === undefined || !after || cut > 0) return undefined;
  const known = variablesIn(before);
  const added = Object.entries(variablesIn(after)).filter(([name, value]) => known[name] !== value);
  return { variables: Object.fromEntries(added), functions: functions.includes('()') ? functions : '' };
}
