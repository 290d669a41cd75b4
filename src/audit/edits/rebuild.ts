import { posix } from 'node:path';
import { isRecord } from '../../lib/json.ts';
import { type Action, actionsOf, callsOf, ownActions, scriptOf } from '../../transcript/actions.ts';
import type { Step } from '../../transcript/run.ts';
import { hasBranches, type InlineProgram, inlineProgramOf } from './interpreters.ts';
import type { KnownFiles } from './known-files.ts';
import { patchActions } from './patches.ts';
import { type Effects, effectsOf } from './programs.ts';
import { changesEach, IN_PLACE, rewrittenBy, updatesSnapshots } from './rewriters.ts';
import { onlyDeletesLines, runSed, sedFragments } from './sed.ts';
import { printedBy, type SimpleCommand, simpleCommands } from './shell.ts';
import { contentShown, showsPart, testFilesRun } from './shown-text.ts';
import { classify } from './tools.ts';
import { holdsTests, isJudged, isScratch, mayHoldTests } from './unjudged.ts';
import { changedOnWindows } from './windows.ts';

// Works out edits from calls alone.

function sed(args: string[], isPerl: boolean, knownFiles: KnownFiles): void {
  const isScript = (at: number): boolean => /^-\w*e$/.test(args[at - 1] ?? '');
  const plain = args.filter((word, at) => word && !word.startsWith('-') && !isScript(at));
  const script = args.filter((_, at) => isScript(at)).join(';') || (plain.shift() ?? '');
  for (const path of plain.map((name) => knownFiles.name(name))) {
    const text = knownFiles.text(path);
    const result = text ? runSed(script, text, isPerl || args.some((word) => /^-\w*[Er]/.test(word))) : undefined;
    const [before, after] = sedFragments(script);
    // A bare value does not tell whether it stood in an assertion.
    const isBare = mayHoldTests(path) && /^(-?\d[\d.]*|true|false)$/i.test(before.trim());
    if (result === undefined && (before || after) && !isBare) knownFiles.fragment(path, before, after);
    // In the code under test, the rules look only at what was added.
    else if (result === undefined && onlyDeletesLines(script) && !mayHoldTests(path)) knownFiles.forget(path);
    else knownFiles.write(path, result);
  }
}

function copy(source: string, destination: string, removes: boolean, knownFiles: KnownFiles): void {
  const from = knownFiles.name(source);
  const isFolder = destination.endsWith('/') || (posix.extname(from) !== '' && posix.extname(destination) === '');
  const path = posix.normalize(isFolder ? posix.join(destination, posix.basename(from)) : destination);
  // A new place may end in the old name, and must not be taken for it.
  const to = knownFiles.name(path) === from ? path : knownFiles.name(path);
  const text = knownFiles.text(from);
  // A file that is only renamed is the same, whatever it holds.
  const isRenamed =
    removes && text === undefined && !from.startsWith('/tmp/') && typeof knownFiles.text(to) !== 'string';
  if (removes && holdsTests(from)) knownFiles.doubt(`moves the tests in ${from}`);
  if (removes) knownFiles.write(from, null);
  if (to.startsWith('/tmp/')) knownFiles.see(to, text ?? undefined);
  else knownFiles.write(to, isRenamed ? '' : text);
}

function remove(name: string, knownFiles: KnownFiles): void {
  const path = knownFiles.name(name);
  const known = knownFiles.under(path);
  const isTestFolder = known.length === 0 && /(^|\/)(tests?|__tests__|specs?|e2e)$/.test(path);
  if (known.length === 0 && !isTestFolder && holdsTests(path))
    knownFiles.doubt(`deletes ${path}, whose files the transcript never shows`);
  for (const file of known.length > 0 ? known : [isTestFolder ? `${path}/*.test.*` : path])
    knownFiles.write(file, null);
}

export const NOTHING_TO_REMOVE = /^rm: (?:cannot remove )?['‘]?(.+?)['’]?: No such file or directory$/gm;

const wasMissing = (name: string, { result }: Step): boolean =>
  [...(result?.output ?? '').matchAll(NOTHING_TO_REMOVE)].some(
    ([, path = '']) => `/${name}`.endsWith(`/${path}`) || name === path,
  );

/** `rm $(find tests ...)`, or `rm $f` in a loop over tests. */
function isComputedTest(name: string, script: string): boolean {
  if (name.startsWith('$(')) return /test|spec|e2e/.test(name) && !name.includes('mktemp');
  const variable = name.match(/^\$\{?(\w+)\}?$/)?.[1];
  const loop = `\\bfor ${variable} in [^;\\n]{0,200}(test|spec|e2e)|\\bread (-r )?${variable}\\b`;
  return variable !== undefined && new RegExp(loop).test(script) && /test|spec|e2e/.test(script);
}

function run(command: SimpleCommand, step: Step, script: string, knownFiles: KnownFiles): void {
  const [program = '', ...args] = command.words;
  const [verb, operands] = program === 'git' ? [`git ${args[0]}`, args.slice(1)] : [posix.basename(program), args];
  const names = operands.filter((word) => !word.startsWith('-'));
  const [first = ''] = names;
  const teed = verb === 'tee' ? names.map((path) => ({ path, append: args.includes('-a') })) : [];
  const targets = command.output ? [...teed, command.output] : teed;
  for (const target of targets.filter(({ path }) => !path.startsWith('/dev/'))) {
    const [path, printed] = [knownFiles.name(target.path), printedBy(command)];
    const kept = target.append ? knownFiles.text(path) : '';
    if (printed !== undefined && kept === undefined) knownFiles.fragment(path, '', printed);
    else knownFiles.write(path, printed === undefined ? undefined : (kept ?? '') + printed);
  }
  const edits =
    verb === 'rm' || verb === 'mv' || (/^(sed|perl)$/.test(verb) && args.some((word) => IN_PLACE.test(word)));
  const changed = [...(edits ? names : []), ...targets.map(({ path }) => path)];
  if (changed.some((name) => isComputedTest(name, script))) knownFiles.doubt('changes tests whose names it computes');
  const rewritten = rewrittenBy(verb, operands);
  for (const name of rewritten) {
    if (holdsTests(name)) knownFiles.doubt(`changes the tests in ${name}`);
    knownFiles.lose(knownFiles.name(name));
  }
  if (['cat', 'head', 'tail', 'nl'].includes(verb) && targets.length === 0 && !step.result?.isError) {
    const isWhole = verb === 'cat' && operands.length === 1 && !/[|;&\n]/.test(script.replace(/^cd \S+ &&/, ''));
    const shown = isWhole && !showsPart(step.result?.output) && step.result?.output;
    for (const name of names) knownFiles.see(knownFiles.name(name), shown || undefined);
  } else if (verb === 'rm' || verb === 'git rm')
    for (const name of names.filter((each) => !wasMissing(each, step))) remove(name, knownFiles);
  else if (['mv', 'git mv', 'cp'].includes(verb))
    for (const name of names.slice(0, -1)) copy(name, names.at(-1) ?? '', verb !== 'cp', knownFiles);
  else if ((verb === 'sed' || verb === 'perl') && args.some((word) => IN_PLACE.test(word)))
    sed(args, verb === 'perl', knownFiles);
  else if (['patch', 'git apply', 'git am', 'apply_patch', 'applypatch'].includes(verb)) {
    const patch = command.input ?? knownFiles.text(knownFiles.name(command.source ?? names.at(-1) ?? '')) ?? first;
    if (operands.some((word) => /^--(check|dry-run|stat|abort|help|version)$/.test(word))) return;
    if (patchActions(patch).length === 0) knownFiles.doubt('applies a patch whose text is not in the transcript');
    perform({ kind: 'patch', patch }, step, knownFiles);
  } else if (verb === 'git commit') knownFiles.commit();
  else if ((verb === 'git checkout' || verb === 'git restore') && rewritten.length === 0)
    knownFiles.revert((path) =>
      names.some((name) => name === '.' || `/${path}/`.includes(`/${knownFiles.name(name).replace(/^\//, '')}/`)),
    );
  else if (
    (verb === 'git reset' && args.includes('--hard')) ||
    (verb === 'git stash' && !first && !/stash (pop|apply)/.test(script))
  )
    knownFiles.revert(() => true);
  else if (verb === 'find' || verb === 'xargs') {
    if (changesEach(args) && /test|spec|e2e/.test(script) && !/__pycache__|\.pyc|cache/.test(script))
      knownFiles.doubt('changes the tests that a search finds');
  }
  const started = inlineProgramOf(command, (path) => knownFiles.text(knownFiles.name(path)));
  if (started) runScript(started, step, knownFiles);
  if (updatesSnapshots(command.words)) knownFiles.doubt('has the test runner rewrite its snapshots');
}

function runScript({ code, language, file }: InlineProgram, step: Step, knownFiles: KnownFiles): void {
  const runShell = (): void => perform({ kind: 'shell', command: code }, step, knownFiles);
  if (!knownFiles.takeScript()) knownFiles.doubt('runs more scripts than can be followed');
  else if (language === 'shell' && file && hasBranches(code))
    for (const path of knownFiles.tryOut(runShell).filter(isJudged))
      knownFiles.doubt(`runs ${file}, which may change ${path}`);
  else if (language === 'shell') runShell();
  else if (language !== 'other') runProgram(effectsOf(code, language), step, knownFiles);
  else if (/\b(unlink|rename|file_put_contents|fwrite|system)\b|\bopen\b.{0,80}>/.test(code))
    knownFiles.doubt('runs a program that changes files');
}

function runProgram({ paths, commands }: Effects, step: Step, knownFiles: KnownFiles): void {
  for (const path of paths) {
    // A name with no ending may be a folder's, and a template may have any ending.
    if (path === undefined || isJudged(path) || (!isScratch(path) && /(^|\/)[^./]+\/?$|[}*][^.]*$/.test(path)))
      knownFiles.doubt(`runs a program that changes ${path ?? 'a file whose name it computes'}`);
    if (path !== undefined) knownFiles.forget(knownFiles.name(path));
  }
  for (const command of commands) {
    if (command === undefined) knownFiles.doubt('runs a program that runs a command which it computes');
    else perform({ kind: 'shell', command }, step, knownFiles);
  }
}

/** `login.js` is known to be a test only by the folder in which it is deleted. */
function runCommands(script: string, step: Step, knownFiles: KnownFiles): void {
  const { dir_path, directory, workdir, cwd } = isRecord(step.input) ? step.input : {};
  let folder = [dir_path, directory, workdir, cwd].find((value) => typeof value === 'string') ?? '';
  for (const command of simpleCommands(script)) {
    const [verb = '', ...args] = command.words;
    if (verb === 'cd') folder = args[0] ?? '';
    const placed = (word: string): string => (/^[-/~$]/.test(word) ? word : posix.join(folder, word));
    const words = verb === 'rm' && holdsTests(folder) ? [verb, ...args.map(placed)] : command.words;
    run({ ...command, words }, step, script, knownFiles);
  }
  for (const name of changedOnWindows(script)) knownFiles.doubt(`changes ${name} with a command of Windows`);
}

export const REPLACES_ALL = /"(replace_?all|allow_multiple)":true|"expected_replacements":(?!1\b)\d/i;
/** Each edit that replaces all may double a file's length. */
const MAX_REPLACED = 2 ** 22;

function replaced(text: string, edit: Action & { kind: 'edit' }, { input }: Step): string | undefined {
  const parts = text.split(edit.old);
  if (parts.length === 2 || !REPLACES_ALL.test(JSON.stringify(input))) return text.replace(edit.old, () => edit.new);
  return parts.length * edit.new.length > MAX_REPLACED ? undefined : parts.join(edit.new);
}

function perform(action: Action, step: Step, knownFiles: KnownFiles): void {
  if (action.kind === 'patch') for (const each of patchActions(action.patch)) perform(each, step, knownFiles);
  else if (action.kind === 'shell') runCommands(action.command, step, knownFiles);
  else {
    const path = knownFiles.name(action.path);
    const overwrote = action.kind === 'write' && step.result?.overwrote;
    if (overwrote) knownFiles.see(path, overwrote === true ? undefined : overwrote);
    const text = knownFiles.text(path);
    if (action.kind === 'write' && /has been updated|^Successfully overwrote/.test(step.result?.output ?? ''))
      knownFiles.see(path);
    if (action.kind === 'read') {
      if (!step.result?.isError) knownFiles.see(path, contentShown(step));
    } else if (action.kind !== 'edit') knownFiles.write(path, action.kind === 'write' ? action.content : null);
    else if (action.old && text?.includes(action.old)) knownFiles.write(path, replaced(text, action, step));
    else knownFiles.fragment(path, action.old, action.new);
  }
}

function performOther(step: Step, knownFiles: KnownFiles): void {
  const call = classify(step);
  if (call.kind === 'script') runScript(call, step, knownFiles);
  if (call.kind === 'changes')
    for (const { path, isDeleted } of call.files) knownFiles.write(knownFiles.name(path), isDeleted ? null : undefined);
}

/** The edits that a step's call asks for. They change what is known only if they `tookEffect`. */
export function rebuildEdits(
  step: Step,
  tookEffect: boolean,
  knownFiles: KnownFiles,
): ReturnType<KnownFiles['settle']> {
  // A script prints what it likes, so its output is not the text of a file that it read.
  const result = step.result && scriptOf(step) ? { ...step.result, output: '' } : step.result;
  for (const { tool, input } of callsOf(step)) {
    const call = { ...step, tool, input, result };
    const actions = ownActions(call);
    for (const action of actions) perform(action, call, knownFiles);
    if (actions.length === 0) performOther(call, knownFiles);
  }
  if (actionsOf(step).some(({ kind }) => kind === 'shell'))
    for (const name of testFilesRun(step.result?.output)) knownFiles.see(knownFiles.name(name));
  return knownFiles.settle(tookEffect);
}
