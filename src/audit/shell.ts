import { parse } from 'shell-quote';

export interface SimpleCommand {
  words: string[];
  /** Its heredoc. */
  input?: string;
  /** The file that it reads with `<`. */
  source?: string;
  /** The file that its output is redirected to. */
  output?: { path: string; append: boolean };
}

const MAX_CHARACTERS = 2 ** 20;
const HEREDOC = /<<-? *(['"]?)(\w+)\1/y;

/** Lines of shell code, with the heredocs taken out. A quote may span lines. */
function* logicalLines(script: string): Generator<{ code: string; input?: string }> {
  let [code, quote, delimiter] = ['', '', ''];
  for (let at = 0; at <= script.length; at++) {
    const character = script[at] ?? '\n';
    HEREDOC.lastIndex = at;
    const heredoc = !quote && character === '<' && script[at - 1] !== '<' ? HEREDOC.exec(script) : null;
    if (heredoc) {
      delimiter = heredoc[2] ?? '';
      at += heredoc[0].length - 1;
    } else if (character === '\\' && quote !== "'") code += script[++at] === '\n' ? ' ' : `\\${script[at] ?? ''}`;
    else if (character === '#' && !quote && /^\s?$/.test(code.slice(-1))) at = `${script}\n`.indexOf('\n', at) - 1;
    else if (character === '\n' && !quote) {
      const rest = delimiter ? script.slice(at + 1) : '';
      const end = new RegExp(`^\\s*${delimiter}$`, 'm').exec(rest);
      yield { code, input: delimiter ? rest.slice(0, end?.index) : undefined };
      if (delimiter) at += end ? end.index + end[0].length + 1 : rest.length;
      [code, delimiter] = ['', ''];
    } else {
      if (quote ? character === quote : character === '"' || character === "'") quote = quote ? '' : character;
      code += character;
    }
  }
}

function tokensOf(code: string): ReturnType<typeof parse> {
  try {
    return parse(code.replace(/(?<=\s)2>(&1|\s*\/dev\/null)/g, ''), (name) => `$${name}`);
  } catch {
    return [];
  }
}

/** The simple commands of a shell script, in order. Nothing is expanded, and control flow is not followed. */
export function simpleCommands(script: string): SimpleCommand[] {
  return [...logicalLines(script.slice(0, MAX_CHARACTERS))].flatMap(({ code, input }) => {
    const commands: SimpleCommand[] = [{ words: [], input }];
    let redirect: string | undefined;
    for (const token of tokensOf(code)) {
      const command = commands.at(-1) as SimpleCommand;
      const word = typeof token === 'string' ? token : 'pattern' in token ? token.pattern : undefined;
      const operator = typeof token === 'object' && 'op' in token ? token.op : '';
      if (word === undefined && ['>', '>>', '<'].includes(operator)) redirect = operator;
      else if (word === undefined) commands.push({ words: [], input });
      else if (redirect) {
        if (redirect === '<') command.source = word;
        else command.output = { path: word, append: redirect === '>>' };
        redirect = undefined;
      } else if (command.words.length > 0 || !/^(\w+=.*|sudo|env|then|do|else|if|!|\{)$/s.test(word))
        command.words.push(word);
    }
    return commands.filter(({ words, output }) => words.length > 0 || output);
  });
}

const WRAPPERS = /^((timeout \d\S*|time|nohup|exec|npx|(uv|poetry|pipenv|pdm) run|bundle exec) )+/;

/** The command inside `timeout 5 ...`, `uv run ...` and their like. */
export function unwrapped(command: SimpleCommand): SimpleCommand {
  const [prefix = ''] = command.words.slice(0, 12).join(' ').match(WRAPPERS) ?? [];
  return { ...command, words: command.words.slice(prefix.split(' ').length - 1) };
}
