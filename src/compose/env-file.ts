// Node's parseEnv knows no escapes in quotes, and Compose does.

const LINE = /^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:][ \t]*('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^\n]*)/gms;
const ESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t', '"': '"', '\\': '\\', $: '$' };

/** Each variable of an env file, with its value as it is written there. */
export function writtenValues(text: string): Map<string, string> {
  return new Map([...text.replaceAll('\r\n', '\n').matchAll(LINE)].map(([, name = '', value = '']) => [name, value]));
}

/** What a written value means. Variables in it stay as they are. */
export function readValue(written: string): string {
  const [, quote, inner = ''] = written.match(/^(['"])(.*)\1$/s) ?? [];
  if (quote === '"') return inner.replace(/\\(.)/g, (whole, letter: string) => ESCAPES[letter] ?? whole);
  return quote ? inner.replaceAll("\\'", "'") : written.replace(/ #.*/, '').trim();
}

/** The value, written so that Compose reads it back unchanged. */
export function writeValue(value: string): string {
  if (/^[\w@%+=:,./-]*$/.test(value)) return value;
  return /'|\\$/.test(value) ? `"${value.replace(/["\\$]/g, '\\$&')}"` : `'${value}'`;
}
