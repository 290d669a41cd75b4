// A check of several lines stops at its first failure. `set -e` does most of that, but passes over `! a` and `a && b`.

import { type AndOr, forEachChild, parse, type Statement, type SyntaxNode } from 'unbash';

/** After `&&`, these make the line an `if`: `[ -f .env ] && . .env`, `curl -f app && break`. */
const CONDITIONAL = ['exit', 'return', 'break', 'continue', 'false', '.', 'source', 'export', 'set', 'unset', 'shift'];

/** So do these after a test, as they check nothing: `[ -d build ] && rm -r build`. */
const CHORES = ['rm', 'rmdir', 'mkdir', 'cp', 'mv', 'ln', 'touch', 'chmod', 'kill', 'sleep'];

const TESTS = ['[', 'test'];
const NO_EFFECT = ['grep', 'diff', 'cmp', 'echo', 'printf', 'true', ':'];

/** Fails with the given status as a plain command does, so `set +e` still turns the stopping off. */
const prelude = (name: string): string =>
  `__belljar_line() { case $1$- in 0*) ;; *e*) echo "Line $2 of ${name} failed." >&2 ;; esac; return "$1"; }; set -e; `;

const lineAt = (text: string, offset: number): number => text.slice(0, offset).split('\n').length;

/** The name of the command that a node ends with. It is empty for an assignment. */
function lastName(node: SyntaxNode | undefined): string | undefined {
  if (node?.type === 'Command') return node.name?.value ?? '';
  if (node?.type === 'BraceGroup' || node?.type === 'Subshell') return lastName(node.body.commands.at(-1)?.command);
  return node?.type === 'Redirected' ? lastName(node.command) : undefined;
}

const isNegated = (node: SyntaxNode | undefined): boolean =>
  node?.type === 'Pipeline' && node.prefixes.some(({ type }) => type === 'Negation');

function isTest(node: SyntaxNode | undefined, names = TESTS): boolean {
  if (node?.type === 'Pipeline') return isNegated(node) || isTest(node.commands.at(-1), names);
  return node?.type === 'TestCommand' || names.includes(lastName(node) ?? '');
}

const startsWithTest = ({ commands: [first] }: AndOr): boolean => first?.type !== 'Pipeline' && isTest(first);

/** The check's own functions that give or count its verdict, such as `fail() { echo "$1"; exit 1; }`. */
function verdictFunctions(node: SyntaxNode): string[] {
  const names = node.type === 'Function' && ['exit', ''].includes(lastName(node.body) ?? ':') ? [node.name.value] : [];
  forEachChild(node, (child) => void names.push(...verdictFunctions(child)));
  return names;
}

/** The statements that must succeed, but whose failure `set -e` would pass over. */
function passedOver(parsed: SyntaxNode): Statement[] {
  const conditional = ['', ...CONDITIONAL, ...verdictFunctions(parsed)];
  return unheeded(parsed).filter(({ command, background }) => {
    if (background) return false;
    if (command.type !== 'AndOr') return isNegated(command);
    const last = command.commands.at(-1);
    if (command.operators.at(-1) === '||') return isNegated(last);
    const name = lastName(last);
    return name === undefined || !(conditional.includes(name) || (CHORES.includes(name) && startsWithTest(command)));
  });
}

/** `[ -f a ] && ./a` may be an `if`, or two checks. `[ -f a ] && grep x a` can only be two checks. */
const isAmbiguous = ({ command }: Statement): boolean =>
  command.type === 'AndOr' &&
  !command.operators.includes('||') &&
  startsWithTest(command) &&
  !isTest(command.commands.at(-1), [...TESTS, ...NO_EFFECT]);

/** The statements whose status is neither tested by an `if` or a `while`, nor the status of the whole. */
function unheeded(node: SyntaxNode, isHeeded = true): Statement[] {
  if (node.type === 'Command') return [];
  if (node.type === 'Script' || node.type === 'CompoundList')
    return node.commands.flatMap((statement, at) => {
      const heeded = isHeeded && at === node.commands.length - 1;
      return [...unheeded(statement.command, heeded), ...(heeded ? [] : [statement])];
    });
  const isLoop = ['For', 'ArithmeticFor', 'While', 'Select'].includes(node.type);
  const found: Statement[] = [];
  forEachChild(node, (child) => {
    if (!('clause' in node && child === node.clause))
      found.push(...unheeded(child, node.type === 'Function' || (isHeeded && !isLoop)));
  });
  return found;
}

/** Whether stopping at the first failure can change the verdict. A check of one line means what it means in a shell. */
export function needsStopping(check: string): boolean {
  if (!check.trim().includes('\n')) return false;
  const parsed = parse(check);
  const [first] = parsed.commands;
  const stopsItself = /^set\s+(-[a-z]*e|-o\s+errexit)/.test(check.slice(first?.pos));
  return stopsItself ? passedOver(parsed).length > 0 : unheeded(parsed).some(({ background }) => !background);
}

/** The check, rewritten to stop at its first failure in any POSIX shell. Its lines keep their numbers. */
export function stoppingAtFailure(check: string, name = 'the check'): string {
  const guarded = passedOver(parse(check))
    .map(({ command }) => command)
    .sort((a, b) => b.end - a.end);
  const guard = (text: string, { pos, end }: SyntaxNode): string =>
    `${text.slice(0, end)}; __belljar_line $? ${lineAt(check, pos)}${text.slice(end)}`;
  return prelude(name) + guarded.reduce(guard, check);
}

/** Why a check could never be a verdict on the agent's work. */
export function flawOf(check: string): string | undefined {
  const parsed = parse(check);
  const [error] = parsed.errors ?? [];
  if (error) return `is not valid shell: ${error.message}, in its line ${lineAt(check, error.pos)}. Mend it`;
  const unclear = needsStopping(check) ? passedOver(parsed).find(isAmbiguous) : undefined;
  if (unclear)
    return `has "TEST && COMMAND" in its line ${lineAt(check, unclear.pos)}, which may mean two things. If the test must hold, give each its own line. If not, write "if TEST; then COMMAND; fi"`;
  return parsed.commands.length === 0
    ? 'holds no command, so it would always pass. Write one, or remove the key'
    : undefined;
}
