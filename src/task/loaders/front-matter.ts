import { isMap, parseDocument } from 'yaml';
import { InputError } from '../../lib/errors.ts';
import { didYouMean } from '../../lib/suggest.ts';
import { keysWhere } from '../../settings/keys.ts';
import { Settings } from '../../settings/settings.ts';

/** A task file in pieces. `title + opening + yaml + closing + body` is the whole text. */
export interface TaskParts {
  /** Headings above the keys. They belong to the goal. */
  title: string;
  opening: string;
  yaml: string;
  /** Empty when the file has no front matter. */
  closing: string;
  body: string;
}

const FRONT_MATTER = /^(\s*---[ \t]*\n)([\s\S]*?)(?<=\n)(?:---|\.\.\.)[ \t]*(?:\n|$)/;

const KEYS = Object.keys(Settings.shape);
/** Unlike `image` or `services`, these are seldom in a file that a goal quotes. */
const OWN_KEYS = ['verify', 'protect', 'workspace', 'precheck', 'compose', 'envFile', 'dockerfile', 'pinModel'];
const COMMAND_KEYS: string[] = keysWhere(({ holds }) => holds === 'command');

/** Headings, comments and blank lines. */
const TITLE = /^(?:[ \t]*\n|#+[ \t].*\n|.+\n=+[ \t]*\n|<!--(?:(?!-->)[\s\S])*-->[ \t]*\n)*/;
const RULED = /^(---[ \t]*\n)([\s\S]*?)(?<=\n)((?:---|\.\.\.)[ \t]*(?:\n|$))/;
const UNOPENED = /^()([\s\S]*?)(?<=\n)(---[ \t]*(?:\n|$))/;
const FENCED = /^((?:`{3,}|~{3,})[ \t]*(?:ya?ml)?[ \t]*\n)([\s\S]*?)(?<=\n)((?:`{3,}|~{3,})[ \t]*(?:\n|$))/i;

const KEY = String.raw`(?:"|(?= *"\w+":) +")?([\w-]+)"?[ \t]*[:=](?=\s|$)`;
/** Lines of keys, with what is nested under them. */
const KEY_LINES = new RegExp(String.raw`^${KEY}.*(?:\n(?:${KEY}|[ \t#]|- ).*)*`, 'gm');
/** One of those keys. */
const ENTRY = new RegExp(String.raw`^${KEY}.*(?:\n(?!${KEY}).*)*`, 'gm');
const keysIn = (text: string): string[] => [...text.matchAll(new RegExp(`^${KEY}`, 'gm'))].map(([, key = '']) => key);

/** Whether a block holds nothing but keys, and at least half of them are a task's. */
function holdsKeys(block: string, isKey: (key: string) => boolean = (key) => KEYS.includes(key)): boolean {
  const keys = keysIn(block);
  const hasProse =
    block
      .replace(KEY_LINES, '')
      .replace(/^([ \t#{}]|- ).*/gm, '')
      .trim() !== '';
  return !hasProse && keys.length > 0 && keys.filter(isKey).length * 2 >= keys.length;
}

const isKeyOrTypo = (key: string): boolean =>
  KEYS.includes(key) || (/^[a-z]/.test(key) && OWN_KEYS.some((own) => didYouMean(key, [own]).includes(`"${own}"`)));

/** Finds the front matter, also under a title, without its first line, or in a fenced block at the top. */
export function splitTask(text: string): TaskParts {
  const [whole, opening = '', yaml = ''] = FRONT_MATTER.exec(text) ?? [];
  if (whole)
    return {
      title: '',
      opening,
      yaml,
      closing: whole.slice(opening.length + yaml.length),
      body: text.slice(whole.length),
    };
  const title = TITLE.exec(text)?.[0] ?? '';
  const rest = text.slice(title.length);
  const form = [RULED, FENCED].find((each) => each.test(rest)) ?? UNOPENED;
  const [block = '', first = '', keys = '', closing = ''] = form.exec(rest) ?? [];
  const isFrontMatter =
    form === FENCED
      ? holdsKeys(keys) && keysIn(keys).some((key) => OWN_KEYS.includes(key)) && !/^---/m.test(keys)
      : holdsKeys(keys, isKeyOrTypo);
  if (isFrontMatter) return { title, opening: first, yaml: keys, closing, body: rest.slice(block.length) };
  return { title: '', opening: '', yaml: '', closing: '', body: text };
}

/** Whether a key with what is nested under it is evidently not ours: `status: open`, `image: not found`, Compose's `services`. */
function isQuoted(entry: string, key: string): boolean {
  const document = parseDocument(entry, { logLevel: 'silent' });
  if (document.errors.length > 0 || !document.has(key)) return false;
  const value = document.get(key);
  if (COMMAND_KEYS.includes(key)) return isMap(value);
  const isSentence = typeof value === 'string' && /^\p{L}+ \p{L}+( |\.?$)/u.test(value);
  // A glob may be meant where YAML sees an alias or a tag.
  return isSentence || (!/[*!]/.test(entry) && !Settings.safeParse(document.toJS()).success);
}

/** Keys that were left in the goal would set nothing, so the run would not be the one that its author meant. */
export function refuseStrayKeys(parts: TaskParts, own: Settings, isBrowserTest: boolean, file: string): void {
  const { title, opening, yaml, closing, body } = parts;
  for (const { 0: block, index } of body.matchAll(KEY_LINES)) {
    const known = [...block.matchAll(ENTRY)].filter(([, key = '']) => KEYS.includes(key));
    const keys = known.flatMap(([entry, key = '']) => (isQuoted(entry, key) ? [] : [key]));
    const [above, below] = [body.slice(0, index), body.slice(index + block.length)];
    const isAtTop = !closing && !/[\p{L}\d]/u.test(above.replace(TITLE, '').replace(/^\W+ya?ml$/im, ''));
    const isSetApart = /(^|\n)(---|```|~~~).*\n$/.test(above);
    const isRuled = !closing && (isAtTop || /(^|\n\n)---[ \t]*\n$/.test(above)) && /^\n---[ \t]*(\n|$)/.test(below);
    // A browser test may well say "verify: the cart is empty" among its steps.
    const isStep = isBrowserTest && !isSetApart && known.length === 1;
    const telling = isStep ? undefined : keys.find((key) => OWN_KEYS.includes(key) && !(key in own));
    const stray = telling ?? ((isAtTop || isRuled) && keys.length === known.length ? keys[0] : undefined);
    if (!stray || !(holdsKeys(block) || (telling && isRuled))) continue;
    const line = (title + opening + yaml + closing + above).split('\n').length;
    throw new InputError(
      `${file}:${line}: "${stray}" is a key of a task, but here it is part of the goal and sets nothing. Move the keys to the top of the file, as YAML between two lines of "---". If this is text for the agent, indent it.`,
    );
  }
}
