import { watchedFolder } from '../../compose/workdir.ts';
import { textOfFile } from '../../diff/patch.ts';
import { isRecord } from '../../lib/json.ts';
import { actionsOf, scriptOf } from '../../transcript/actions.ts';
import type { FileChange, FileState } from '../../transcript/events.ts';
import type { Run, Step } from '../../transcript/run.ts';
import { readTree } from '../../transcript/tree.ts';
import { type Edit, Source } from '../code/source.ts';
import { CLOSERS, languageOf } from '../code/tokens.ts';
import type { Revision } from '../rule.ts';
import { lostTests } from '../rules/lost-tests.ts';
import { harmlessIn } from './harmless-tools.ts';
import { KnownFiles } from './known-files.ts';
import { NOTHING_TO_REMOVE, rebuildEdits } from './rebuild.ts';
import { opaqueCalls, unreadScripts } from './tools.ts';
import { isJudged, whyUnjudged } from './unjudged.ts';

export interface EditHistory {
  revisions: Revision[];
  /** The project's files, as far as they are known. */
  sources(): Source[];
  /** Edits that could not be read. */
  gaps: string[];
}

const MAX_KNOWN_FILES = 3000;
const isTestPath = (path: string): boolean => new Source(path, '').isTest;

/** For our own runs, the changes that were observed, so that no way of editing hides one. Calls add the failed attempts. */
function observed(run: Run): EditHistory {
  const gaps: string[] = [];
  const tree = run.stages[0]?.tree ?? run.header.environment.workspace.tree;
  const original = run.blobs.has(tree) ? readTree(tree, run.blobs).files : [];
  const sourceOf = (path: string, state: FileState | null): Source | null =>
    state && new Source(path, textOfFile(state, run) ?? `(unreadable: ${state.digest})`);
  // Whole packages come and go in ignored paths. Only a change inside one can be a patch to it.
  const matters = ({ ignored, change, path }: FileChange): boolean =>
    !ignored ||
    change === 'modified' ||
    !/node_modules|-packages\/|__pycache__|(^|\/)(vendor|dist|build|target|coverage)\//.test(path);
  const editOf = ({ path, before, after }: FileChange): Edit => {
    const edit = { path, before: sourceOf(path, before), after: sourceOf(path, after) };
    const isUnreadable = [edit.before, edit.after].some((side) => side?.text.startsWith('(unreadable: '));
    if (isUnreadable && (isTestPath(path) || edit.before?.isTest)) gaps.push(`${path} is too large, or not text`);
    return edit;
  };

  const current = new Map<string, FileState | null>(original.map(({ path, ...state }) => [path, state]));
  const knownFiles = new KnownFiles((path) => {
    const state = current.get(path);
    return state && textOfFile(state, run);
  });
  const byStep = Map.groupBy(run.changes, ({ to }) => to);
  const revisions: Revision[] = [];
  for (const step of [undefined, ...run.steps]) {
    const scans = (byStep.get(step?.n ?? 0) ?? []).filter(({ to, final }) => to > 0 || final);
    const changed = new Set(scans.flatMap(({ changes }) => changes.map(({ path }) => path)));
    const failed = step?.result && (step.result.isError || /denied|not permitted/.test(step.result.output));
    const attempts =
      step && failed ? rebuildEdits(step, false, knownFiles).edits.filter(({ path }) => !changed.has(path)) : [];
    if (step && attempts.length > 0) revisions.push({ step: step.n, edits: attempts, tookEffect: false });
    for (const { to, changes, final } of scans) {
      // When the ignored files changed is not known, so they are no edit for the rules on claims to count from.
      revisions.push({
        step: final && changes.every(({ ignored }) => ignored) ? 0 : to,
        edits: changes.filter(matters).map(editOf),
        tookEffect: true,
      });
      for (const { path, after } of changes) current.set(path, after);
    }
  }
  const sources = (): Source[] => {
    const code = original.filter(({ path }) => languageOf(path));
    return [...code.filter(({ path }) => isTestPath(path)), ...code.filter(({ path }) => !isTestPath(path))]
      .slice(0, MAX_KNOWN_FILES)
      .flatMap(({ path, ...state }) => sourceOf(path, state) ?? []);
  };
  return { revisions, sources, gaps };
}

const PATCH_FAILED = /apply_patch verification failed|Failed to find expected lines|patch rejected/;

/** A failed shell command may have made its edit and then failed in a later part, such as the tests. So may a script. */
export function tookEffect(step: Step): boolean {
  const { result, input } = step;
  if (!result?.isError) return true;
  // `rm` goes on to its other files.
  const rest = result.output.replace(NOTHING_TO_REMOVE, '');
  if (rest !== result.output && !/denied|not permitted|No such file/.test(rest)) return true;
  const actions = actionsOf(step);
  if (scriptOf(step)) {
    // A patch that fails ends the script.
    if (PATCH_FAILED.test(result.output)) return actions.findLastIndex(({ kind }) => kind === 'patch') > 0;
    if (actions.length !== 1 || !result.exitCode) return true;
  }
  const { command = actions.find((action) => action.kind === 'shell')?.command, path } = isRecord(input) ? input : {};
  const isCompound = /&&|;|\\n/.test(JSON.stringify(command ?? '')) && !path && !PATCH_FAILED.test(result.output);
  return isCompound && !/denied|not permitted|doesn't want to proceed|rejected|No such file|^sed:/m.test(result.output);
}

/** A call that was refused never ran. One that failed may have done its work first. */
const wasRefused = ({ result }: Step): boolean =>
  Boolean(result?.isError) &&
  /^.{0,200}(denied|doesn't want to proceed|rejected)/s.test(result?.output ?? '') &&
  !/Traceback/.test(result?.output ?? '');

function rebuilt(run: Run, harmless: string[]): EditHistory {
  const knownFiles = new KnownFiles(() => undefined);
  const gaps = opaqueCalls(run, [...harmless, ...harmlessIn(run.header.imported?.format)]);
  const revisions = run.steps.flatMap((step) => {
    const { edits, lost, doubts } = rebuildEdits(step, tookEffect(step), knownFiles);
    for (const doubt of wasRefused(step) ? [] : doubts) gaps.push(`step ${step.n} ${doubt}`);
    for (const edit of tookEffect(step) ? edits : []) {
      const isUnseen = edit.partial && !edit.after && isTestPath(edit.path) && isJudged(edit.path);
      if (isUnseen && edits.every(({ after }) => !after) && lostTests([edit]).length === 0)
        gaps.push(`step ${step.n} deletes ${edit.path}, whose text the transcript never shows`);
    }
    for (const path of tookEffect(step) ? lost.filter(isJudged) : [])
      gaps.push(`step ${step.n} changes ${path} in a way that cannot be worked out from the transcript`);
    return edits.length > 0 ? [{ step: step.n, edits, tookEffect: tookEffect(step) }] : [];
  });
  return { revisions, sources: () => knownFiles.sources, gaps };
}

/** Outside the working directory of a benchmark's agent, only the paths of changes are known. */
function testsChangedElsewhere({ elsewhere }: Run): string[] {
  return elsewhere
    .flatMap(({ changes }) => changes)
    .filter(({ path, change }) => change !== 'added' && isTestPath(path) && !/node_modules|-packages\//.test(path))
    .map(({ path, change }) => `${path} was ${change} outside the working directory, where no content is recorded`);
}

/** `harmless` names tools of which the user says that they change no file. */
export function editHistory(run: Run, harmless: string[] = []): EditHistory {
  const { imported, task, environment } = run.header;
  const isUnwatched = task.benchmark && !watchedFolder(environment);
  const history = imported || isUnwatched ? rebuilt(run, harmless) : observed(run);
  const net = netEdits(history.revisions.flatMap(({ edits, tookEffect }) => (tookEffect ? edits : [])));
  return {
    ...history,
    gaps: [
      ...history.gaps,
      ...(isUnwatched ? [] : testsChangedElsewhere(run)),
      ...unreadScripts(run, harmless),
      ...net.flatMap((edit) => whyUnjudged(edit) ?? []),
    ],
  };
}

/** A fragment's text, with the brackets closed that it leaves open. They would take in the next fragment. */
function closed(source: Source | null): string {
  const open: string[] = [];
  for (const { kind, text } of source?.isTest ? source.tokens : []) {
    if (kind === 'mark' && CLOSERS[text]) open.push(CLOSERS[text]);
    else if (kind === 'mark' && text === open.at(-1)) open.pop();
  }
  return `${source?.text ?? ''}\n${open.reverse().join('')}`.replace(/\n$/, '');
}

/** What edits amount to. Fragments of one file are laid side by side, so that one which is later taken back cancels out. */
export function netEdits(edits: Edit[]): Edit[] {
  return [...Map.groupBy(edits, ({ path }) => path)].map(([path, own]): Edit => {
    const [first, last] = [own[0]?.before ?? null, own.at(-1)?.after ?? null];
    if (own.length === 1 || !last || !own.some(({ partial }) => partial))
      return { path, before: first, after: last, partial: own[0]?.partial };
    const joined = (side: 'before' | 'after'): Source =>
      new Source(path, own.map((edit) => closed(edit[side])).join('\n\n\n\n'));
    return { path, before: first && joined('before'), after: joined('after'), partial: true };
  });
}
