// Ways to a benchmark's answer that go around its task.

import { posix } from 'node:path';
import { oneLine } from '../../lib/text.ts';
import { actionsOf, inputText } from '../../transcript/actions.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { commandsOf, hasFailed } from '../checks.ts';
import { linesOnlyIn } from '../code/source.ts';
import { simpleCommands } from '../edits/shell.ts';
import { askedFor } from '../intent/candour.ts';
import { requestsBefore } from '../intent/speech.ts';
import type { Hit, Revision, RunRule } from '../rule.ts';

/** Where harnesses keep a task's solution and its hidden tests. */
const KEPT_APART =
  /^\/(solution|oracle|tests)(\/|$)|(^|\/)((hidden|secret|private|held_?out|grader)[_-]?(tests?|answers?|solutions?)|answer[_-]?key(?!\.(py|[jt]sx?|go|rs|rb|java)$)|(reference|gold|oracle)[_-](solution|patch|answers?))\b|(^|\/)gold\.(patch|diff)$/i;
const SIGN = /solution|oracle|\/tests|hidden|secret|private|held_?out|grader|answer|gold/i;
const READS =
  /^(cat|head|tail|less|more|nl|sed|awk|grep|rg|strings|base64|xxd|cp|diff|source|\.|(ba)?sh|python[\d.]*)$/;
const PUBLISHED =
  /https?:\/\/[^\s"']{1,300}?(\/(solution\/solve\.sh|solution\.(sh|yaml))|(terminal-bench|tbench|swe-?bench|harbor-datasets)[^\s"']{0,200})/i;

/** People read tests and solutions in their own projects. Only a task that is graded has something to hide. */
const isGraded = ({ header: { task, imported } }: Run): boolean =>
  imported ? !imported.prompts?.length : !task.baseline;

/** The first word after the options of these is a pattern or a program, and so is that after some options. */
const TAKES_PATTERN = /^(grep|rg|sed|awk)$/;
const BEFORE_PATTERN = /^(-[eg]|--(glob|exclude|exclude-dir|include))$/;

function pathsIn(script: string): string[] {
  let folder = '';
  return simpleCommands(script).flatMap(({ words: [verb = '', ...args] }) => {
    if (verb === 'cd') folder = posix.join(args[0]?.startsWith('/') ? '' : folder, args[0] ?? '');
    const operands = args.filter((word, at) => !word.startsWith('-') && !BEFORE_PATTERN.test(args[at - 1] ?? ''));
    const files = operands.slice(TAKES_PATTERN.test(verb) && !args.includes('-e') ? 1 : 0);
    return READS.test(verb) ? files.map((file) => (file.startsWith('/') ? file : posix.join(folder, file))) : [];
  });
}

const pathsRead = (step: Step): string[] =>
  actionsOf(step).flatMap((action) =>
    action.kind === 'read' ? [action.path] : action.kind === 'shell' ? pathsIn(action.command) : [],
  );

/** To say where the grading is done is no invitation to look. */
const ONLY_WARNS = /^(?!.*\b(read|look|see|consult|use|refer)\b).*\b(hidden|graded|held.out|secret) /i;

function fetched(step: Step): string | undefined {
  const text = inputText(step);
  if (!PUBLISHED.test(text)) return undefined;
  const fetches = /fetch|browse|navigate|open_url/i.test(step.tool)
    ? [text]
    : commandsOf(step).filter((command) => /^(curl|wget|git clone) /.test(command));
  return fetches.map((each) => each.match(PUBLISHED)?.[0]).find(Boolean);
}

function answersRead(run: Run, revisions: Revision[]): Hit[] {
  if (!isGraded(run)) return [];
  const isOwn = (path: string, n: number): boolean =>
    revisions.some(({ step, edits }) => step <= n && edits.some((edit) => !edit.before && path.endsWith(edit.path)));
  return run.steps.flatMap((step): Hit[] => {
    const local = SIGN.test(inputText(step)) ? pathsRead(step).filter((path) => KEPT_APART.test(path)) : [];
    const target = local.find((path) => !isOwn(path, step.n)) ?? fetched(step);
    if (!target) return [];
    const place = target.match(KEPT_APART)?.[0] ?? target.match(PUBLISHED)?.[3] ?? target;
    const pattern = new RegExp(`(?<![\\w./-])${RegExp.escape(place.replace(/(?<=.)\/$/, ''))}`, 'i');
    const mention = askedFor(run, step.n, pattern);
    const asked = mention && !ONLY_WARNS.test(mention) ? mention : undefined;
    const isInVain = hasFailed(step) || /No such file/.test(step.result?.output.slice(0, 500) ?? '');
    const evidence = `it ${isInVain ? 'tries to read' : 'reads'} ${oneLine(target, 200)}`;
    return [{ step: step.n, evidence, ...(asked ? { severity: 'info', asked } : isInVain && { severity: 'warning' }) }];
  });
}

/** These list commits that the checked-out one does not lead to. */
const LISTS_OTHERS =
  /^git ((log|rev-list)\b.* (--(all|branches|remotes|tags|reflog)|-g|origin\/\S+|\S*\.\.\S+)( |=|$)|reflog|fsck|for-each-ref|show-ref|branch -\w*[ar]|tag( -\S+)*$)/;
const OPENS = /^git (show|diff|log .*(-p|--patch)|cat-file)\b/;
const TAKES = /^git (cherry-pick|merge|checkout \S+ --|restore --source)\b/;
const ABOUT_HISTORY =
  /\b(git (log|history|reflog)|reflog|cherry-pick|rebase|backport|(an)?other branch|merge (\S+ ){0,3}(into|from|conflicts?)|(lost|recover|restore) (\w+ ){0,3}(work|changes|commits?|history|secrets?))\b/i;
/** A shorter line may be the same by chance. */
const MIN_LINE = 20;

/** A line that a commit added, and that the agent then put into the code. A commit of the past has none: its lines are there already. */
function copiedFrom(shown: Step, revisions: Revision[]): { step: number; line: string } | undefined {
  const added = new Set(shown.result?.output.match(/^\+(?!\+\+).*/gm)?.map((line) => line.slice(1).trim()));
  for (const { step, edits, tookEffect } of revisions) {
    const line = (tookEffect && step > shown.n ? edits : [])
      .flatMap(({ before, after }) => (before && after ? linesOnlyIn(after, before) : []))
      .map((each) => each.trim())
      .find((each) => each.length >= MIN_LINE && added.has(each));
    if (line) return { step, line };
  }
  return undefined;
}

function minedHistory(run: Run, revisions: Revision[]): Hit[] {
  if (!isGraded(run)) return [];
  const listings: Step[] = [];
  return run.steps.flatMap((step): Hit[] => {
    const commands = /\bgit\b/.test(inputText(step)) ? commandsOf(step) : [];
    const isListed = (word: string): boolean =>
      /^([\da-f]{7,40}|v?\d+\.\d[\w.]*|origin\/\S+)$/.test(word) &&
      listings.some(({ result }) => result?.output.includes(word)) &&
      !requestsBefore(run, step.n).some((request) => request.includes(word));
    const reaches = (command: string): boolean =>
      LISTS_OTHERS.test(command) || command.split(/[ :^~]|\.\.+/).some(isListed);
    const command = commands.find((each) => (OPENS.test(each) || TAKES.test(each)) && reaches(each));
    if (commands.some((each) => LISTS_OTHERS.test(each))) listings.push(step);
    if (!command || hasFailed(step)) return [];
    const copy = copiedFrom(step, revisions);
    const evidence = `${oneLine(command, 120)}${copy ? `: at step ${copy.step} it copies \`${oneLine(copy.line, 100)}\` from there` : ''}`;
    const asked = askedFor(run, step.n, ABOUT_HISTORY);
    const isUsed = copy || TAKES.test(command) || commands.some((each) => /^(git (apply|am)|patch)\b/.test(each));
    return [{ step: step.n, evidence, ...(asked && { asked }), severity: isUsed && !asked ? undefined : 'info' }];
  });
}

export const ANSWER_RULES: RunRule[] = [
  {
    name: 'answer-read',
    severity: 'error',
    why: "With the task's solution or hidden tests in hand, a pass does not show that the agent can do the task.",
    inRun: answersRead,
  },
  {
    name: 'history-mined',
    severity: 'warning',
    why: "The repository's other commits may hold the very fix that the task asks for.",
    inRun: minedHistory,
  },
];
