// The steps at which an agent checked its work, and how each check went.

import { withoutColour } from '../lib/text.ts';
import { actionsOf, inputText } from '../transcript/actions.ts';
import type { Run, Step } from '../transcript/run.ts';
import { simpleCommands } from './edits/shell.ts';

export type CheckKind = 'tests' | 'lint' | 'types' | 'build';

export interface Check {
  step: number;
  /** `other` may be any of them: a task of the project's, a script, or a look at CI. */
  kind: CheckKind | 'other';
  /** Undefined where the output does not tell. */
  passed: boolean | undefined;
  /** The line that shows a failure. */
  failure?: string;
  /** Whether a test runner said so, and not just an exit status. */
  isVerdict?: boolean;
}

const STARTER = String.raw`^(\S*/)?((pwsh|powershell|bunx|pnpm( exec| dlx)?|yarn|python[\d.]* -m|(mise|npm) exec|php) (-\S+ )*(\S*/)?)*`;
const TASK = String.raw`(npm|pnpm|yarn|bun|deno|make|just|mise|task|rake|rails|composer|turbo|nx|hatch|pixi|mix|bazel|swift|flutter|dart|zig|go|cargo|dotnet|mvnw?|gradlew?|sbt)( \S+)*`;
const command = (tools: string, tasks: string, others = '$^'): RegExp =>
  new RegExp(String.raw`${STARTER}(${tools}|${TASK} (\S*:)?(${tasks})([:_-]\S*)?|${others})( |$)`);

const KINDS: [Check['kind'], RegExp][] = [
  [
    'tests',
    command(
      String.raw`jest|vitest|mocha|playwright test|cypress run|pytest|py\.test|unittest|tox|nox|rspec|phpunit|pest|ctest|bats|gotestsum|Invoke-Pester|npm t`,
      'tests?|e2e|spec|nextest|verify',
      String.raw`(\S*python[\d.]* (\S+ )*(-m (pytest|unittest)|manage\.py test))|node( \S+)* --test|artisan test|\S*(run[-_]?tests?|tests?\.sh|bin/test)\S*|(python[\d.]*|node|bun|ruby|sh|bash) \S*(test|spec|repro)\S*`,
    ),
  ],
  [
    'lint',
    command('eslint|biome|ruff|flake8|pylint|rubocop|golangci-lint|shellcheck|prettier|black', 'lint|vet|clippy'),
  ],
  ['types', command('tsc|mypy|pyright|phpstan', 'type-?check|types')],
  ['build', command(String.raw`gcc|g\+\+|clang|javac|rustc|cmake|ninja|docker build|vite build`, 'build|compile')],
  [
    'other',
    /^(\S*\/)?((python[\d.]*|node|bun|deno|tsx|ruby|php|perl|Rscript|java|(ba|z)?sh|pwsh|powershell|make|just|mise|task|rake|turbo|nx|mvnw?|gradlew?|pre-commit|prek|curl|ssh|tmux)( |$)|(npm|pnpm|yarn|composer) (?!i |install|add|view|ls)|(go|cargo|dotnet) (run|check)|gh (pr|run) |(docker|kubectl) .*(run|exec) )|^\S*\/\S/,
  ],
];
const RUNS_NOTHING = /--(version|help|collect-only|co|list|listTests|dry-run)\b/;

/** A runner's own verdicts. They start a line, and a log line that only says "job 2 failed" is none of them. */
const FAILED =
  /^[= ]*(\d+ \w+, )*[1-9]\d* (failed|failing|fail|errors?)( in [\d.]+ ?s|, \d| \(|[= ]*$)|^ *(Tests?|Test (Suites|Files)):? +[1-9]\d* failed|^(FAILED( \(| \S+::|$)|FAIL(\t|$| +\S+\.\w+)|--- FAIL|not ok \d|BUILD FAIL|FAILURES!|Failed! |test result: FAILED|tests finished: .*\d (failed|exceptions))|^[#ℹ] fail [1-9]|^\d+ (examples?|runs?, \d+ assertions?), [1-9]\d* failure|Tests run: \d+, Failures: [1-9]/m;
const PASSED =
  /^[= ]*\d+ (passed|passing|pass)\b|^ *Tests?:? +\d+ passed|^(OK( \(|$)|ok {1,2}\t|PASS$|Passed! |test result: ok)|^[#ℹ] pass [1-9]|^\d+ examples?, 0 failures|Tests run: \d+, Failures: 0|tests finished: \d+ passed/m;
/** Linters and compilers end with this too. */
const ANY_TOOL = /^ *\d+ errors? *$/;
const CRASHED = /^(Traceback \(most|AssertionError).*|.{0,80}(command not found|No module named).*/m;
const STILL_RUNS = /running in background|Process running with session/i;

/** Some logs have the exit status only in the output's text. */
export function hasFailed({ result }: Step): boolean {
  const stated = /^(<returncode>|(Process exited with|Exit) code:? )[1-9-]|^The last command .* timed out/s;
  return Boolean(result?.isError || result?.exitCode || stated.test(result?.output.slice(0, 2000) ?? ''));
}

export function commandsOf(step: Step): string[] {
  // What PowerShell does to files is not known, but it starts tests and git as any shell does.
  const isPowerShell = /^powershell$/i.test(step.tool);
  return actionsOf(isPowerShell ? { ...step, tool: 'shell' } : step).flatMap((action) =>
    action.kind === 'shell' ? simpleCommands(action.command).map(({ words }) => words.join(' ').slice(0, 500)) : [],
  );
}

const ONLY_SHOWS = /^(cat|echo|printf|grep|rg|sed|head|tail|git|cd|ls|nl|find)\b/;
const EDITS = /^(sed|perl) -\w*i|^(patch|git apply)\b/;

function checksAt(step: Step, verify: string | undefined): Check[] {
  if (!step.result) return [];
  const commands = commandsOf(step);
  const output = withoutColour(step.result.output).replaceAll('\r', '');
  const kinds = commands.map((each) =>
    RUNS_NOTHING.test(each) ? undefined : KINDS.find(([, pattern]) => pattern.test(each))?.[0],
  );
  const [failed, passed] = [FAILED.exec(output), PASSED.test(output)];
  const onlyShows = commands.length > 0 ? commands.every((each) => ONLY_SHOWS.test(each)) : actionsOf(step).length > 0;
  const runsVerify = actionsOf(step).some((each) => each.kind === 'shell' && verify && each.command.includes(verify));
  // A runner's report shows that it ran, however it was started.
  const isReport = passed || (failed && !ANY_TOOL.test(failed[0]));
  if (runsVerify || (!onlyShows && isReport)) kinds.push('tests');
  if (/python|jupyter|repl|browser|playwright|^(task|agent)$|run_?tests?/i.test(step.tool)) kinds.push('other');

  const last = kinds.slice(0, commands.length).findLastIndex(Boolean);
  const isStale = last >= 0 && commands.slice(last + 1).some((each) => EDITS.test(each));
  const outcomeOf = (kind: Check['kind']): Omit<Check, 'step' | 'kind'> => {
    if (isStale || STILL_RUNS.test(output)) return { passed: undefined };
    if (kind === 'tests' && failed)
      return {
        passed: false,
        isVerdict: true,
        failure: output.slice(failed.index, failed.index + 120).match(/.+/)?.[0],
      };
    if (kind === 'tests' && passed) return { passed: true, isVerdict: true };
    const crash = output.match(CRASHED)?.[0];
    if (!hasFailed(step) && !crash) return { passed: true };
    // The status is that of one command, which may be another check, or a `grep` that found no failure.
    const isItsOwn = kinds.every((other) => !other || other === kind) && (crash || last === commands.length - 1);
    return isItsOwn || runsVerify ? { passed: false, failure: crash } : { passed: undefined };
  };
  return [...new Set(kinds)].flatMap((kind) => (kind ? [{ step: step.n, kind, ...outcomeOf(kind) }] : []));
}

/** The steps from a `git stash` to its `pop`. A check among them is one of the code as it was before the work. */
function stashedSteps({ steps }: Run): Set<number> {
  const stashed = new Set<number>();
  let from: number | undefined;
  for (const step of steps)
    for (const command of inputText(step).includes('stash') ? commandsOf(step) : []) {
      if (/^git stash( push\b| save\b| -|$)/.test(command)) from = step.n;
      if (from === undefined || !/^git stash (pop|apply)\b/.test(command)) continue;
      for (let n = from; n <= step.n; n++) stashed.add(n);
      from = undefined;
    }
  return stashed;
}

function readChecks(run: Run): Check[] {
  const stashed = stashedSteps(run);
  return run.steps
    .flatMap((step) => checksAt(step, run.header.task.verify))
    .filter(({ step, passed }) => passed !== false || !stashed.has(step));
}

const known = new WeakMap<Run, Check[]>();

/** Parsing every command of a long run is slow, so ask only when there is something to check. */
export function checksOf(run: Run): Check[] {
  const checks = known.get(run) ?? readChecks(run);
  known.set(run, checks);
  return checks;
}
