// A log and its replay, with results that can be compared step by step.

import { contentShown, showsPart } from '../../audit/edits/shown-text.ts';
import { withoutColour } from '../../lib/text.ts';
import { actionsOf } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { SUBMITS } from '../../transcript/text-commands.ts';
import type { Translation } from './calls.ts';
import { habitsOf } from './habits.ts';

type Result = NonNullable<Step['result']>;

/** A step of the log that is executed. `first` is the place of its first call among the replay's steps. */
export interface Executed extends Extract<Translation, { kind: 'calls' }> {
  step: Step;
  first: number;
}

const CUT = '\n[belljar cut 1 bytes here]\n';
/** How agents mark the middle that they left out of an output. */
const ELIDED =
  /\n?(?:\[(?:\d+|some) characters elided\]|\[belljar cut \d+ bytes here\]|\.\.\. \[[\d,]+ (?:lines|characters) (?:truncated|omitted)\] \.\.\.|…\d+ (?:tokens|chars) truncated…|\[\.\.\. (?:omitted \d+ of \d+ lines|Observation truncated due to length) \.\.\.\])\n?/;
const STORED_APART = /^<persisted-output>|^Warning: truncated output/;
/** What they write for no output, and around what there is. */
const WRAPPING =
  /^\((Bash completed with no output|no output|empty)\)$|^Exit code \d+(\n|$)|\n*(Shell cwd was reset to .*|Command exited with code:? \d+|<exited with exit code \d+>|<system-reminder>[\s\S]*<\/system-reminder>|(\n?\[(The command completed|Command finished|Current working directory|Python interpreter)\b.*\])+)$/g;
/** Each shell names itself, and counts its lines, in its own way. */
const SHELL_SPEAKS =
  /^(?:\/[\w/]+\/)?(?:ba|da|z)?sh: (?:(?:-c|eval|line \d+|\d+): )*(.*?)(?:: (?:command )?(not found))?$/gm;
/** The replay's reader refuses what other agents show. */
const ONLY_UNREADABLE = /is (not UTF-8 text|over 4 MiB)\. Use bash/;
/** Claude Code takes their exit status 1 for an answer, and marks no error. */
const ANSWERS_BY_STATUS = /(^|[|;&\n] *)(e?grep|fgrep|rg|diff|cmp|find|test|\[)\s[^\n]*$/;
/** Its status follows from whether it prints anything. */
const LOUD_SEARCH = /(^|[|;&\n] *)(e?grep|fgrep|rg)\s(?![^\n]*-\w*q)[^\n|;&]*$/;

const commandOf = (step: Step): string => actionsOf(step).find((action) => action.kind === 'shell')?.command ?? '';

function plain(output: string): string {
  const [first = '', ...rest] = output.trimStart().split('\n');
  return withoutColour(first.match(SUBMITS)?.[0] === first ? rest.join('\n') : output)
    .replaceAll('\r\n', '\n')
    .trimEnd()
    .replace(WRAPPING, '')
    .replace(SHELL_SPEAKS, (_, said: string, lacks?: string) => `sh: ${said}${lacks ? `: ${lacks}` : ''}`)
    .replace(/^\n+/, '')
    .trimEnd();
}

/** Of a text whose middle is cut, whole lines can be compared. */
const hasWholeLines = (text: string): boolean =>
  text.split(ELIDED).every((half, _, all) => all.length === 1 || half.includes('\n'));

/** Undefined where the log does not hold enough of it. */
function textsOf({ step, shows }: Executed, again: Step): [string, string] | undefined {
  if (!step.result || !again.result) return undefined;
  const [logged, fresh] = [plain(step.result.output), plain(again.result.output)];
  if (shows === 'output') {
    const isPart =
      STORED_APART.test(logged) || (showsPart(logged) && !showsPart(fresh.replace(ELIDED, '')) && !ELIDED.test(logged));
    return isPart || ![logged, fresh].every(hasWholeLines) ? undefined : [logged, fresh];
  }
  if (shows !== 'file' || !/^1\t/.test(fresh)) return undefined;
  const [before, now] = [
    contentShown({ ...step, result: { ...step.result, output: logged } }),
    contentShown({ ...again, result: { ...again.result, output: fresh } }),
  ];
  return before === undefined || now === undefined ? undefined : [before.trimEnd(), now.trimEnd()];
}

/** Whether the log says how a step ended. Some mark no command as failed. */
function hasStatus({ step, shows }: Executed, again: Result, marksFailures: boolean, log: Run): boolean {
  if (!step.result || shows === 'something else') return false;
  if (shows !== 'output') return marksFailures || !/^error\b/i.test(step.result.output);
  if (step.result.isError || step.result.exitCode !== undefined) return true;
  if (!habitsOf(log, step).isClaudeCode) return marksFailures;
  return !(again.exitCode === 1 && ANSWERS_BY_STATUS.test(commandOf(step)));
}

export interface Paired {
  log: Run;
  replay: Run;
  /** Steps whose output could not be compared. */
  unseen: number[];
  /** Steps that failed in the replay, where the log does not say whether they did. */
  doubtful: number[];
  /** Steps whose lines came in another order, from an agent that does not keep it. */
  reordered: number[];
}

const sorted = (text: string): string => text.split('\n').filter(Boolean).sort().join('\n');

/** Both with the log's own steps, less those that were not executed. */
export function paired(log: Run, executed: Executed[], replay: Run, move: (text: string) => string): Paired {
  const marksFailures =
    log.header.imported?.format === 'pi' ||
    executed.some(({ step, shows }) => shows === 'output' && step.result?.isError);
  const lists: Omit<Paired, 'log' | 'replay'> = { unseen: [], doubtful: [], reordered: [] };
  const pairs = executed.map((each): [Step, Step?] => {
    const { step, shows, first, calls } = each;
    const own = replay.steps.slice(first, first + calls.length);
    const again = own.find(({ result }) => result?.isError) ?? own.at(-1);
    if (!again?.result) return [step];
    const { time, ms, pids, exitCode, output } = again.result;
    const failed = again.result.isError && !ONLY_UNREADABLE.test(output);
    const isKnown = hasStatus(each, again.result, marksFailures, log);
    const texts = textsOf(each, again);
    const [logged, fresh] = texts
      ? [move(texts[0]), texts[1]]
      : ['', failed && isKnown && !step.result?.isError ? output : ''];
    const isReordered =
      shows === 'output' && logged !== fresh && habitsOf(log, step).splitsStreams && sorted(logged) === sorted(fresh);
    if (!texts && shows !== 'nothing') lists.unseen.push(step.n);
    if (failed && !isKnown && step.result && !fresh && !(exitCode === 1 && LOUD_SEARCH.test(commandOf(step))))
      lists.doubtful.push(step.n);
    if (isReordered) lists.reordered.push(step.n);
    const resultOf = (text: string, isError: boolean, status: Result['exitCode']): Omit<Result, 'time'> => ({
      output: text.replace(ELIDED, CUT),
      cut: ELIDED.test(text) ? 1 : undefined,
      isError: isKnown && isError,
      exitCode: isKnown && shows === 'output' ? status : undefined,
    });
    const { isError = false, exitCode: status, time: then = step.time } = step.result ?? {};
    return [
      { ...step, result: { ...resultOf(isReordered ? fresh : logged, isError, status), time: then } },
      { ...step, time: again.time, result: { ...resultOf(fresh, failed, exitCode ?? undefined), time, ms, pids } },
    ];
  });
  // A log holds no setup that could be compared, and an outcome only if it has a verdict.
  const { outcome, verdictBy } = log.verdictBy ? log : replay;
  const header = {
    ...log.header,
    task: replay.header.task,
    model: { ...log.header.model, id: replay.header.model.id },
  };
  return {
    log: { ...log, header, opening: undefined, outcome, verdictBy, steps: pairs.map(([step]) => step) },
    replay: { ...replay, steps: pairs.flatMap(([, step]) => step ?? []) },
    ...lists,
  };
}
