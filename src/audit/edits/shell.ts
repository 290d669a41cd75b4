// unbash, and not tree-sitter's grammar for bash, which fails on some valid here-documents and quoted programs.

import { posix } from 'node:path';
import { type CommandArgument, forEachChild, parse, type Redirection, type SyntaxNode, type WordPart } from 'unbash';

export interface SimpleCommand {
  words: string[];
  /** The text on its standard input: a heredoc, or what the command before it in a pipe prints. */
  input?: string;
  /** The file that it reads, with `<` or from `cat`. */
  source?: string;
  /** The file that its output is redirected to. */
  output?: { path: string; append: boolean };
}

type Streams = Omit<SimpleCommand, 'words'>;
/** The variables that a script has set so far. */
type Variables = Map<string, string>;

const MAX_CHARACTERS = 2 ** 20;
/** A variable can double its length on every line. */
const MAX_VARIABLE = 1000;

function partText(part: WordPart, variables: Variables): string {
  if (part.type === 'DoubleQuoted') return part.parts.map((each) => partText(each, variables)).join('');
  if (part.type === 'SimpleExpansion' || part.type === 'ParameterExpansion')
    return variables.get(part.text.replace(/^\$\{?|\}$/g, '')) ?? part.text;
  return 'value' in part ? part.value : part.text;
}

function textOf(word: CommandArgument, variables: Variables): string {
  if (word.type === 'Assignment') return word.text;
  return word.parts?.map((part) => partText(part, variables)).join('') ?? word.value;
}

function streamsOf(redirects: readonly Redirection[], variables: Variables): Streams {
  const streams: Streams = {};
  for (const redirect of redirects) {
    if (redirect.type === 'HereDoc') streams.input = redirect.body.text;
    else if (redirect.target) {
      const { operator, descriptor } = redirect;
      const path = textOf(redirect.target, variables);
      const isMain = !descriptor || (descriptor.type === 'FileDescriptor' && descriptor.value <= 1);
      if (operator === '<<<') streams.input = `${path}\n`;
      else if (operator === '<') streams.source = path;
      else if (isMain && !operator.endsWith('&')) streams.output = { path, append: operator.endsWith('>>') };
    }
  }
  return streams;
}

/** What a command prints, where its words tell. */
export function printedBy({ words: [verb = '', ...args], input }: SimpleCommand): string | undefined {
  const words = args.filter((word) => !word.startsWith('-'));
  const unescaped = (text: string): string => text.replaceAll('\\n', '\n');
  if (verb === 'echo') return `${args[0] === '-e' ? unescaped(words.join(' ')) : words.join(' ')}\n`;
  if (verb === 'printf') return unescaped(words.slice(words.length > 1 ? 1 : 0).join('\n'));
  if (verb === 'tee' || (verb === 'cat' && words.length === 0)) return input;
  return ['', ':', 'true'].includes(verb) ? '' : undefined;
}

function pipedFrom(command: SimpleCommand): Streams {
  const [verb, file, other] = command.words;
  return { input: printedBy(command), source: verb === 'cat' && !other ? file : undefined };
}

/** Commands that run the rest of their words, with the options that they take. */
const WRAPPER =
  /^(sudo( -[ug] \S+| -\w+)*|env( -u \S+| -\S*| \w+=\S*)*|timeout( -[sk] \S+| -\S+)* \d\S*|nice( -n \S+)?|command(?! -)|time|nohup|exec|(npx|(uv|poetry|pipenv|pdm) run|bundle exec)( -\S+)*) /;

/** The command inside `timeout 5 ...`, `uv run ...` and their like, and git's without its own options. */
function unwrapped(words: string[]): string[] {
  const [first = '', second = ''] = words;
  if (first === 'git' && /^(-[Cc]|--no-pager)$/.test(second))
    return unwrapped(words.toSpliced(1, second.length === 2 ? 2 : 1));
  const start = [posix.basename(first), ...words.slice(1, 30)].map((word) => word.replace(/\s/g, '_')).join(' ');
  const [prefix] = start.match(WRAPPER) ?? [];
  return prefix ? unwrapped(words.slice(prefix.split(' ').length - 1)) : words;
}

/** The simple commands of a shell script, in order. Control flow is not followed, and only plain variables are expanded. */
export function simpleCommands(script: string): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  const variables: Variables = new Map();
  const visit = (node: SyntaxNode, piped: Streams = {}): SimpleCommand | undefined => {
    if (node.type === 'Pipeline') {
      let last: SimpleCommand | undefined;
      for (const each of node.commands) last = visit(each, last && pipedFrom(last));
      return undefined;
    }
    if (node.type === 'For') variables.delete(node.name.value);
    forEachChild(node, (child) => void visit(child));
    if (node.type === 'Assignment' && node.value.type === 'Word')
      variables.set(node.name, textOf(node.value, variables).slice(0, MAX_VARIABLE));
    if (node.type !== 'Command' && node.type !== 'Redirected') return undefined;
    const given = node.type === 'Command' && node.name ? [node.name, ...node.args] : [];
    const words = given.flatMap((word) => {
      const text = textOf(word, variables);
      return /^\$\{?\w+\}?$/.test(word.text) && !text.includes('$(') ? text.split(/\s+/) : text;
    });
    const command = { words: unwrapped(words), ...piped, ...streamsOf(node.redirects, variables) };
    // What a group of commands prints is not known.
    if (node.type === 'Redirected' && command.output) command.words = ['{'];
    if (command.words.length > 0 || command.output) commands.push(command);
    return command;
  };
  visit(parse(script.slice(0, MAX_CHARACTERS)));
  return commands;
}
