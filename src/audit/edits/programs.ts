// What a Python, JavaScript or Ruby program may do to files, as far as its calls tell. Nothing is executed.

import { syntaxOf } from '../code/syntax.ts';
import { afterGroup, afterStatement, type Language, splitAt, type Token } from '../code/tokens.ts';

export interface Effects {
  /** The files that it writes, moves or removes. Undefined for one whose name is computed. */
  paths: (string | undefined)[];
  /** The shell commands that it runs, likewise. */
  commands: (string | undefined)[];
}

/** By their qualified names, where the last word alone is too common. */
const CHANGES_FIRST =
  /^(os\.(remove|truncate)|(File|IO|Bun|Deno)\.(write\w*|binwrite|delete|remove\w*)|FileUtils\.r\w+|(fs\w*|promises)\.(rm|truncate|remove))$|(^|\.)(unlink|rmtree|removedirs|(write|append|output)File|createWriteStream|(writeFile|appendFile|rm|unlink|truncate|remove)Sync)$|^(remove|rm)$/;
const CHANGES_SECOND =
  /^(shutil\.copy\w*|os\.(sym)?link|FileUtils\.(cp|ln)\w*)$|(^|\.)(copyfile|copytree|copyFile(Sync)?|cpSync|urlretrieve)$/;
const CHANGES_BOTH =
  /^(os\.(renames?|replace)|(shutil\.)?move|File\.rename|FileUtils\.mv|(fs\w*|promises)\.rename)$|renameSync$/;
const CHANGES_RECEIVER = /^(write_text|write_bytes|unlink|symlink_to)$/;
const RUNS_COMMAND =
  /^(subprocess\.(run|call|get\w+)|os\.(system|popen)|child_process\.\w+|system)$|(^|\.)(check_(call|output)|Popen|(exec|spawn|execFile)Sync)$/;
const WRITE_MODE = /^"[rbt]*[wax+][bt+]*"$/;
const TEMPORARY = /^(te?mp_?(dir|folder|file|path)\w*|mk[ds]temp\w*|\w*Temporary\w*|gettempdir|devnull)$/i;
/** How many assignments are followed to find what a name stands for. */
const MAX_HOPS = 4;

class Program {
  readonly tokens: Token[];
  readonly #assignments = new Map<string, Token[][]>();

  constructor(code: string, language: Language) {
    const { tokens } = syntaxOf(code, language, 'a program that the agent ran');
    this.tokens = tokens;
    for (const [at, { text, line }] of tokens.entries()) {
      const [before, name] = [tokens[at - 2], tokens[at - 1]];
      if (text === '=' && name?.kind === 'word' && !/^[.(,]$/.test(before?.text ?? ''))
        this.#assign(name.text, tokens.slice(at + 1, afterStatement(tokens, at + 1)));
      if (text === 'for') this.#assign(tokens[at + 1]?.text ?? '', []);
      const head = text === 'as' ? tokens.slice(Math.max(0, at - 40), at).filter((each) => each.line === line) : [];
      if (head.length > 0) this.#assign(tokens[at + 1]?.text ?? '', head);
    }
  }

  #assign(name: string, value: Token[]): void {
    if (!this.#assignments.get(name)?.push(value)) this.#assignments.set(name, [value]);
  }

  /** The expression, with each name that is assigned once replaced by its value. */
  expand(expression: Token[]): Token[] {
    let tokens = expression;
    for (let hop = 0; hop < MAX_HOPS && tokens.length < 200; hop++)
      tokens = tokens.flatMap((token) => {
        const [only, other] = (token.kind === 'word' && this.#assignments.get(token.text)) || [];
        return only?.length && !other ? only : [token];
      });
    return tokens;
  }

  /** What stands before the dot at `dot`: a name, or a call such as `Path("a")`. */
  receiver(dot: number): Token[] {
    let start = dot - 1;
    if (this.tokens[start]?.text === ')')
      while (
        start > Math.max(0, dot - 60) &&
        !(this.tokens[start]?.text === '(' && afterGroup(this.tokens, start) === dot)
      )
        start--;
    return this.tokens.slice(Math.max(0, start), dot);
  }
}

const stringsIn = (tokens: Token[]): string[] =>
  tokens.flatMap(({ kind, text }) => (kind === 'string' ? [text.slice(1, -1)] : []));

function pathOf(expression: Token[]): string | undefined {
  const parts = stringsIn(expression);
  const words = expression.filter(({ kind }) => kind === 'word').map(({ text }) => text);
  const isLiteral = words.every((word) => /^(pathlib|Path|os|path|join|str)$/.test(word));
  if (isLiteral && parts.length > 0) return parts.join('/');
  const isTemporary = words.some((word) => TEMPORARY.test(word)) || parts[0]?.startsWith('/tmp/');
  if (isTemporary) return '/tmp/';
  // Whatever the folder, the last part tells what kind of file it is.
  const last = expression.findLast(({ text }) => text !== ')');
  const isNamed = last?.kind === 'string' && /^"[\w./-]*\w\.\w+"$/.test(last.text) && !words.includes('if');
  return isNamed ? `*/${parts.at(-1)}` : undefined;
}

function commandOf(expression: Token[]): string | undefined {
  const parts = stringsIn(expression);
  if (expression[0]?.text !== '[') return expression[0]?.kind === 'string' ? parts.join(' ') : undefined;
  const program = expression[1]?.kind === 'string' ? [] : expression[3]?.text === 'executable' ? ['python'] : undefined;
  return program && [...program, ...parts].map((word) => `'${word.replaceAll("'", "'\\''")}'`).join(' ');
}

/** A notebook's cell may hold shell commands, and write its own text to a file. */
function cellEffects(code: string): Effects | undefined {
  const [, magic, argument = '', body = ''] = code.match(/^\s*%%(bash|sh|writefile)\b(.*)\n([\s\S]*)/) ?? [];
  if (!magic) return undefined;
  return magic === 'writefile'
    ? { paths: [argument.trim().split(' ').at(-1)], commands: [] }
    : { paths: [], commands: [body] };
}

export function effectsOf(code: string, language: Language): Effects {
  const cell = cellEffects(code);
  if (cell) return cell;
  const program = new Program(code, language);
  const { tokens } = program;
  const targets: Token[][] = [];
  const commands: Effects['commands'] = language === 'python' ? (code.match(/(?<=^[ \t]{0,40}!)[^=\n].*/gm) ?? []) : [];
  for (const [at, { kind, text }] of tokens.entries()) {
    if (kind !== 'word' || tokens[at + 1]?.text !== '(' || /^(def|function)$/.test(tokens[at - 1]?.text ?? ''))
      continue;
    const isMethod = tokens[at - 1]?.text === '.';
    const name = isMethod ? `${tokens[at - 2]?.text}.${text}` : text;
    const given = splitAt(tokens.slice(at + 2, afterGroup(tokens, at + 1) - 1), ',');
    const [first = [], second = []] = given;
    const isMode = (argument: Token[]): boolean =>
      (argument[1]?.text !== '=' || argument[0]?.text === 'mode') &&
      program.expand(argument).some((token) => WRITE_MODE.test(token.text));
    if (/^open(Sync)?$/.test(text)) {
      if (isMethod && isMode(first)) targets.push(program.receiver(at - 1));
      else if (given.slice(1).some(isMode)) targets.push(first);
    } else if (isMethod && CHANGES_RECEIVER.test(text) && !/^(os|fs\w*|promises)\./.test(name))
      targets.push(program.receiver(at - 1));
    else if (CHANGES_FIRST.test(name)) targets.push(first);
    else if (CHANGES_SECOND.test(name)) targets.push(second);
    else if (CHANGES_BOTH.test(name)) targets.push(first, second);
    else if (
      text === 'rename' &&
      isMethod &&
      program.expand(tokens.slice(Math.max(0, at - 6), at)).some((each) => each.text === 'Path')
    )
      targets.push(program.receiver(at - 1), first);
    else if (/^(fileinput\.\w+|FileInput)$/.test(name) && given.some(([key]) => key?.text === 'inplace'))
      targets.push(first);
    else if (/^(extractall|unpack_archive)$/.test(text)) targets.push(text === 'extractall' ? first : second);
    else if (RUNS_COMMAND.test(name) && first.length > 0)
      commands.push(
        commandOf(program.expand(second[0]?.text === '[' ? [second[0], ...first, ...second.slice(1)] : first)),
      );
  }
  return { paths: targets.map((target) => pathOf(program.expand(target))), commands };
}
