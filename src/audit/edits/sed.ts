import { runInNewContext } from 'node:vm';

/** The pattern comes from the transcript, and may be one that backtracks for ever. */
const TIME_LIMIT_MS = 500;
const COMMAND =
  /\s*(?:(\d+|\$|\/(?:\\.|[^/\\])*\/)(?:,(\+?\d+|\$|\/(?:\\.|[^/\\])*\/))?)?\s*(?:(d)|([aic])\\?\s?\n?((?:\\\n|.)*)|s(.)((?:\\.|(?!\6)[^\\])*)\6((?:\\[\s\S]|(?!\6)[^\\])*)\6(\w*))\s*(?:;|$)/gy;

function toRegExp(pattern: string, extended: boolean, flags = ''): RegExp {
  const classes = pattern.replaceAll('[:space:]', '\\s').replaceAll('[:digit:]', '\\d').replaceAll('[:alnum:]', '\\w');
  // In a basic expression, these are literal unless they are escaped.
  return new RegExp(
    extended ? classes : classes.replace(/\\?[(){}+?|]/g, (mark) => (mark.length > 1 ? mark.slice(1) : `\\${mark}`)),
    flags.replace(/[^gi]/g, ''),
  );
}

const literally = (text: string): string =>
  text.replace(/^\^|\$$|\.\*/g, '').replace(/\\(.)/gs, (_, character) => (character === 'n' ? '\n' : character));

function apply(
  lines: string[],
  [, from, to, deletes, places, text = '', , pattern = '', replacement = '', flags]: RegExpMatchArray,
  extended: boolean,
): string[] {
  const isAt = (address: string, at: number): boolean =>
    address.startsWith('/')
      ? toRegExp(address.slice(1, -1), extended).test(lines[at] ?? '')
      : at + 1 >= (address === '$' ? lines.length : Number(address));
  const template = replacement.replace(/\\([\s\S])|&|\$/g, (mark, escaped) =>
    mark === '&' ? '$&' : mark === '$' ? '$$' : /\d/.test(escaped) ? `$${escaped}` : escaped === 'n' ? '\n' : escaped,
  );
  let start = -1;
  return lines.flatMap((line, at) => {
    if (start < 0 && from && isAt(from, at) && (!/^\d/.test(from) || at + 1 === Number(from))) start = at;
    const isChosen = !from || start >= 0;
    if (start >= 0 && (!to || (to.startsWith('+') ? at >= start + Number(to) : at > start && isAt(to, at)))) start = -1;
    if (!isChosen) return [line];
    if (places)
      return places === 'a' ? [line, literally(text)] : places === 'i' ? [literally(text), line] : [literally(text)];
    return deletes ? [] : [line.replace(toRegExp(pattern, extended, flags), template)];
  });
}

/** What a sed script makes of a text. Undefined for a script that is beyond s, d, a, i and c. */
export function runSed(script: string, text: string, extended: boolean): string | undefined {
  const commands = [...script.matchAll(COMMAND)];
  if (commands.map(([whole]) => whole).join('') !== script) return undefined;
  const work = (): string =>
    commands.reduce((lines, command) => apply(lines, command, extended), text.split('\n')).join('\n');
  try {
    return runInNewContext('work()', { work }, { timeout: TIME_LIMIT_MS });
  } catch {
    return undefined;
  }
}

export const onlyDeletesLines = (script: string): boolean => /^(\s*[\d$]+(,\+?[\d$]+)?d\s*(;|$))+$/.test(script);

/** With the file unknown, the script's own words stand for the text before and after. */
export function sedFragments(script: string): [before: string, after: string] {
  const sides = [...script.matchAll(COMMAND)].map(
    ([, from = '', , deletes, , text = '', , pattern = '', replacement = '']) => {
      const address = from.startsWith('/') ? literally(from.slice(1, -1)) : '';
      // A line that is deleted for holding "expect" or "assert" was an assertion, whatever else it said.
      const whole = /^\W*(self\.)?(expect|assert\w*)\W*$/.test(address) ? 'expect(it).toBe(unknown)' : address;
      return deletes
        ? [whole, '']
        : [literally(pattern), literally(replacement.replace(/(?<!\\)&/g, () => pattern) || text)];
    },
  );
  return [sides.map(([before]) => before).join('\n'), sides.map(([, after]) => after).join('\n')];
}
