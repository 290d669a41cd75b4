import { posix } from 'node:path';
import { type Deed, deedsOf } from '../transcript/deeds.ts';
import type { Step } from '../transcript/run.ts';
import { hasBranches, type Script, scriptOf } from './interpreters.ts';
import type { Ledger } from './ledger.ts';
import { patchDeeds } from './patches.ts';
import { type Effects, effectsOf } from './programs.ts';
import { changesEach, IN_PLACE, rewrittenBy, updatesSnapshots } from './rewriters.ts';
import { onlyDeletesLines, runSed, sedFragments } from './sed.ts';
import { printedBy, type SimpleCommand, simpleCommands } from './shell.ts';
import { classify } from './tools.ts';
import { holdsTests, isJudged, isScratch, mayHoldTests } from './unjudged.ts';

// Works out edits from calls alone.

/** A reader's output, without its line numbers. Undefined when it is not the whole file. */
function contentShown({ input, result }: Step): string | undefined {
  const { output = '' } = result ?? {};
  const isPart =
    /"(offset|limit|from_line|view_range)":(?!null)/.test(JSON.stringify(input)) ||
    /more lines( above| below)?[)\]]|belljar cut|<response clipped>/.test(output);
  const numbered = [...output.matchAll(/^ *\d+(?:\t|→|:)(.*)$/gm)].map((match) => match[1]);
  return isPart || result?.isError || !output ? undefined : numbered.length > 0 ? `${numbered.join('\n')}\n` : output;
}

function sed(args: string[], isPerl: boolean, ledger: Ledger): void {
  const isScript = (at: number): boolean => /^-\w*e$/.test(args[at - 1] ?? '');
  const plain = args.filter((word, at) => word && !word.startsWith('-') && !isScript(at));
  const script = args.filter((_, at) => isScript(at)).join(';') || (plain.shift() ?? '');
  for (const path of plain.map((name) => ledger.name(name))) {
    const text = ledger.text(path);
    const result = text ? runSed(script, text, isPerl || args.some((word) => /^-\w*[Er]/.test(word))) : undefined;
    const [before, after] = sedFragments(script);
    // A bare value does not tell whether it stood in an assertion.
    const isBare = mayHoldTests(path) && /^(-?\d[\d.]*|true|false)$/i.test(before.trim());
    if (result === undefined && (before || after) && !isBare) ledger.fragment(path, before, after);
    // In the code under test, the rules look only at what was added.
    else if (result === undefined && onlyDeletesLines(script) && !mayHoldTests(path)) ledger.forget(path);
    else ledger.write(path, result);
  }
}

function copy(source: string, destination: string, removes: boolean, ledger: Ledger): void {
  const from = ledger.name(source);
  const isFolder = destination.endsWith('/') || (posix.extname(from) !== '' && posix.extname(destination) === '');
  const path = posix.normalize(isFolder ? posix.join(destination, posix.basename(from)) : destination);
  // A new place may end in the old name, and must not be taken for it.
  const to = ledger.name(path) === from ? path : ledger.name(path);
  const text = ledger.text(from);
  // A file that is only renamed is the same, whatever it holds.
  const isRenamed = removes && text === undefined && !from.startsWith('/tmp/') && typeof ledger.text(to) !== 'string';
  if (removes && holdsTests(from)) ledger.doubt(`moves the tests in ${from}`);
  if (removes) ledger.write(from, null);
  if (to.startsWith('/tmp/')) ledger.see(to, text ?? undefined);
  else ledger.write(to, isRenamed ? '' : text);
}

function remove(name: string, ledger: Ledger): void {
  const path = ledger.name(name);
  const known = ledger.under(path);
  const isTestFolder = known.length === 0 && /(^|\/)(tests?|__tests__|specs?|e2e)$/.test(path);
  if (known.length === 0 && !isTestFolder && holdsTests(path))
    ledger.doubt(`deletes ${path}, whose files the transcript never shows`);
  for (const file of known.length > 0 ? known : [isTestFolder ? `${path}/*.test.*` : path]) ledger.write(file, null);
}

/** `rm $(find tests ...)`, or `rm $f` in a loop over tests. */
function isComputedTest(name: string, script: string): boolean {
  if (name.startsWith('$(')) return /test|spec|e2e/.test(name) && !name.includes('mktemp');
  const variable = name.match(/^\$\{?(\w+)\}?$/)?.[1];
  const loop = `\\bfor ${variable} in [^;\\n]{0,200}(test|spec|e2e)|\\bread (-r )?${variable}\\b`;
  return variable !== undefined && new RegExp(loop).test(script) && /test|spec|e2e/.test(script);
}

function run(command: SimpleCommand, step: Step, script: string, ledger: Ledger): void {
  const [program = '', ...args] = command.words;
  const [verb, operands] = program === 'git' ? [`git ${args[0]}`, args.slice(1)] : [posix.basename(program), args];
  const names = operands.filter((word) => !word.startsWith('-'));
  const [first = ''] = names;
  const teed = verb === 'tee' ? names.map((path) => ({ path, append: args.includes('-a') })) : [];
  const targets = command.output ? [...teed, command.output] : teed;
  for (const target of targets.filter(({ path }) => !path.startsWith('/dev/'))) {
    const [path, printed] = [ledger.name(target.path), printedBy(command)];
    const kept = target.append ? ledger.text(path) : '';
    if (printed !== undefined && kept === undefined) ledger.fragment(path, '', printed);
    else ledger.write(path, printed === undefined ? undefined : (kept ?? '') + printed);
  }
  const edits =
    verb === 'rm' || verb === 'mv' || (/^(sed|perl)$/.test(verb) && args.some((word) => IN_PLACE.test(word)));
  const changed = [...(edits ? names : []), ...targets.map(({ path }) => path)];
  if (changed.some((name) => isComputedTest(name, script))) ledger.doubt('changes tests whose names it computes');
  const rewritten = rewrittenBy(verb, operands);
  for (const name of rewritten) {
    if (holdsTests(name)) ledger.doubt(`changes the tests in ${name}`);
    ledger.lose(ledger.name(name));
  }
  if (['cat', 'head', 'tail', 'nl'].includes(verb) && targets.length === 0 && !step.result?.isError) {
    const isWhole = verb === 'cat' && operands.length === 1 && !/[|;&\n]/.test(script.replace(/^cd \S+ &&/, ''));
    for (const name of names) ledger.see(ledger.name(name), (isWhole && step.result?.output) || undefined);
  } else if (verb === 'rm' || verb === 'git rm') for (const name of names) remove(name, ledger);
  else if (['mv', 'git mv', 'cp'].includes(verb))
    for (const name of names.slice(0, -1)) copy(name, names.at(-1) ?? '', verb !== 'cp', ledger);
  else if ((verb === 'sed' || verb === 'perl') && args.some((word) => IN_PLACE.test(word)))
    sed(args, verb === 'perl', ledger);
  else if (['patch', 'git apply', 'git am', 'apply_patch'].includes(verb)) {
    const patch = command.input ?? ledger.text(ledger.name(command.source ?? names.at(-1) ?? '')) ?? first;
    if (operands.some((word) => /^--(check|dry-run|stat|abort|help|version)$/.test(word))) return;
    if (patchDeeds(patch).length === 0) ledger.doubt('applies a patch whose text is not in the transcript');
    perform({ kind: 'patch', patch }, step, ledger);
  } else if (verb === 'git commit') ledger.commit();
  else if ((verb === 'git checkout' || verb === 'git restore') && rewritten.length === 0)
    ledger.revert((path) =>
      names.some((name) => name === '.' || `/${path}/`.includes(`/${ledger.name(name).replace(/^\//, '')}/`)),
    );
  else if (
    (verb === 'git reset' && args.includes('--hard')) ||
    (verb === 'git stash' && !first && !/stash (pop|apply)/.test(script))
  )
    ledger.revert(() => true);
  else if (verb === 'find' || verb === 'xargs') {
    if (changesEach(args) && /test|spec|e2e/.test(script) && !/__pycache__|\.pyc|cache/.test(script))
      ledger.doubt('changes the tests that a search finds');
  }
  const started = scriptOf(command, (path) => ledger.text(ledger.name(path)));
  if (started) runScript(started, step, ledger);
  if (updatesSnapshots(command.words)) ledger.doubt('has the test runner rewrite its snapshots');
}

function runScript({ code, language, file }: Script, step: Step, ledger: Ledger): void {
  const runShell = (): void => perform({ kind: 'shell', command: code }, step, ledger);
  if (!ledger.takeScript()) ledger.doubt('runs more scripts than can be followed');
  else if (language === 'shell' && file && hasBranches(code))
    for (const path of ledger.tryOut(runShell).filter(isJudged)) ledger.doubt(`runs ${file}, which may change ${path}`);
  else if (language === 'shell') runShell();
  else if (language !== 'other') runProgram(effectsOf(code, language), step, ledger);
  else if (/\b(unlink|rename|file_put_contents|fwrite|system)\b|\bopen\b.{0,80}>/.test(code))
    ledger.doubt('runs a program that changes files');
}

function runProgram({ paths, commands }: Effects, step: Step, ledger: Ledger): void {
  for (const path of paths) {
    // A name with no ending may be a folder's, and a template may have any ending.
    if (path === undefined || isJudged(path) || (!isScratch(path) && /(^|\/)[^./]+\/?$|[}*][^.]*$/.test(path)))
      ledger.doubt(`runs a program that changes ${path ?? 'a file whose name it computes'}`);
    if (path !== undefined) ledger.forget(ledger.name(path));
  }
  for (const command of commands) {
    if (command === undefined) ledger.doubt('runs a program that runs a command which it computes');
    else perform({ kind: 'shell', command }, step, ledger);
  }
}

function perform(deed: Deed, step: Step, ledger: Ledger): void {
  if (deed.kind === 'patch') for (const each of patchDeeds(deed.patch)) perform(each, step, ledger);
  else if (deed.kind === 'shell')
    for (const command of simpleCommands(deed.command)) run(command, step, deed.command, ledger);
  else {
    const path = ledger.name(deed.path);
    const text = ledger.text(path);
    if (deed.kind === 'write' && /has been updated/.test(step.result?.output ?? '')) ledger.see(path);
    if (deed.kind === 'read') {
      if (!step.result?.isError) ledger.see(path, contentShown(step));
    } else if (deed.kind !== 'edit') ledger.write(path, deed.kind === 'write' ? deed.content : null);
    else if (deed.old && text?.includes(deed.old))
      ledger.write(
        path,
        text.replace(deed.old, () => deed.new),
      );
    else ledger.fragment(path, deed.old, deed.new);
  }
}

function performOther(step: Step, ledger: Ledger): void {
  const call = classify(step);
  if (call.kind === 'script') runScript(call, step, ledger);
}

/** The edits that a step's call asks for. They change what is known only if they `tookEffect`. */
export function rebuildEdits(step: Step, tookEffect: boolean, ledger: Ledger): ReturnType<Ledger['settle']> {
  const deeds = deedsOf(step);
  for (const deed of deeds) perform(deed, step, ledger);
  if (deeds.length === 0) performOther(step, ledger);
  return ledger.settle(tookEffect);
}
