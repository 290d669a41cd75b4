// The shell code behind `Shell`. It needs only a POSIX shell, and uses bash where there is one.

import { DEFINE_NEWLINE, oneLineWord } from '../../lib/shell-word.ts';

/**
 * Starts a shell for each line that it reads, and prints that line with the status when the shell ends.
 * Background jobs may keep the stream open long after, so its closing cannot be the sign.
 */
export const SUPERVISOR = [
  'sh',
  '-c',
  'exec 2>/dev/null; while read -r mark; do if command -v bash >/dev/null; then bash --noprofile --norc; else sh; fi; printf "%s%s;" "$mark" "$?"; done',
];

/** Commands write to descriptor 8. The shell's own output, such as the traces of `set -x`, goes nowhere. */
export const PREPARE = `exec 8>&1 >/dev/null 2>&1; ${DEFINE_NEWLINE}`;

const VARIABLES =
  'if [ -n "${BASH_VERSION-}" ]; then \\builtin declare -p; \\builtin declare -f; else set; export -p; fi';

/**
 * Runs a command with no stdin, then reports between two marks: its status, the process ids, and `withState` what a new
 * shell would need to carry on. `eval` makes an unclosed quote a syntax error rather than a wait for more.
 * The mark is printed in halves, so that no listing of the shell's input or memory shows it whole.
 * The report is one write, since each write costs a trip through the engine. Bash reads the line a byte at a time.
 */
export function frame(command: string, mark: string, withState: boolean): string {
  const halves = `${mark.slice(0, 8)} ${mark.slice(8)}`;
  const report = `"$__belljar_status $$ \${!-};$PPID" /proc/[0-9]*${withState ? ` ";$(${VARIABLES})"` : ''}`;
  // After a syntax error in `eval`, bash 5.2 does not take the next line's first word for a keyword.
  return `:; { \\command eval ${oneLineWord(command)}; } </dev/null >&8 2>&8 8>&-; __belljar_status=$?; set +efx; \\command printf %s ${halves} ${report} ${halves} >&8\n`;
}

/** Gives a new shell the variables, functions and directory of the one before. */
export function restore(variables: string): string {
  return `\\command eval ${oneLineWord(variables.replace(/^PPID=.*/m, ''))} 2>/dev/null; cd "$PWD" 2>/dev/null || cd -P .`;
}

/**
 * Kills a shell ($1) and all that its current command started, daemons included. Processes that were there
 * before the command ($2) stay, and so does what they start. The shell goes last, so its end means all is over.
 */
export const KILL_COMMAND = `
shell=$1 before=" $2 "
kill -STOP "$shell"
for round in 1 2 3 4 5 6 7 8; do
  found=
  for path in /proc/[0-9]*; do
    pid=\${path#/proc/}
    case $before in *" $pid "*) continue ;; esac
    up=$pid
    while [ "$up" != $$ ] && [ "$up" != 0 ] && read -r stat < "/proc/$up/stat"; do
      set -- \${stat##*) }
      [ "$1" = Z ] && break
      up=$2
      if [ "$up" = "$shell" ] || [ "$up" = 1 ]; then kill -KILL "$pid" && found=yes; break; fi
      case $before in *" $up "*) break ;; esac
    done
  done
  [ -n "$found" ] || break
done
kill -KILL "$shell"
`;

/**
 * Kills a process ($1) and those under it in its process group. What has left the group, or lost its parent, is a server
 * that the check may need. All are stopped first, as a killed one's children would lose their parent.
 */
export const KILL_AGENT = `
top=$1 found=" $1 "
read -r stat < "/proc/$top/stat" || exit 0
set -- \${stat##*) }
group=$3
kill -STOP "$top"
while
  more=
  for path in /proc/[0-9]*; do
    pid=\${path#/proc/}
    read -r stat < "$path/stat" || continue
    set -- \${stat##*) }
    case $found in *" $pid "*) ;; *" $2 "*) [ "$3" = "$group" ] && kill -STOP "$pid" && found="$found$pid " more=yes ;; esac
  done
  [ -n "$more" ]
do :; done 2>/dev/null
kill -KILL $found
`;
