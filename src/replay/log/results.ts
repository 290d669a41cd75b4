// A log and its replay, with results that can be compared step by step.

import { contentShown } from '../../audit/shown-text.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { SUBMITS } from '../../transcript/text-commands.ts';
import type { Translation } from './calls.ts';

type Result = NonNullable<Step['result']>;

/** A step of the log that is executed. `first` is the place of its first call among the replay's steps. */
export interface Executed extends Extract<Translation, { kind: 'calls' }> {
  step: Step;
  first: number;
}

/** How agents mark the middle that they left out of an output. */
const ELIDED =
  /\n?(?:\[(?:\d+|some) characters elided\]|\.\.\. \[\d+ (?:lines|characters) truncated\] \.\.\.|…\d+ (?:tokens|chars) truncated…|\[\.\.\. (?:omitted \d+ of \d+ lines|Observation truncated due to length) \.\.\.\])\n?/;
/** What they write for no output, and around one that failed. */
const WRAPPING = /^(\((Bash completed with no output|no output|empty)\)$|Exit code \d+(\n|$))/;
/** Each shell names itself, and counts its lines, in its own way. */
const SHELL_SPEAKS =
  /^(?:\/[\w/]+\/)?(?:ba|da|z)?sh: (?:(?:-c|eval|line \d+|\d+): )*(.*?)(?:: (?:command )?(not found))?$/gm;
/** The replay's reader refuses what other agents show. */
const ONLY_UNREADABLE = /is (not UTF-8 text|over 4 MiB)\. Use bash/;

function plain(output: string): string {
  const [first = '', ...rest] = output.trimStart().split('\n');
  return (first.match(SUBMITS)?.[0] === first ? rest.join('\n') : output)
    .replace(WRAPPING, '')
    .replace(SHELL_SPEAKS, (_, said: string, lacks?: string) => `sh: ${said}${lacks ? `: ${lacks}` : ''}`)
    .replaceAll('\r\n', '\n')
    .replace(/^\n+/, '')
    .trimEnd();
}

/** Undefined where only the status can be compared. */
function textsOf({ step, shows }: Executed, again: Step | undefined): [string, string] | undefined {
  if (!step.result || !again?.result) return undefined;
  if (shows === 'output') return [plain(step.result.output), plain(again.result.output)];
  const isFile = shows === 'file' && /^1\t/.test(again.result.output);
  const [logged, fresh] = isFile ? [step, again].map(contentShown) : [];
  return logged === undefined || fresh === undefined ? undefined : [logged.trimEnd(), fresh.trimEnd()];
}

export interface Paired {
  log: Run;
  replay: Run;
  /** Steps that showed something, of which only the status was compared, or nothing. */
  unseen: number[];
}

/** Both with the log's own steps, less those that were not executed. */
export function paired(log: Run, executed: Executed[], replay: Run, move: (text: string) => string): Paired {
  // Some logs never say that a call failed.
  const hasStatus = log.steps.some(({ result }) => result?.isError || result?.exitCode !== undefined);
  const unseen: number[] = [];
  const pairs = executed.map((each): [Step, Step?] => {
    const { step, shows, first, calls } = each;
    const own = replay.steps.slice(first, first + calls.length);
    const again = own.find(({ result }) => result?.isError) ?? own.at(-1);
    if (!again?.result) return [step];
    const texts = textsOf(each, again);
    if (!texts && shows !== 'nothing') unseen.push(step.n);
    const isError = again.result.isError && !ONLY_UNREADABLE.test(again.result.output);
    const { time, ms, pids, cut, exitCode, timedOut } = again.result;
    const failure = isError && hasStatus && step.result?.isError === false ? again.result.output : '';
    const fresh: Result = {
      time,
      ms,
      pids,
      isError,
      output: texts?.[1] ?? failure,
      ...(shows === 'output' && { cut, exitCode }),
    };
    const text = move(texts?.[0] ?? '');
    const logged: Result = {
      time: step.result?.time ?? step.time,
      isError: hasStatus && step.result && shows !== 'something else' ? step.result.isError : isError,
      exitCode: shows === 'output' ? step.result?.exitCode : undefined,
      output: text.replace(ELIDED, '\n[belljar cut 1 bytes here]\n'),
      cut: ELIDED.test(text) ? 1 : undefined,
    };
    return [
      { ...step, result: logged },
      {
        ...step,
        time: again.time,
        result: { ...fresh, timedOut: logged.exitCode === undefined && logged.isError ? undefined : timedOut },
      },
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
    unseen,
  };
}
