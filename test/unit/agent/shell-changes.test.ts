import { expect, test } from 'bun:test';
import { functionsIn, mayChangeShell } from '../../../src/agent/shell/changes.ts';
import { folder } from '../../support/files.ts';

const DUMP = 'declare -p; declare -f';
/** Bash changes these by itself. */
const MOVING = /^declare \S+ (_|BASH_[A-Z]+|PIPESTATUS|S?RANDOM|SECONDS|EPOCH\w+|LINENO)\b.*\n/gm;

/** Runs a command in a real bash that has a function. */
function tried(command) {
  const script = `go() { cd sub; }; old=1; ${DUMP}; echo @@; { eval "$1"; } >/dev/null 2>&1; ${DUMP}`;
  const cwd = folder({ 'sub/a': '', 'vars.sh': 'x=1' });
  const { stdout } = Bun.spawnSync(['bash', '-c', script, 'bash', command], { cwd, env: { PATH: process.env.PATH } });
  const [before, after] = String(stdout).split('@@\n');
  return {
    changed: before.replace(MOVING, '') !== after.replace(MOVING, ''),
    expected: mayChangeShell(command, functionsIn(before)),
  };
}

test
  .skipIf(!Bun.which('bash'))
  .each([
    'cd sub',
    'true&&cd sub',
    `c''d sub`,
    'c\\\nd sub',
    '{cd,sub}',
    'go',
    'x=1',
    'ls;x[1]=2',
    'old+=2',
    'export old',
    'unset old',
    '. ./vars.sh',
    'source vars.sh',
    'read x <vars.sh',
    'printf -v x 1',
    'for x in 1; do :; done',
    '((x++))',
    ': ${x:=1}',
    'f() { :; }',
    'f ( ) { :; }',
    'function f { :; }',
    'exec {x}>out',
    'pushd sub',
  ])('%j changes a shell, and is expected to', (command) => {
  expect(tried(command)).toEqual({ changed: true, expected: true });
});

test
  .skipIf(!Bun.which('bash'))
  .each([
    'ls -la sub | wc -l',
    'echo 1 > f; cat f',
    `grep -rn --include=*.sh 'x' sub && ./vars.sh`,
    'sed -n 1,20p vars.sh 2>&1 &',
  ])('%j does not, and is not expected to', (command) => {
  expect(tried(command)).toEqual({ changed: false, expected: false });
});

test.skipIf(!Bun.which('bash'))(
  'any word may stand for code in a shell that expands aliases, or does not list its functions',
  () => {
    const after = (command) => functionsIn(String(Bun.spawnSync(['bash', '-c', `${command}; ${DUMP}`]).stdout));
    expect(after('own() { :; }')).toContain('own');
    expect(after('shopt -s expand_aliases')).toBeUndefined();
    expect(functionsIn("HOME='/root'")).toBeUndefined();
  },
);
