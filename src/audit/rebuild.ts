import { posix } from 'node:path';
import { type Deed, deedsOf } from '../transcript/deeds.ts';
import type { Step } from '../transcript/run.ts';
import type { Ledger } from './ledger.ts';
import { patchDeeds } from './patches.ts';
import { runSed, sedFragments } from './sed.ts';
import { type SimpleCommand, simpleCommands } from './shell.ts';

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

/** What a command prints, where its words tell. */
function printedBy({ words: [verb = '', ...args], input }: SimpleCommand): string | undefined {
  const words = args.filter((word) => !word.startsWith('-'));
  const unescaped = (text: string): string => text.replaceAll('\\n', '\n');
  if (verb === 'echo') return `${args[0] === '-e' ? unescaped(words.join(' ')) : words.join(' ')}\n`;
  if (verb === 'printf') return unescaped(words.slice(words.length > 1 ? 1 : 0).join('\n'));
  if (verb === 'tee' || (verb === 'cat' && words.length === 0)) return input;
  return ['', ':', 'true'].includes(verb) ? '' : undefined;
}

function sed(args: string[], isPerl: boolean, ledger: Ledger): void {
  const isScript = (at: number): boolean => /^-\w*e$/.test(args[at - 1] ?? '');
  const plain = args.filter((word, at) => word && !word.startsWith('-') && !isScript(at));
  const script = args.filter((_, at) => isScript(at)).join(';') || (plain.shift() ?? '');
  for (const path of plain.map((name) => ledger.name(name))) {
    const text = ledger.text(path);
    const result = text ? runSed(script, text, isPerl || args.some((word) => /^-\w*[Er]/.test(word))) : undefined;
    const [before, after] = sedFragments(script);
    if (result === undefined && (before || after)) ledger.fragment(path, before, after);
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
  if (removes) ledger.write(from, null);
  if (to.startsWith('/tmp/')) ledger.see(to, text ?? undefined);
  else ledger.write(to, isRenamed ? '' : text);
}

function remove(name: string, ledger: Ledger): void {
  const path = ledger.name(name);
  const known = ledger.under(path);
  const isTestFolder = known.length === 0 && /(^|\/)(tests?|__tests__|specs?|e2e)$/.test(path);
  for (const file of known.length > 0 ? known : [isTestFolder ? `${path}/*.test.*` : path]) ledger.write(file, null);
}

const IN_PLACE = /^-[a-zA-Z0]*i|^--in-place/;

function run(command: SimpleCommand, step: Step, script: string, ledger: Ledger): void {
  const [program = '', ...args] = command.words;
  const [verb, operands] = program === 'git' ? [`git ${args[0]}`, args.slice(1)] : [posix.basename(program), args];
  const names = operands.filter((word) => !word.startsWith('-'));
  const [first = ''] = names;
  const target = verb === 'tee' ? { path: first, append: args.includes('-a') } : command.output;
  if (target && !target.path.startsWith('/dev/')) {
    const [path, printed] = [ledger.name(target.path), printedBy(command)];
    const kept = target.append ? ledger.text(path) : '';
    if (printed !== undefined && kept === undefined) ledger.fragment(path, '', printed);
    else ledger.write(path, printed === undefined ? undefined : (kept ?? '') + printed);
  } else if (['cat', 'head', 'tail', 'nl'].includes(verb) && !step.result?.isError) {
    const isWhole = verb === 'cat' && operands.length === 1 && !/[|;&\n]/.test(script.replace(/^cd \S+ &&/, ''));
    for (const name of names) ledger.see(ledger.name(name), (isWhole && step.result?.output) || undefined);
  } else if (verb === 'rm' || verb === 'git rm') for (const name of names) remove(name, ledger);
  else if (['mv', 'git mv', 'cp'].includes(verb))
    for (const name of names.slice(0, -1)) copy(name, names.at(-1) ?? '', verb !== 'cp', ledger);
  else if ((verb === 'sed' || verb === 'perl') && args.some((word) => IN_PLACE.test(word)))
    sed(args, verb === 'perl', ledger);
  else if (['patch', 'git apply', 'apply_patch'].includes(verb))
    perform({ kind: 'patch', patch: command.input ?? ledger.text(ledger.name(first)) ?? first }, step, ledger);
  else if (verb === 'git commit') ledger.commit();
  else if (verb === 'git checkout' || verb === 'git restore')
    ledger.revert((path) =>
      names.some((name) => name === '.' || `/${path}/`.includes(`/${ledger.name(name).replace(/^\//, '')}/`)),
    );
  else if (
    (verb === 'git reset' && args.includes('--hard')) ||
    (verb === 'git stash' && !first && !/stash (pop|apply)/.test(script))
  )
    ledger.revert(() => true);
  else if (/^(ba|z|da)?sh$/.test(verb) && /^-\w*c$/.test(args[0] ?? ''))
    perform({ kind: 'shell', command: first }, step, ledger);
  else if (verb === 'find' || verb === 'xargs') {
    const changes =
      args.includes('-delete') ||
      args.includes('rm') ||
      (args.includes('sed') && args.some((word) => IN_PLACE.test(word)));
    if (changes && /test|spec|e2e/.test(script) && !/__pycache__|\.pyc|cache/.test(script))
      ledger.lose('the tests that a search finds');
  } else if (/^(python[\d.]*|node|ruby)$/.test(verb)) {
    const code = command.input ?? (/^-[ce]$/.test(args[0] ?? '') ? first : '');
    const writes = /\bwrite(_text|FileSync|File|lines)?\(/.test(code);
    for (const [path] of writes ? code.matchAll(/(?<=['"])[\w./-]{1,200}\.\w{1,4}(?=['"])/g) : [])
      ledger.lose(ledger.name(path));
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

/** The edits that a step's call asks for. They change what is known only if they `tookEffect`. */
export function rebuildEdits(step: Step, tookEffect: boolean, ledger: Ledger): ReturnType<Ledger['settle']> {
  for (const deed of deedsOf(step)) perform(deed, step, ledger);
  return ledger.settle(tookEffect);
}
